import { domainPlanner } from '../planner/domain/index.js';
import type { Draft, PlanningContext, PlanState } from '../planner/planner.js';
import { reviseByModel } from './revise.js';

export { isFromDomain, reconcile } from './reconcile.js';
export { reviewNeeded } from './review.js';

/** For plan files, and planners with no `replan` of their own: by the goal's domain if it has one, else by a model. */
export async function defaultReplan(state: PlanState, context: PlanningContext): Promise<Draft> {
  return state.goal.domain ? domainPlanner.replan(state, context) : reviseByModel(state, context);
}
