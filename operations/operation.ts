import type { z } from 'zod';
import type { Planwright } from '../client.js';
import type { Services } from '../src/adapters/services.js';
import type { Principal, Role } from '../src/contract/identity.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { Run, Runs } from './runs.js';

/** What a front end lends to an operation. Nothing is opened until it is asked for. */
export interface Context {
  client(): Promise<Planwright>;
  /** Given when runs are reached through a server, in place of the client. */
  remote?: { runs(): Promise<Runs>; planNames(): Promise<string[]> };
  /** The project as a worker started here would see it. */
  services(): Promise<Services>;
  /** Spares a folder in which nothing has run the start of a server that could only say so. */
  hasNoRuns(): Promise<boolean>;
  /** Reads a file that the caller has named. */
  readFile(path: string): Promise<Buffer>;
  /** Told of a warning that the result has no place for. */
  onNotice?(news: string): void;
  /** Who answers, when the input does not say. */
  caller?: string;
  /** Given for a caller on another machine, who may name no path on this one. */
  principal?: Principal;
  /** Whether nobody waits for the result any more. */
  isOver?(): boolean;
}

export interface Operation<Schema extends z.ZodObject = z.ZodObject, Result = unknown> {
  /** The first sentence stands alone, as the summary of a command. */
  description: string;
  /** The least that a caller needs. */
  role: Role;
  /** It changes nothing and spends nothing. Default: whether a viewer may call it. */
  readOnly?: boolean;
  input: Schema;
  /** What is a person's to give and not a model's: the whole operation, or the fields at these paths. */
  personOnly?: true | string[];
  handle(input: z.output<Schema>, context: Context): Promise<Result>;
  /** The result as a JSON document, if it holds more than that. */
  toJson?(result: Result): unknown;
}

export function operation<Schema extends z.ZodObject, Result>(
  definition: Operation<Schema, Result>,
): Operation<Schema, Result> {
  return definition;
}

export function usageError(message: string, hint: string): PlanwrightError {
  return new PlanwrightError('usage', message, { hint });
}

export function runsOf(context: Context): Promise<Runs> {
  return context.remote?.runs() ?? context.client();
}

/** Without an id, the latest run. */
export async function findRun(context: Context, id?: string): Promise<Run> {
  if (await context.hasNoRuns()) {
    const named = id === undefined ? '' : ` ${id}`;
    throw new PlanwrightError('unknown-run', `There is no run${named}: nothing has run in this folder.`, {
      hint: "Go to the project's folder, or set TEMPORAL_ADDRESS, or start one with `planwright run`.",
    });
  }
  const runs = await runsOf(context);
  return id === undefined ? runs.latest() : runs.run(id);
}

/** Checks the input against the operation's schema, and calls its handler. */
export async function call(
  definition: Operation,
  input: unknown,
  context: Context,
): Promise<{ result: unknown; json: unknown }> {
  const parsed = definition.input.safeParse(input);
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
    throw usageError(`${problems.join('; ')}.`, 'See the fields that it takes.');
  }
  const result = await definition.handle(parsed.data, context);
  return { result, json: definition.toJson ? definition.toJson(result) : result };
}
