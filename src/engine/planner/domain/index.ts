import type { Draft, Planner } from '../planner.js';
import { planBackward } from './backward.js';
import { readProgress } from './progress.js';

export { selectGoal } from './select.js';

/** Works backward from a goal of the domain to the cheapest plan, and round whatever has failed. It calls no model. */
export const domainPlanner = {
  name: 'graph',
  create: (goal, { catalog }): Draft => planBackward(goal, catalog),
  replan: (state, { catalog }): Draft => planBackward(state.goal, catalog, readProgress(state)),
} satisfies Planner;
