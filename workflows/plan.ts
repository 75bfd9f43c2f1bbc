import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  defineQuery,
  log,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { createScheduler, recordOf, restore } from '../src/engine/scheduler/index.js';
import type { Code } from '../src/plan/codes.js';
import { DEFAULTS } from '../src/plan/defaults.js';
import { clip, isObject, type JsonObject } from '../src/plan/json.js';
import type { Ended } from '../src/run/checkpoint.js';
import type { RetryRequest, RunRequest, StoredRequest } from '../src/run/messages.js';
import { failureMessage, type Finished } from '../src/run/protocol.js';
import type { RunStatus, TaskRecord } from '../src/run/status.js';
import { fits } from '../src/run/stored.js';
import { call, errorIn, PAYLOAD_BYTES } from './calls.js';
import { Coordinator } from './coordinator.js';
import { listen } from './inbox.js';
import { setCancellationDetails } from './interceptors.js';
import { reportEnd } from './metrics.js';
import { planFirst, resume } from './planning.js';
import { type RollOver, savedIn } from './roll-over.js';
import { type Identity, type Message, Run } from './run.js';

const RECORDS_BYTES = 1_500_000;

/** The second detail of a run's failure. */
interface RetryToken {
  identity: Identity;
  spentUsd: number;
  budgetUsd: number;
  replans: number;
  compensated: boolean;
  unsaved: Ended[];
}

function refuse(code: Code, message: string, ...details: unknown[]): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, code, ...details);
}

/** Short, as people type it, and different for each execution that a client starts. */
const salt = (): string => workflowInfo().firstExecutionRunId.slice(-6);

