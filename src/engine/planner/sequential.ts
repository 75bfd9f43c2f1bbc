import type { Task } from '../../plan/schema.js';
import { draftOf, lastTasks, outputsOf, writeTasks } from './model/write.js';
import type { Planner } from './planner.js';

/** A task follows the one before it and, as that may be skipped, the last one that cannot be. */
function chained(tasks: Task[]): Task[] {
  let certain: string[] = [];
  return tasks.map((task, index) => {
    const before = tasks[index - 1]?.taskId ?? [];
    const dependsOn = [...new Set([certain, before, task.dependsOn ?? []].flat())];
    if (task.when === undefined) certain = [task.taskId];
    return dependsOn.length > 0 ? { ...task, dependsOn } : task;
  });
}

/** A list of steps, run one at a time. The model is not asked for dependencies at all. */
export const sequentialPlanner: Planner = {
  name: 'sequential',
  async create(goal, context) {
    const written = await writeTasks(goal, context, { linear: true });
    const { tasks } = written;
    if (!tasks) return written;
    const settings = {
      execution: { maxParallel: 1, onFailure: 'replan' as const },
      outputs: outputsOf(lastTasks(tasks)),
    };
    return draftOf(goal, { ...written, tasks: chained(tasks) }, settings);
  },
};
