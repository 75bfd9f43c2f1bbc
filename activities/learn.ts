// What a run that has ended leaves for later ones: its timings, and its plan.
import { Context } from '@temporalio/activity';
import { experienceOf } from '../src/adapters/learned.js';
import { memoryOf } from '../src/adapters/memory.js';
import { entryOfRun, MEMORY_LIMITS } from '../src/engine/memory/entry.js';
import { messageOf } from '../src/plan/diagnostics.js';
import { own } from '../src/plan/json.js';
import type { Plan } from '../src/plan/schema.js';
import { readPlan, readRecords } from '../src/run/archive.js';
import type { FinishInput } from '../src/run/protocol.js';
import { readEntries } from '../src/contract/record.js';
import type { TaskRecord } from '../src/contract/status.js';
import type { Activity } from './runtime.js';

/** Learning from a larger run would cost more than it is worth. */
const LEARNED_TASKS = 10_000;

async function remember({ store, services }: Activity, plan: Plan, input: FinishInput): Promise<void> {
  if (!memoryOf(services).isOn || !plan.goal || plan.tasks.length > MEMORY_LIMITS.tasks) return;
  const { tools } = await services.catalog({ tasks: [] });
  if (plan.tasks.some(({ tool = '' }) => own(tools, tool)?.internal)) return;
  const entry = entryOfRun(plan, input.succeeded, await readEntries(store, input.record), new Date().toISOString());
  if (entry) await memoryOf(services).add([entry]);
}

async function learnFrom(activity: Activity, input: FinishInput, results: string): Promise<void> {
  const { store, services } = activity;
  const records: TaskRecord[] = [];
  for await (const record of readRecords(store, results)) if (records.push(record) > LEARNED_TASKS) return;
  const plan = await readPlan(store, input.plan);
  await Promise.all([experienceOf(services).record(input.runKey, plan, records), remember(activity, plan, input)]);
}

/** Never fails the run. */
export async function learn(activity: Activity, input: FinishInput, results: string): Promise<void> {
  await learnFrom(activity, input, results).catch((thrown: unknown) =>
    Context.current().log.warn('Later plans and estimates will not learn from this run', { cause: messageOf(thrown) }),
  );
}
