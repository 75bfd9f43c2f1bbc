// Merges calls of a pure tool that must give the same result.
import { renameInTask, renameReferences, referencesIn, taskReference } from '../../plan/expressions/index.js';
import { canonical } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { plural, someOf } from '../../text/format.js';
import { graphOf } from '../estimator/forecast.js';
import { branchesOf, readsOf } from '../graph/index.js';
import { needsApproval, toolOf } from '../traits.js';
import type { Pass, PassContext } from './pass.js';

/**
 * Only a task whose result is read is a means to an end. One that nothing reads is there to be seen in the status,
 * and one that declares a duration, resources or files stands for work that does happen twice.
 */
function mergeable(plan: Plan, { catalog, fixed }: PassContext): (task: Task) => boolean {
  const branches = branchesOf(plan);
  const read = new Set(referencesIn(plan.outputs).tasks);
  const pinned = new Set<string>();
  for (const task of plan.tasks) {
    for (const id of readsOf(task)) read.add(id);
    if (fixed.has(task.taskId)) for (const id of [task.taskId, ...(task.dependsOn ?? [])]) pinned.add(id);
  }
  return (task) =>
    toolOf(task, catalog)?.pure === true &&
    read.has(task.taskId) &&
    !pinned.has(task.taskId) &&
    !branches.has(task.taskId) &&
    !(task.estimate ?? task.uses ?? task.files ?? task.compensate) &&
    !needsApproval(task, plan.constraints, catalog);
}

function workFingerprint({
  taskId: _id,
  name: _name,
  description: _description,
  dependsOn = [],
  ...work
}: Task): string {
  return canonical([work, dependsOn.toSorted()]);
}

export const mergeDuplicates: Pass = (plan, context) => {
  const isMergeable = mergeable(plan, context);
  const keptFor = new Map<string, string>();
  const rename = (root: string, name: string): string | undefined => {
    const kept = root === 'tasks' ? keptFor.get(name) : undefined;
    return kept === undefined ? undefined : taskReference(kept);
  };
  const firstWith = new Map<string, string>();
  const tasks = [...plan.tasks];
  // In dependency order, because merging two tasks can make their dependants alike.
  for (const node of graphOf(plan).order) {
    let task = tasks[node]!;
    if (task.dependsOn?.some((id) => keptFor.has(id))) {
      const dependsOn = [...new Set(task.dependsOn.map((id) => keptFor.get(id) ?? id))];
      task = { ...renameInTask(task, rename), dependsOn };
      tasks[node] = task;
    }
    if (!isMergeable(task)) continue;
    const work = workFingerprint(task);
    const first = firstWith.get(work);
    if (first === undefined) firstWith.set(work, task.taskId);
    else keptFor.set(task.taskId, first);
  }
  if (keptFor.size === 0) return plan;
  const merged = Array.from(keptFor, ([id, kept]) => `${id} into ${kept}`);
  context.notes.push(`Merged ${plural(merged.length, 'duplicate task')}: ${someOf(merged)}.`);
  return {
    ...plan,
    tasks: tasks.filter((task) => !keptFor.has(task.taskId)),
    ...(plan.outputs && { outputs: renameReferences(plan.outputs, rename) }),
  };
};
