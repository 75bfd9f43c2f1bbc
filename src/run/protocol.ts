// What the workflows and the activities say to each other. All of it is in recorded histories, so a field may be
// added but never renamed or given a new meaning.
import type { Fault } from '../engine/scheduler/rules.js';
import type { Lending } from '../engine/scheduler/loans.js';
import type { Carried, GateRequest, NodeSpec, Outcome, Policy, ReplanCause, Start } from '../engine/scheduler/types.js';
import type { Diagnostic } from '../plan/diagnostics.js';
import type { Json } from '../plan/json.js';
import type { CarryOptions } from './carry.js';
import type { Admit, Ended } from './checkpoint.js';
import type { Notices, Topic } from '../contract/notices.js';
import type { Envelope } from '../contract/identity.js';
import type { RecordHead } from '../contract/record.js';
import type { AnswerReceipt, PlanVersion, RunStatus, TaskError, TaskRecord, Waiting } from '../contract/status.js';
import type { Stored } from '../contract/stored.js';

/** A value that the workflow only passes on. */
export type Handle = Stored<unknown>;

/** Recorded when the run starts, so that a change of configuration cannot break its replay. */
export interface Settings {
  heartbeatSeconds: number;
  rollOverEvents: number;
  /** The worker's cap, which no top-up may pass. */
  maxBudgetUsd?: number;
  searchAttributes: boolean;
  /** Whether there is a plain webhook, and what the others have subscribed to, if there are any. */
  webhooks: boolean;
  topics?: Topic[];
  encrypted: boolean;
  /** `server.url`, for links to the console. */
  consoleUrl?: string;
}

/** The message of a Temporal failure, which no codec covers and which must be UTF-8. The details have the real one. */
export function failureMessage(message: string, encrypted: boolean): string {
  return encrypted ? 'The cause is in the details.' : message.replace(/\p{Surrogate}/gu, '\uFFFD');
}

export interface Allowance {
  allowanceUsd: number;
  /** Model replies that an earlier try of this call has paid for. */
  replies?: Handle;
}

export type Metered<T> = { costUsd: number; replies?: Handle } & (
  | { value: T }
  | { needsUsd: number }
  | { error: TaskError; fault: Fault }
);

/** What taking stock needs besides the two versions. Runs that began without a record give only some of it. */
export interface StockInput extends Pick<CarryOptions, 'active' | 'started' | 'expanded' | 'redo'> {
  runKey?: string;
  /** The version that is in effect. */
  version?: number;
  record?: RecordHead;
  /** Steps whose outcome is unknown, and that the record does not describe. */
  unknownIds?: string[];
  /** Tasks that the reviser left out, and that stay in the plan only because they have run. */
  dropped?: string[];
  author?: 'model' | 'domain';
  /** Tasks that were under way when the revision that changes them was published. */
  waitedFor?: string[];
  /** Given when the revision takes over: the tasks that its review listed, and whether its approver asked for their work to be done again. */
  answer?: { tasks: string[]; redo?: boolean };
}

export interface Revision extends Pick<
  StockInput,
  'runKey' | 'version' | 'record' | 'started' | 'expanded' | 'unknownIds'
> {
  /** The blob of the plan that is being revised. */
  plan: string;
  results: string;
  active: string[];
  unknown: string[];
}

export interface Setbacks {
  brief: Handle;
  plan: string;
  causes: ReplanCause[];
  budgetUsd: number;
}

/** `mended` takes the place of the request's own plan. */
export type AnalyzeInput = Allowance & ({ request: unknown; mended?: Handle } | Setbacks);

/** The message to be tried out is the last of the causes. */
export interface VetInput {
  subject: Setbacks;
  revision: Revision;
}

export interface Vetted {
  error?: TaskError;
  /** The cap among its constraints. */
  budgetUsd?: number;
}

export interface Opening {
  goal: string;
  budgetUsd: number;
  /** The request, for a retry to start from. */
  request: Handle;
}

