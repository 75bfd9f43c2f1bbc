// What the people and the planner said to one run, and what the bank and the model received from it.
import type { Batch, Job, Row } from './jobs.js';

let moments = 0;

/** Puts all that is said and received in one order. */
export const moment = () => ++moments;

/** It counts from the moment that it is sent, since a verdict can be lost, and until the run refuses it. */
export interface Said {
  at: number;
  verdict?: string;
}

export const stands = ({ verdict = 'accepted' }: Said) => verdict === 'accepted';

export interface Proposal extends Said {
  by: 'hand' | 'model';
  batches: Batch[];
}

export interface Approval extends Said {
  by: string;
  /** As shown or, after an edit, as sent back. */
  rows: Row[];
  isReview: boolean;
  redo: boolean;
  /** It cannot cover a revision that was proposed after this. */
  answeredAt?: number;
}

export interface Payment extends Row {
  at: number;
  route: string;
  key: string;
}

export class Diary {
  readonly proposals: Proposal[];
  /** The number of the proposal behind each published version. */
  readonly published: number[] = [];
  readonly approvals: Approval[] = [];
  /** By gate. Whoever is asked there again must be told of them. */
  readonly objections = new Map<string, Set<'edited' | 'rejected'>>();
  readonly budgets: { usd: number; at: number }[];
  readonly payments: Payment[] = [];
  readonly declined: string[] = [];
  readonly reads: string[] = [];
  readonly bills: { usd: number; at: number }[] = [];
  /** What the operator saw go wrong on the way. */
  readonly complaints: string[] = [];
  readonly story: string[] = [];
  readonly tally: Record<string, number> = {};
  status?: any;

  constructor(readonly job: Job) {
    this.proposals = [{ by: job.fromGoal ? 'model' : 'hand', batches: job.batches, at: 0 }];
    this.budgets = [{ usd: job.budgetUsd, at: 0 }];
  }

  get batches() {
    return this.proposals[this.published.at(-1) ?? 0].batches;
  }

  tell(line: string) {
    this.story.push(`${new Date(Date.now()).toISOString().slice(14, -1)} ${line}`);
  }

  object(gate: string, how: 'edited' | 'rejected') {
    this.objections.set(gate, (this.objections.get(gate) ?? new Set()).add(how));
  }

  count(what: string) {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }
}
