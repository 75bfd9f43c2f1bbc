// A for-each: its list becomes items, and their outputs become its own.
import type { Outcome } from '../../src/engine/scheduler/types.js';
import { isFree } from '../../src/engine/skeleton/index.js';
import { DEFAULTS } from '../../src/plan/defaults.js';
import { evaluateKey, evaluateList, referencesIn, type Scope } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { asText, canonical, clip, type Json } from '../../src/plan/json.js';
import type { Task } from '../../src/plan/schema.js';
import { keep, load } from '../../src/contract/stored.js';
import { keepOutput } from './output.js';
import { outputsOf } from './scope.js';
import { type Progress, saveProgress, type StepContext } from './context.js';

export function isForEach({ task, request }: StepContext): boolean {
  return task.forEach !== undefined && !request.item;
}

export async function listOf({ task, scope, store, progress, services }: StepContext): Promise<Json[]> {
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

/** What `itemKey` gives for each item, if the task has one. */
export function keysOf({ itemKey }: Task, list: Json[], scope: Scope): Json[] | undefined {
  if (itemKey === undefined) return undefined;
  const seen = new Map<string, number>();
  return list.map((item, index) => {
    const key = evaluateKey(itemKey, { ...scope, item, index });
    const twin = seen.get(canonical(key));
    seen.set(canonical(key), index);
    if (twin === undefined && key !== null) return key;
    const problem =
      twin === undefined
        ? `null for item ${index}`
        : `${clip(asText(key), 100)} for both item ${twin} and item ${index}`;
    throw new PlanwrightError('duplicate-key', `itemKey gave ${problem}, so the items cannot be told apart.`, {
      hint: 'Make it something that every item has and no two share, or take the repeat out of the list.',
    });
  });
}

/** Expands into the items that have no result yet, which after a retry are not all. With none left, it joins them. */
export async function runItems(step: StepContext, changes: Progress): Promise<Outcome> {
  const { task, request, store } = step;
  const list = await listOf(step);
  const ids = list.map((_, index) => `${request.id}[${index}]`);
  const results = await step.find(ids);
  if (request.phase === 'join' && results.size === ids.length) {
    const records = ids.flatMap((taskId) => results.get(taskId) ?? []);
    return { kind: 'succeeded', output: await keepOutput(step, await outputsOf(store, records)) };
  }
  const items: [number, number][] = [];
  ids.forEach((id, index) => {
    if (results.has(id)) return;
    const last = items.at(-1);
    if (last?.[1] === index) last[1]++;
    else items.push([index, index + 1]);
  });
  const fresh = step.progress.list ? undefined : keysOf(task, list, step.scope);
  const keys = fresh ? await keep(store, fresh, 256) : step.progress.keys;
  const memo = await saveProgress(step, { ...changes, list: await keep(store, list, 256), keys });
  const prepare = isFree(task) || undefined;
  return { kind: 'expand', memo, expansion: { items, prepare, tolerate: task.tolerateFailures ?? 0 } };
}
