// The operations as tools for a coding assistant.
import { Transform } from 'node:stream';
import { type CallToolResult, McpServer } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import type { Run } from '../operations/runs.js';
import { readBytes } from '../src/adapters/files.js';
import { lineMarker, unmarked } from '../src/adapters/mcp/long-marks.js';
import { VERSION } from '../src/adapters/version.js';
import type { RunStatus } from '../src/contract/status.js';
import { type Input, type OperationName, OPERATIONS, perform } from '../operations/index.js';
import { type Context, findRun, type Operation } from '../operations/operation.js';
import { PHASE_RUNS } from '../operations/phases.js';
import { proposedFiles } from '../src/phases/planning/proposal.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { valueAt } from '../src/plan/json.js';
import { nextSteps } from '../src/views/status.js';
import { answerCommands } from '../src/views/waiting.js';
import type { CommonOptions } from './command.js';
import { withContext, withServices } from './connect.js';
import { explain } from './errors.js';

const INSTRUCTIONS = `Planwright runs plans (graphs of tasks) durably, under a budget and with approval gates.
To write a plan, read \`schema\` and \`catalog\`, then call \`validate\` until it is ok and \`estimate\` for its cost.
\`run\` returns when the run ends, needs a person, or has taken a while; \`status\` goes on from there.
When a run waits, show the user the question and the commands in \`answerWith\`. The answer is theirs to give.`;

/** The tools that follow a run, and for how long by default. Clients commonly give up after a minute. */
const WAIT_SECONDS: Partial<Record<OperationName, number>> = {
  run: 40,
  retry: 40,
  status: 0,
  watch: 10,
  ...Object.fromEntries(Object.keys(PHASE_RUNS).map((name) => [name, 40])),
};
const EVENTS_PER_CALL = 500;
const waitSeconds = z.number().min(0).max(3600).describe('How long to stay with the run, at most.');

interface Patience {
  seconds: number;
  /** The assistant has given up on the call. */
  signal: AbortSignal;
}

export async function serveMcp(options: CommonOptions): Promise<void> {
  const { answerGates } = await withServices(options, async ({ config }) => config.mcp);
  const mark = lineMarker();
  const marking = new Transform({ transform: (chunk: Buffer, _, done) => done(null, mark(chunk)) });
  const transport = new StdioServerTransport(process.stdin.pipe(marking));
  serveStdio(
    () => {
      const server = new McpServer({ name: 'planwright', version: VERSION }, { instructions: INSTRUCTIONS });
      for (const name of Object.keys(OPERATIONS) as OperationName[]) addTool(server, name, { ...options, answerGates });
      return server;
    },
    { transport },
  );
}

/** Every result is one JSON object, and every failure has the diagnostics that `--json` prints. */
function addTool(server: McpServer, name: OperationName, options: CommonOptions & { answerGates: boolean }): void {
  const { description, role, readOnly = role === 'viewer', input, personOnly = [] }: Operation = OPERATIONS[name];
  const withheld = options.answerGates ? [] : personOnly;
  if (withheld === true) return;
  const fields = Object.fromEntries(Object.entries(input.shape).filter(([field]) => !withheld.includes(field)));
  const seconds = WAIT_SECONDS[name];
  if (seconds !== undefined) fields['waitSeconds'] = waitSeconds.default(seconds);
  const inputSchema: z.ZodType = z.strictObject(fields);
  server.registerTool(
    name,
    { description, inputSchema, annotations: { readOnlyHint: readOnly } },
    async (args, call) => {
      try {
        refuseWithheld(args, withheld);
        const lend = (context: Context): Context => ({ ...context, readFile: readBytes, caller: 'assistant' });
        return resultOf(
          await withContext(options, (context) => callTool(name, unmarked(args), lend(context), call.mcpReq.signal)),
        );
      } catch (thrown) {
        const { code, message, hint, diagnostics } = explain(thrown);
        return { ...resultOf({ ok: false, error: { code, message, hint }, diagnostics }), isError: true };
      }
    },
  );
}

/** A field within another cannot be left out of the schema. */
function refuseWithheld(args: unknown, paths: string[]): void {
  const given = paths.find((path) => valueAt(args, path.split('.')) !== undefined);
  if (given === undefined) return;
  throw new PlanwrightError('answer-not-allowed', `${given} is for a person to give.`, {
    hint: 'Ask the user to run the command, or to set mcp.answerGates in the configuration.',
  });
}

async function callTool(name: OperationName, args: unknown, context: Context, signal: AbortSignal): Promise<unknown> {
  const { waitSeconds: seconds = 0, ...input } = args as { waitSeconds?: number };
  if (name === 'watch') return collectEvents(input, context, { seconds, signal });
  if (name === 'audit') return (await perform(name, { limit: EVENTS_PER_CALL, ...input }, context)).json;
  const { json } = await perform(name, input, context);
  if (!(name in WAIT_SECONDS)) return name === 'list' ? { runs: json } : json;
  const run = await findRun(context, (json as { id: string }).id);
  const status = await report(run, { seconds, signal });
  return name in PHASE_RUNS ? { ...status, ...(await phaseOutcome(run, status)) } : status;
}

/** Gives nothing if the time runs out first. */
async function within<T>(
  { seconds, signal }: Patience,
  work: (stop: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const timeout = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    return await work(AbortSignal.any([signal, timeout]));
  } catch (thrown) {
    if (signal.aborted || !timeout.aborted) throw thrown;
    return undefined;
  }
}

async function report(
  run: Run,
  patience: Patience,
): Promise<RunStatus & { url?: string; answerWith: string[]; next: unknown }> {
  const status = (await within(patience, (signal) => run.wait({ signal }))) ?? (await run.status());
  const answerWith = status.waiting.flatMap((one) => answerCommands(status.id, one));
  return { ...status, url: run.url, answerWith, next: nextSteps(status) };
}

/** What the command line prints after a phase command, or leaves to be read before its review. */
async function phaseOutcome(run: Run, { state, waiting }: RunStatus): Promise<object> {
  if (state === 'succeeded') return { outputs: await run.outputs() };
  const isInReview = waiting.some(({ reason }) => reason === 'review');
  return isInReview ? { proposed: Object.fromEntries(proposedFiles(await run.plan())) } : {};
}

/** A tool has one result, so the stream comes a page at a time: what there is already, or else the next event. */
async function collectEvents(input: Input<'watch'>, context: Context, patience: Patience): Promise<object> {
  const { run, events: stream } = (await perform('watch', input, context)).result;
  await within(patience, async (signal) => {
    for await (const _ of stream(signal)) return;
  });
  const { state } = await run.status();
  const { events, total } = (await perform('audit', { ...input, run: run.id, limit: EVENTS_PER_CALL }, context)).result;
  return { id: run.id, state, events, after: events.at(-1)?.seq ?? input.after ?? 0, total };
}

function resultOf(value: unknown): CallToolResult {
  const text = JSON.stringify(value);
  return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text) };
}
