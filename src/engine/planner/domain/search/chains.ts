import { MinHeap } from '../../../heap.js';
import { NONE, type Option, type Problem } from './problem.js';

export interface Chains {
  /** By fact; `Infinity` for one that cannot be reached. */
  cost: Float64Array;
  /** By fact, the option that reaches it at that cost. Following these never leads round a cycle. */
  via: Int32Array;
}

export interface ChainRules {
  weights: ArrayLike<number>;
  /** `max` gives the dearest chain below a fact, a lower bound; `sum` counts shared work again, an upper bound. */
  combine: 'max' | 'sum';
  /** Facts that cost nothing. */
  free?: Uint8Array;
}

/** Dijkstra's algorithm, extended to options that need several facts. */
export function cheapestChains({ options, providers }: Problem, { weights, combine, free }: ChainRules): Chains {
  const cost = new Float64Array(providers.length).fill(Infinity);
  const via = new Int32Array(providers.length).fill(NONE);
  const below = new Float64Array(options.length);
  const missing = new Int32Array(options.length);
  const consumers: (number[] | undefined)[] = providers.map(() => undefined);
  const total = new Float64Array(options.length);
  const ready = new MinHeap<number>((a, b) => total[a]! - total[b]! || a - b);
  const enqueue = (option: number): void => {
    total[option] = Math.min(below[option]! + weights[option]!, Number.MAX_VALUE);
    ready.push(option);
  };

  options.forEach(({ needs }: Option, option) => {
    for (const fact of needs) {
      if (free?.[fact]) continue;
      consumers[fact] ??= [];
      consumers[fact].push(option);
      missing[option]!++;
    }
    if (missing[option] === 0) enqueue(option);
  });

  for (let option = ready.pop(); option !== undefined; option = ready.pop()) {
    const reached = total[option]!;
    for (const fact of options[option]!.provides) {
      if (via[fact] !== NONE) continue;
      via[fact] = option;
      cost[fact] = free?.[fact] ? 0 : reached;
      for (const consumer of consumers[fact] ?? []) {
        below[consumer] = combine === 'max' ? Math.max(below[consumer]!, reached) : below[consumer]! + reached;
        if (--missing[consumer]! === 0) enqueue(consumer);
      }
    }
  }
  return { cost, via };
}
