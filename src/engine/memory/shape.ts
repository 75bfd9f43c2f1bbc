// A plan reduced to what it calls and in what order, which is all that a suggestion is learned from.
import type { Plan, Task } from '../../plan/schema.js';
import { linkPlan } from '../graph/index.js';

export interface Shape {
  /** One for each task, each after those that it waits for. */
  calls: string[];
  /** For each of `calls`, the places of those that it waits for. */
  parents: number[][];
}

/** A task that calls no tool goes by its type, as it does when it is offered to a model. */
export function callOf({ tool, type }: Task): string {
  return tool ?? type;
}

/** As listed, except that no task stands before one that it waits for. */
export function inRunningOrder(plan: Pick<Plan, 'tasks' | 'dependencies'>): Task[] {
  const { tasks } = linkPlan(plan);
  const unseen = new Map(tasks.map((task) => [task.taskId, task]));
  const ordered: Task[] = [];
  const visit = (id: string): void => {
    const task = unseen.get(id);
    if (!task) return;
    unseen.delete(id);
    task.dependsOn?.forEach(visit);
    ordered.push(task);
  };
  for (const { taskId } of tasks) visit(taskId);
  return ordered;
}

export function shapeOf(plan: Pick<Plan, 'tasks' | 'dependencies'>): Shape {
  const tasks = inRunningOrder(plan);
  const places = new Map(tasks.map(({ taskId }, place) => [taskId, place]));
  return {
    calls: tasks.map(callOf),
    parents: tasks.map(({ dependsOn = [] }) => dependsOn.flatMap((id) => places.get(id) ?? [])),
  };
}