export interface Checks {
  diagnostics: Diagnostic[];
}

export interface GenerateInput extends Allowance {
  brief: Handle;
  repair?: Checks & { round: number; memo?: Handle };
  revision?: Revision;
}

export interface Generated extends Checks, Pick<StockInput, 'author'> {
  plan?: Handle;
  /** Whether another round could mend what is wrong with it. */
  repairable: boolean;
  byModel: boolean;
  memo?: Handle;
  /** The tasks that a revision leaves as they are, the finished ones that it changes, and those that it left out. */
  fixed?: Handle;
  dropped?: Handle;
  redo?: string[];
}

export interface StageInput extends Pick<Generated, 'fixed'> {
  plan: Handle;
  brief: Handle;
  planOnly?: boolean;
}

export interface PublishInput extends StageInput, Pick<Generated, 'redo' | 'byModel' | 'dropped' | 'author'> {
  runId: string;
  /** Milliseconds since the epoch. */
  createdAt?: number;
  scheduledAt?: number;
  version: number;
  acceptPlan?: boolean;
  revision?: Revision & { reason: string; unreviewed: boolean };
}

export interface Published {
  version: PlanVersion;
  estimated?: RunStatus['estimated'];
  /** Absent when the plan is not to be run. */
  run?: {
    results: string;
    policy: Policy;
    review?: GateRequest;
    redo: string[];
    admit?: Admit;
    /** It takes over once these tasks have no step in flight. */
    waitFor?: string[];
  } & Pick<Generated, 'dropped' | 'author'>;
}

export interface CheckpointInput {
  results: string;
  ended: Ended[];
  record?: RecordHead;
  admit: boolean;
}

export interface AdoptInput extends CarryOptions, Omit<StockInput, 'dropped'>, Pick<Generated, 'dropped'> {
  results: string;
  /** The manifest of the revised plan. Absent for a retry. */
  next?: string;
  /** Results that the failed execution could not save. */
  ended?: Ended[];
}

export interface FinishInput extends Omit<CheckpointInput, 'admit'> {
  runKey: string;
  plan: string;
  succeeded: boolean;
}

export type Finished = Pick<RunStatus, 'outputs' | 'outputsRef' | 'error'> & { results: string; record?: string };

export type Known = Pick<TaskRecord, 'taskId' | 'status' | 'output' | 'reason' | 'branch'>;

export interface StepRequest extends Omit<Start, 'type' | 'spec' | 'ticket'> {
  run: { id: string; key: string; acceptPlan?: boolean };
  results: string;
  /** Results that it may need and that are not in `results` yet. */
  known: Known[];
  batch?: true;
  unsafe?: true;
  writes?: true;
  /** The step was lost. This asks what it would have written, and sends nothing. */
  describe?: true;
  /** A large sub-plan must first ask for room. */
  lacksRoom?: true;
  timeout?: number;
  /** What the Temporal workflow that it started has returned. */
  returned?: { value: Json };
}

/** A step's request, as far as it differs from what the steps of its loan share. */
export interface LoanStep extends Partial<StepRequest>, Pick<NodeSpec, 'upstream' | 'branches'> {
  id: string;
  /** The steps of the sprint that it waits for. */
  after?: string[];
  /** The step that follows `prepare` is free too. */
  goesOn?: true;
}

/** Steps for a sprint: those that the scheduler has started, and those that it lends until the next report. */
export interface Loan extends Partial<Pick<Lending, 'awaited' | 'width'>> {
  sprint: number;
  shared: Partial<StepRequest>;
  starts: LoanStep[];
  ahead?: LoanStep[];
}

/** No lent step begins later than this after its loan was made, however long that was on its way. */
export const LOAN_LAPSES_MS = 2000;

/** The Update by which a sprint reports while it goes on. The reply is its next loan, if there is one. */
export const SPRINT_REPORT = '__sprintReport';

