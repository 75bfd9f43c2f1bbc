import type { TaskStatus } from '../../plan/statuses.js';
import {
  type AnswerReceipt,
  type Counts,
  emptyCounts,
  type TaskError,
  type TaskSummary,
  type WaitReason,
} from '../../contract/status.js';
import type { Starter } from '../../contract/identity.js';
import type { RecordHead, Write } from '../../contract/record.js';
import type { Stored } from '../../contract/stored.js';
import { MinHeap } from '../heap.js';
import { type Change, CHANGES } from './changes.js';
import { Holdings } from './holdings.js';
import { Queues } from './queues.js';
import type {
  Approval,
  Command,
  FinishedItem,
  GateRequest,
  Grant,
  NodeSpec,
  Origin,
  Phase,
  Policy,
  ReplanCause,
  Start,
  Upstream,
} from './types.js';

/** The parent of the plan's own tasks. */
export const RUN = '';

export interface Gate {
  request: GateRequest;
  token: string;
  votes: string[];
  comments: string[];
}

export interface Wait {
  reason: WaitReason;
  message?: string;
  /** When the next attempt is due, or the gate expires. */
  until?: number;
  gate?: Gate;
  /** The gate whose approval it needs again. */
  renews?: string;
}

export interface Claims {
  uses: [name: string, amount: number, capacity?: number][];
  files: string[];
}

export interface Group {
  tolerate: number;
  failures: number;
  /** Set once more children have failed than are tolerated. */
  error?: TaskError & { taskId: string };
  /** No more children start. `abort` also stops those that are running. */
  halted?: 'stop' | 'abort';
  deadline?: number;
  items?: { ranges: [number, number][]; prepare?: true };
  resources?: string[];
}

export interface Node {
  spec: NodeSpec;
  origin: Origin;
  parent: string;
  /** Order of admission. */
  seq: number;
  /** The `seq` of the task or item that it is part of, so that work which has begun ends before more begins. */
  turn: number;
  stage: 'blocked' | 'queued' | 'stepping' | 'expanded' | 'held' | 'ended';
  status: TaskStatus;
  phase: Phase;
  unmet: number;
  dependants: string[];
  upstream: Upstream;
  /** Attempts that have ended badly, and how many of those count against the retry policy. */
  lost: number;
  failures: number;
  interruptions: number;
  /** An attempt has begun, or ended well. */
  attempting?: boolean;
  costUsd: number;
  reserveUsd: number;
  ticket?: number;
  /** A sprint may take its next step, so nothing else does. */
  lent?: true;
  /** A sprint had no room for it. */
  alone?: true;
  claims?: Claims;
  /** It has had its turn in the optimised order. */
  passed?: true;
  wait?: Wait;
  group?: Group;
  approval?: Approval;
  resolved?: true;
  item?: Start['item'];
  finishedItem?: FinishedItem;
  /** Its latest write, unless that is known to be done. */
  write?: Write;
  /** An item of it has failed, however deep within. */
  hasFailedItems?: true;
  undoes?: string;
  memo?: Stored;
  inputs?: Stored;
  output?: Stored;
  branch?: boolean;
  reason?: string;
  errors?: TaskError[];
  /** How the members of a batch ended. */
  members?: Counts;
  startedAt?: number;
  endedAt?: number;
}

export interface Undo {
  undoes: string;
  spec: NodeSpec;
  origin: Origin;
  item?: Start['item'];
  /** Names the write or the item in every version of the plan. */
  work?: string;
}

