import type { Checked, Diagnostic } from '../../plan/diagnostics.js';
import type { Json, JsonObject } from '../../plan/json.js';
import type { Analysis } from '../../plan/published.js';
import type { Constraints, Plan, Task } from '../../plan/schema.js';
import type { Trigger } from '../../contract/status.js';
import type { Domain } from '../../sources/domain/schema.js';
import type { Catalog } from '../catalog.js';
import type { PlanMemory } from '../memory/index.js';
import type { Recollection } from '../memory/recall.js';
import type { Models } from '../model.js';

export interface Goal {
  text: string;
  inputs: JsonObject;
  /** The worker's, the caller's and those stated in the text, already combined. */
  constraints: Constraints;
  domain?: Domain;
  /** Whatever else the chosen strategy needs, such as the text of an HDDL domain and problem. */
  options?: JsonObject;
  analysis: Analysis;
  /** What memory had to say when the goal was analysed. */
  memory?: Recollection;
}

export interface Surroundings {
  memory(): Promise<Required<Checked<PlanMemory>>>;
  tables(): Promise<{ connection: string; name: string; columns: string[] }[]>;
  /** Makes a call at once, outside the run. The caller sees to it that the call only reads. */
  read(task: Task): Promise<Json>;
}

export interface PlanningContext {
  catalog: Catalog;
  /** Every call is reserved from, and charged to, the run's budget. Let its errors pass: the engine acts on them. */
  models: Models;
  surroundings?: Surroundings;
  /** Set when the last draft was refused: what the planner kept from it, and why it was refused. */
  repair?: { round: number; memo?: Json; diagnostics: Diagnostic[] };
}

export interface Draft {
  /** Absent when `diagnostics` say why there is none. */
  plan?: Plan;
  /** The model that wrote it, if one did. Such a plan is repaired when it is invalid, and reviewed before it runs. */
  writtenBy?: string;
  diagnostics?: Diagnostic[];
  /** Another round cannot help, as with an impossible goal. */
  final?: boolean;
  /** A revision that lists all that it wants, so that a task under way which it changes or omits is meant to change. */
  whole?: boolean;
  /** Handed back in `repair`. */
  memo?: Json;
}

export interface Setback {
  trigger: Trigger;
  /** The error, the reviewer's comment or the sender's reason. */
  reason: string;
  /** The task as it was when it failed. */
  task?: Task;
}

export interface PlanState {
  goal: Goal;
  plan: Plan;
  /** Tasks that succeeded or were skipped, each with the start of its output. */
  finished: Record<string, { status: 'succeeded' | 'skipped'; preview: string }>;
  /** Tasks that are under way, or whose outcome is unknown. They stay exactly as they are. */
  active: string[];
  /** Those of `active` whose outcome is unknown. */
  unknown?: string[];
  /** From the run's record: the writes of unfinished tasks that are done, and what people have answered. */
  record?: string[];
  /** Everything that went wrong in this run, oldest first. The last is the cause of this revision. */
  setbacks: Setback[];
}

/** A planning strategy. It may be called again for the same round, so it must do nothing but compute and call models. */
export interface Planner {
  readonly name: string;
  create(goal: Goal, context: PlanningContext): Promise<Draft> | Draft;
  /** Checks of the strategy's own, added to the engine's. */
  validate?(plan: Plan, goal: Goal): Diagnostic[];
  /** Gives a whole plan. The engine puts back any finished or active task that it drops or renames. */
  replan?(state: PlanState, context: PlanningContext): Promise<Draft> | Draft;
}
