// An open run is asked to try its failures again. One that has ended goes on as a new execution.
import type { WorkflowHandle } from '@temporalio/client';
import { PlanwrightError, valueOf } from '../plan/failure.js';
import type { PlanFile } from '../plan/schema.js';
import { pack } from '../run/archive.js';
import type { Actor } from '../contract/identity.js';
import type { RetryRequest } from '../contract/messages.js';
import type { AnswerReceipt } from '../contract/status.js';
import { keep } from '../contract/stored.js';
import { readPlanValue } from '../sources/plan-file.js';
import { endingOf, type Execution, isOpen, outlineOf, standingExecution } from './ended.js';
import type { Session } from './session.js';
import { signed } from './signing.js';
import { startExecution } from './start.js';

export interface RetryOptions extends Omit<RetryRequest, 'retry' | 'plan'> {
  /** A mended plan, which takes over as a revision does. */
  plan?: PlanFile;
}

interface Retried {
  id: string;
  actor?: Actor;
  handle: WorkflowHandle;
  describe(): Promise<Execution>;
  checkTask(taskId: string): Promise<unknown>;
  askToRetry(by: string | undefined): Promise<AnswerReceipt>;
}

const INLINE_PLAN_BYTES = 256 * 1024;

function notRetryable(message: string, hint: string): PlanwrightError {
  return new PlanwrightError('not-retryable', message, { hint });
}

/** Says whether the run took it. If not, it was just ending. */
async function retryOpen(
  run: Retried,
  info: Execution,
  { failed, plan, taskId, budgetUsd, by }: RetryOptions,
): Promise<boolean> {
  if (!failed || (plan ?? taskId ?? budgetUsd) !== undefined) {
    throw notRetryable(
      `Run ${run.id} has nothing to continue from: its state is ${outlineOf(info).state}.`,
      'While a run is open, `retry --failed` alone tries its failures again, `replan` changes its plan, and `resolve` settles a task that waits.',
    );
  }
  const { verdict, message } = await run.askToRetry(by);
  if (verdict === 'accepted' || verdict === 'not-open') return verdict === 'accepted';
  throw notRetryable(
    `Run ${run.id} was not retried. ${message}`,
    `\`planwright status ${run.id}\` shows how it stands.`,
  );
}

/** Gives false if someone else has retried it first. */
export async function retryRun(session: Session, run: Retried, options: RetryOptions): Promise<boolean> {
  const { id } = run;
  const { plan, taskId, failed } = options;
  if (plan) valueOf(readPlanValue(plan));
  const info = await run.describe();
  if (!run.actor && session.services.config.identity === 'required') {
    throw new PlanwrightError('not-signed', 'The project has `identity: required`, and this retry is not signed.', {
      hint: 'Use the console or the API, or run `planwright login` first.',
    });
  }
  if (isOpen(info) && (await retryOpen(run, info, options))) return true;
  const stored = plan && (await keep(session.store, await pack(session.store, plan), INLINE_PLAN_BYTES));
  if (taskId !== undefined) await run.checkTask(taskId);
  await session.wantWorker();
  // Read last, so that the token has no time to grow stale.
  const { runId: execution } = await standingExecution(run.handle, await run.describe());
  const { status, retry } = await endingOf(run.handle);
  const succeeded = status.state === 'succeeded';
  if (!retry || (succeeded && !failed)) {
    const hint = retry
      ? `\`planwright retry ${id} --failed\` tries the failures that it tolerated again.`
      : 'Start a new run.';
    throw notRetryable(`Run ${id} has nothing to continue from: its state is ${status.state}.`, hint);
  }
  const reuse = succeeded ? 'ALLOW_DUPLICATE' : 'ALLOW_DUPLICATE_FAILED_ONLY';
  const message = { ...options, plan: stored, retry };
  const input = await signed(session, run.actor, { run: id, execution, kind: 'restart', message });
  return startExecution(session, { id, goal: status.goal, input, reuse });
}
