import { REVIEW_ID } from '../../plan/statuses.js';
import { emptyCounts } from '../../contract/status.js';
import { hasChange } from './changes.js';
import { availableUsd, dispatch, isDispatching, ROUNDING } from './dispatch.js';
import { applyResolution, applyVote } from './gates.js';
import { admit, enqueue, fail, feedItems, propagate, stop, timeOut } from './lifecycle.js';
import { applyReport } from './loans.js';
import { addNode, count, countsAsProgress, removeNode } from './nodes.js';
import { newGate } from './openings.js';
import { applyOutcome, spend } from './outcomes.js';
import { markSaved, note } from './record.js';
import { LISTED, summaryOf } from './report.js';
import { begin, beginRevision, keepPlan, objectionToReplan, requestReplan, requestRetry } from './revisions.js';
import { ACCEPTED, refused, type Ruling } from './rules.js';
import { type Node, RUN, type Scheduler } from './state.js';
import type { Command, Event, Sender } from './types.js';

/** Senders of signals read their verdicts back, and many may be waiting to. */
const KEPT_VERDICTS = 2000;

/** A sender that repeats an `answerId` gets the first verdict, and the answer is not applied again. */
function answer(s: Scheduler, answerId: string | undefined, decide: () => Ruling): void {
  if (answerId !== undefined && s.answers.some((receipt) => receipt.answerId === answerId)) return;
  const kept = hasChange(s, 'many-gates') ? KEPT_VERDICTS : LISTED.answers;
  s.answers = [...s.answers.slice(1 - kept), { answerId, ...decide() }];
}

function retire(s: Scheduler, ids: string[]): void {
  for (const id of ids) {
    const node = s.nodes.get(id);
    if (node?.stage !== 'ended') continue;
    removeNode(s, node);
    count(s.retired, node, 1);
    if (s.retiredProgress && countsAsProgress(node)) count(s.retiredProgress, node, 1);
    if (node.spec.type !== 'batch') s.recent.push({ ...summaryOf(node), seq: node.seq });
  }
  s.recent = s.recent.slice(-LISTED.tasks);
}

function setBudget(s: Scheduler, budgetUsd: number, { by, verified, answerId }: Sender): Ruling {
  const committed = s.budgetUsd - availableUsd(s);
  if (budgetUsd < committed - ROUNDING) return refused(`$${committed.toFixed(4)} is already spent or reserved.`);
  s.budgetUsd = budgetUsd;
  note(s, { type: 'budget', by, verified, answerId, budgetUsd });
  return ACCEPTED;
}

function setPaused(s: Scheduler, paused: boolean, { by, verified, answerId }: Sender): Ruling {
  if (s.ending === 'cancel' || s.finished) return refused('The run is ending.');
  s.paused = paused;
  note(s, { type: paused ? 'paused' : 'resumed', by, verified, answerId });
  return ACCEPTED;
}

function cancel(s: Scheduler): void {
  if (s.ending !== 'cancel' && !s.finished) stop(s, 'cancel');
}

/** Temporal's own request, which names nobody, may have overtaken this one. */
function requestCancel(s: Scheduler, { by, verified, answerId }: Sender): Ruling {
  if (s.finished && s.finished !== 'cancelled') return refused('The run is ending.');
  note(s, { type: 'cancel-requested', by, verified, answerId });
  cancel(s);
  return ACCEPTED;
}

function replan(s: Scheduler, event: Extract<Event, { type: 'replan' }>): Ruling {
  const { budgetUsd = Infinity } = event;
  const lowered = objectionToReplan(s) ?? (budgetUsd < s.budgetUsd ? setBudget(s, budgetUsd, event) : ACCEPTED);
  return lowered.verdict === 'accepted' ? requestReplan(s, event) : lowered;
}

function takeUp(s: Scheduler, { changes, version }: Extract<Event, { type: 'take-up' }>): void {
  s.changes = [...(s.changes ?? []), ...changes];
  s.version = version;
  if (!s.policy) s.retiredProgress = emptyCounts();
  for (const id of s.index.open.keys()) feedItems(s, s.nodes.get(id));
}

