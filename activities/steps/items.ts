// A for-each: its list becomes items, and their outputs become its own.
import type { Outcome } from '../../src/engine/scheduler/types.js';
import { isFree } from '../../src/engine/skeleton.js';
import { DEFAULTS } from '../../src/plan/defaults.js';
import { evaluateList, referencesIn } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { Json } from '../../src/plan/json.js';
import { keep, load } from '../../src/run/stored.js';
import { keepOutput } from './output.js';
import { outputsOf } from './scope.js';
import { type Progress, saveProgress, type Step } from './step.js';

export function isForEach({ task, request }: Step): boolean {
  return task.forEach !== undefined && !request.item;
}

export async function listOf({ task, scope, store, progress, services }: Step): Promise<Json[]> {
  if (progress.list) return load(store, progress.list);
  const evaluated = evaluateList(task.forEach ?? [], scope);
  // The expression may have decoded a secret in another task's output.
  const list = referencesIn(task.forEach).tasks.length > 0 ? services.redact(evaluated) : evaluated;
  const most = task.maxItems ?? DEFAULTS.maxItems;
  if (list.length <= most) return list;
  throw new PlanwrightError('too-many-items', `forEach gave ${list.length} items, and the limit is ${most}.`, {
    hint: "Narrow the list, or raise the task's maxItems.",
  });
}

/** Expands into the items that have no result yet, which after a retry are not all. With none left, it joins them. */
export async function runItems(step: Step, changes: Progress): Promise<Outcome> {
  const { task, request, store } = step;
  const list = await listOf(step);
  const ids = list.map((_, index) => `${request.id}[${index}]`);
  const results = await step.find(ids);
  if (request.phase === 'join') {
    const records = ids.map((taskId) => results.get(taskId) ?? { taskId, status: 'cancelled' as const });
    return { kind: 'succeeded', output: await keepOutput(step, await outputsOf(store, records)) };
  }
  const items: [number, number][] = [];
  ids.forEach((id, index) => {
    if (results.has(id)) return;
    const last = items.at(-1);
    if (last?.[1] === index) last[1]++;
    else items.push([index, index + 1]);
  });
  const memo = await saveProgress(step, { ...changes, list: await keep(store, list, 256) });
  const prepare = isFree(task) || undefined;
  return { kind: 'expand', memo, expansion: { items, prepare, tolerate: task.tolerateFailures ?? 0 } };
}
