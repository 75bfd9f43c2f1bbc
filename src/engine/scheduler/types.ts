import type { Effect } from '../../plan/failure.js';
import type { OnFailure, Retry, TaskType } from '../../plan/schema.js';
import type { GateAnswer, ReplanMessage, Resolution } from '../../contract/messages.js';
import type { AnswerReceipt, Counts, TaskError, TaskSummary, Trigger, Waiting } from '../../contract/status.js';
import type { Head } from '../../contract/head.js';
import type { Stored } from '../../contract/stored.js';
import type { ItemIdentity, Write } from '../../contract/record.js';
import type { Change } from './changes.js';
import type { Note } from './record.js';

export type RetryPolicy = Required<Retry> & {
  /** The task asked for retries itself, which allows one after a write that failed part of the way. */
  declared?: true;
};

/** All that the scheduler knows of a task. Absent fields have their plainest meaning, to keep history small. */
export interface NodeSpec {
  id: string;
  type: TaskType | 'batch';
  /** A few words for the Web UI. */
  label?: string;
  /** Position in the start order. */
  rank: number;
  priority?: number;
  /** Dependencies that are admitted with it, or before it. */
  deps?: string[];
  /** The dependencies whose results its expressions read. */
  reads?: string[];
  /** The conditionals that must choose it, and the result with which each does. */
  branches?: Record<string, boolean>;
  /** What became of the dependencies that had ended before it was admitted. */
  upstream?: Upstream;
  uses?: Record<string, number>;
  files?: string[];
  /** The most that one attempt can cost, as far as is known before it starts. */
  reserveUsd?: number;
  /** What it will cost cannot be foreseen, so it is also given a share of the budget that is free when it starts. */
  elastic?: true;
  /** It may change something outside. */
  writes?: true;
  /** An interrupted attempt must not be repeated without a person. */
  unsafe?: true;
  /** Its work costs nothing and is harmless to repeat, so a sprint may do it. */
  free?: true;
  /** It begins with a step that holds nothing: `when`, `forEach` or a gate. */
  prepare?: true;
  /** It may outlast a roll-over, so it runs in a workflow of its own. */
  long?: true;
  timeout?: number;
  /** The seconds within which its sub-plan, or all its turns, must end. */
  within?: number;
  retry?: RetryPolicy;
  /** Its `compensate` step. */
  undo?: StepSpec;
  /** How many tasks a batch holds. */
  size?: number;
  /** A task on another page waits for it. */
  awaited?: true;
}

export type StepSpec = Pick<
  NodeSpec,
  'type' | 'free' | 'reserveUsd' | 'elastic' | 'writes' | 'unsafe' | 'long' | 'timeout' | 'within' | 'retry'
>;

export interface Upstream {
  ran?: true;
  skipped?: true;
  /** The conditional that chose the other branch. */
  unchosenBy?: string;
  /** The dependency that failed or was cancelled. */
  blockedBy?: string;
}

/** Where an activity finds a task's definition and its results. The scheduler only passes it along. */
export interface Origin {
  source: string;
  page: number;
  /** Blobs of the results that it began with and that revisions have since had redone, the latest revision first. */
  pinned?: string[];
  /** For the compensation of work that a revision has left behind: where that work's version kept its results. */
  former?: { results: string; page: number };
}

export interface GateRequest extends Pick<Waiting, 'earlier' | 'work'> {
  reason: 'review' | 'approval' | 'decision';
  prompt: string;
  data?: Stored;
  /** The start of `data`, where that is in the store. */
  head?: Head;
  options?: string[];
  approvers?: string[];
  quorum?: number;
  /** `false` bars whoever started the run. */
  selfApproval?: boolean;
  expiresIn?: number;
  /** Whether an approver may replace `data`. */
  editable?: true;
  edit?: Partial<NonNullable<Waiting['edit']>>;
  /** Names it in the record, whatever its item's place in the list. */
  subject?: string;
  /** The version of the plan whose writes stand behind it. Given only where a write waits for a `Grant`. */
  version?: number;
  /** How often a retry has changed the data behind an approval, which it does without a new version. */
  round?: number;
  /** What a revision has changed behind it, which `prompt` may not tell. */
  changes?: string;
  /** It is asked in the name of this gate, whose approval does not cover the write that was about to start. */
  renews?: string;
}