function apply(s: Scheduler, event: Event): void {
  switch (event.type) {
    case 'begin':
      return begin(s, event);
    case 'take-up':
      return takeUp(s, event);
    case 'note':
      return note(s, event.note);
    case 'recorded':
      return markSaved(s, event.blob, event.seq);
    case 'admit':
      s.remaining = event.remaining;
      s.more = event.more;
      for (const { nodes, source, page } of event.pages) admit(s, nodes, { source, page }, RUN);
      return;
    case 'outcome': {
      const node = s.nodes.get(event.id);
      if (node?.ticket === event.ticket) applyOutcome(s, node, event.outcome);
      return;
    }
    case 'report':
      return applyReport(s, event);
    case 'retire':
      return retire(s, event.ids);
    case 'tick':
      return;
    case 'vote':
      return answer(s, event.vote.answerId, () => applyVote(s, event.vote));
    case 'resolve':
      return answer(s, event.resolution.answerId, () => applyResolution(s, event));
    case 'budget':
      return answer(s, event.answerId, () => setBudget(s, event.budgetUsd, event));
    case 'pause':
    case 'resume':
      return answer(s, event.answerId, () => setPaused(s, event.type === 'pause', event));
    case 'replan':
      return answer(s, event.answerId, () => replan(s, event));
    case 'retry':
      return answer(s, event.answerId, () => requestRetry(s, event));
    case 'receipt':
      return answer(s, event.receipt.answerId, () => event.receipt);
    case 'keep-plan':
      return keepPlan(s, event.error, event.unwritten);
    case 'review':
      if (!s.revising) s.unreviewed = true;
      s.review = newGate(s, REVIEW_ID, event.gate);
      return;
    case 'reserve':
      s.planning = { leastUsd: event.leastUsd, mostUsd: event.mostUsd };
      return;
    case 'charge':
      s.planning = undefined;
      return spend(s, event.usd);
    case 'drain':
      s.draining = event.on;
      return;
    case 'published':
      s.ending ??= 'stop';
      return;
    case 'fail':
      if (s.ending) return;
      s.error = event.error;
      return stop(s, 'stop');
    case 'cancel':
      return cancel(s);
    case 'cancel-request':
      return answer(s, event.answerId, () => requestCancel(s, event));
  }
}

const isCurrent = ({ at, node }: { at: number; node: Node }): boolean =>
  (node.stage === 'expanded' ? node.group?.deadline : node.wait?.until) === at;

function deadlineOf({ policy, startedAt, ending, finished }: Scheduler): number | undefined {
  const stopped = finished !== undefined || ending === 'abort' || ending === 'cancel';
  if (stopped || policy?.timeLimit === undefined || startedAt === undefined) return undefined;
  return startedAt + Math.ceil(policy.timeLimit * 1000);
}

/** When the scheduler next needs a `tick`, in milliseconds on its own clock. */
export function nextWake(s: Scheduler): number | undefined {
  const soonest = Math.min(s.index.timers.peek(isCurrent)?.at ?? Infinity, deadlineOf(s) ?? Infinity);
  return soonest === Infinity ? undefined : soonest;
}

function passTime(s: Scheduler): void {
  const { timers } = s.index;
  for (let due = timers.peek(isCurrent); due && due.at <= s.now; due = timers.peek(isCurrent)) {
    if (due.node.stage === 'expanded' && due.node.group) timeOut(s, due.node, due.node.group);
    else if (due.node.wait?.gate)
      fail(s, due.node, { code: 'expired', message: 'Nobody answered before the gate expired.' });
    else enqueue(s, due.node);
  }
  if (s.now < (deadlineOf(s) ?? Infinity)) return;
  const message = `The time limit of ${s.policy?.timeLimit} seconds was reached.`;
  s.error ??= { code: 'time-limit', message, hint: 'Retry the run to give what is left the same time again.' };
  stop(s, 'abort');
}

function isIdle(s: Scheduler): boolean {
  const planned = s.ending !== undefined || (s.policy !== undefined && s.remaining === 0 && !s.more);
  return planned && !s.revising && s.causes.length === 0 && !s.review && !s.planning;
}

function conclude(s: Scheduler): void {
  if (s.finished || !isIdle(s) || s.index.open.get(RUN)?.size) return;
  const undo = s.error || s.ending ? s.undo.pop() : undefined;
  if (undo) {
    s.ending ??= 'stop';
    s.compensated = true;
    enqueue(s, Object.assign(addNode(s, undo.spec, undo.origin, RUN), { undoes: undo.undoes, item: undo.item }));
    return;
  }
  if (s.ending === 'cancel') s.finished = 'cancelled';
  else s.finished = s.error ? 'failed' : 'succeeded';
  s.index.commands.push({ type: 'finish', state: s.finished });
}

/** Sub-plans that each hold a file which the other's task needs would otherwise wait for ever. */
function breakDeadlock(s: Scheduler): boolean {
  const { inFlight, queued, held, queues } = s.index;
  if (inFlight > 0 || queued === 0 || held.size > 0 || queues.first('budget') || !isDispatching(s)) return false;
  const stuck = [...s.nodes.values()].find((node) => node.stage === 'queued');
  if (!stuck) return false;
  const message = 'It needs files or resources that can never become free.';
  fail(s, stuck, {
    code: 'deadlock',
    message,
    hint: 'Declare them on the task that contains it, or raise the capacity.',
  });
  return true;
}

/** Applies one event at the time `now`, in milliseconds, and says what must be done. It does none of it. */
export function step(s: Scheduler, event: Event, now: number): Command[] {
  s.now = Math.max(s.now, now);
  // An answer that comes after its gate's expiry must find the gate closed, but a result that is here is never lost.
  if (event.type === 'vote') passTime(s);
  apply(s, event);
  propagate(s);
  if (event.type === 'tick') passTime(s);
  do {
    propagate(s);
    beginRevision(s);
    conclude(s);
    dispatch(s);
  } while (breakDeadlock(s));
  return s.index.commands.splice(0);
}
