import { seededRandom } from '../../src/engine/random.js';

export type Dice = ReturnType<typeof diceOf>;

export function diceOf(seed: number) {
  const random = seededRandom(seed);
  const below = (n: number) => Math.floor(random() * n);
  return { below, chance: (p: number) => random() < p, pick: <T>(list: readonly T[]) => list[below(list.length)] };
}
