import { hasExpression, referencesOf } from '../../plan/expressions/index.js';
import { put } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { type IdIndex, indexTasks } from './ids.js';

export const BRANCHES = ['then', 'else'] as const;

const linked = new WeakSet<Task[]>();

/** The tasks whose results its expressions read. Its `compensate` step may read the task itself, which is left out. */
export function readsOf(task: Task): string[] {
  const { inputs, when, forEach, outputs, compensate } = task;
  const mayHaveBareExpression =
    definitionOf(task).text.braceConditions !== undefined || (when ?? forEach) !== undefined;
  if (!mayHaveBareExpression && !outputs && !compensate && !hasExpression(inputs)) return [];
  const { tasks } = referencesOf(task);
  return tasks.includes(task.taskId) ? tasks.filter((id) => id !== task.taskId) : tasks;
}

export function branchOf(task: Task, branch: (typeof BRANCHES)[number]): string[] {
  const ids = definitionOf(task).branches ? task.inputs?.[branch] : undefined;
  return Array.isArray(ids) ? ids.filter((id) => typeof id === 'string') : [];
}

/** For each task that conditionals choose: the result that it needs from each of them. */
export function branchesOf(plan: Pick<Plan, 'tasks'>): Map<string, Record<string, boolean>> {
  const branches = new Map<string, Record<string, boolean>>();
  for (const task of plan.tasks) {
    if (!definitionOf(task).branches) continue;
    for (const branch of BRANCHES) {
      for (const id of branchOf(task, branch)) {
        const needs = branches.get(id) ?? {};
        put(needs, task.taskId, branch === 'then');
        branches.set(id, needs);
      }
    }
  }
  return branches;
}

/**
 * Lists every dependency in `dependsOn`: references, conditionals and the plan's `dependencies`. Names that match no
 * task stay where they were written, so that the validator reports them there.
 */
export function linkPlan(plan: Plan): Plan {
  if (linked.has(plan.tasks) && !plan.dependencies) return plan;
  let ids: IdIndex | undefined;
  const exists = (id: string): boolean => {
    ids ??= indexTasks(plan.tasks);
    return ids.indexOf(id) >= 0;
  };
  const added = new Map<string, string[]>();
  const add = (from: string, to: string): unknown => added.get(to)?.push(from) ?? added.set(to, [from]);
  for (const [id, needs] of branchesOf(plan)) for (const conditional of Object.keys(needs)) add(conditional, id);
  const { dependencies = [], ...rest } = plan;
  for (const { from, to } of dependencies) add(from, to);

  const updated = plan.tasks.map((task) => {
    const reads = readsOf(task);
    const implied = added.size === 0 ? reads : reads.concat(added.get(task.taskId) ?? []);
    const declared = task.dependsOn ?? [];
    if (implied.length === 0 || (implied.length < 16 && implied.every((id) => declared.includes(id)))) return task;
    const known = new Set(declared);
    const more = implied.filter((id) => !known.has(id) && exists(id) && known.add(id));
    // A spread that then gains a key gets a hidden class of its own in V8, which is ruinous a million times over.
    return more.length === 0 ? task : Object.assign({}, task, { dependsOn: declared.concat(more) });
  });
  const tasks = updated.every((task, index) => task === plan.tasks[index]) ? plan.tasks : updated;
  linked.add(tasks);
  return dependencies.every(({ from, to }) => exists(from) && exists(to)) ? { ...rest, tasks } : { ...plan, tasks };
}