/** An approval of the writes that stood behind a gate in one version of the plan. */
export interface Grant extends Pick<GateRequest, 'approvers' | 'selfApproval' | 'round'> {
  gate: string;
  version: number;
  by: string[];
}

/** An item that is finished and made no write itself, so that a revision can find it again. */
export interface FinishedItem extends ItemIdentity {
  /** A hash of what another version must have in common with it. */
  kind: string;
}

export interface Approval {
  by: string[];
  comment?: string;
  data?: Stored;
}

export type Expansion = {
  /** How many children may fail without failing the parent. */
  tolerate: number;
  /** Resources of its own, already named apart from the run's. */
  resources?: Record<string, number>;
} & (
  | { nodes: NodeSpec[]; source: string }
  /** A for-each: the index ranges `[from, to)` that are still to do. Items are made as there is room for them. */
  | { items: [number, number][]; prepare?: true }
);

/** How one step of a task ended. A task takes steps until one succeeds, skips or fails for good. */
export type Outcome = {
  costUsd?: number;
  /** An agent that did not report what it spent. */
  unseen?: string;
  inputs?: Stored;
  /** Attempts that Temporal made within this step, and why the earlier ones failed. */
  attempts?: number;
  errors?: TaskError[];
  /** Handed back to the task's next step. */
  memo?: Stored;
  /** The write that the step made, or may have made. */
  write?: Write;
} & (
  | {
      kind: 'succeeded';
      output: Stored;
      branch?: boolean;
      counts?: Counts;
      failure?: TaskError & { taskId: string };
      finishedItem?: FinishedItem;
      /** Nothing was done, for this reason, and the output is that of the earlier time. */
      kept?: string;
    }
  /** Nothing was sent, because it may have been sent before. Only a person can tell. */
  | { kind: 'unsure'; message: string }
  | { kind: 'skipped'; reason: string }
  | { kind: 'proceed' }
  /** Nothing was sent: it could cost more than was reserved, its sub-plan needs `roomBytes`, or its worker was full. */
  | { kind: 'needs'; reserveUsd: number; roomBytes?: number; crowded?: true }
  | { kind: 'gate'; gate: GateRequest }
  | { kind: 'expand'; expansion: Expansion }
  | { kind: 'failed'; error: TaskError; retryable: boolean; effect: Effect; retryAfterSeconds?: number }
  /** The worker was lost: what the step did, and what it cost, are not known. */
  | { kind: 'interrupted' }
  /** It was stopped on the scheduler's command. */
  | { kind: 'aborted' }
);

export interface Policy {
  maxParallel: number;
  onFailure: OnFailure;
  maxReplans: number;
  resources: Record<string, number>;
  retry: RetryPolicy;
  timeLimit?: number;
  /** Resources that are taken strictly in rank order; `*` is the slots. */
  lanes?: string[];
}

export interface Admission extends Origin {
  nodes: NodeSpec[];
}

/** An answer whose data, if large, has been moved to the store. */
export type Vote = Omit<GateAnswer, 'data'> & Sender & { approve: boolean; data?: Stored };

/** What a revised or retried plan takes over. */
export interface Carried {
  /** The new places of the started tasks that stay. */
  kept: [string, Origin][];
  /** The results as the last version left them. */
  former?: string;
  counts: Counts;
  progress?: Counts;
  /** Open tasks whose children are tried again: the indices of those that are items, and how many had failed. */
  again?: { id: string; items: number[]; failures: number }[];
  /** The tasks that are still to be admitted. */
  remaining: number;
  tasks: TaskSummary[];
  /** A failure that is not being retried. */
  error?: TaskError & { taskId: string };
}

export interface Sender {
  answerId?: string;
  by?: string;
  groups?: string[];
  /** A server has signed for `by`. */
  verified?: boolean;
}

/** The tasks that a sprint may take further, and the spare slots that it holds for that. */
export interface Lent {
  ids: string[];
  slots: number;
}

/** A step that a sprint has taken or, with no outcome, is taking. */
export interface Taken {
  id: string;
  outcome?: Outcome;
  begunAt?: number;
  endedAt?: number;
}

