// Whether an action may be used, and what it costs.
import { own } from '../../../plan/json.js';
import type { Action, Domain } from '../../../sources/domain/schema.js';
import type { Catalog } from '../../catalog.js';
import { tighten, violations } from '../../constraints.js';
import { attemptOf } from '../../estimator/attempt.js';
import type { Goal } from '../planner.js';

export interface Price {
  costUsd: number;
  seconds: number;
}

/** Each gives the reason, as words that follow the action's name, or nothing. */
export interface Stops {
  /** A constraint rules it out. */
  forbidden(action: Action): string | undefined;
  /** This worker lacks something that it uses. */
  unavailable(action: Action): string | undefined;
}

export function whatStops(domain: Domain, goal: Goal, catalog: Catalog): Stops {
  const constraints = tighten(catalog.constraints, domain.constraints, goal.constraints);
  return {
    forbidden(action) {
      const [broken] = violations(action, constraints, catalog);
      return broken && `breaks a constraint (${broken.message.replace(/\.$/, '')})`;
    },
    unavailable: (action) =>
      action.type === 'tool' && !own(catalog.tools, action.tool ?? '') ? 'is not available' : undefined,
  };
}

export function priceOf(action: Action, { inputs }: Domain, catalog: Catalog): Price {
  const { costUsd, seconds } = attemptOf(action, { plan: { inputs, tasks: [] }, catalog });
  return { costUsd: costUsd * (Array.isArray(action.forEach) ? action.forEach.length : 1), seconds };
}

const MICRODOLLAR = 100_000;

/** Money decides; between equals, the time that the work takes; and then the number of tasks. */
export function weightOf({ costUsd, seconds }: Price): number {
  return Math.round(costUsd * 1e6) * MICRODOLLAR + Math.min(Math.round(seconds * 10), MICRODOLLAR / 10) + 1;
}
