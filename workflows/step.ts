// One step of a task as an activity, with the task's retry policy.
import {
  ActivityCancellationType,
  type ActivityOptions,
  ApplicationFailure,
  CancelledFailure,
  isCancellation,
  scheduleActivity,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Outcome } from '../src/engine/scheduler/index.js';
import { DEFAULTS } from '../src/plan/defaults.js';
import { isObject } from '../src/plan/json.js';
import type { StepRequest, StepResult } from '../src/run/protocol.js';
import { causeOf, errorIn, millisecondsIn } from './calls.js';

/** The activity enforces the task's timeout. Temporal's is only for an activity that fails to. */
const TIMEOUT_MARGIN_SECONDS = 120;

export interface StepCall {
  request: StepRequest;
  summary: string;
  heartbeatSeconds: number;
}

/**
 * The activity throws a retryable error, with the delay that the strategy gives, only when repeating it is free and
 * harmless. A lost worker always comes back to the scheduler, which alone knows what that may have done and cost.
 */
function retryOf({ retry, attemptsBefore }: StepRequest): ActivityOptions['retry'] {
  return {
    maximumAttempts:
      retry.strategy === 'manual' ? 1 : Math.min(Math.max(1, retry.maxAttempts - attemptsBefore), 2 ** 31 - 1),
    nonRetryableErrorTypes: ['TemporalTimeout:Heartbeat', 'TemporalTimeout:StartToClose'],
  };
}

function outcomeOf(thrown: unknown, { allowanceUsd }: StepRequest): Outcome {
  const cause = causeOf(thrown);
  const [detail] = ((cause instanceof ApplicationFailure || cause instanceof CancelledFailure) && cause.details) || [];
  if (isObject(detail) && 'kind' in detail) return detail as unknown as Outcome;
  if (isCancellation(thrown)) return { kind: 'aborted' };
  if (cause instanceof TimeoutFailure) return { kind: 'interrupted' };
  return { kind: 'failed', error: errorIn(thrown), retryable: false, effect: 'unknown', costUsd: allowanceUsd };
}

export function takeStep<T>(
  { request, summary, heartbeatSeconds }: StepCall,
  settle: (result: StepResult) => T,
): Promise<T> {
  return scheduleActivity<StepResult>('runTask', [request], {
    summary,
    startToCloseTimeout: millisecondsIn((request.timeout ?? DEFAULTS.timeoutSeconds) + TIMEOUT_MARGIN_SECONDS),
    heartbeatTimeout: millisecondsIn(heartbeatSeconds),
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: retryOf(request),
  }).then(settle, (thrown: unknown) => settle(outcomeOf(thrown, request)));
}
