import { definitionOf } from './hash.js';
import type { Plan, Task } from './schema.js';

/** Task ids. `removed` is in the first plan's order, and the others in the second's. */
export interface PlanDiff {
  kept: string[];
  added: string[];
  changed: string[];
  removed: string[];
}

/** The order of `dependsOn` means nothing. */
function meaningOf(task: Task): string {
  return definitionOf({ ...task, dependsOn: [...new Set(task.dependsOn)].toSorted() });
}

export function diffPlans(before: Pick<Plan, 'tasks'>, after: Pick<Plan, 'tasks'>): PlanDiff {
  const remaining = new Map(before.tasks.map((task) => [task.taskId, task]));
  const diff: Omit<PlanDiff, 'removed'> = { kept: [], added: [], changed: [] };
  for (const task of after.tasks) {
    const old = remaining.get(task.taskId);
    remaining.delete(task.taskId);
    if (!old) diff.added.push(task.taskId);
    else diff[old === task || meaningOf(old) === meaningOf(task) ? 'kept' : 'changed'].push(task.taskId);
  }
  return { ...diff, removed: [...remaining.keys()] };
}
