import type { Code } from '../plan/codes.js';
import type { Diagnostic } from '../plan/diagnostics.js';
import type { JsonObject } from '../plan/json.js';
import type { TaskStatus } from '../plan/statuses.js';
import type { ItemIdentity, RecordHead } from './record.js';
import type { BlobRef, Stored } from './stored.js';

export type RunState =
  | 'planning'
  | 'running'
  | 'waiting'
  | 'paused'
  | 'cancelling'
  | 'succeeded'
  | 'failed'
  | 'cancelled';

export type Counts = Record<TaskStatus, number>;

export interface TaskError {
  code: Code;
  message: string;
  hint?: string;
}

export interface TaskSummary {
  taskId: string;
  status: TaskStatus;
  attempts: number;
  /** Why it was skipped, cancelled or failed. */
  reason?: string;
}

/** All that is known of a task. Times are milliseconds since the epoch. */
export interface TaskRecord extends TaskSummary {
  /** As evaluated, with secrets redacted. */
  inputs?: Stored;
  output?: Stored;
  errors?: TaskError[];
  costUsd?: number;
  startedAt?: number;
  endedAt?: number;
  /** A conditional's result. */
  branch?: boolean;
  /** Where an unfinished expansion had got to, so that a retry goes on from there. */
  memo?: Stored;
  /** For an item: how a revision knows it again. */
  finishedItem?: ItemIdentity & { kind: string };
}

/** Every reason but `retry-at` needs a person. */
export type WaitReason =
  | 'review'
  | 'approval'
  | 'decision'
  | 'unknown-outcome'
  | 'manual-retry'
  | 'budget'
  | 'retry-at';

/** How much of one task of a revision has been done already, in items or, where it has none, in writes. */
export interface Work {
  taskId: string;
  done: number;
  /** Absent when that is not known before it runs. */
  left?: number;
  /** What looks like earlier work without certainly being it. Approval takes it as done. */
  unsure: number;
  /** What an approval with `redo` would do a second time. */
  again: number;
}

export interface Waiting {
  taskId: string;
  reason: WaitReason;
  /** The question, or what went wrong. */
  message?: string;
  /** The token of this opening of the gate. */
  gate?: string;
  /** What is being approved. */
  data?: Stored;
  /** A decision is answered by approving with one of these as `data`. */
  options?: string[];
  /** Names, and groups as `group:NAME`. */
  approvers?: string[];
  /** Started the run, and so may not approve this. */
  barred?: string;
  quorum?: number;
  votes?: string[];
  /** ISO time of a gate's expiry or of the next attempt. */
  until?: string;
  /** The lowest budget with which the task can start. */
  budgetUsd?: number;
  /** The budget with which the run is likely to finish. */
  likelyUsd?: number;
  /** `data` is not what the plan gave. `prompt` is the question that was written for `before`. */
  edit?: { by?: string; before?: Stored; prompt: string };
  /** The latest answers at earlier openings of this gate. */
  earlier?: { type: 'approved' | 'rejected' | 'edited'; by?: string; comment?: string; time: string }[];
  /** On the review of a revision. */
  work?: Work[];
}

export type Verdict = 'accepted' | 'not-open' | 'stale' | 'unknown' | 'ambiguous' | 'already-decided' | 'not-allowed';

export interface AnswerReceipt {
  answerId?: string;
  taskId?: string;
  verdict: Verdict;
  message?: string;
}

export interface PlanVersion {
  version: number;
  planId: string;
  /** The stored plan. */
  blob: string;
  reason?: string;
}

export interface RunStatus {
  id: string;
  /** `waiting` means that nothing more can happen without a person. */
  state: RunState;
  /** While paused: whether all work has stopped. A task that is between two steps still counts as running. */
  idle?: boolean;
  goal: string;
  /** The plan version being run or reviewed; 0 before the first is published. */
  version: number;
  spentUsd: number;
  /** Agents that ran and did not report what they spent. `spentUsd` has only their declared cost. */
  unseenSpend?: string[];
  budgetUsd: number;
  counts: Counts;
  /** As people count: the plan's tasks, with a for-each as its items, and no sub-tasks. */
  progress?: Counts;
  /** One page: every task of a small run, else those under way and the latest to end. */
  tasks: TaskSummary[];
  waiting: Waiting[];
  /** How many questions wait for a person, of which `waiting` lists the first. */
  waitingTotal?: number;
  answers: AnswerReceipt[];
  outputs: JsonObject;
  /** Stands in for `outputs` when they are too large for Temporal. */
  outputsRef?: BlobRef;
  plans: PlanVersion[];
  /** The stored results of ended tasks. */
  results?: string;
  /** Where the record of a run that has ended is. */
  record?: RecordHead;
  /** Warnings about the plan, or the errors that stopped it from being published. */
  diagnostics: Diagnostic[];
  error?: TaskError & { taskId?: string };
  /** What the run is doing that no task shows, such as a planning stage. */
  activity?: string;
  estimated?: { costUsd: number; seconds: number };
  /** From the start of execution until now, or until the end. */
  seconds?: number;
}

export const ENDED_STATES: ReadonlySet<RunState> = new Set(['succeeded', 'failed', 'cancelled']);

/** Whether nothing more can happen until someone acts. */
export function needsPerson({ state, counts, idle = counts.running === 0 }: RunStatus): boolean {
  return state === 'waiting' || (state === 'paused' && idle);
}

/** What `list` reads, under the memo key `planwright`. */
export interface RunMemo {
  goal: string;
  state: RunState;
  spentUsd: number;
  waiting: number;
  /** An ISO time. Temporal's own is that of the latest roll-over or retry. */
  startedAt?: string;
}

export function emptyCounts(): Counts {
  return { pending: 0, running: 0, waiting: 0, succeeded: 0, failed: 0, skipped: 0, unknown: 0, cancelled: 0 };
}

/** Ended in a way that is never undone: a retry and a replan both keep it. */
export function isFinished(status: TaskStatus): status is 'succeeded' | 'skipped' {
  return status === 'succeeded' || status === 'skipped';
}

/** Why a replan is asked for. */
export type Trigger =
  | 'tool-failure'
  | 'rejection'
  | 'timeout'
  | 'missing-resource'
  | 'policy-change'
  | 'external-event';