export interface SprintReport {
  sprint: number;
  serial: number;
  /** How many of the sprint's steps ended before those in `steps`. A report whose reply was lost is repeated in the next. */
  from: number;
  /** Those that have ended, in that order, and then those under way. `ago` is milliseconds since its start and its end. */
  steps: { id: string; outcome?: Outcome; ago?: [number, number] }[];
  /** How many more steps its worker has room for, and how many are worth lending it. */
  room: number;
  reach: number;
}

/** What a stage gives when it was tried as a local activity and needs a real one. */
export const DECLINED = { declined: true } as const;
export type Declined = typeof DECLINED;

/** The type of a failure after which a write is simply given to a worker again. */
export const NOT_BEGUN = 'not-begun';

export interface ExternalWorkflow {
  workflowType: string;
  taskQueue?: string;
  args: Json[];
}

export type StepResult =
  | Outcome
  | ({ kind: 'external'; workflow: ExternalWorkflow } & Pick<Outcome, 'inputs' | 'costUsd' | 'unseen' | 'write'>);

/** Times are milliseconds since the epoch. */
export interface RunEnded extends Pick<RunStatus, 'state' | 'spentUsd' | 'version' | 'error'> {
  plannedAt: number;
  executedAt?: number;
  endedAt: number;
}

/** Calls from a workflow to its own worker, which history does not record and a replay does not repeat. */
export type RunSinks = { planwright: { runEnded(run: RunEnded): void } };

/** One message to one webhook. */
export interface Delivery extends Notices {
  /** A hash of its settings. */
  webhook: string;
  /** Temporal's run id of the execution that sent it. */
  execution?: string;
}

export interface Questions {
  items: Waiting[];
  total: number;
}

export interface Queries {
  status(): RunStatus;
  task(taskId: string): TaskRecord | null;
  records(): TaskRecord[];
  questions(page?: { offset?: number; limit?: number; taskId?: string }): Questions;
  verdict(answerId: string): AnswerReceipt | null;
  /** `length` counts all its entries. The tail begins with the entry `after`, and may stop short of the last. */
  record(after?: number): RecordHead & { length: number };
}

export interface Activities {
  analyze(
    input: AnalyzeInput,
  ): Promise<Metered<Checks & { brief: Handle }> & { settings?: Settings; opening?: Opening }>;
  generate(input: GenerateInput): Promise<Metered<Generated>>;
  graph(input: StageInput): Promise<Checks & { plan: Handle }>;
  estimate(input: StageInput): Promise<Checks & { plan: Handle }>;
  validate(input: StageInput): Promise<Checks>;
  publish(input: PublishInput): Promise<Published>;
  vet(input: VetInput): Promise<Vetted>;
  runTask(request: StepRequest): Promise<StepResult>;
  /** The same, under a name that workers of 0.1.0 lack. They would write without looking at the run's record. */
  runWrite(request: StepRequest): Promise<StepResult>;
  sprint(loan: Loan): Promise<SprintReport>;
  checkpoint(input: CheckpointInput): Promise<{ results: string; admit: Admit; record?: string }>;
  adopt(input: AdoptInput): Promise<{ results: string; carried: Carried }>;
  finish(input: FinishInput): Promise<Finished>;
  /** Without `announced`, the run began before there were subscribers, and they too are told. */
  notify(input: { runId: string; goal: string; waiting: Waiting; announced?: boolean }): Promise<void>;
  announce(input: Notices): Promise<void>;
  deliver(input: Delivery): Promise<void>;
  /** `stamp` is given if the signature is good, and `required` says whether the worker insists on that. */
  checkSender(input: { envelope: Envelope; signature?: string }): Promise<{ required: boolean; stamp?: string }>;
  /** Asks the calling workflow to cancel, which Temporal does not let a workflow ask of itself. */
  requestCancel(input: null): Promise<void>;
  putValue(value: Json): Promise<Stored>;
  /** Stores the value of a JSON text, with every digit of its integers. */
  putJson(text: string): Promise<Stored>;
  getText(input: { blob: string; offset: number }): Promise<{ text: string; more: boolean }>;
}