export type Event =
  /** Begins execution, or resumes it with a revised plan. Tasks follow in `admit`, unless `causes` revise it first. */
  | { type: 'begin'; policy: Policy; carried?: Carried; version?: number; causes?: ReplanCause[] }
  | { type: 'take-up'; changes: Change[]; version?: number }
  | { type: 'note'; note: Note }
  /** The record is in this blob, as far as `seq`. */
  | { type: 'recorded'; blob: string; seq: number }
  /** `remaining` counts the tasks that are still to be admitted, and `more` says whether any of them can be yet. */
  | { type: 'admit'; pages: Admission[]; remaining: number; more: boolean }
  | { type: 'outcome'; id: string; ticket: number; outcome: Outcome }
  /** A sprint's steps, in the order in which they ended. `unbegun` were started, and it left them. If it `isSlow`, they go alone. */
  | { type: 'report'; lent?: Lent; steps: Taken[]; unbegun: string[]; isSlow: boolean }
  /** These ended tasks are in the store now. */
  | { type: 'retire'; ids: string[] }
  | { type: 'tick' }
  | { type: 'vote'; vote: Vote }
  | { type: 'resolve'; resolution: Omit<Resolution, 'output'> & Sender & { output?: Stored } }
  | ({ type: 'budget'; budgetUsd: number } & Sender)
  | ({ type: 'pause' | 'resume' } & Sender)
  | ({ type: 'retry' } & Sender)
  | ({ type: 'cancel-request' } & Sender)
  /** `budgetUsd` is a lower cap among its constraints. */
  | ({ type: 'replan'; cause: ReplanCause; budgetUsd?: number } & Sender)
  /** The revision could not be written, or could not be put into effect. */
  | { type: 'keep-plan'; error: TaskError; unwritten: boolean }
  /** Nothing starts until the review is answered. */
  | { type: 'review'; gate: GateRequest }
  /** Planning asks for an allowance, and later says what it spent of it. */
  | { type: 'reserve'; leastUsd: number; mostUsd: number }
  | { type: 'charge'; usd: number }
  | { type: 'receipt'; receipt: AnswerReceipt }
  /** While draining, nothing new starts. */
  | { type: 'drain'; on: boolean }
  /** The plan was only to be published. */
  | { type: 'published' }
  | { type: 'fail'; error: TaskError }
  | { type: 'cancel' };

export interface ReplanCause {
  trigger: Trigger;
  reason: string;
  taskId?: string;
  change?: Stored<Pick<ReplanMessage, 'goal' | 'constraints' | 'plan'>>;
  /** The mended plan with which a failed run was retried. */
  plan?: Stored<unknown>;
}

/**
 * `prepare` is free and holds nothing; `run` does the work; `join` follows a for-each's items. After a gate or a
 * sub-plan, a task takes another step in the same phase.
 */
export type Phase = 'prepare' | 'run' | 'join';

export interface Start {
  type: 'start';
  id: string;
  /** Tells this step's outcome from a late one of an earlier step. */
  ticket: number;
  phase: Phase;
  spec: NodeSpec;
  origin: Origin;
  retry: RetryPolicy;
  /** Failed attempts that count against `retry`. */
  attemptsBefore: number;
  /** All earlier attempts, interrupted and resolved ones included. */
  attemptsInAll: number;
  allowanceUsd: number;
  memo?: Stored;
  approval?: Approval;
  grants?: Grant[];
  /** A person has settled an unknown outcome by having it tried again. */
  resolved?: true;
  /** For an item of a for-each: its index, and the parent's memo, which holds the list. */
  item?: { index: number; list?: Stored };
  /** For a compensation: the task that it undoes. */
  undoes?: string;
}

export type Command =
  | Start
  | { type: 'abort'; id: string; ticket: number }
  | { type: 'gate-opened'; id: string }
  /** For anything but a gate. */
  | { type: 'task-waits'; id: string }
  | { type: 'replan'; causes: ReplanCause[] }
  /** The same plan is to be taken up again, without its failures. */
  | { type: 'retry' }
  /** The revision under review may be adopted, or is dropped. */
  | { type: 'reviewed'; approved: boolean; redo?: boolean }
  | { type: 'finish'; state: 'succeeded' | 'failed' | 'cancelled' };
