import type { Plan } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';

export interface PassContext {
  catalog: Catalog;
  /** Tasks that are finished or under way. They stay exactly as they are. */
  fixed: ReadonlySet<string>;
  /** Where a pass says what it changed. */
  notes: string[];
}

/** Gives a plan with the same outcome. It keeps the very same `tasks` if it changes none. */
export type Pass = (plan: Plan, context: PassContext) => Plan;
