import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { thousands } from '../src/text/format.js';

export interface BenchContext {
  /** The folder that holds psplib/, wfinstances/ and hddl/. */
  corpus?: string;
  /** Another built checkout, which some benchmarks measure too. */
  baseline?: string;
  /** An empty folder, removed afterwards. */
  scratch: string;
  /** Multiplies the number of tasks. Targets hold only at 1. */
  scale: number;
  /** How many instances of each PSPLIB set to solve. */
  sample?: number;
}

export interface Row {
  work: string;
  result: string;
  target?: string;
  met?: boolean;
}

export function corpusFolder({ corpus = '.' }: BenchContext, name: string): string {
  const folder = join(corpus, name);
  if (!existsSync(folder)) throw new Error(`${folder} does not exist. --corpus names the folder that holds ${name}/.`);
  return folder;
}

/** A number of tasks at the chosen scale, and that number as text. */
export function scaled({ scale }: BenchContext, tasks: number): [number, string] {
  const size = Math.max(1, Math.round(tasks * scale));
  return [size, thousands(size)];
}

/** A benchmark that gives a wrong answer has no figure. */
export function ensure(holds: unknown, problem: string): asserts holds {
  if (!holds) throw new Error(problem);
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export async function timed<T>(work: () => Promise<T> | T): Promise<{ value: T; ms: number }> {
  const start = performance.now();
  const value = await work();
  return { value, ms: performance.now() - start };
}

/** The median of `runs` calls, after two that warm the compiler up. */
export async function medianMs(work: () => unknown, runs = 11): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runs + 2; run++) times.push((await timed(work)).ms);
  return median(times.slice(2));
}

export function figure(value: number, unit = ''): string {
  const digits = value.toLocaleString(
    'en-US',
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
  return /^[%x]?$/.test(unit) ? digits + unit : `${digits} ${unit}`;
}

export function under(work: string, value: number, limit: number, unit: string, detail?: string): Row {
  return { work, result: resultText(value, unit, detail), target: `≤ ${figure(limit, unit)}`, met: value <= limit };
}

export function atLeast(work: string, value: number, limit: number, unit: string, detail?: string): Row {
  return { work, result: resultText(value, unit, detail), target: `≥ ${figure(limit, unit)}`, met: value >= limit };
}

function resultText(value: number, unit: string, detail?: string): string {
  return figure(value, unit) + (detail === undefined ? '' : ` (${detail})`);
}

/** Joins figures that have names, and leaves out those that were not measured. */
export function figures(values: Record<string, number | undefined>, unit = ''): string | undefined {
  const named = Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}: ${figure(value, unit)}`,
  );
  return named.join('; ') || undefined;
}
