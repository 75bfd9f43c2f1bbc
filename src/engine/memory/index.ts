// The remembered plans, indexed against the tools at hand.
import type { Described } from './bm25.js';
import type { Encoder } from './encoder.js';
import { evenedGoal, type MemoryEntry, worked } from './entry.js';
import { partsOf, type Query } from './evidence.js';
import { indexPast, type Past, textsOf } from './past.js';
import { shapeOf } from './shape.js';
import { suggest, type Suggestion, weightsFor } from './suggester.js';
import { searchTerms } from '../../text/terms.js';
import { highest } from './linear.js';
import { TextIndex } from './texts.js';
import type { Weights } from './weights.js';

export type { Suggestion };

/** From this likeness of two goals, what people said of the one bears on the other. */
const RELATED = 0.4;
const REMARKED = 3;

export interface PlanMemory {
  entry(id: string): MemoryEntry;
  /** Those that worked for this very goal and have not been rejected since, newest first. */
  sameGoal(goal: string): MemoryEntry[];
  /** Entries for goals like this one on which people remarked. */
  remarked(goal: string): MemoryEntry[];
  /** `allowed` is asked about tools and task types. */
  suggest(goal: string, allowed?: (name: string) => boolean): Promise<Suggestion>;
}

/** A rejection outweighs whatever worked for that goal before it, and a later success outweighs the rejection. */
function standing(entries: MemoryEntry[]): Map<string, MemoryEntry[]> {
  const byGoal = new Map<string, MemoryEntry[]>();
  const rejected = new Set<string>();
  for (const entry of entries) {
    const goal = evenedGoal(entry.goal);
    if (entry.outcome === 'rejected') rejected.add(goal);
    if (worked(entry) && !rejected.has(goal)) byGoal.set(goal, [...(byGoal.get(goal) ?? []), entry]);
  }
  return byGoal;
}

/** The same entries and tools give the same answers, in whatever order the entries come. */
export function indexMemory(given: MemoryEntry[], tools: Described[], encoder?: Encoder): PlanMemory {
  const entries = given.toSorted((a, b) => Date.parse(b.time) - Date.parse(a.time) || (a.id < b.id ? -1 : 1));
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const byGoal = standing(entries);
  const queryOf = async (goal: string): Promise<Query> => ({ goal, embeddings: await encoder?.encode(partsOf(goal)) });
  async function learn(): Promise<[Past, Weights]> {
    const plans = [...byGoal.values()].flat().map(({ id, goal, plan }) => ({ id, goal, ...shapeOf(plan) }));
    const past = indexPast(plans, tools, await encoder?.encode(textsOf(plans, tools)));
    return [past, await weightsFor(past, queryOf)];
  }
  // A goal that was planned before needs none of it.
  let learned: ReturnType<typeof learn> | undefined;
  const withRemarks = entries.filter(({ remarks }) => remarks);
  const remarkedGoals = new TextIndex(withRemarks.map(({ goal }) => searchTerms(goal)));
  const sameGoal = (goal: string): MemoryEntry[] => byGoal.get(evenedGoal(goal)) ?? [];

  return {
    entry: (id) => byId.get(id)!,
    sameGoal,
    remarked(goal) {
      const likeness = remarkedGoals.likeness(searchTerms(goal));
      return highest(likeness, REMARKED).flatMap((at) => (likeness[at]! >= RELATED ? withRemarks[at]! : []));
    },
    async suggest(goal, allowed = () => true) {
      learned ??= learn();
      const suggestion = suggest(...(await learned), await queryOf(goal), allowed);
      const [same] = sameGoal(goal);
      const shape = same && shapeOf(same.plan);
      if (!same || !shape?.calls.every(allowed)) return suggestion;
      return { ...suggestion, ...shape, confidence: 1, from: [{ plan: { ...same, ...shape }, likeness: 1 }] };
    },
  };
}
