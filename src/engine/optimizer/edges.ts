// Drops a dependency that another one implies. A task is skipped when all its dependencies were, so the edge from `a`
// to `c` is implied by a path through `b` only if `b` cannot be skipped while `a` ran.
import { own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { plural, someOf } from '../../text/format.js';
import type { Catalog } from '../catalog.js';
import { graphOf } from '../estimator/forecast.js';
import { branchesOf, neighbours, readsOf } from '../graph/index.js';
import { isRepeatable } from '../traits.js';
import type { Pass } from './pass.js';

/** Edges followed for each edge of the plan, and in any plan, which keeps the pass linear. An edge left in is harmless. */
const STEPS = { perEdge: 8, inAnyPlan: 1_000_000 };

/** A person may skip a task that waits for a manual retry or has an unknown outcome. */
function mayBeSkipped(task: Task, plan: Plan, catalog: Catalog): boolean {
  const strategy = task.retry?.strategy ?? plan.retry?.strategy;
  return task.when !== undefined || strategy === 'manual' || !isRepeatable(task, catalog);
}

export const dropRedundantEdges: Pass = (plan, { catalog, fixed, notes }) => {
  const graph = graphOf(plan);
  const { ids, order, predecessors } = graph;
  const { start, nodes } = predecessors;
  const branches = branchesOf(plan);
  const skippable = Uint8Array.from(plan.tasks, (task) =>
    Number(branches.has(task.taskId) || mayBeSkipped(task, plan, catalog)),
  );
  const depth = new Int32Array(ids.length);
  const reachedFrom = new Int32Array(ids.length).fill(-1);
  const stepsPerEdge = Math.max(STEPS.perEdge, STEPS.inAnyPlan / nodes.length);
  const queue: number[] = [];
  const dropped: string[] = [];
  let { tasks } = plan;

  for (const node of order) {
    let shallowest = Infinity;
    queue.length = 0;
    for (let edge = start[node]!; edge < start[node + 1]!; edge++) {
      const before = nodes[edge]!;
      depth[node] = Math.max(depth[node]!, depth[before]! + 1);
      shallowest = Math.min(shallowest, depth[before]!);
      queue.push(before);
    }
    for (let at = 0, steps = queue.length * stepsPerEdge; at < queue.length && steps > 0; at++) {
      const through = queue[at]!;
      if (skippable[through] || depth[through]! <= shallowest) continue;
      for (let edge = start[through]!; edge < start[through + 1]! && steps-- > 0; edge++) {
        if (reachedFrom[nodes[edge]!] !== node) queue.push(nodes[edge]!);
        reachedFrom[nodes[edge]!] = node;
      }
    }
    if (queue.length === start[node + 1]! - start[node]! || fixed.has(ids[node]!)) continue;
    const implied = neighbours(predecessors, node).filter((before) => reachedFrom[before] === node);
    if (implied.length === 0) continue;

    const task = tasks[node]!;
    const reads = new Set(readsOf(task));
    const isNeeded = (id: string): boolean => reads.has(id) || own(branches.get(task.taskId), id) !== undefined;
    const gone = new Set(Array.from(implied, (before) => ids[before]!).filter((id) => !isNeeded(id)));
    if (gone.size === 0) continue;
    if (tasks === plan.tasks) tasks = [...tasks];
    tasks[node] = { ...task, dependsOn: task.dependsOn?.filter((id) => !gone.has(id)) };
    for (const id of gone) dropped.push(`${id} -> ${task.taskId}`);
  }
  if (dropped.length === 0) return plan;
  notes.push(`Dropped ${plural(dropped.length, 'dependency', 'dependencies')} that others imply: ${someOf(dropped)}.`);
  return { ...plan, tasks };
};
