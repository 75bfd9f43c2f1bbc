import { z } from 'zod';
import type { Placement, ToolInfo } from '../engine/catalog.js';
import { messageOf } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';
import { jsonOf } from '../plan/json-text.js';
import { isObject, type Json, type JsonObject } from '../plan/json.js';
import type { Task } from '../plan/schema.js';
import { parseDuration } from '../plan/units.js';
import { codeOf } from './system-error.js';
import { parseArguments } from './tools/arguments.js';

const CUT_OFF = /ECONNRESET|EPIPE|TIMEDOUT|UND_ERR_SOCKET|Timeout|Abort|ConnectionError/i;

export interface ToolContext {
  /** Aborted at the task's timeout, on cancellation and at shutdown. Stop, and only then return or throw. */
  signal: AbortSignal;
  /** The same for every attempt of the task. Pass it to whatever you call that can deduplicate. */
  idempotencyKey: string;
  runId: string;
  taskId: string;
  attempt: number;
  workspace: string;
  /**
   * The value of a secret that the configuration lists. It is redacted from whatever the tool returns or throws. One
   * that is bound to hosts is given only with the `url` that the tool will send it to.
   */
  secret(this: void, name: string, url?: string | URL): string;
}

export interface Tool<Input extends z.ZodType = z.ZodType, Output = unknown>
  extends Placement, Pick<ToolInfo, 'pure' | 'local' | 'internal' | 'alternatives'> {
  name: string;
  /** What it does, for the models that choose among tools. */
  description: string;
  /** An object schema for its arguments. */
  input: Input;
  /** If given, results are checked against it. */
  output?: z.ZodType<unknown, Output>;
  /** Whether it may change anything outside. Default: yes, unless it is `pure`. */
  writes?: boolean;
  /** Whether a write may be repeated after an interruption. Default: no. */
  idempotent?: boolean;
  /** Charged for each attempt. */
  costUsd?: number;
  /** How long a call usually takes: seconds, or text such as `5m`. */
  duration?: number | string;
  /**
   * Gives anything that JSON can hold. A thrown error counts as a failure that may pass, and that may have changed
   * something; throw a `PlanwrightError` to say otherwise.
   */
  run(input: z.output<Input>, context: ToolContext): Output | Promise<Output>;
}

export interface HandOver {
  /** Their inputs are data, not templates. Their ids differ from those of earlier calls. */
  tasks: Task[];
  memo: JsonObject;
  tolerateFailures?: true;
}

export interface CallContext extends ToolContext {
  /** A model will read the result, so an MCP tool's is kept whole. */
  forModel?: boolean;
  /** The folder from which the built-in file tools take their paths, in place of the workspace. */
  cwd?: string;
  /** For the engine's own tools. Once this call has returned, the tasks run, and the tool is called again. */
  handOver?(this: void, work: HandOver): null;
  /** What the last call handed over, and what came of it. */
  resumed?: { memo: JsonObject; results: Record<string, { output: Json; status?: string; reason?: string }> };
}

/** A tool from any source, as the engine calls it. */
export interface CallableTool {
  info: ToolInfo;
  call(input: JsonObject, context: CallContext): Promise<Json>;
}

export function isTool(value: unknown): value is Tool {
  return isObject(value) && typeof value['run'] === 'function' && 'name' in value;
}

function faultOf({ name, description, input, duration, costUsd, pure, writes }: Tool): string | undefined {
  if (typeof name !== 'string' || !/^[\w.-]{1,128}$/.test(name)) return 'a name of letters, digits, "_", "-" and "."';
  if (typeof description !== 'string') return 'a description';
  if (!isObject(input) || !('_zod' in input)) return 'a zod 4 schema as its input, such as z.object({})';
  if (duration !== undefined && parseDuration(String(duration)) === undefined) return 'a duration such as 90 or "5m"';
  if (costUsd !== undefined && !(costUsd >= 0)) return 'a costUsd of zero or more';
  return pure && writes ? 'to be either pure or one that writes' : undefined;
}

