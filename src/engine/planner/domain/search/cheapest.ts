import { BranchAndBound } from './branch.js';
import { type Chains, cheapestChains } from './chains.js';
import { NONE, type Problem, UNUSABLE } from './problem.js';
import { split } from './split.js';

/** Finding the cheapest plan is NP-hard, so the search is bounded: by a count, which keeps it deterministic. */
const SEARCH_STEPS = 200_000;
/** Granted on top, so that one hard part cannot leave the later ones unsearched. */
const STEPS_PER_FACT = 8;

export interface Solution {
  /** By fact, its provider, or NONE if it cannot be reached. */
  choice: Int32Array;
  /** No plan is cheaper. */
  proven: boolean;
}

/** The problem without the options that can never run. */
function reachableOnly(problem: Problem, { via }: Chains): Problem {
  if (!via.includes(NONE)) return problem;
  const reachable = (fact: number): boolean => via[fact] !== NONE;
  const options = problem.options.map((option) =>
    option.needs.every(reachable) ? { ...option, brings: option.brings.filter(reachable) } : UNUSABLE,
  );
  const providers = problem.providers.map((ways) => ways.filter((way) => options[way] !== UNUSABLE));
  return { options, providers, goal: problem.goal };
}

/** Chooses providers so that the options in use, each counted once, weigh the least. */
export function cheapest(whole: Problem): Solution {
  const chains = cheapestChains(whole, { weights: whole.options.map((option) => option.weight), combine: 'max' });
  const choice = chains.via;
  const solvable = whole.goal.every((fact) => choice[fact] !== NONE);
  if (!solvable || whole.providers.every((ways) => ways.length < 2)) return { choice, proven: true };

  const problem = reachableOnly(whole, chains);
  const divided = split(problem);
  const search = new BranchAndBound(problem, divided);
  let proven = true;
  for (const part of divided.parts.toSorted((a, b) => a.facts.length - b.facts.length)) {
    const limit = Math.max(search.steps, SEARCH_STEPS) + STEPS_PER_FACT * part.facts.length;
    if (!search.solve(part, limit, choice)) proven = false;
  }
  return { choice, proven };
}
