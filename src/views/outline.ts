// A plan for someone who does not read plans: plain data, which the console lays out.
import type { Catalog } from '../engine/catalog.js';
import type { Estimation, TaskEstimate } from '../engine/estimator/index.js';
import { asksPerson, callsModel, hostOf, isRepeatable, needsOf, writes } from '../engine/traits.js';
import { DEFAULTS } from '../plan/defaults.js';
import { diffPlans } from '../plan/diff.js';
import { asText, clip, isObject, type Json, type JsonObject, mapValues, own } from '../plan/json.js';
import type { PlanEstimate } from '../plan/published.js';
import type { Plan, Step, Task } from '../plan/schema.js';
import { definitionOf } from '../plan/task-types/index.js';
import { plural } from '../text/format.js';
import { describeContainment, describeGate, describeStep } from './describe.js';
import { changedFields, type FieldChange, settingsOf } from './diff.js';
import { withSubTasks, type Write, writesOf } from './plan.js';

export interface PricedPlan {
  plan: Plan;
  catalog: Catalog;
  estimated: Estimation;
}

export interface StepOutline {
  id: string;
  /** What kind of thing it does, as the engine sees it. A plan cannot choose these words, as it can `name`. */
  action: string;
  name?: string;
  /** Exactly what it does, and with what. */
  does: string;
  payload: [name: string, text: string][];
  after: string[];
  forEach?: string;
  when?: string;
  gate?: string;
  writes: boolean;
  /** Absent for a task within a sub-plan, which its parent's estimate covers. */
  estimate?: Pick<TaskEstimate, 'costUsd' | 'seconds' | 'items'>;
}

export interface WriteOutline extends StepOutline {
  /** How it is carried out, such as whether it may be repeated. */
  notes: string[];
}

/** The start of a list, and its whole length. */
export interface Some<T> {
  items: T[];
  total: number;
}

export interface Outline {
  goal?: string;
  version?: number;
  author?: string;
  reason?: string;
  notes: string[];
  inputs: [name: string, text: string][];
  estimate: PlanEstimate;
  budgetUsd: number;
  steps: Some<StepOutline>;
  writes: Some<WriteOutline>;
  gates: number;
}

export interface TextChange {
  field: string;
  before?: string;
  after?: string;
}

export interface Revision {
  from?: number;
  estimate?: PlanEstimate;
  kept: number;
  changes: Some<{ kind: 'added' | 'changed' | 'removed'; step: StepOutline; fields: TextChange[] }>;
  settings: TextChange[];
}

const MOST_LISTED = 200;
const MOST_FIELDS = 20;
const LONGEST_TEXT = 20_000;
const INPUT = /\$\{\{\s*inputs\.(\w+)\s*\}\}/g;

const textOf = (value: unknown): string => clip(asText(value), LONGEST_TEXT);

export function some<T, Shown>(all: T[], show: (item: T) => Shown): Some<Shown> {
  return { items: all.slice(0, MOST_LISTED).map(show), total: all.length };
}

/** With the value of each of the plan's inputs in place of its name, so that a reader sees where a write goes. */
function withInputValues<S extends Step>(step: S, { inputs }: Plan): S {
  function fill(value: Json): Json {
    if (Array.isArray(value)) return value.map(fill);
    if (isObject(value)) return mapValues(value, fill);
    if (typeof value !== 'string') return value;
    return value.replace(INPUT, (written, name: string) => textOf(own(inputs, name)?.default ?? written));
  }
  return { ...step, inputs: fill(step.inputs ?? {}) as JsonObject };
}

export function actionOf(step: Step, catalog: Catalog): string {
  const { performer, denial, text, branches, chooses } = definitionOf(step);
  const { connection } = needsOf(step);
  const [host, isWrite] = [hostOf(step), writes(step, catalog)];
  if (asksPerson(step)) return chooses ? 'Ask for a decision' : 'Ask for approval';
  if (chooses || branches) return callsModel(step) ? 'Have a model decide' : 'Decide by a rule';
  if (callsModel(step)) return 'Ask a model';
  if (performer === 'agent') return `Hand work to ${step.agent ? `the agent ${step.agent}` : 'an agent'}`;
  if (performer === 'tool') return `Use the tool ${step.tool}`;
  if (connection) return `${isWrite ? 'Change' : 'Look in'} the database ${connection.name}`;
  if (host !== undefined) return `${isWrite ? 'Send a request to' : 'Read from'} ${clip(host, 200)}`;
  if (denial.runsProgram) return 'Run a program';
  return text.subPlan ? 'Run another plan' : step.type;
}

const estimatesById = new WeakMap<Estimation, Map<string, TaskEstimate>>();

