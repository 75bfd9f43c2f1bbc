import type { Services } from '../../src/adapters/services.js';
import type { Models } from '../../src/engine/model.js';
import type { Planner } from '../../src/engine/planner/planner.js';
import type { RunValues } from '../../src/plan/expressions/index.js';
import type { Json, JsonObject } from '../../src/plan/json.js';
import type { Constraints, Plan, Task, TaskType } from '../../src/plan/schema.js';
import type { TaskStatus } from '../../src/plan/statuses.js';
import type { TaskInputs } from '../../src/plan/task-types/index.js';
import type { ExternalWorkflow } from '../../src/run/protocol.js';

export interface ChildResult {
  status: TaskStatus;
  output: Json;
  /** Why it failed, or was skipped or cancelled. */
  reason?: string;
}

/** For work that spends by itself, where the engine meters nothing. The handler fills it in, however it ends. */
export interface Bill {
  readonly allowanceUsd: number;
  /** Charged in place of the declared cost. */
  reportedUsd?: number;
  /** The agent that did not say what it spent. */
  unseen?: string;
  /** It stopped for lack of money, and is to start again with at least this much. */
  neededUsd?: number;
}

export interface TaskContext<T extends TaskType = TaskType> {
  /** The full id, such as `deploy/build` or `refund[3]`. */
  id: string;
  runId: string;
  run?: RunValues;
  /** Whoever started the run has accepted, in advance, the plans that models write for it. */
  acceptPlan?: boolean;
  task: Task;
  /** Evaluated and checked. Secrets are resolved in them; the caller redacts whatever comes back. */
  inputs: TaskInputs<T>;
  constraints: Constraints;
  services: Services;
  planners: Planner[];
  /** Metered against the task's allowance. Let its errors pass. */
  models: Models;
  bill: Bill;
  /** As the task that expanded into this one gave it. */
  cwd?: string;
  /** Aborted at the task's timeout, on cancellation and at shutdown. Return only once the work has really stopped. */
  signal: AbortSignal;
  idempotencyKey: string;
  attempt: number;
  /** What the task's last step left for this one. */
  memo?: Json;
  /** The results of the tasks that the last step expanded into, by their own short ids. */
  children?: Record<string, ChildResult>;
  /** The answer to what the last step asked. */
  approval?: { by: string[]; comment?: string; data: Json };
}

export interface Question {
  reason: 'review' | 'approval' | 'decision';
  prompt: string;
  data?: Json;
  options?: string[];
  approvers?: string[];
  quorum?: number;
  selfApproval?: boolean;
  expiresIn?: number;
  editable?: true;
}

export interface Children {
  /** Ids must differ from those of the task's earlier expansions. The engine validates the plan before it runs. */
  plan: Plan;
  /** The tasks' inputs are data, not templates. Set it whenever a model or a tool supplied any of them. */
  literal?: true;
  /** The handler sees failed and invalid children in `children`, where otherwise one would fail the task. */
  tolerateFailures?: true;
  /** Where their file tools work. */
  cwd?: string;
}

/** After `ask` and `expand` the handler is called again, with `memo` and the answer or the children's results. */
export type TaskResult =
  | { output: Json }
  | { ask: Question; memo?: JsonObject }
  | { expand: Children; memo?: JsonObject }
  | { external: ExternalWorkflow };

/** Fails by throwing a `PlanwrightError`. Any other error counts as retryable, with an unknown effect. */
export type TaskHandler<T extends TaskType> = (context: TaskContext<T>) => Promise<TaskResult> | TaskResult;
