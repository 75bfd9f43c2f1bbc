// Runs a page of cheap pure tasks in one activity, by the same rules as the scheduler would one by one.
import { setImmediate as breathe } from 'node:timers/promises';
import { tighten } from '../../src/engine/constraints.js';
import { readsOf } from '../../src/engine/graph/index.js';
import { fold, verdictOf } from '../../src/engine/scheduler/rules.js';
import type { Outcome, Upstream } from '../../src/engine/scheduler/types.js';
import { evaluateCondition } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { JsonObject } from '../../src/plan/json.js';
import type { Task } from '../../src/plan/schema.js';
import { findRecords, type Manifest, type Page } from '../../src/run/manifest.js';
import type { StepRequest } from '../../src/run/protocol.js';
import { emptyCounts, type TaskRecord } from '../../src/contract/status.js';
import { load } from '../../src/contract/stored.js';
import { inputValues } from '../../src/sources/plan-file.js';
import { type Activity, errorOf } from '../runtime.js';
import { realInputs } from './inputs.js';
import { succeed } from './output.js';
import { tasksScope } from './scope.js';

export async function runBatch(activity: Activity, request: StepRequest): Promise<Outcome> {
  const { store, services, signal } = activity;
  const [page, manifest] = await Promise.all([
    store.get<Page>(request.origin.source),
    store.get<Manifest>(request.results),
  ]);
  const head = await load(store, page.head);
  const catalog = await services.catalog(page);
  const constraints = tighten(head.constraints, catalog.constraints);
  const inputs = inputValues(head);
  const branches = new Map(page.branches);
  const isResumed = manifest.pages[request.origin.page]?.segments.length !== 0;
  const own = isResumed ? page.tasks.map(({ taskId }): [string, number] => [taskId, request.origin.page]) : [];
  const records = await findRecords(store, manifest, [...page.homes, ...own]);
  const { workspace, secret } = services;
  const { id: runId, key } = request.run;

  async function run(task: Task): Promise<TaskRecord> {
    const { taskId, when, tool = '' } = task;
    const upstream: Upstream = {};
    for (const id of task.dependsOn ?? [])
      fold(upstream, branches.get(taskId), id, records.get(id) ?? { status: 'cancelled' });
    const verdict = verdictOf(upstream);
    if (verdict) return { taskId, attempts: 0, ...verdict };
    try {
      const reads = readsOf(task).map((id) => [id, records.get(id) as TaskRecord] as const);
      const tasks = reads.length > 0 ? await tasksScope(store, new Map(reads)) : undefined;
      const scope = { run: manifest.run, inputs, tasks };
      if (when !== undefined && !evaluateCondition(when, scope))
        return { taskId, status: 'skipped', attempts: 0, reason: 'its condition is false' };
      const checked = realInputs({ task, catalog, constraints, services }, scope) as JsonObject;
      const context = { signal, idempotencyKey: `${key}/${taskId}`, runId, taskId, attempt: 1, workspace, secret };
      const { output } = await succeed(activity, task, scope, await services.tools.call(tool, checked, context));
      return { taskId, status: 'succeeded', attempts: 1, output };
    } catch (thrown) {
      if (thrown instanceof PlanwrightError && thrown.retryable) throw thrown;
      const error = errorOf(thrown, services);
      return { taskId, status: 'failed', attempts: 1, reason: error.message, errors: [error] };
    }
  }

  const segment: TaskRecord[] = [];
  const counts = emptyCounts();
  for (const task of page.tasks) {
    if (records.has(task.taskId)) continue;
    // Promises alone would never let a heartbeat, or another run's task, have the thread.
    if (segment.length % 500 === 499) await breathe();
    signal.throwIfAborted();
    const record = await run(task);
    records.set(task.taskId, record);
    segment.push(record);
    counts[record.status]++;
  }
  const failed = segment.find(({ errors }) => errors);
  const failure = failed?.errors?.[0] && { ...failed.errors[0], taskId: failed.taskId };
  return { kind: 'succeeded', output: await store.put(segment), counts, failure };
}
