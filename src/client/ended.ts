// A query needs a worker, so a closed run is read from its result.
import {
  ApplicationFailure,
  CancelledFailure,
  type WorkflowExecutionInfo,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { executionsOf, wasRefused } from '../adapters/executions.js';
import type { Code } from '../plan/codes.js';
import { isObject, type Json } from '../plan/json.js';
import { emptyCounts, type RunMemo, type RunState, type RunStatus } from '../contract/status.js';

/** What both a list and a description tell of an execution. */
export type Execution = Omit<WorkflowExecutionInfo, 'raw'>;

export interface Ending {
  status: RunStatus;
  /** What a new execution needs in order to go on from here. */
  retry?: Json;
}

/** The latest execution, unless it is a retry that the worker refused. */
export async function standingExecution(handle: WorkflowHandle, latest: Execution): Promise<Execution> {
  if (!wasRefused(latest)) return latest;
  const all = await executionsOf(handle.client, handle.workflowId);
  return all.find((each) => each.runId !== latest.runId && !wasRefused(each)) ?? latest;
}

export async function endingOf(handle: WorkflowHandle): Promise<Ending> {
  try {
    const { retry, ...status }: RunStatus & Pick<Ending, 'retry'> = await handle.result();
    return { status, retry };
  } catch (thrown) {
    if (!(thrown instanceof WorkflowFailedError)) throw thrown;
    const { cause } = thrown;
    const [status, retry] =
      cause instanceof ApplicationFailure || cause instanceof CancelledFailure ? (cause.details ?? []) : [];
    if (isObject(status) && 'counts' in status) return { status: status as unknown as RunStatus, retry: retry as Json };
    const info = await handle.describe();
    const { runId } = await standingExecution(handle, info);
    if (runId !== info.runId) return endingOf(handle.client.getHandle(handle.workflowId, runId));
    // The SDK drops a cancellation's details unless the workflow was bundled with our interceptor.
    const noted = info.memo?.['planwrightStatus'] as RunStatus | undefined;
    if (noted) return { status: noted };
    // It was terminated, or timed out, from outside: the workflow had no chance to say more.
    const code = info.status.name.toLowerCase().replace('_', '-') as Code;
    const error = { code, message: cause?.message ?? thrown.message };
    return { status: { ...outlineOf(info), error } };
  }
}

const PLANNING = { looks: 8, ms: 1500 };

/**
 * Waits for a run that only plans, without queries: one that outlives the run costs its worker a replay, which is more
 * than the planning did. Gives nothing once the run needs a person or takes long, or the server cannot say.
 */
export async function endingOfPlanning(handle: WorkflowHandle): Promise<RunStatus | undefined> {
  for (let look = 0; look < PLANNING.looks; look++) {
    const patience = AbortSignal.timeout(PLANNING.ms);
    const ending = await handle.client.withAbortSignal(patience, () => endingOf(handle)).catch(() => undefined);
    if (ending || !patience.aborted) return ending?.status;
    if ((await handle.describe().then(memoOf, () => undefined))?.state !== 'planning') break;
  }
  return undefined;
}

const CLOSED_STATES: Partial<Record<string, RunState>> = { COMPLETED: 'succeeded', CANCELLED: 'cancelled' };

export function memoOf(info: Execution): Required<RunMemo> {
  const memo = {
    goal: '',
    state: 'planning' as const,
    spentUsd: 0,
    waiting: 0,
    startedAt: info.startTime.toISOString(),
    ...(info.memo?.['planwright'] as Partial<RunMemo>),
  };
  return isOpen(info) ? memo : { ...memo, state: CLOSED_STATES[info.status.name] ?? 'failed', waiting: 0 };
}

/** For `catch`: a workflow that does not exist, or can no longer be signalled, gives nothing. */
export function unlessGone(thrown: unknown): undefined {
  if (!(thrown instanceof WorkflowNotFoundError)) throw thrown;
}

export function isOpen(info: Execution): boolean {
  return info.status.name === 'RUNNING' || info.status.name === 'CONTINUED_AS_NEW';
}

/** As much of a status as the server knows without a worker. */
export function outlineOf(info: Execution): RunStatus {
  const { goal, state, spentUsd } = memoOf(info);
  const nothing = {
    counts: emptyCounts(),
    tasks: [],
    waiting: [],
    answers: [],
    outputs: {},
    plans: [],
    diagnostics: [],
  };
  return { id: info.workflowId, state, goal, version: 0, spentUsd, budgetUsd: 0, ...nothing };
}
