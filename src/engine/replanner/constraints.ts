import type { Constraints } from '../../plan/schema.js';
import { withStated } from '../analyzer/stated.js';
import type { Catalog } from '../catalog.js';
import { tighten } from '../constraints.js';
import type { PlanState } from '../planner/planner.js';

/** All that has bound the run so far, and what a new goal states. The budget is the run's: it may have been raised. */
export function constraintsInForce({ goal, plan }: PlanState, catalog: Catalog): Constraints {
  const given = tighten(plan.constraints, goal.constraints);
  const { budgetUsd, ...others } = goal.text === plan.goal ? given : withStated(goal.text, given, catalog);
  return tighten(others, { budgetUsd: goal.constraints.budgetUsd ?? budgetUsd });
}
