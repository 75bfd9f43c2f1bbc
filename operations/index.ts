// Everything that can be asked of Planwright, for any front end. A handler imports what is slow to load when it runs.
import type { z } from 'zod';
import { catalog, estimate, schema, simulate, validate } from './check.js';
import { diff, graph } from './compare.js';
import { list, result, show, status } from './inspect.js';
import { type Context, type Operation, usageError } from './operation.js';
import { audit, inbox, watch } from './record.js';
import { interviewAnswer, interviewStart, phaseCheck, route } from './sources.js';
import { plan, retry, run } from './start.js';
import { approve, budget, cancel, pause, reject, replan, resolve, resume } from './steer.js';

export const OPERATIONS = {
  schema,
  catalog,
  validate,
  estimate,
  simulate,
  graph,
  diff,
  plan,
  run,
  retry,
  status,
  list,
  result,
  show,
  inbox,
  audit,
  watch,
  approve,
  reject,
  resolve,
  budget,
  replan,
  pause,
  resume,
  cancel,
  phase_check: phaseCheck,
  route,
  interview_start: interviewStart,
  interview_answer: interviewAnswer,
};

export type OperationName = keyof typeof OPERATIONS;
export type Input<Name extends OperationName> = z.input<(typeof OPERATIONS)[Name]['input']>;
export type Result<Name extends OperationName> = Awaited<ReturnType<(typeof OPERATIONS)[Name]['handle']>>;

export interface Performed<Name extends OperationName> {
  result: Result<Name>;
  /** What `--json` prints. */
  json: unknown;
}

/** Checks the input against the operation's schema, and calls its handler. */
export async function perform<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  context: Context,
): Promise<Performed<Name>> {
  const definition: Operation = OPERATIONS[name];
  const parsed = definition.input.safeParse(input);
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
    throw usageError(`${problems.join('; ')}.`, `See the fields that ${name} takes.`);
  }
  const value = await definition.handle(parsed.data, context);
  return { result: value as Result<Name>, json: definition.toJson ? definition.toJson(value) : value };
}