function startFresh(request: RunRequest | StoredRequest | undefined): Coordinator {
  const { firstExecutionRunId: key } = workflowInfo();
  const { planOnly, acceptPlan, goal } = request ?? {};
  const facts = {
    key,
    goal: typeof goal === 'string' ? clip(goal, 1000) : '',
    createdAt: Date.now(),
    planOnly: planOnly === true,
    acceptPlan: acceptPlan === true,
    plans: [],
    diagnostics: [],
    detached: [],
  };
  const coordinator = new Coordinator(new Run(facts, createScheduler(DEFAULTS.budgetUsd, salt())));
  const { run } = coordinator;
  if (fits(request ?? null, PAYLOAD_BYTES)) run.chore(() => planFirst(run, request ?? null));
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

function startAgain({ retry, taskId, budgetUsd }: RetryRequest): Coordinator {
  const { plans, diagnostics } =
    isObject(retry) && isObject(retry['identity']) ? retry['identity'] : ({} as JsonObject);
  if (!Array.isArray(plans) || !Array.isArray(diagnostics))
    throw refuse('bad-request', '"retry" must be the second detail of a failed run.');
  if (typeof (budgetUsd ?? 0) !== 'number' || typeof (taskId ?? '') !== 'string')
    throw refuse('bad-request', '"budgetUsd" must be a number, and "taskId" text.');
  const token = retry as unknown as RetryToken;
  const { identity, spentUsd, replans } = token;
  const budget = Math.max(
    spentUsd,
    Math.min(budgetUsd ?? token.budgetUsd, identity.settings?.maxBudgetUsd ?? Infinity),
  );
  const scheduler = Object.assign(createScheduler(budget, salt()), {
    spentUsd,
    replans,
    compensated: token.compensated,
  });
  const coordinator = new Coordinator(new Run({ ...identity, unsaved: token.unsaved, detached: [] }, scheduler));
  const { run } = coordinator;
  const { current, request } = identity;
  if (token.compensated) {
    const message = 'The run was compensated, so its finished work no longer stands.';
    run.apply({ type: 'fail', error: { code: 'compensated', message, hint: 'Start a new run.' } });
  } else if (current) run.chore(() => resume(run, current, taskId ?? undefined));
  else run.chore(() => planFirst(run, request && ('value' in request ? request.value : { request })));
  return coordinator;
}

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

function answerQueries(coordinator: Coordinator): void {
  const { run } = coordinator;
  const records = (): TaskRecord[] => {
    let bytes = 0;
    const begun = [...run.scheduler.nodes.values()].filter(
      ({ spec, status }) => spec.type !== 'batch' && status !== 'pending',
    );
    return begun.map(recordOf).filter((record) => (bytes += JSON.stringify(record).length) < RECORDS_BYTES);
  };
  const task = (taskId: string): TaskRecord | null => {
    const node = run.scheduler.nodes.get(taskId);
    return node ? recordOf(node) : null;
  };
  // Until the outputs are known, a run whose tasks have all ended is still running.
  const status = (): RunStatus => {
    const now = run.status();
    return (
      run.final ??
      (run.scheduler.finished ? { ...now, state: now.state === 'cancelled' ? 'cancelling' : 'running' } : now)
    );
  };
  setHandler(defineQuery('status'), status, { description: 'The state, tasks, open gates and spend of the run.' });
  setHandler(defineQuery<TaskRecord | null, [string]>('task'), task, {
    description: 'One task, unless it has moved to the store.',
  });
  setHandler(defineQuery('records'), records, {
    description: 'The tasks that have begun and are not in the store yet.',
  });
}

async function finish({ run, results }: Coordinator): Promise<Partial<Finished>> {
  const { current, key } = run.facts;
  if (!current || results.broken) return {};
  try {
    while (!results.unsaved().all) await results.save();
    const { ids, ended } = results.unsaved();
    const input = {
      results: current.results,
      ended,
      runKey: key,
      plan: current.version.blob,
      succeeded: run.scheduler.finished === 'succeeded',
    };
    const finished = await call(run, 'finish', input, { summary: 'Saving the results' });
    current.results = finished.results;
    run.apply({ type: 'retire', ids });
    return finished;
  } catch (thrown) {
    return { error: errorIn(thrown) };
  }
}

/** There is none if the request was never understood, or if finished work would be forgotten, and so repeated. */
function tokenOf({ run, results }: Coordinator): RetryToken | null {
  const { proposal: _proposal, detached: _detached, unsaved: inherited, ...identity } = run.facts;
  const { spentUsd, budgetUsd, replans, compensated, unreviewed } = run.scheduler;
  // A plan that nobody approved is not taken up again: the retry plans afresh.
  if (unreviewed) identity.current = undefined;
  const { ended, all } = results.unsaved();
  if (!identity.request || !all) return null;
  return { identity, spentUsd, budgetUsd, replans, compensated, unsaved: inherited ?? ended };
}

async function conclude(coordinator: Coordinator): Promise<RunStatus> {
  const { run, display } = coordinator;
  const { outputs = {}, outputsRef, error: late } = await finish(coordinator);
  await coordinator.tend();
  const status = { ...run.status(), outputs, outputsRef, activity: undefined };
  if (late && status.state === 'succeeded') Object.assign(status, { state: 'failed', error: late });
  run.final = status;
  display.update(status.state);
  reportEnd(run, status);
  if (status.state === 'succeeded') return status;
  if (status.state === 'cancelled') {
    // The details would pass no payload codec, so an encrypted run's status goes in the memo.
    if ((run.facts.settings?.encrypted ?? true) || !setCancellationDetails(status))
      upsertMemo({ planwrightStatus: status });
    throw new CancelledFailure('The run was cancelled.', [status]);
  }
  const { code = 'failed', message = 'The run failed.', taskId } = status.error ?? {};
  const text = taskId === undefined ? message : `${taskId}: ${message}`;
  throw refuse(code, failureMessage(text, run.facts.settings?.encrypted ?? true), status, tokenOf(coordinator));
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
    const coordinator = rolled
      ? await goOn(rolled, root)
      : isObject(given) && 'retry' in given
        ? startAgain(input as RetryRequest)
        : startFresh(input as RunRequest);
    const { run } = coordinator;
    run.inbox = inbox;
    root.cancelRequested.catch(() => (run.cancelRequested = true));
    answerQueries(coordinator);
    await coordinator.tend();
    if (run.scheduler.finished === 'cancelled' && !root.consideredCancelled) await askToCancel(run, root);
    return conclude(coordinator);
  });
}
