// The rules that the scheduler shares with the activities that admit pages, run batches and repeat attempts.
import type { Effect } from '../../plan/failure.js';
import { own } from '../../plan/json.js';
import type { TaskStatus } from '../../plan/statuses.js';
import type { AnswerReceipt } from '../../contract/status.js';
import type { RetryPolicy, Upstream } from './types.js';

export type Ruling = Omit<AnswerReceipt, 'answerId'>;

export const ACCEPTED: Ruling = { verdict: 'accepted' };
export const refused = (message: string): Ruling => ({ verdict: 'not-allowed', message });

/** `deploy/build` for `deploy[2]/build`. */
export function pathOf(id: string): string {
  return id.replace(/\[\d+\]/g, '');
}

export function isCompensation(id: string): boolean {
  return /\/compensate(\/|$)/.test(id);
}

/** `deploy` and `deploy[2]` for `deploy[2]/build`. */
export function ancestorsOf(id: string): string[] {
  return Array.from(id.matchAll(/[/[]/g), ({ index }) => id.slice(0, index));
}

/** `deploy` for `deploy/build` and `deploy[2]`. */
export function rootOf(id: string): string {
  const cut = id.search(/[/[]/);
  return cut < 0 ? id : id.slice(0, cut);
}

/** Adds one ended dependency to what a task knows of its dependencies. */
export function fold(
  upstream: Upstream,
  branches: Record<string, boolean> | undefined,
  id: string,
  { status, branch }: { status: TaskStatus; branch?: boolean },
): void {
  if (status === 'succeeded') upstream.ran = true;
  else if (status === 'skipped') upstream.skipped = true;
  else upstream.blockedBy ??= id;
  const wanted = own(branches, id);
  if (wanted !== undefined && wanted !== branch) upstream.unchosenBy ??= id;
}

/** Why a task whose dependencies have all ended does not run, if it does not. */
export function verdictOf(upstream: Upstream): { status: 'skipped' | 'cancelled'; reason: string } | undefined {
  const { blockedBy, unchosenBy, skipped, ran } = upstream;
  if (blockedBy !== undefined) return { status: 'cancelled', reason: `"${blockedBy}" did not succeed` };
  if (unchosenBy !== undefined) return { status: 'skipped', reason: `"${unchosenBy}" did not choose it` };
  return skipped && !ran ? { status: 'skipped', reason: 'all its dependencies were skipped' } : undefined;
}

function fibonacci(n: number): number {
  let [current, next] = [1, 1];
  for (let step = 1; step < Math.min(n, 80); step++) [current, next] = [next, current + next];
  return current;
}

export function backoffSeconds({ strategy, delay, maxDelay }: RetryPolicy, failures: number): number {
  if (strategy === 'immediate' || strategy === 'manual') return 0;
  if (strategy === 'fixed') return delay;
  const factor = strategy === 'fibonacci' ? fibonacci(failures) : 2 ** Math.min(failures - 1, 60);
  return Math.min(delay * factor, Math.max(delay, maxDelay));
}

export interface Fault {
  retryable: boolean;
  effect: Effect;
  retryAfterSeconds?: number;
}

/** The seconds to wait before the next attempt, or nothing when there is to be no automatic one. */
export function nextAttemptIn(fault: Fault, retry: RetryPolicy, failures: number, unsafe: boolean): number | undefined {
  const harmless = !unsafe || fault.effect === 'none' || (fault.effect === 'partial' && retry.declared === true);
  if (!fault.retryable || !harmless || retry.strategy === 'manual' || failures >= retry.maxAttempts) return undefined;
  return Math.max(fault.retryAfterSeconds ?? 0, backoffSeconds(retry, failures));
}
