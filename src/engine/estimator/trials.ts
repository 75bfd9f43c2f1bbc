// What chance decides in a simulation. Over a set of trials each task meets every quantile of its duration once (a Latin
// hypercube), so a few trials give a steady mean, and a chain's mean is exactly the sum of its tasks' means.
import { seededRandom } from '../random.js';
import { WORLDS } from './worlds.js';

export interface Trial {
  /** Decides the conditions. */
  world: number;
  /** How many times its mean duration the task takes. */
  durationFactor(id: string, spread: number): number;
  /** Whether an attempt that fails with this probability does so now. */
  fails(probability: number): boolean;
}

/** Mean durations, no failures, and every open condition true. */
export const NOMINAL: Trial = { world: 0, durationFactor: () => 1, fails: () => false };

export const MOST_TRIALS = WORLDS;

/** Tukey's approximation of the normal quantile. */
export function normalQuantile(probability: number): number {
  return 4.91 * (probability ** 0.14 - (1 - probability) ** 0.14);
}

function hashOf(text: string, seed: number): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01_00_01_93);
  return hash;
}

function logNormalQuantiles(count: number, spread: number): number[] {
  const values = Array.from({ length: count }, (_, at) => Math.exp(spread * normalQuantile((at + 0.5) / count)));
  const mean = values.reduce((sum, value) => sum + value) / count;
  return values.map((value) => value / mean);
}

function shuffled(count: number, seed: number): number[] {
  const random = seededRandom(seed);
  const values: number[] = [];
  for (let value = 0; value < count; value++) {
    const at = Math.floor(random() * (value + 1));
    values[value] = values[at] ?? value;
    values[at] = value;
  }
  return values;
}

export function trialsOf(count: number, seed: number): Trial[] {
  const quantiles = new Map<number, number[]>();
  const orders = new Map<string, number[]>();
  const random = seededRandom(seed);
  return shuffled(WORLDS, seed)
    .slice(0, count)
    .map((world, index) => ({
      world,
      durationFactor(id, spread) {
        if (spread === 0) return 1;
        if (!quantiles.has(spread)) quantiles.set(spread, logNormalQuantiles(count, spread));
        if (!orders.has(id)) orders.set(id, shuffled(count, hashOf(id, seed)));
        return quantiles.get(spread)![orders.get(id)![index]!]!;
      },
      fails: (probability) => probability > 0 && random() < probability,
    }));
}
