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

const SHOWN = 5;

/** `a, b and 3 more`. */
export function someOf(items: string[]): string {
  const more = items.length - SHOWN;
  return items.slice(0, SHOWN).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