/** Everything that must cross a roll-over, as JSON once the maps are lists. */
export interface Facts {
  changes?: Change[];
  /** The version of the plan that is in effect. */
  version?: number;
  record?: RecordHead & { length: number };
  grants?: Grant[];
  refusals?: { gate: string; version?: number; error: TaskError }[];
  starter?: Starter;
  /** Gates that were opened again for writes which their approval did not cover. */
  renewals?: [string, Gate][];
  /** Makes gate tokens differ between runs. */
  salt: string;
  serial: number;
  now: number;
  policy?: Policy;
  budgetUsd: number;
  spentUsd: number;
  unseenSpend?: string[];
  planning?: { leastUsd: number; mostUsd: number; grantedUsd?: number };
  /** Tasks that are not admitted yet, and whether any of them could be. */
  remaining: number;
  more: boolean;
  retired: Counts;
  retiredProgress?: Counts;
  /** The latest retired tasks, for the status. */
  recent: (TaskSummary & { seq: number })[];
  answers: AnswerReceipt[];
  review?: Gate;
  /** The first plan needed a review, and no version that passed one is in effect yet. */
  unreviewed?: true;
  /** The review that the revision under way interrupted, and the causes of what it was reviewing. */
  interrupted?: { request: GateRequest; revising?: ReplanCause[] };
  paused: boolean;
  draining: boolean;
  replans: number;
  /** Causes that wait for a revision, and those of the revision under way. */
  causes: ReplanCause[];
  revising?: ReplanCause[];
  /** New constraints that were accepted, and that no version has met. A retry begins with them. */
  unmet?: ReplanCause[];
  undo: Undo[];
  compensated: boolean;
  error?: TaskError & { taskId?: string };
  /** Nothing new starts. `abort` and `cancel` also stop what is running. */
  ending?: 'stop' | 'abort' | 'cancel';
  /** A task failed while the plan was being revised. The run stops unless the revision takes that task up again. */
  stopDeferred?: true;
  finished?: 'succeeded' | 'failed' | 'cancelled';
  startedAt?: number;
}

export interface Scheduler extends Facts {
  nodes: Map<string, Node>;
  capacities: Map<string, number>;
  /** How often each task's gate has opened. */
  openings: Map<string, number>;
  index: Index;
}

/** Derived from the nodes, so that no event has to look through them. */
export interface Index {
  counts: Counts;
  /** The children that have not ended, by parent. */
  open: Map<string, Set<Node>>;
  held: Set<Node>;
  /** Held nodes that ask a person. */
  questions: number;
  /** For each expanded task, its descendants that are at work or in line for it. Those at a gate are not. */
  busy: Map<string, number>;
  /** Nodes that have stopped at a gate, which may leave room for more items. */
  justGated: Node[];
  ended: Set<Node>;
  /** Ended nodes that tasks on other pages wait for. */
  awaited: number;
  /** Items and sub-tasks that have not ended. */
  children: number;
  queued: number;
  inFlight: number;
  slots: number;
  reservedUsd: number;
  queues: Queues;
  holdings: Holdings;
  lanes: Map<string, MinHeap<Node>>;
  timers: MinHeap<{ at: number; node: Node }>;
  justEnded: Node[];
  commands: Command[];
}

export function emptyIndex(policy: Policy | undefined): Index {
  const lanes = policy?.lanes ?? [];
  return {
    counts: emptyCounts(),
    open: new Map(),
    held: new Set(),
    questions: 0,
    busy: new Map(),
    justGated: [],
    ended: new Set(),
    awaited: 0,
    children: 0,
    queued: 0,
    inFlight: 0,
    slots: 0,
    reservedUsd: 0,
    queues: new Queues(lanes.length > 0 ? byRank : byPriority),
    holdings: new Holdings(),
    lanes: new Map(lanes.map((lane) => [lane, new MinHeap(byRank)])),
    timers: new MinHeap((a, b) => a.at - b.at || a.node.seq - b.node.seq),
    justEnded: [],
    commands: [],
  };
}

function byRank(a: Node, b: Node): number {
  return a.spec.rank - b.spec.rank || a.turn - b.turn || a.seq - b.seq;
}

export function byPriority(a: Node, b: Node): number {
  return (b.spec.priority ?? 0) - (a.spec.priority ?? 0) || byRank(a, b);
}

export function createScheduler(budgetUsd: number, salt = 'gate', changes: readonly Change[] = CHANGES): Scheduler {
  return {
    changes: changes.length > 0 ? [...changes] : undefined,
    salt,
    serial: 0,
    now: 0,
    budgetUsd,
    spentUsd: 0,
    remaining: 0,
    more: false,
    retired: emptyCounts(),
    retiredProgress: changes.length > 0 ? emptyCounts() : undefined,
    recent: [],
    answers: [],
    paused: false,
    draining: false,
    replans: 0,
    causes: [],
    undo: [],
    compensated: false,
    nodes: new Map(),
    capacities: new Map(),
    openings: new Map(),
    index: emptyIndex(undefined),
  };
}
