import type { Constraints, Task } from '../../plan/schema.js';
import { withStated } from '../analyzer/stated.js';
import { type Catalog, matchesAny } from '../catalog.js';
import { tighten } from '../constraints.js';
import type { PlanState } from '../planner/planner.js';
import { needsApproval } from '../traits.js';
import { byId, targetOf } from './content.js';
import { mayWrite } from './review.js';

/** All that has bound the run so far, and what a new goal states. The budget is the run's: it may have been raised. */
export function constraintsInForce({ goal, plan }: PlanState, catalog: Catalog): Constraints {
  const given = tighten(plan.constraints, goal.constraints);
  const { budgetUsd, ...others } = goal.text === plan.goal ? given : withStated(goal.text, given, catalog);
  return tighten(others, { budgetUsd: goal.constraints.budgetUsd ?? budgetUsd });
}

/** Where policy asks approval of a task by its id, it asks the same of whatever may take that task's place. */
export function inheritedApprovals(before: Task[], after: Task[], inForce: Constraints, catalog: Catalog): Constraints {
  const { requireApproval } = tighten(catalog.constraints, inForce);
  const named = requireApproval ? before.filter(({ taskId }) => matchesAny(requireApproval, taskId)) : [];
  if (named.length === 0) return {};
  const [old, current] = [byId(before), byId(after)];
  const targets = new Set(named.filter((task) => mayWrite(task, catalog) || !current.has(task.taskId)).map(targetOf));
  const hasWriteGone = named.some((task) => !current.has(task.taskId) && mayWrite(task, catalog));
  const heirs = after
    .filter((task) => !old.has(task.taskId) && !needsApproval(task, inForce, catalog))
    .filter((task) => targets.has(targetOf(task)) || (hasWriteGone && mayWrite(task, catalog)));
  return heirs.length > 0 ? { requireApproval: heirs.map(({ taskId }) => taskId) } : {};
}
