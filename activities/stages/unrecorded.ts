// A run that began before runs kept a record has only its tasks' results to say what it wrote.
import type { Candidate, Deed } from '../../src/engine/replanner/deeds.js';
import { describeWrite } from '../../src/engine/replanner/identity.js';
import { mayWrite } from '../../src/engine/replanner/review.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import { isObject } from '../../src/plan/json.js';
import type { Task } from '../../src/plan/schema.js';
import type { Manifest } from '../../src/run/manifest.js';
import type { TaskRecord } from '../../src/contract/status.js';
import { load } from '../../src/contract/stored.js';
import type { Activity } from '../runtime.js';
import { idempotencyKeyOf } from '../steps/context.js';
import { foresee, type Known } from './foresight.js';

const OUTCOMES: Partial<Record<TaskRecord['status'], Deed['outcome']>> = {
  succeeded: 'done',
  unknown: 'unknown',
  failed: 'failed',
};

interface Earlier extends Known {
  tasks: ReadonlyMap<string, Task>;
  manifest: Manifest;
  runKey: string;
  version: number;
}

export async function unrecordedDeeds(activity: Activity, records: TaskRecord[], earlier: Earlier): Promise<Deed[]> {
  const { tasks, manifest, runKey, version, catalog } = earlier;
  const foreseen = new Map<string, Map<string, Candidate>>();
  const deeds: Deed[] = [];
  for (const { taskId, status, inputs, output } of records) {
    const task = tasks.get(rootOf(taskId));
    const outcome = OUTCOMES[status];
    if (!task || !outcome) continue;
    if (!foreseen.has(task.taskId)) {
      const candidates = (await foresee(activity, task, earlier)) ?? [];
      foreseen.set(task.taskId, new Map(candidates.map((candidate) => [candidate.taskId, candidate])));
    }
    const [outermost = taskId, nested] = taskId.split('/');
    const { item: _item, ...candidate } = foreseen.get(task.taskId)?.get(outermost) ?? {};
    const facts = { taskId, version, outcome, output, idempotencyKey: idempotencyKeyOf(runKey, manifest, taskId) };
    const known = 'likeness' in candidate ? (candidate as Candidate) : undefined;
    if (known && nested === undefined) {
      if (known.kind === undefined || outcome === 'done') deeds.push({ ...known, ...facts });
      continue;
    }
    // What a sub-plan's task was is no longer known, so any that was given inputs is taken for a write.
    const shown = inputs && mayWrite(task, catalog) ? await load(activity.store, inputs) : undefined;
    if (isObject(shown)) deeds.push({ ...describeWrite({}, shown, known?.likeness.item), ...facts });
  }
  return deeds;
}
