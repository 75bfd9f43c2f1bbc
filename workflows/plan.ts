import { defineSearchAttributeKey } from '@temporalio/common';
import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  log,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { restore } from '../src/engine/scheduler/index.js';
import { DEFAULTS } from '../src/plan/defaults.js';
import { clip, isObject } from '../src/plan/json.js';
import { totalOf } from '../src/plan/statuses.js';
import type { RetryRequest, RunRequest, StoredRequest } from '../src/contract/messages.js';
import { failureMessage, type Finished } from '../src/run/protocol.js';
import type { RunStatus } from '../src/contract/status.js';
import { fits } from '../src/contract/stored.js';
import { call, errorIn, PAYLOAD_BYTES } from './calls.js';
import { Coordinator } from './coordinator.js';
import { listen, turnAway } from './inbox.js';
import { setCancellationDetails } from './interceptors.js';
import { reportEnd } from './metrics.js';
import { planFirst } from './planning.js';
import { answerQueries } from './queries.js';
import { retryTokenOf, startAgain } from './retry.js';
import { type RollOver, savedIn } from './roll-over.js';
import { type Message, newScheduler, Run } from './run.js';
import { starterOf } from './senders.js';

const SCHEDULED_AT = defineSearchAttributeKey('TemporalScheduledStartTime', 'DATETIME');

async function startFresh(request: RunRequest | StoredRequest | undefined): Promise<Coordinator> {
  const starter = await starterOf(request);
  const { firstExecutionRunId: key, typedSearchAttributes } = workflowInfo();
  const { planOnly, acceptPlan, goal } = request ?? {};
  const facts = {
    key,
    goal: typeof goal === 'string' ? clip(goal, 1000) : '',
    createdAt: Date.now(),
    scheduledAt: typedSearchAttributes.get(SCHEDULED_AT)?.getTime(),
    planOnly: planOnly === true,
    acceptPlan: acceptPlan === true,
    plans: [],
    diagnostics: [],
    detached: [],
  };
  const coordinator = new Coordinator(new Run(facts, { ...newScheduler(DEFAULTS.budgetUsd), starter }));
  const { run } = coordinator;
  if (fits(request ?? null, PAYLOAD_BYTES)) run.inBackground(() => planFirst(run, request ?? null));
  else
    run.apply({
      type: 'fail',
      error: {
        code: 'too-large',
        message: 'The input is over the limit of 1.9 MB.',
        hint: 'Start it with the CLI or the client, which pass it through the store.',
      },
    });
  return coordinator;
}

const start = (input?: RunRequest | StoredRequest | RetryRequest): Promise<Coordinator> =>
  isObject(input) && 'retry' in input ? startAgain(input as unknown as RetryRequest) : startFresh(input as RunRequest);

async function goOn(input: RollOver, root: CancellationScope): Promise<Coordinator> {
  const { facts, scheduler } = await savedIn(input);
  const coordinator = new Coordinator(new Run(facts, restore(scheduler)));
  const { run } = coordinator;
  if (input.cancelRequested || root.consideredCancelled) run.apply({ type: 'cancel' });
  run.cancelRequested = input.cancelRequested;
  run.apply({ type: 'drain', on: false });
  return coordinator;
}

/** Only an execution that has itself been asked to cancel can end as cancelled, and a roll-over forgets the request. */
async function askToCancel(run: Run, root: CancellationScope): Promise<void> {
  try {
    await call(run, 'requestCancel', null, { summary: 'Ending as cancelled' });
    await condition(() => root.consideredCancelled);
  } catch (thrown) {
    log.warn('The run is cancelled, but Temporal will list it as failed', { code: errorIn(thrown).code });
  }
}

async function finish({ run, results }: Coordinator): Promise<Partial<Finished>> {
  const { current, key } = run.facts;
  if (!current || results.broken) return {};
  try {
    while (!results.unsaved().all) await results.save();
    const unsaved = results.unsaved();
    const input = {
      results: current.results,
      ended: unsaved.ended,
      record: unsaved.record,
      runKey: key,
      plan: current.version.blob,
      succeeded: run.scheduler.finished === 'succeeded',
    };
    const finished = await call(run, 'finish', input, {
      summary: 'Saving the results',
      local: totalOf(run.scheduler.retired) === 0,
    });
    current.results = finished.results;
    results.saved(unsaved, finished.record);
    return finished;
  } catch (thrown) {
    return { error: errorIn(thrown) };
  }
}

async function conclude(coordinator: Coordinator): Promise<RunStatus> {
  const { run, display } = coordinator;
  const { outputs = {}, outputsRef, error: late } = await finish(coordinator);
  await coordinator.coordinate();
  const status: RunStatus = { ...run.status(), outputs, outputsRef, activity: undefined };
  if (late && status.state === 'succeeded') Object.assign(status, { state: 'failed', error: late });
  run.apply({ type: 'note', note: { type: 'ended', state: status.state, comment: status.error?.message } });
  status.record = coordinator.results.unsaved().record;
  run.final = status;
  const announcing = coordinator.announcer.ended(status);
  if (announcing) await announcing;
  turnAway(run.inbox);
  if (!allHandlersFinished()) await condition(() => (turnAway(run.inbox), allHandlersFinished()));
  display.update(status.state);
  reportEnd(run, status);
  if (status.state === 'succeeded')
    return status.counts.failed > 0 ? Object.assign({ retry: retryTokenOf(coordinator) }, status) : status;
  if (status.state === 'cancelled') {
    // The details would pass no payload codec, so an encrypted run's status goes in the memo.
    if ((run.facts.settings?.encrypted ?? true) || !setCancellationDetails(status))
      upsertMemo({ planwrightStatus: status });
    throw new CancelledFailure('The run was cancelled.', [status]);
  }
  const { code = 'failed', message = 'The run failed.', taskId } = status.error ?? {};
  const text = taskId === undefined ? message : `${taskId}: ${message}`;
  const summary = failureMessage(text, run.facts.settings?.encrypted ?? true);
  throw ApplicationFailure.nonRetryable(summary, code, status, retryTokenOf(coordinator));
}

/** Plans a goal or checks a plan, has it reviewed, and carries it out. */
export async function planWorkflow(input?: RunRequest | StoredRequest | RetryRequest): Promise<RunStatus> {
  const given: unknown = input;
  const rolled =
    isObject(given) && workflowInfo().continuedFromExecutionRunId && 'rollOver' in given
      ? (given as unknown as RollOver)
      : undefined;
  const inbox: Message[] = [...(rolled?.inbox ?? [])];
  listen(inbox);
  const root = CancellationScope.current();
  // Cancellation is an event for the scheduler, which stops things in its own order.
  return CancellationScope.nonCancellable(async () => {
    const coordinator = rolled ? await goOn(rolled, root) : await start(input);
    const { run } = coordinator;
    run.inbox = inbox;
    root.cancelRequested.catch(() => {
      run.cancelRequested = true;
    });
    answerQueries(run);
    await coordinator.coordinate();
    if (run.scheduler.finished === 'cancelled' && !root.consideredCancelled) await askToCancel(run, root);
    return conclude(coordinator);
  });
}
