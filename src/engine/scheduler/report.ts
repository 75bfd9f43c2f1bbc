// What the scheduler can tell about itself. Nothing here changes it.
import { clip } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { REVIEW_ID, TASK_STATUSES, type TaskStatus } from '../../plan/statuses.js';
import type { Counts, RunState, RunStatus, TaskRecord, TaskSummary, Waiting } from '../../contract/status.js';
import { headOf } from '../../contract/stored.js';
import { hasChange } from './changes.js';
import { itemsLeft } from './lifecycle.js';
import { count, countsAsProgress } from './nodes.js';
import { ancestorsOf } from './rules.js';
import type { Node, Scheduler } from './state.js';
import { countQuestions, listWaiting } from './waiting.js';

/** How much of each a status lists, which keeps it below Temporal's payload limit. */
export const LISTED = { tasks: 1000, waiting: 100, answers: 100, bytes: 400_000 };

/** Tasks that the scheduler holds at once, beyond which it takes no more pages. */
const WINDOW = 10_000;

export function summaryOf(node: Node): TaskSummary {
  const attempts = node.lost + (node.attempting ? 1 : 0);
  return { taskId: node.spec.id, status: node.status, attempts, reason: node.reason && clip(node.reason, 300) };
}

export function recordOf(node: Node): TaskRecord {
  const { inputs, output, errors, branch, reason, startedAt, endedAt, finishedItem } = node;
  const memo = node.status === 'succeeded' && !node.hasFailedItems ? undefined : node.memo;
  const costUsd = node.costUsd || undefined;
  return {
    ...summaryOf(node),
    reason,
    inputs,
    output,
    errors,
    branch,
    costUsd,
    startedAt,
    endedAt,
    memo,
    finishedItem,
  };
}

/** Whether there is room for tasks that are not admitted yet, and a chance that some can be. */
export function wantsTasks(s: Scheduler): boolean {
  const { awaited, queued, slots, ended } = s.index;
  if (!s.policy || s.ending || s.revising || s.review || !(s.more || (s.remaining > 0 && awaited > 0))) return false;
  const hungry = slots < s.policy.maxParallel || queued < s.policy.maxParallel;
  // Each gate is taken to hold back a few tasks, which should leave room for others as it does itself.
  const parked = hasChange(s, 'many-gates') ? Math.min(4 * s.index.questions, LIMITS.parkedChildren) : 0;
  return hungry && s.nodes.size - ended.size - parked < WINDOW;
}

export function waitingIn(s: Scheduler): Waiting[] {
  return listWaiting(s, LISTED.waiting);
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

/** A task that has expanded is only as far along as the steps within it. */
function statusesWithin(s: Scheduler): Map<string, TaskStatus> {
  const statuses = new Map<string, TaskStatus>();
  for (const { spec, stage } of s.nodes.values()) {
    if (stage !== 'stepping' && stage !== 'held') continue;
    for (const id of ancestorsOf(spec.id)) {
      if (statuses.get(id) !== 'running') statuses.set(id, stage === 'stepping' ? 'running' : 'waiting');
    }
  }
  return statuses;
}

function progressOf(s: Scheduler): Counts | undefined {
  if (!s.retiredProgress) return undefined;
  const progress = { ...s.retiredProgress };
  progress[s.ending ? 'cancelled' : 'pending'] += s.remaining;
  const within = statusesWithin(s);
  for (const node of s.nodes.values()) {
    const { spec, stage, group } = node;
    if (!countsAsProgress(node)) progress.pending += spec.id.includes('/') ? 0 : itemsLeft(group);
    else if (stage === 'expanded') progress[within.get(spec.id) ?? 'pending']++;
    else count(progress, node, 1);
  }
  return progress;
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
  | 'state'
  | 'idle'
  | 'spentUsd'
  | 'unseenSpend'
  | 'budgetUsd'
  | 'counts'
  | 'progress'
  | 'tasks'
  | 'waiting'
  | 'waitingTotal'
  | 'answers'
  | 'error'
>;

export function report(s: Scheduler): Report {
  const { spentUsd, budgetUsd, answers, error } = s;
  const waiting = waitingIn(s);
  return {
    state: stateOf(s, waiting),
    idle: s.paused ? s.index.inFlight === 0 : undefined,
    spentUsd,
    ...(s.unseenSpend && { unseenSpend: s.unseenSpend }),
    budgetUsd,
    counts: countsOf(s),
    progress: progressOf(s),
    tasks: tasksOf(s),
    waiting: headOf(waiting, LISTED.bytes),
    waitingTotal: countQuestions(s),
    answers: headOf(answers.slice(-LISTED.answers).toReversed(), LISTED.bytes).toReversed(),
    error,
  };
}
