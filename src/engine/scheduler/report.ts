// What the scheduler can tell about itself. Nothing here changes it.
import { clip } from '../../plan/json.js';
import { REVIEW_ID, TASK_STATUSES } from '../../plan/statuses.js';
import type { Counts, RunState, RunStatus, TaskRecord, TaskSummary, Waiting } from '../../run/status.js';
import { headOf } from '../../run/stored.js';
import { availableUsd, ROUNDING } from './dispatch.js';
import { itemsLeft } from './lifecycle.js';
import type { Node, Scheduler, Wait } from './state.js';

/** How much of each a status lists, which keeps it below Temporal's payload limit. */
export const LISTED = { tasks: 1000, waiting: 100, answers: 100, bytes: 400_000 };

/** Tasks that the scheduler holds at once, beyond which it takes no more pages. */
const WINDOW = 10_000;

export function summaryOf(node: Node): TaskSummary {
  const attempts = node.lost + (node.attempting ? 1 : 0);
  return { taskId: node.spec.id, status: node.status, attempts, reason: node.reason && clip(node.reason, 300) };
}

export function recordOf(node: Node): TaskRecord {
  const { inputs, output, errors, branch, reason, startedAt, endedAt } = node;
  const memo = node.status === 'succeeded' ? undefined : node.memo;
  const costUsd = node.costUsd || undefined;
  return { ...summaryOf(node), reason, inputs, output, errors, branch, costUsd, startedAt, endedAt, memo };
}

/** Whether there is room for tasks that are not admitted yet, and a chance that some can be. */
export function wantsTasks(s: Scheduler): boolean {
  const { awaited, queued, slots, ended } = s.index;
  if (!s.policy || s.ending || s.revising || s.review || !(s.more || (s.remaining > 0 && awaited > 0))) return false;
  const hungry = slots < s.policy.maxParallel || queued < s.policy.maxParallel;
  return hungry && s.nodes.size - ended.size < WINDOW;
}

function waitingEntry(taskId: string, { reason, message, until, gate }: Wait): Waiting {
  const time = until === undefined ? undefined : new Date(Math.min(until, 8e15)).toISOString();
  if (!gate) return { taskId, reason, message, until: time };
  const { prompt, data, options, approvers, quorum } = gate.request;
  const votes = quorum === undefined ? undefined : [...gate.votes];
  return { taskId, reason, message: prompt, gate: gate.token, data, options, approvers, quorum, votes, until: time };
}

/** What cannot start even if everything under way turns out to be free. */
function budgetWait(s: Scheduler): Waiting | undefined {
  const node = s.index.queues.first('budget');
  const planning = s.planning?.grantedUsd === undefined ? s.planning?.leastUsd : undefined;
  const needUsd = planning ?? node?.reserveUsd;
  if (needUsd === undefined || s.spentUsd + needUsd <= s.budgetUsd + ROUNDING) return undefined;
  const budgetUsd = Math.ceil((s.budgetUsd - availableUsd(s) + needUsd - ROUNDING) * 100) / 100;
  const message = `It can cost up to $${needUsd.toFixed(4)}, which the budget does not cover.`;
  return { taskId: planning === undefined && node ? node.spec.id : REVIEW_ID, reason: 'budget', message, budgetUsd };
}

export function waitingOn(s: Scheduler, id: string): Waiting | undefined {
  const wait = id === REVIEW_ID ? s.review && { reason: 'review' as const, gate: s.review } : s.nodes.get(id)?.wait;
  return wait && waitingEntry(id, wait);
}

/** People first, so that a long list of timers never hides a question. */
export function waitingIn(s: Scheduler): Waiting[] {
  const people = [waitingOn(s, REVIEW_ID), budgetWait(s)].filter((waiting) => waiting !== undefined);
  const timers: Waiting[] = [];
  for (const { spec, wait } of s.index.held) {
    if (people.length >= LISTED.waiting) break;
    const list = wait?.reason === 'retry-at' ? timers : people;
    if (wait && list.length < LISTED.waiting) list.push(waitingEntry(spec.id, wait));
  }
  return [...people, ...timers].slice(0, LISTED.waiting);
}

export function stateOf(s: Scheduler, waiting: Waiting[]): RunState {
  if (s.finished) return s.finished;
  const needsPerson = waiting.some(({ reason }) => reason !== 'retry-at');
  const idle = s.index.inFlight === 0 && !s.draining;
  if (s.ending === 'cancel') return idle && needsPerson ? 'waiting' : 'cancelling';
  if (s.paused) return 'paused';
  if (!s.policy || s.revising || s.review) {
    return idle && waiting.some(({ taskId }) => taskId === REVIEW_ID) ? 'waiting' : 'planning';
  }
  const timed = waiting.some(({ reason }) => reason === 'retry-at');
  return idle && needsPerson && !timed && !wantsTasks(s) ? 'waiting' : 'running';
}

export function countsOf(s: Scheduler): Counts {
  const counts = { ...s.retired };
  for (const status of TASK_STATUSES) counts[status] += s.index.counts[status];
  counts[s.ending ? 'cancelled' : 'pending'] += s.remaining;
  for (const parent of s.index.open.keys()) counts.pending += itemsLeft(s.nodes.get(parent)?.group);
  return counts;
}

const INTEREST: Partial<Record<TaskSummary['status'], number>> = { unknown: 3, failed: 3, waiting: 2, running: 2 };

function tasksOf(s: Scheduler): TaskSummary[] {
  const listed = [...s.recent];
  for (const node of s.nodes.values())
    if (node.spec.type !== 'batch') listed.push({ ...summaryOf(node), seq: node.seq });
  const interest = ({ status }: TaskSummary): number => INTEREST[status] ?? (status === 'pending' ? 0 : 1);
  listed.sort((a, b) => interest(b) - interest(a) || b.seq - a.seq);
  return headOf(listed.slice(0, LISTED.tasks), LISTED.bytes)
    .toSorted((a, b) => a.seq - b.seq)
    .map(({ seq: _seq, ...summary }) => summary);
}

export type Report = Pick<
  RunStatus,
  'state' | 'idle' | 'spentUsd' | 'budgetUsd' | 'counts' | 'tasks' | 'waiting' | 'answers' | 'error'
>;

export function report(s: Scheduler): Report {
  const { spentUsd, budgetUsd, answers, error } = s;
  const waiting = waitingIn(s);
  return {
    state: stateOf(s, waiting),
    idle: s.paused ? s.index.inFlight === 0 : undefined,
    spentUsd,
    budgetUsd,
    counts: countsOf(s),
    tasks: tasksOf(s),
    waiting: headOf(waiting, LISTED.bytes),
    answers: headOf(answers.toReversed(), LISTED.bytes).toReversed(),
    error,
  };
}
