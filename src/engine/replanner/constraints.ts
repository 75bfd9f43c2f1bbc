import type { Constraints } from '../../plan/schema.js';
import { statedConstraints } from '../analyzer/stated.js';
import type { Catalog } from '../catalog.js';
import { tighten } from '../constraints.js';
import type { PlanState } from '../planner/planner.js';

/** All that has bound the run so far, and what a new goal states. The budget is the run's: it may have been raised. */
export function constraintsInForce({ goal, plan }: PlanState, catalog: Catalog): Constraints {
  const stated = goal.text === plan.goal ? [] : statedConstraints(goal.text, goal.constraints, catalog);
  const { budgetUsd, ...others } = tighten(plan.constraints, goal.constraints, ...stated.map((one) => one.constraints));
  return tighten(others, { budgetUsd: goal.constraints.budgetUsd ?? budgetUsd });
}
