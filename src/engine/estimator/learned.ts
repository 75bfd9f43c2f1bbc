// What finished runs teach later estimates. Keys are hashes, so the records hold none of a plan's text.
import { z } from 'zod';
import { sha256 } from '../../plan/hash.js';
import { canonical, own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { TaskRecord } from '../../contract/status.js';

const amount = z.number().nonnegative();

/** Sums, so that runs can be added up in any order. */
const tallySchema = z.object({
  succeeded: amount,
  attempts: amount,
  seconds: amount,
  squaredSeconds: amount,
  /** Of the tasks that succeeded, their failed attempts included. */
  costUsd: amount,
  /** How many for-each lists the tasks were items of, and how long those were in all. */
  lists: amount,
  items: amount,
});

export const learnedSchema = z.record(z.string(), tallySchema);

export type Tally = z.output<typeof tallySchema>;
export type Learned = Record<string, Tally>;

/** Past this many, a run's tasks teach only about their kinds. */
const MOST_KEYS = 500;

const hashed = (text: string): string => sha256(text).slice(0, 16);

/** Stands for the tasks that take about as long as this one. */
function kindKey(task: Task): string | undefined {
  const kind = definitionOf(task).similarityKey?.(task);
  return kind && hashed(kind);
}

function workKey({ type, tool, agent, complexity, inputs, forEach }: Task): string {
  return hashed(canonical([type, tool, agent, complexity, inputs, forEach]));
}

function tallyFor(learned: Learned, key: string): Tally {
  learned[key] ??= { succeeded: 0, attempts: 0, seconds: 0, squaredSeconds: 0, costUsd: 0, lists: 0, items: 0 };
  return learned[key];
}

export function mergeLearned(runs: Learned[]): Learned {
  const merged: Learned = {};
  for (const [key, tally] of runs.flatMap((run) => Object.entries(run))) {
    const sum = tallyFor(merged, key);
    for (const field of tallySchema.keyof().options) sum[field] += tally[field];
  }
  return merged;
}

/** What one run shows. A for-each is learned from its items, and other expansions from their parent. */
export function learnFrom(plan: Plan, records: Iterable<TaskRecord>): Learned {
  const byTask = new Map<string, TaskRecord[]>();
  for (const record of records) {
    if (record.status !== 'succeeded' && record.status !== 'failed') continue;
    const id = record.taskId.replace(/\[\d+\]$/, '');
    const group = byTask.get(id) ?? [];
    group.push(record);
    byTask.set(id, group);
  }
  const learned: Learned = {};
  let keys = 0;
  for (const task of plan.tasks) {
    const isList = task.forEach !== undefined;
    const seen = byTask.get(task.taskId)?.filter((record) => isList !== (record.taskId === task.taskId));
    if (!seen?.length) continue;
    const kind = kindKey(task);
    if (kind) addRecords(tallyFor(learned, kind), seen, false);
    if (keys < MOST_KEYS) addRecords(tallyFor(learned, workKey(task)), seen, isList);
    keys++;
  }
  return learned;
}

function addRecords(tally: Tally, records: TaskRecord[], isList: boolean): void {
  if (isList) {
    tally.lists++;
    tally.items += records.length;
  }
  for (const { status, attempts, startedAt, endedAt, costUsd = 0 } of records) {
    if (startedAt === undefined || endedAt === undefined) continue;
    tally.attempts += Math.max(1, attempts);
    if (status !== 'succeeded') continue;
    const seconds = Math.max(0, endedAt - startedAt) / 1000;
    tally.succeeded++;
    tally.seconds += seconds;
    tally.squaredSeconds += seconds ** 2;
    tally.costUsd += costUsd;
  }
}

/** What is known of this very work, or failing that of its kind. */
export function recall(learned: Learned, task: Task): (Tally & { exact: boolean }) | undefined {
  const same = own(learned, workKey(task));
  if (same?.succeeded) return { ...same, exact: true };
  const kind = kindKey(task);
  const similar = kind === undefined ? undefined : own(learned, kind);
  return similar?.succeeded ? { ...similar, exact: false } : undefined;
}
