// A task is known by what it does, since a replanner is free to call it anything.
import { renameInTask, taskReference } from '../../plan/expressions/index.js';
import { canonical, isObject, type Json, own } from '../../plan/json.js';
import type { Task } from '../../plan/schema.js';
import { textInput } from '../../plan/task-types/step.js';
import { BRANCHES, branchOf } from '../graph/link.js';
import { hostOf } from '../traits.js';

const tight = (text: string): string => text.replace(/\$\{\{ +|(?<! ) +\}\}/g, (brace) => brace.trim());

/** Equal for two tasks that make the same call, whatever their ids, places and policies. */
export function contentOf({ type, tool, agent, inputs = {}, forEach }: Task): string {
  return tight(canonical([type, tool, agent, inputs, forEach]));
}

/** What a write goes to. */
export function targetOf(task: Task): string {
  const command = task.inputs?.['command'];
  const program = Array.isArray(command) ? command[0] : undefined;
  const name =
    task.tool ?? task.agent ?? hostOf(task) ?? textInput(task, 'connection') ?? textInput(task, 'workflowType');
  return canonical([task.type, name ?? program]);
}

/** The task with its own id, and every id that it names, replaced. */
export function renamed(task: Task, names: ReadonlyMap<string, string>): Task {
  if (names.size === 0) return task;
  const nameOf = (id: string): string => names.get(id) ?? id;
  const result = {
    ...renameInTask(task, (root, id) => (root === 'tasks' && names.has(id) ? taskReference(nameOf(id)) : undefined)),
    taskId: nameOf(task.taskId),
  };
  if (task.dependsOn) result.dependsOn = [...new Set(task.dependsOn.map(nameOf))];
  for (const branch of BRANCHES) {
    const chosen = branchOf(task, branch);
    if (chosen.length > 0) result.inputs = { ...result.inputs, [branch]: chosen.map(nameOf) };
  }
  return result;
}

/** The ids of the tasks that wait, however indirectly, for one of `sources`. The tasks must be linked. */
export function downstreamOf(tasks: Task[], sources: Iterable<string>): Set<string> {
  const followers = new Map<string, string[]>();
  for (const { taskId, dependsOn = [] } of tasks) {
    for (const id of dependsOn) if (!followers.get(id)?.push(taskId)) followers.set(id, [taskId]);
  }
  const reached = new Set([...sources].flatMap((id) => followers.get(id) ?? []));
  for (const id of reached) for (const follower of followers.get(id) ?? []) reached.add(follower);
  return reached;
}

export function byId(tasks: Task[]): Map<string, Task> {
  const index = new Map<string, Task>();
  for (const task of tasks) index.set(task.taskId, task);
  return index;
}

/** The tasks that do something which `known` did not do under the same id. */
export function novelTasks(tasks: Task[], known: ReadonlyMap<string, Task>): Task[] {
  return tasks.filter((task) => {
    const old = known.get(task.taskId);
    return old === undefined || !sameCall(old, task);
  });
}

/** Equal but for the spaces within an expression's braces. */
export function alike(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (typeof a === 'string' && typeof b === 'string') return a.includes('${{') && tight(a) === tight(b);
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => alike(item, b[at]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => alike(a[key], own(b, key)));
}

/** Whether `contentOf` would agree, found without writing either out. */
export function sameCall(a: Task, b: Task): boolean {
  if (a.type !== b.type || a.tool !== b.tool || a.agent !== b.agent) return false;
  return alike(a.inputs ?? {}, b.inputs ?? {}) && alike(a.forEach, b.forEach);
}
