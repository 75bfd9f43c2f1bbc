// The activity that takes one step of one task, and decides who deals with a failure: Temporal or the scheduler.
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { type Fault, nextAttemptIn } from '../../src/engine/scheduler/rules.js';
import type { Outcome } from '../../src/engine/scheduler/types.js';
import { isFree } from '../../src/engine/skeleton/index.js';
import { evaluateCondition } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { UNSETTLED } from '../../src/run/carry.js';
import { NOT_BEGUN, type StepRequest, type StepResult } from '../../src/run/protocol.js';
import type { TaskError } from '../../src/contract/status.js';
import { type Activity, errorOf, failureWith, faultOf } from '../runtime.js';
import { attempt, type Spending } from './attempt.js';
import { runBatch } from './batch.js';
import { lookBack, renewalNeeded } from './earlier.js';
import { isForEach, runItems } from './items.js';
import { succeed } from './output.js';
import { policyGate, withPolicyGate } from './questions.js';
import { openStep, saveProgress, type StepContext } from './context.js';

/** A longer wait is the scheduler's, where it shows in the status and holds no slot. */
const LONGEST_BACKOFF_SECONDS = 60;

async function takeStep(step: StepContext, spending: Spending): Promise<StepResult> {
  const { request, task, scope, earlier } = step;
  if (request.returned) return succeed(step, task, scope, request.returned.value);
  if (request.phase === 'join') return runItems(step, {});
  const isFirst = request.phase === 'prepare' && !request.item;
  if (isFirst && task.when !== undefined && !evaluateCondition(task.when, scope)) {
    return { kind: 'skipped', reason: 'its condition is false' };
  }
  const { write, finishedItem, instead } = await lookBack(step);
  const isDue = request.phase === 'run' || isFree(task);
  if (instead && (isDue || instead.kind !== 'unsure'))
    return { ...instead, write, ...(finishedItem && { finishedItem }) };
  const policy = await policyGate(step);
  // The worker that was lost may have had a laxer policy than this one.
  if ('gate' in policy) return request.describe && isDue ? { kind: 'interrupted', write } : policy.gate;
  if (isForEach(step)) return runItems(step, policy.passed);
  if (!isDue) return { kind: 'proceed', memo: await saveProgress(step, policy.passed) };
  const renewal = write && (await renewalNeeded(step));
  if (renewal) return { ...renewal, memo: await saveProgress(step, policy.passed) };
  const approved = write && withPolicyGate(step, write, policy.passed);
  if (request.describe) return { kind: 'interrupted', write: approved };
  if (earlier?.status === 'unknown' && request.unsafe && !request.resolved) {
    spending.write = approved;
    throw new PlanwrightError(UNSETTLED, 'It was cut off before the run was retried.', { effect: 'unknown' });
  }
  const result = await attempt(step, policy.passed, spending, approved);
  return result.kind === 'succeeded' ? { ...result, finishedItem } : result;
}

function failureOf(
  activity: Activity,
  request: StepRequest,
  thrown: unknown,
  spending: Spending,
  tries: Pick<Outcome, 'attempts' | 'errors'>,
): Error {
  const context = Context.current();
  const unsafe = request.unsafe === true && request.phase === 'run';
  const cause = errorOf(thrown, activity.services);
  const error =
    spending.done && unsafe
      ? {
          ...cause,
          code: 'unrecorded' as const,
          message: `It took effect, but its result was not recorded: ${cause.message}`,
        }
      : cause;
  const fault: Fault = spending.done ? { retryable: faultOf(thrown).retryable, effect: 'unknown' } : faultOf(thrown);
  const failures = request.attemptsBefore + context.info.attempt;
  const wait = spending.costUsd > 0 ? undefined : nextAttemptIn(fault, request.retry, failures, unsafe);
  // A write that may have happened goes into the record before it is tried again.
  const mustBeRecorded = request.writes && fault.effect === 'unknown';
  const repeats = wait !== undefined && wait <= LONGEST_BACKOFF_SECONDS && !mustBeRecorded;
  // So that `show` can list earlier errors.
  if (repeats) context.heartbeat([...(tries.errors ?? []), error].slice(-5));
  const outcome: Outcome = {
    kind: 'failed',
    error,
    ...fault,
    ...tries,
    costUsd: spending.costUsd,
    unseen: spending.unseen,
    inputs: spending.inputs,
    write: spending.write,
  };
  const nextRetryDelay = repeats ? Math.max(1, Math.ceil(wait * 1000)) : undefined;
  return failureWith(activity, error, { nonRetryable: !repeats, nextRetryDelay, details: [outcome] });
}

export async function runTask(activity: Activity, request: StepRequest): Promise<StepResult> {
  const { info } = Context.current();
  const tries =
    info.attempt > 1 ? { attempts: info.attempt, errors: info.heartbeatDetails as TaskError[] | undefined } : {};
  const spending: Spending = { costUsd: 0, done: request.returned && true };
  try {
    const work = async (): Promise<StepResult> =>
      request.batch ? runBatch(activity, request) : takeStep(await openStep(activity, request), spending);
    const needsSlot = request.phase === 'run' && !request.describe && !request.returned;
    const crowdedOut: StepResult = { kind: 'needs', reserveUsd: request.allowanceUsd, crowded: true };
    const result = needsSlot ? ((await activity.slots.hold(activity.signal, work)) ?? crowdedOut) : await work();
    return {
      write: spending.write,
      ...result,
      ...tries,
      costUsd: spending.costUsd || undefined,
      unseen: spending.unseen,
      inputs: spending.inputs,
    };
  } catch (thrown) {
    if (!activity.signal.aborted) throw failureOf(activity, request, thrown, spending, tries);
    const { costUsd, unseen, inputs, write } = spending;
    const spent = { ...tries, costUsd, unseen, inputs, write };
    if (activity.lease.isCancelled)
      throw new CancelledFailure('Stopped', [{ kind: 'aborted', ...spent } satisfies Outcome]);
    if (request.writes && !request.returned && !activity.lease.hasBegun)
      throw ApplicationFailure.nonRetryable('It was stopped before it sent anything.', NOT_BEGUN);
    const details = [{ kind: 'interrupted', ...spent } satisfies Outcome];
    throw ApplicationFailure.create({
      message: 'The worker shut down, or lost touch with the server.',
      type: 'interrupted',
      nonRetryable: true,
      details,
    });
  }
}
