import type { Plan } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';
import { chooseCheaperModels, chooseCheaperTools } from './cheaper.js';
import { mergeDuplicates } from './duplicates.js';
import { dropRedundantEdges } from './edges.js';
import { orderTasks } from './order.js';

/** In a larger plan a duplicate or a spare edge costs less than finding it and building the graph again would. */
const MOST_TIDIED = 50_000;

export interface OptimizeOptions {
  /** Given for a revision: the tasks that are finished or under way, which must stay exactly as they are. */
  fixed?: ReadonlySet<string>;
  /** `false` leaves out the search for a start order, which is the only part that can take seconds. */
  order?: boolean;
}

/** Improves a linked, valid plan and says what it changed. The same plan and catalogue always give the same result. */
export function optimize(
  plan: Plan,
  catalog: Catalog,
  { fixed, order = true }: OptimizeOptions = {},
): { plan: Plan; notes: string[] } {
  const context = { catalog, fixed: fixed ?? new Set<string>(), notes: [] };
  const passes = [
    // A revision may have taken the dearer tool because the cheaper one has just failed.
    ...(fixed ? [] : [chooseCheaperTools]),
    ...(plan.tasks.length > MOST_TIDIED ? [] : [mergeDuplicates, dropRedundantEdges]),
    chooseCheaperModels,
    ...(order ? [orderTasks] : []),
  ];
  return { plan: passes.reduce((improved, pass) => pass(improved, context), plan), notes: context.notes };
}
