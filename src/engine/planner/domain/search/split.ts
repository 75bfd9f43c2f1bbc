// Most of a domain leaves nothing to choose, and most choices have no bearing on each other. Finding that out first
// is what lets an exponential search be exact on ten thousand actions.
import { findLoops } from './loops.js';
import { NONE, type Problem } from './problem.js';

/** How many facts below an option are examined for those that its rivals need too. */
const LOOKAHEAD = 24;

export interface Part {
  /** The facts of the part that every plan needs. */
  roots: number[];
  facts: number[];
}

export interface Split {
  /** By fact: every plan needs it. */
  certain: Uint8Array;
  /** By option, what choosing it adds: nothing, if every plan has it. */
  weights: Float64Array;
  /** By fact, the loop of facts that could end up needing each other, or NONE. */
  loop: Int32Array;
  /** Sets of choices that can be made apart from all others. */
  parts: Part[];
}

/** The first few facts that an option cannot do without, leaving out those already known to be certain. */
function unavoidable({ options, providers }: Problem, option: number, certain: Uint8Array): number[] {
  const facts = options[option]!.needs.filter((fact) => !certain[fact]);
  for (let at = 0; at < facts.length && facts.length < LOOKAHEAD; at++) {
    const ways = providers[facts[at]!]!;
    if (ways.length > 1) continue;
    for (const fact of options[ways[0]!]!.needs) if (!certain[fact] && !facts.includes(fact)) facts.push(fact);
  }
  return facts;
}

function findCertain(problem: Problem): Pick<Split, 'certain' | 'weights'> {
  const certain = new Uint8Array(problem.providers.length);
  const weights = Float64Array.from(problem.options, (option) => option.weight);
  const taken = new Uint8Array(problem.options.length);
  const queue: number[] = [];
  const require = (fact: number): void => {
    if (!certain[fact]) queue.push(fact);
    certain[fact] = 1;
  };
  problem.goal.forEach(require);
  for (const fact of queue) {
    const ways = problem.providers[fact]!;
    const first = ways[0]!;
    if (ways.length > 1) {
      let common = unavoidable(problem, first, certain);
      for (let rival = 1; rival < ways.length && common.length > 0; rival++) {
        const theirs = new Set(unavoidable(problem, ways[rival]!, certain));
        common = common.filter((need) => theirs.has(need));
      }
      common.forEach(require);
    } else if (!taken[first]) {
      taken[first] = 1;
      weights[first] = 0;
      problem.options[first]!.needs.forEach(require);
      problem.options[first]!.brings.forEach(require);
    }
  }
  return { certain, weights };
}

/** Every fact in `problem` must have a provider, or be needed by no option that is one. */
export function split(problem: Problem): Split {
  const { options, providers } = problem;
  const { certain, weights } = findCertain(problem);
  const loop = findLoops(
    providers.map((ways) =>
      ways.length === 1 ? options[ways[0]!]!.needs : ways.flatMap((way) => options[way]!.needs),
    ),
  );

  const leader = Int32Array.from(providers, (_, fact) => fact);
  const find = (start: number): number => {
    let fact = start;
    while (leader[fact] !== fact) {
      leader[fact] = leader[leader[fact]!]!;
      fact = leader[fact]!;
    }
    return fact;
  };
  const join = (a: number, b: number): void => {
    leader[find(a)] = find(b);
  };

  options.forEach(({ needs, brings, provides }, option) => {
    const [first] = provides;
    if (first === undefined) return;
    let shared = weights[option]! > 0;
    for (const fact of brings.length === 0 ? needs : [...needs, ...brings]) {
      if (certain[fact]) continue;
      join(first, fact);
      shared = true;
    }
    if (shared) for (const fact of provides) join(first, fact);
  });
  loop.forEach((root, fact) => root !== NONE && join(root, fact));

  const parts = new Map<number, Part>();
  providers.forEach((ways, fact) => {
    if (ways.length > 1 && !parts.has(find(fact))) parts.set(find(fact), { roots: [], facts: [] });
  });
  providers.forEach((_, fact) => {
    const part = parts.get(find(fact));
    part?.facts.push(fact);
    if (certain[fact]) part?.roots.push(fact);
  });
  return { certain, weights, loop, parts: [...parts.values()] };
}
