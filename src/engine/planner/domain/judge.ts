// Whether an action may be used, and what it costs.
import type { Diagnostic } from '../../../plan/diagnostics.js';
import type { Action, Domain } from '../../../sources/domain/schema.js';
import type { Catalog } from '../../catalog.js';
import { tighten, violations } from '../../constraints.js';
import { attemptOf } from '../../estimator/attempt.js';
import { checkWorker } from '../../validator/worker.js';
import type { Goal } from '../planner.js';

export interface Price {
  costUsd: number;
  seconds: number;
}

/** Each gives the reason, as words that follow the action's name, or nothing. */
export interface Stops {
  /** A constraint rules it out. */
  forbidden: (action: Action) => string | undefined;
  /** This worker lacks something that it uses. */
  unavailable: (action: Action) => string | undefined;
}

function firstError(diagnostics: Diagnostic[], verdict: string): string | undefined {
  const found = diagnostics.find(({ severity }) => severity === 'error');
  return found && `${verdict} (${found.message.replace(/\.$/, '')})`;
}

export function whatStops(domain: Pick<Domain, 'constraints'>, goal: Goal, catalog: Catalog): Stops {
  const { budgetUsd, timeLimit, requireApproval, ...constraints } = tighten(
    catalog.constraints,
    domain.constraints,
    goal.constraints,
  );
  const constrained = Object.keys(constraints).length > 0;
  return {
    forbidden: (action) =>
      constrained ? firstError(violations(action, constraints, catalog), 'breaks a constraint') : undefined,
    unavailable: (action) => firstError(checkWorker(action, catalog), 'cannot run on this worker'),
  };
}

export function priceAction(action: Action, { inputs }: Domain, catalog: Catalog): Price {
  const { costUsd, seconds } = attemptOf(action, { plan: { inputs, tasks: [] }, catalog });
  return { costUsd: costUsd * (Array.isArray(action.forEach) ? action.forEach.length : 1), seconds };
}

const MICRODOLLAR = 100_000;

/** Money decides; between equals, the time that the work takes; and then the number of tasks. */
export function searchWeight({ costUsd, seconds }: Price): number {
  return Math.round(costUsd * 1e6) * MICRODOLLAR + Math.min(Math.round(seconds * 10), MICRODOLLAR / 10) + 1;
}
