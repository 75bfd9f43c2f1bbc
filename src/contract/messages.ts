// What Temporal clients, in any language, send to a run.
import type { Json, JsonObject } from '../plan/json.js';
import type { PlanFile } from '../plan/schema.js';
import type { DomainFile } from '../sources/domain/schema.js';
import type { BlobRef, Stored } from './stored.js';

export const TASK_QUEUE = 'planwright';

export interface RunRequest {
  goal?: string;
  plan?: PlanFile;
  /** Inline, or a name from the worker's configuration. */
  domain?: DomainFile | string;
  inputs?: JsonObject;
  strategy?: string;
  /** Passed to the strategy. For HDDL: `{hddl: {domain, problem}}`, the texts of the two files. */
  options?: JsonObject;
  constraints?: PlanFile['constraints'];
  /** Publish the plan and run nothing. */
  planOnly?: boolean;
  /** Accept plan reviews. It never answers a task's gate, nor approves redoing finished work. */
  acceptPlan?: boolean;
}

/** A request too large for Temporal travels through the store: see `storeRequest`. */
export interface StoredRequest extends Pick<RunRequest, 'goal' | 'planOnly' | 'acceptPlan'> {
  request: BlobRef;
}

/** Continues a run that has ended with failures, as a new execution under the same workflow id. */
export interface RetryRequest {
  /** The second detail of the run's failure, or `retry` in the result of a run that tolerated some. */
  retry: Json;
  /** Only this task and what depends on it. Default: everything that did not finish. */
  taskId?: string;
  budgetUsd?: number;
  /** Also the items whose failure was tolerated. */
  failed?: boolean;
  /** A mended plan, which takes over as a revision does. */
  plan?: Stored<PlanFile>;
  acceptPlan?: boolean;
  by?: string;
}

export interface Message {
  /** Chosen by the sender, to find the verdict in `answers`. A repeat of one is not applied twice. */
  answerId?: string;
  /** Who sends it. */
  by?: string;
}

/** For the signals `approve` and `reject`. */
export interface GateAnswer extends Message {
  taskId?: string;
  gate?: string;
  comment?: string;
  /** An edited payload, or a decision's choice. */
  data?: Json;
  /** On the review of a revision: do again what the review lists as done. */
  redo?: boolean;
}

export interface Resolution extends Message {
  taskId: string;
  action: 'retry' | 'done' | 'skip';
  /** With `done`, the output that the task would have given. */
  output?: Json;
}

export interface ReplanMessage extends Message {
  reason: string;
  /** Default `external-event`. */
  trigger?: 'external-event' | 'policy-change';
  /** A new goal, new constraints (which can only tighten) or a hand-edited plan. */
  goal?: string;
  constraints?: PlanFile['constraints'];
  plan?: PlanFile;
}

export interface BudgetMessage extends Message {
  budgetUsd: number;
}

export interface Signals {
  approve: GateAnswer;
  reject: GateAnswer;
  resolve: Resolution;
  replan: ReplanMessage;
  budget: BudgetMessage;
  pause: Message;
  resume: Message;
  retry: Message;
  cancel: Message;
}
