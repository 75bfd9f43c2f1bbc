import type { Services } from '../../src/adapters/services.js';
import type { Planner } from '../../src/engine/planner/planner.js';

export function phaseTools(_services: Services): never[] {
  return [];
}

export function phasePlanners(_services: Services): Planner[] {
  return [];
}