function estimateOf(estimated: Estimation, id: string): StepOutline['estimate'] {
  const byId = estimatesById.get(estimated) ?? new Map(estimated.tasks.map((task) => [task.taskId, task]));
  estimatesById.set(estimated, byId);
  const found = byId.get(id);
  return found && { costUsd: found.costUsd, seconds: found.seconds, items: found.items };
}

/** A small map reads better with a line for each field. */
function fieldsOf(key: string, value: Json | undefined): StepOutline['payload'] {
  const fields = isObject(value) ? Object.entries(value) : [];
  if (fields.length === 0 || fields.length > MOST_FIELDS) return [[key, textOf(value)]];
  return fields.map(([name, field]) => [`${key} › ${name}`, textOf(field)]);
}

function inputText(value: Json | undefined): string {
  return (Array.isArray(value) ? `${plural(value.length, 'entry', 'entries')}: ` : '') + clip(asText(value), 300);
}

export function outlineStep(task: Task, { plan, catalog, estimated }: PricedPlan, written: Step = task): StepOutline {
  // A sub-plan's `inputs` are its own.
  const step = task.taskId.includes('/') ? written : withInputValues(written, plan);
  const given = (definitionOf(step).payload ?? []).filter((key) => step.inputs?.[key] !== undefined);
  return {
    id: task.taskId,
    action: actionOf(step, catalog),
    name: task.name ?? task.description,
    does: textOf(describeStep(step)),
    payload: given.flatMap((key) => fieldsOf(key, step.inputs?.[key])),
    after: task.dependsOn?.slice(0, MOST_LISTED) ?? [],
    forEach: task.forEach === undefined ? undefined : clip(asText(task.forEach), 300),
    when: task.when === undefined ? undefined : textOf(task.when),
    gate: describeGate(task, plan, catalog),
    writes: writesOf(task, catalog).length > 0,
    estimate: written === task ? estimateOf(estimated, task.taskId) : undefined,
  };
}

export function outlineWrite({ id, step, task, open }: Write, priced: PricedPlan): WriteOutline {
  const notes = [
    step !== task && 'only to undo the task, if the run fails',
    definitionOf(step).denial.runsProgram && 'a program may change anything',
    open ?? (isRepeatable(step, priced.catalog) ? 'safe to repeat after a crash' : 'never repeated without asking'),
    describeContainment(step, priced.catalog),
  ];
  return { ...outlineStep(task, priced, step), id, notes: notes.filter((note) => typeof note === 'string') };
}

export function outlinePlan(priced: PricedPlan): Outline {
  const { plan, catalog, estimated } = priced;
  const { version, agentId, reason, notes = [] } = plan.metadata ?? {};
  const tasks = withSubTasks(plan.tasks);
  return {
    goal: plan.goal,
    version,
    author: agentId,
    reason,
    notes: notes.slice(0, MOST_LISTED),
    inputs: Object.entries(plan.inputs ?? {}).map(([name, input]) => [name, inputText(input.default)]),
    estimate: plan.estimate ?? estimated.estimate,
    budgetUsd: plan.constraints?.budgetUsd ?? DEFAULTS.budgetUsd,
    steps: some(tasks, (task) => outlineStep(task, priced)),
    writes: some(
      tasks.flatMap((task) => writesOf(task, catalog)),
      (write) => outlineWrite(write, priced),
    ),
    gates: tasks.filter((task) => describeGate(task, plan, catalog) !== undefined).length,
  };
}

function asTextChange({ field, before, after }: FieldChange): TextChange {
  const [was, is] = [before, after].map((value) => (value === undefined ? undefined : textOf(value)));
  return { field, before: was, after: is };
}

export function outlineRevision(before: PricedPlan, after: PricedPlan): Revision {
  const diff = diffPlans(before.plan, after.plan);
  const [was, is] = [before, after].map(({ plan }) => new Map(plan.tasks.map((task) => [task.taskId, task])));
  const changed = (['changed', 'added', 'removed'] as const).flatMap((kind) => diff[kind].map((id) => ({ kind, id })));
  return {
    from: before.plan.metadata?.version,
    estimate: before.plan.estimate,
    kept: diff.kept.length,
    changes: some(changed, ({ kind, id }) => ({
      kind,
      step: kind === 'removed' ? outlineStep(was!.get(id)!, before) : outlineStep(is!.get(id)!, after),
      fields: kind === 'changed' ? changedFields(was!.get(id)!, is!.get(id)!).map(asTextChange) : [],
    })),
    settings: changedFields(settingsOf(before.plan), settingsOf(after.plan)).map(asTextChange),
  };
}
