// A run that has ended with failures goes on as a new execution, from a token that the last one left.
import { ApplicationFailure } from '@temporalio/workflow';
import type { ReplanCause, Scheduler } from '../src/engine/scheduler/index.js';
import { isObject } from '../src/plan/json.js';
import { REVIEW_ID } from '../src/plan/statuses.js';
import type { Ended } from '../src/run/checkpoint.js';
import type { RetryRequest } from '../src/contract/messages.js';
import { Coordinator } from './coordinator.js';
import { planFirst, resume } from './planning.js';
import { type Identity, newScheduler, Run } from './run.js';
import { checkRetry } from './senders.js';

/** Format 1, which had no number, has no record, grants or unmet constraints. */
const TOKEN_FORMAT = 2;

interface RetryToken extends Pick<
  Scheduler,
  'spentUsd' | 'unseenSpend' | 'budgetUsd' | 'replans' | 'compensated' | 'record' | 'grants' | 'unmet' | 'starter'
> {
  format?: number;
  identity: Identity;
  unsaved: Ended[];
}

/** There is none if the request was never understood, or if finished work would be forgotten, and so repeated. */
export function retryTokenOf({ run, results }: Coordinator): RetryToken | null {
  const {
    proposal: _proposal,
    detached: _detached,
    announced: _announced,
    stamps: _stamps,
    forgottenStamp: _forgottenStamp,
    unsaved: inherited,
    ...identity
  } = run.facts;
  const { spentUsd, unseenSpend, budgetUsd, replans, compensated, unreviewed, record, grants, unmet, starter } =
    run.scheduler;
  // A plan that nobody approved is not taken up again: the retry plans afresh.
  if (unreviewed) identity.current = undefined;
  const { ended, all } = results.unsaved();
  if (!identity.request || !all) return null;
  const ledger = { spentUsd, unseenSpend, budgetUsd, replans, compensated, record, grants, unmet, starter };
  return { format: TOKEN_FORMAT, identity, ...ledger, unsaved: inherited ?? ended };
}

function complaintAbout({ retry, taskId, budgetUsd, plan, by }: RetryRequest): string | undefined {
  const { identity, format } = isObject(retry) ? retry : { identity: null, format: null };
  if (!isObject(identity) || !Array.isArray(identity['plans']) || !Array.isArray(identity['diagnostics'])) {
    return '"retry" must be the second detail of a failed run.';
  }
  if (Number(format) > TOKEN_FORMAT) return `"retry" has a newer format than ${TOKEN_FORMAT}. Upgrade this worker.`;
  if (typeof (budgetUsd ?? 0) !== 'number' || typeof (taskId ?? '') !== 'string' || typeof (by ?? '') !== 'string') {
    return '"budgetUsd" must be a number, and "taskId" and "by" text.';
  }
  const isStored = !plan || (isObject(plan) && ('value' in plan || 'blob' in plan));
  return isStored ? undefined : '"plan" must be {"value": PLAN}.';
}

export async function startAgain(input: RetryRequest): Promise<Coordinator> {
  const verified = await checkRetry(input);
  const complaint = complaintAbout(input);
  if (complaint !== undefined) throw ApplicationFailure.nonRetryable(complaint, 'bad-request');
  const { taskId, failed, plan, acceptPlan, by } = input;
  const { format: _format, identity, unsaved, unmet = [], ...ledger } = input.retry as unknown as RetryToken;
  const asked = Math.min(input.budgetUsd ?? ledger.budgetUsd, identity.settings?.maxBudgetUsd ?? Infinity);
  const budgetUsd = Math.max(ledger.spentUsd, asked);
  const scheduler = { ...newScheduler(budgetUsd), ...ledger, budgetUsd, unmet: unmet.length > 0 ? unmet : undefined };
  const facts = { ...identity, acceptPlan: identity.acceptPlan || acceptPlan === true, unsaved, detached: [] };
  const coordinator = new Coordinator(new Run(facts, scheduler));
  const { run } = coordinator;
  const { current, request } = identity;
  run.apply({ type: 'note', note: { type: 'retried', by, verified, taskId } });
  if (budgetUsd !== ledger.budgetUsd) run.apply({ type: 'note', note: { type: 'budget', by, verified, budgetUsd } });
  // As the cause of a failure, so that the old plan does not go on if the mended one cannot take over.
  const mending: ReplanCause[] = plan
    ? [{ trigger: 'external-event', reason: 'The plan was mended', taskId: REVIEW_ID, plan }]
    : [];
  if (ledger.compensated) {
    const message = 'The run was compensated, so its finished work no longer stands.';
    run.apply({ type: 'fail', error: { code: 'compensated', message, hint: 'Start a new run.' } });
  } else if (current)
    run.inBackground(() => resume(run, current, { only: taskId ?? undefined, failed }, [...unmet, ...mending]));
  else
    run.inBackground(() =>
      planFirst(run, request && ('value' in request ? request.value : { request }), plan ?? undefined),
    );
  return coordinator;
}
