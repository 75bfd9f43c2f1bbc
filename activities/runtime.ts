// What every activity has around it: heartbeats, a signal to stop, a store that waits out outages, and metered models.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { type ApplicationFailureOptions, TemporalFailure } from '@temporalio/common';
import type { Services } from '../src/adapters/services.js';
import type { StandIn } from '../src/adapters/stand-in/index.js';
import { chatSpan } from '../src/adapters/telemetry/chat.js';
import type { Span, Tracing } from '../src/adapters/telemetry/tracing.js';
import { type Meter, meter, type Replies } from '../src/engine/meter.js';
import type { Models } from '../src/engine/model.js';
import type { Planner } from '../src/engine/planner/planner.js';
import type { Fault } from '../src/engine/scheduler/rules.js';
import { errorsIn, messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { clip } from '../src/plan/json.js';
import { failureMessage, type Metered, type Allowance } from '../src/run/protocol.js';
import type { TaskError } from '../src/contract/status.js';
import { keep, load, type Store, type Stored } from '../src/contract/stored.js';
import { Lease } from './lease.js';
import type { Slots } from './slots.js';

export interface Runtime {
  services: Services;
  store: Store;
  planners: Planner[];
  tracing: Tracing;
  standIn: StandIn;
  slots: Slots;
  models: Services['models'];
  /** Aborted when the worker's grace period is over. */
  stopping: AbortSignal;
}

/** One activity's view of the runtime. */
export interface Activity extends Runtime {
  lease: Lease;
  /** Aborted when the activity is cancelled or lost, or the worker stops. */
  signal: AbortSignal;
  /** What model calls are traced under. */
  span?: Span;
}

const STORE_PATIENCE_MS = 30_000;

/** A result that has been earned is worth waiting for the store to come back. */
export function patient(store: Store, stopping: AbortSignal): Store {
  async function persist<T>(call: () => Promise<T>): Promise<T> {
    for (let waited = 0, pause = 100; ; waited += pause, pause = Math.min(pause * 2, 2000)) {
      try {
        return await call();
      } catch (thrown) {
        const passing = thrown instanceof PlanwrightError && thrown.retryable;
        if (!passing || waited >= STORE_PATIENCE_MS || stopping.aborted) throw thrown;
        await sleep(pause);
      }
    }
  }
  return { put: (value) => persist(() => store.put(value)), get: (blob) => persist(() => store.get(blob)) };
}

/** A task's error has no list of diagnostics, and "and 2 more" helps neither a person nor an agent. */
function everyProblemIn(thrown: unknown): string {
  const problems = thrown instanceof PlanwrightError ? errorsIn(thrown.diagnostics) : [];
  return problems.length > 1
    ? problems
        .slice(0, 10)
        .map(({ message }) => message)
        .join(' ')
    : messageOf(thrown);
}

export function errorOf(thrown: unknown, services: Services): TaskError {
  const { code = 'error', hint } = thrown instanceof PlanwrightError ? thrown : {};
  // Redacted first, because a secret that has been cut in two would no longer be recognised.
  const safe = services.redact({ message: everyProblemIn(thrown), hint });
  return { code, message: clip(safe.message, 2000), hint: safe.hint && clip(safe.hint, 1000) };
}

export function faultOf(thrown: unknown): Fault {
  if (!(thrown instanceof PlanwrightError)) return { retryable: true, effect: 'unknown' };
  const { retryable, effect, retryAfterSeconds } = thrown;
  return { retryable, effect, retryAfterSeconds };
}

export function failureWith({ services }: Runtime, error: TaskError, options: ApplicationFailureOptions): Error {
  const message = failureMessage(error.message, services.config.encryption !== undefined);
  return ApplicationFailure.create({ ...options, message, type: error.code });
}

/** Makes an activity of a function. The engine heartbeats for it, so silent work is never taken for dead. */
export function activityOf<Input, Output>(
  runtime: Runtime,
  work: (activity: Activity, input: Input) => Promise<Output>,
): (input: Input) => Promise<Output> {
  return (input) => {
    const lease = new Lease(runtime.standIn, runtime.stopping);
    return lease.hold(() =>
      work({ ...runtime, lease, signal: lease.signal }, input).catch((thrown: unknown) => {
        if (thrown instanceof TemporalFailure) throw thrown;
        const error = errorOf(thrown, runtime.services);
        const expected = thrown instanceof PlanwrightError;
        if (!expected)
          Context.current().log.error('Unexpected error', { stack: runtime.services.redact((thrown as Error)?.stack) });
        const nonRetryable = expected && !thrown.retryable && !runtime.stopping.aborted;
        throw failureWith(runtime, error, { nonRetryable, details: [error] });
      }),
    );
  };
}

/** Models that keep within an allowance, and from whose prompts every secret is removed. */
export async function openMeter(
  { services, store, span, models: open }: Activity,
  signal: AbortSignal,
  allowance: Allowance,
): Promise<Meter> {
  const models: Models = (name) => {
    const model = open(signal)(name);
    return { info: model.info, generate: (request) => chatSpan(span, model, services.redact(request)) };
  };
  return meter(
    models,
    allowance.allowanceUsd,
    allowance.replies && (await load(store, allowance.replies as Stored<Replies>)),
  );
}

export async function keepReplies(
  { services, store }: Runtime,
  { replies }: Meter,
): Promise<Stored<unknown> | undefined> {
  return Object.keys(replies).length === 0 ? undefined : keep(store, services.redact(replies));
}

/** Runs work that may call models, and reports what it spent however it ends. */
export async function metered<T>(
  activity: Activity,
  allowance: Allowance,
  work: (models: Models) => Promise<T>,
): Promise<Metered<T>> {
  const account = await openMeter(activity, activity.signal, allowance);
  const [result] = await Promise.allSettled([work(account.models)]);
  await account.close();
  const { spentUsd: costUsd, neededUsd } = account;
  if (neededUsd === undefined && result.status === 'fulfilled') return { costUsd, value: result.value };
  const paid = { costUsd, replies: await keepReplies(activity, account) };
  if (neededUsd !== undefined) return { ...paid, needsUsd: neededUsd };
  const thrown: unknown = result.status === 'rejected' ? result.reason : undefined;
  const fault = activity.signal.aborted ? faultOf(undefined) : faultOf(thrown);
  return { ...paid, error: errorOf(thrown, activity.services), fault };
}
