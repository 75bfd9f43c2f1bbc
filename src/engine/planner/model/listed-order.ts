// The edges of a plan whose writer only listed its tasks in order.
import type { Task } from '../../../plan/schema.js';
import type { Catalog } from '../../catalog.js';
import { readsOf } from '../../graph/index.js';
import { asksPerson, writes } from '../../traits.js';

/**
 * Writes and gates keep their places: each waits for all before it, and all after it wait for it. Between two of them,
 * a task waits for what it reads. If it reads nothing, it follows the one before it only where the plan is `chained`.
 */
export function inListedOrder(tasks: Task[], catalog: Catalog, chained: boolean): Task[] {
  let barrier: string[] = [];
  /** The tasks since the barrier, or the barrier itself, that nothing waits for yet. */
  let loose: string[] = [];
  let since = new Set<string>();
  return tasks.map((task, index) => {
    const reads = readsOf(task);
    const isBarrier = writes(task, catalog) || asksPerson(task);
    const previous = chained && reads.length === 0 ? tasks[index - 1]?.taskId : undefined;
    const implied = reads.some((id) => since.has(id)) ? [] : barrier;
    const usual = previous === undefined ? implied : [previous];
    const dependsOn = isBarrier ? loose : usual;
    if (isBarrier) [barrier, since] = [[task.taskId], new Set()];
    else since.add(task.taskId);
    loose = [...loose.filter((id) => !dependsOn.includes(id) && !reads.includes(id)), task.taskId];
    return dependsOn.length > 0 ? { dependsOn, ...task } : task;
  });
}
