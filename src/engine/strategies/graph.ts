import { domainPlanner } from '../planner/domain/index.js';
import { draftOf, writeTasks } from '../planner/model/write.js';
import type { Planner } from '../planner/planner.js';

/** A DAG: backward from the goal's domain if it has one, else written by a model in one go. */
export const graphPlanner: Planner = {
  name: 'graph',
  create: async (goal, context) =>
    goal.domain ? domainPlanner.create(goal, context) : draftOf(goal, await writeTasks(goal, context)),
};
