// Groups the cheap pure tasks of a large plan into pages that run whole. In a sprint each task passes through the
// workflow and its history, which a million would take many minutes to do.
import type { Plan, Task } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';
import { declaredCost } from '../cost.js';
import { type Graph, neighbours } from '../graph/index.js';
import { needsApproval, toolOf } from '../traits.js';

/** Up to this, sprints are quick enough, and the status lists every task. */
const FEWEST_IN_PLAN = 1000;
const FEWEST_IN_GROUP = 20;
/** A batch runs its tasks one after another. */
const LONGEST_SECONDS = 0.01;

function isCheap(task: Task, plan: Plan, catalog: Catalog): boolean {
  const { forEach, uses, files, compensate, retry, timeout, priority, estimate } = task;
  if ((forEach ?? uses ?? files ?? compensate ?? retry ?? timeout ?? priority ?? estimate) !== undefined) return false;
  const { pure = false, seconds = 0 } = toolOf(task, catalog) ?? {};
  return (
    pure &&
    seconds <= LONGEST_SECONDS &&
    declaredCost(task, catalog) === 0 &&
    !needsApproval(task, plan.constraints, catalog)
  );
}

/**
 * Lists of task indices, each in topological order. The tasks of a list wait for the same costly tasks, so running
 * them together delays none of them, and no cycle can form between lists and other tasks.
 */
export function cheapGroups(plan: Plan, graph: Graph, catalog: Catalog): number[][] {
  const cheap = Uint8Array.from(plan.tasks, (task) => Number(isCheap(task, plan, catalog)));
  if (cheap.reduce((sum, flag) => sum + flag, 0) <= FEWEST_IN_PLAN) return [];
  // Group 0 waits for no costly task. A costly task stands for itself as a negative number.
  const groupOf = new Int32Array(cheap.length);
  const numbers = new Map<string, number>([['', 0]]);
  const groups: number[][] = [[]];
  for (const task of graph.order) {
    if (!cheap[task]) {
      groupOf[task] = -1 - task;
      continue;
    }
    const parts = new Set<number>();
    for (const dependency of neighbours(graph.predecessors, task)) parts.add(groupOf[dependency] ?? 0);
    parts.delete(0);
    let [group = 0] = parts;
    if (parts.size > 1 || group < 0) {
      const key = [...parts].toSorted((a, b) => a - b).join();
      group = numbers.get(key) ?? groups.push([]) - 1;
      numbers.set(key, group);
    }
    groupOf[task] = group;
    groups[group]?.push(task);
  }
  return groups.filter((group) => group.length >= FEWEST_IN_GROUP);
}