/** Checks a tool and infers the types of `run`. Pass the result to the worker, or export it from a configured module. */
export function defineTool<Input extends z.ZodType, Output>(tool: Tool<Input, Output>): Tool<Input, Output> {
  const fault = faultOf(tool);
  if (fault) throw new PlanwrightError('bad-config', `The tool ${JSON.stringify(tool.name)} needs ${fault}.`);
  return tool;
}

function describe(tool: Tool): ToolInfo {
  const { name, description, pure, local, internal, costUsd, regions, compliance, alternatives, duration } = tool;
  const schemaOf = (schema: z.ZodType, io: 'input' | 'output'): JsonObject =>
    z.toJSONSchema(schema, { io, unrepresentable: 'any' }) as JsonObject;
  const inputSchema = schemaOf(tool.input, 'input');
  // zod drops the keys that an object does not list, and a misspelt argument must not vanish.
  if (inputSchema['properties']) inputSchema['additionalProperties'] ??= false;
  const writes = tool.writes ?? !pure;
  return {
    name,
    description,
    inputSchema,
    outputSchema: tool.output && schemaOf(tool.output, 'output'),
    writes,
    idempotent: tool.idempotent ?? !writes,
    pure,
    local: local ?? pure,
    internal,
    costUsd,
    seconds: duration === undefined ? undefined : parseDuration(String(duration)),
    regions,
    compliance,
    alternatives,
  };
}

function issuesOf({ issues }: z.ZodError): string {
  return issues
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message))
    .join('; ');
}

function failureOf(name: string, thrown: unknown, signal: AbortSignal): PlanwrightError {
  if (thrown instanceof PlanwrightError) return thrown;
  // A module may have imported another installation of Planwright.
  if (thrown instanceof Error && thrown.name === 'PlanwrightError') {
    const { code, message, hint, retryable, retryAfterSeconds, effect } = thrown as PlanwrightError;
    return new PlanwrightError(code, message, { hint, retryable, retryAfterSeconds, effect });
  }
  const message = signal.aborted ? `The tool ${name} was stopped.` : `The tool ${name} failed: ${messageOf(thrown)}`;
  // Having lost its own connection, the tool cannot know what the other side did.
  const cutOff =
    signal.aborted ||
    CUT_OFF.test(codeOf(thrown)) ||
    (thrown instanceof Error && CUT_OFF.test(thrown.constructor.name + thrown.name));
  return new PlanwrightError('tool-failed', message, { retryable: true, effect: cutOff ? 'unknown' : 'partial' });
}

async function resultOf(tool: Tool, returned: unknown): Promise<Json> {
  try {
    const checked = await tool.output?.safeParseAsync(returned);
    if (checked?.error) throw new Error(issuesOf(checked.error));
    // The next task must see the same value whether or not it has been through the store.
    return jsonOf(checked ? checked.data : returned);
  } catch (thrown) {
    throw new PlanwrightError(
      'bad-tool-result',
      `The tool ${tool.name} ran, but its result is not valid: ${messageOf(thrown)}`,
      {
        hint: 'Make the tool return JSON that fits its `output` schema.',
        effect: 'unknown',
      },
    );
  }
}

export function callable(tool: Tool): CallableTool {
  return callableWith(tool, (input) => parseArguments(tool.input, input));
}

/** For a built-in tool that knows a `LongInteger` when it sees one. */
export function exactCallable(tool: Tool): CallableTool {
  return callableWith(tool, (input) => tool.input.safeParseAsync(input));
}

function callableWith(tool: Tool, parse: (input: JsonObject) => Promise<z.ZodSafeParseResult<unknown>>): CallableTool {
  return {
    info: describe(defineTool(tool)),
    async call(input, context) {
      const parsed = await parse(input);
      if (!parsed.success) {
        throw new PlanwrightError(
          'bad-arguments',
          `The arguments do not fit the tool ${tool.name}: ${issuesOf(parsed.error)}`,
        );
      }
      try {
        return await resultOf(tool, await tool.run(parsed.data, context));
      } catch (thrown) {
        throw failureOf(tool.name, thrown, context.signal);
      }
    },
  };
}
