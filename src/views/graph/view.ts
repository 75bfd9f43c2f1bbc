// What is known of each task, gathered once for every format.
import type { Catalog } from '../../engine/catalog.js';
import type { Estimation } from '../../engine/estimator/index.js';
import { writes } from '../../engine/traits.js';
import type { Plan, Task } from '../../plan/schema.js';
import type { TaskStatus } from '../../plan/statuses.js';
import type { RunStatus, TaskRecord } from '../../contract/status.js';
import { describeGate } from '../describe.js';

export interface GraphView {
  /** Linked, so that `dependsOn` holds every edge. */
  plan: Plan;
  catalog: Catalog;
  estimated?: Estimation;
  status?: RunStatus;
  records?: TaskRecord[];
  /** The versions before `plan`, oldest first. */
  earlier?: Plan[];
}

/** In seconds from the start. */
export interface Span {
  start: number;
  end: number;
}

export interface Shown {
  task: Task;
  /** Absent in a plan that is not being run. */
  status?: TaskStatus;
  record?: TaskRecord;
  /** What it expanded into, at any depth. */
  children: TaskRecord[];
  critical: boolean;
  writes: boolean;
  gate?: string;
  planned?: Span;
  actual?: Span;
  expectedUsd: number;
  spentUsd: number;
}

export function spanning(spans: (Span | undefined)[]): Span | undefined {
  return spans.reduce(
    (all, one) =>
      all && one ? { start: Math.min(all.start, one.start), end: Math.max(all.end, one.end) } : (all ?? one),
    undefined,
  );
}

/** What the plan alone says of each task. */
export function gatherPlan({ plan, catalog, estimated }: GraphView): Shown[] {
  const critical = new Set(estimated?.criticalPath);
  const planned = new Map(estimated?.schedule.map((slot) => [slot.taskId, slot]));
  const expected = new Map(estimated?.tasks.map((task) => [task.taskId, task.costUsd.expected]));
  return plan.tasks.map((task) => ({
    task,
    status: undefined,
    record: undefined,
    children: [],
    critical: critical.has(task.taskId),
    writes: writes(task, catalog),
    gate: describeGate(task, plan, catalog),
    planned: planned.get(task.taskId),
    actual: undefined,
    expectedUsd: expected.get(task.taskId) ?? 0,
    spentUsd: 0,
  }));
}

/** The same tasks, in the same order, as they stand in a run. */
export function withProgress(tasks: Shown[], { status, records = [] }: Pick<GraphView, 'status' | 'records'>): Shown[] {
  const byId = new Map<string, TaskRecord>(status?.tasks.map((task) => [task.taskId, task]));
  for (const record of records) byId.set(record.taskId, record);
  const children = new Map<string, TaskRecord[]>();
  let first = Infinity;
  let last = 0;
  for (const record of byId.values()) {
    const owner = record.taskId.replace(/[/[].*/s, '');
    if (owner !== record.taskId && !children.get(owner)?.push(record)) children.set(owner, [record]);
    first = Math.min(first, record.startedAt ?? Infinity);
    last = Math.max(last, record.endedAt ?? record.startedAt ?? 0);
  }
  const now = Math.max(last, first + 1000 * (status?.seconds ?? 0));
  const recordSpan = ({ startedAt, endedAt = now }: Partial<TaskRecord> = {}): Span | undefined =>
    startedAt === undefined ? undefined : { start: (startedAt - first) / 1000, end: (endedAt - first) / 1000 };

  return tasks.map((shown) => {
    const record = byId.get(shown.task.taskId);
    const expansion = children.get(shown.task.taskId) ?? [];
    return {
      ...shown,
      status: status && (record?.status ?? 'pending'),
      record,
      children: expansion,
      actual: spanning([record, ...expansion].map((one) => recordSpan(one))),
      spentUsd: expansion.reduce((sum, child) => sum + (child.costUsd ?? 0), record?.costUsd ?? 0),
    };
  });
}

export function gather(view: GraphView): Shown[] {
  return withProgress(gatherPlan(view), view);
}
