// One step of a task as an activity, with the task's retry policy.
import {
  ActivityCancellationType,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  isCancellation,
  scheduleActivity,
  sleep,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Outcome } from '../src/engine/scheduler/index.js';
import { DEFAULTS } from '../src/plan/defaults.js';
import { isObject } from '../src/plan/json.js';
import { NOT_BEGUN, type StepRequest, type StepResult } from '../src/run/protocol.js';
import { causeOf, errorIn, millisecondsIn, NOT_REGISTERED, pauseAfter } from './calls.js';

/** The activity enforces the task's timeout. Temporal's is only for an activity that fails to. */
const TIMEOUT_MARGIN_SECONDS = 120;
const DESCRIBE_TRIES = 5;
const UNBEGUN_TRIES = 10;

export interface StepCall {
  request: StepRequest;
  summary: string;
  heartbeatSeconds: number;
  /** A worker was full, so this one must not simply keep the step for itself. */
  crowded?: true;
}

/**
 * The activity throws a retryable error, with the delay that the strategy gives, only when repeating it is free and
 * harmless. A lost worker always comes back to the scheduler, which alone knows what that may have done and cost.
 */
function retryOf({ retry, attemptsBefore }: StepRequest): ActivityOptions['retry'] {
  return {
    maximumAttempts:
      retry.strategy === 'manual' ? 1 : Math.min(Math.max(1, retry.maxAttempts - attemptsBefore), 2 ** 31 - 1),
    nonRetryableErrorTypes: ['TemporalTimeout:Heartbeat', 'TemporalTimeout:StartToClose', NOT_REGISTERED],
  };
}

function reportedIn(thrown: unknown): Outcome | undefined {
  const cause = causeOf(thrown);
  const [detail] = ((cause instanceof ApplicationFailure || cause instanceof CancelledFailure) && cause.details) || [];
  return isObject(detail) && 'kind' in detail ? (detail as unknown as Outcome) : undefined;
}

function outcomeOf(thrown: unknown, { allowanceUsd }: StepRequest): Outcome {
  if (isCancellation(thrown)) return { kind: 'aborted' };
  if (causeOf(thrown) instanceof TimeoutFailure) return { kind: 'interrupted' };
  return { kind: 'failed', error: errorIn(thrown), retryable: false, effect: 'unknown', costUsd: allowanceUsd };
}

function schedule({ request, summary, heartbeatSeconds, crowded }: StepCall): Promise<StepResult> {
  return scheduleActivity<StepResult>(request.writes ? 'runWrite' : 'runTask', [request], {
    summary,
    startToCloseTimeout: millisecondsIn((request.timeout ?? DEFAULTS.timeoutSeconds) + TIMEOUT_MARGIN_SECONDS),
    heartbeatTimeout: millisecondsIn(heartbeatSeconds),
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: retryOf(request),
    allowEagerDispatch: !crowded,
  });
}

/** A write is sent only after the server has taken a heartbeat, so one that timed out without any has not begun. */
async function scheduleWrite(call: StepCall): Promise<StepResult> {
  for (let [lost, refused] = [0, 0]; ;) {
    try {
      return await schedule(call);
    } catch (thrown) {
      const cause = causeOf(thrown);
      const isUnbegun = cause instanceof TimeoutFailure && cause.lastHeartbeatDetails === undefined;
      const isRefused = cause instanceof ApplicationFailure && [NOT_BEGUN, NOT_REGISTERED].includes(cause.type ?? '');
      if (isRefused) await sleep(pauseAfter(Math.ceil(++refused / 10)));
      else if (!isUnbegun || ++lost >= UNBEGUN_TRIES) throw thrown;
    }
  }
}

/** A step that was lost could not say what it was writing, so another is asked to, which sends nothing. */
async function described(call: StepCall, lost: Outcome): Promise<StepResult> {
  const request: StepRequest = { ...call.request, describe: true };
  for (let tries = 0; tries < DESCRIBE_TRIES; tries++) {
    const found = await CancellationScope.nonCancellable(() => scheduleWrite({ ...call, request })).catch(
      () => undefined,
    );
    // Any other answer means that the lost step, too, would have stopped before it wrote.
    if (found) return found.kind === 'interrupted' ? { ...lost, write: found.write } : found;
  }
  return lost;
}

export function takeStep<T>(call: StepCall, settle: (result: StepResult) => T): Promise<T> {
  const { request } = call;
  return (request.writes ? scheduleWrite(call) : schedule(call)).then(settle, (thrown: unknown) => {
    const reported = reportedIn(thrown);
    const outcome = reported ?? outcomeOf(thrown, request);
    return reported || !request.writes || request.returned ? settle(outcome) : described(call, outcome).then(settle);
  });
}
