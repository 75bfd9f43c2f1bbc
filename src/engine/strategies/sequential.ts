import type { Task } from '../../plan/schema.js';
import { defaultReplan } from '../replanner/index.js';
import { domainPlanner } from '../planner/domain/index.js';
import { draftOf, lastTasks, outputsOf, writeTasks } from '../planner/model/write.js';
import type { Draft, Planner } from '../planner/planner.js';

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

/** A domain's own edges decide what is skipped, so its plan keeps them and only runs one task at a time. */
function oneAtATime({ plan, ...draft }: Draft): Draft {
  return { ...draft, plan: plan && { ...plan, execution: { ...plan.execution, maxParallel: 1 } } };
}

/** A list of steps, run one at a time. The model is not asked for dependencies at all. */
export const sequentialPlanner: Planner = {
  name: 'sequential',
  async create(goal, context) {
    if (goal.domain) return oneAtATime(domainPlanner.create(goal, context));
    const written = await writeTasks(goal, context, { linear: true });
    const { tasks } = written;
    if (!tasks) return written;
    return oneAtATime(draftOf(goal, { ...written, tasks: chained(tasks) }, { outputs: outputsOf(lastTasks(tasks)) }));
  },
  replan: async (state, context) => oneAtATime(await defaultReplan(state, context)),
};
