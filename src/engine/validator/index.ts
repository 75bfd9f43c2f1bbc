import { type Diagnostic, error, hasErrors, type Path, warning } from '../../plan/diagnostics.js';
import { mapTask, mapTemplates } from '../../plan/expressions/templates.js';
import { PlanwrightError } from '../../plan/failure.js';
import { isObject, type JsonObject, own } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { capped, readValue } from '../../plan/reading/index.js';
import {
  type Constraints,
  constraintsSchema,
  type Plan,
  planSchema,
  type Step,
  type Task,
  TASK_TYPES,
  type TaskType,
} from '../../plan/schema.js';
import { didYouMean, suggest } from '../../plan/suggest.js';
import type { TaskInputs } from '../../plan/task-inputs.js';
import { type Catalog, matchesPattern } from '../catalog.js';
import { contradictions, refusals, tighten, violations } from '../constraints.js';
import { taskHints } from '../graph/hints.js';
import { indexTasks } from '../graph/ids.js';
import { buildGraph, type Graph, linkPlan } from '../graph/index.js';
import { checkEvaluatedInputs, checkLiteralInputs } from './inputs.js';
import { checkTemplate, type Surroundings } from './references.js';
import { skipTest } from './skips.js';
import { checkPlanInputs, checkStepFields, checkTaskFields } from './structure.js';
import { checkWorker, withKnownUrl } from './worker.js';

export { checkJsonSchema } from './json-schema.js';

export interface ValidateOptions {
  /** The plan is only to be published, so a tool that the worker lacks is a warning. */
  planOnly?: boolean;
  /** The plan is not about to run here, so the lack of any model is a warning. */
  offline?: boolean;
  /** Tasks that have begun or finished. What is already done cannot be forbidden, so only their edges are checked. */
  fixed?: ReadonlySet<string>;
}

interface Context extends ValidateOptions {
  catalog: Catalog;
  /** Absent when nothing is constrained. */
  constraints?: Constraints;
  depth: number;
}

function under(diagnostics: Diagnostic[], ...prefix: Path): Diagnostic[] {
  return diagnostics.map((diagnostic) => ({ ...diagnostic, path: [...prefix, ...(diagnostic.path ?? [])] }));
}

/** Whether a step is well formed, and whether this worker can run it under these constraints. Paths start at it. */
export function checkStep(step: Step, catalog: Catalog, constraints: Constraints | undefined): Diagnostic[] {
  const forbidden = constraints ? violations(step, constraints, catalog) : [];
  return checkStepFields(step).concat(checkLiteralInputs(step, catalog), checkWorker(step, catalog), forbidden);
}

function checkSubPlan(step: Step, parent: Plan, context: Context): Diagnostic[] {
  const { plan: given, inputs = {}, constraints } = step.inputs ?? {};
  if (step.type !== 'workflow' || !isObject(given)) return [];
  const { value: plan, diagnostics } = readValue(given, planSchema);
  if (!plan) return under(diagnostics, 'inputs', 'plan');
  const tooLarge = (message: string): Diagnostic[] => [
    error('too-large', message, { hint: 'Move tasks to the plan above it.', path: ['inputs', 'plan'] }),
  ];
  if (plan.tasks.length > LIMITS.subPlanTasks)
    return tooLarge(`A sub-plan has more tasks than the limit of ${LIMITS.subPlanTasks}.`);
  if (context.depth >= LIMITS.expansionDepth)
    return tooLarge(`Sub-plans are nested deeper than the limit of ${LIMITS.expansionDepth}.`);

  const narrowed = tighten(context.constraints, constraintsSchema.safeParse(constraints).data);
  const child = linkPlan({ ...plan, resources: { ...parent.resources, ...plan.resources } });
  const found = under(check(child, { ...context, constraints: narrowed, depth: context.depth + 1 }), 'inputs', 'plan');
  if (!isObject(inputs)) return found;
  const declared = plan.inputs ?? {};
  for (const name of Object.keys(inputs).filter((key) => !own(declared, key))) {
    const hint = suggest(name, Object.keys(declared)) ?? 'Declare it in the sub-plan\'s "inputs".';
    found.push(
      error('unknown-input', `The sub-plan has no input "${name}".`, { hint, path: ['inputs', 'inputs', name] }),
    );
  }
  for (const [name, input] of Object.entries(declared)) {
    if (input.default !== undefined || own(inputs, name) !== undefined) continue;
    const details = { hint: `Give it beside "plan": inputs: { ${name}: … }`, path: ['inputs', 'plan', 'inputs', name] };
    found.push(error('missing-input', `The sub-plan's input "${name}" has no value.`, details));
  }
  return found;
}

function checkTask(task: Task, node: number, around: Surroundings, context: Context): Diagnostic[] {
  const step = (one: Step): Diagnostic[] =>
    checkStep(withKnownUrl(one, around.plan), context.catalog, context.constraints).concat(
      checkSubPlan(one, around.plan, context),
    );
  let diagnostics = checkTaskFields(task, around).concat(step(task));
  if (task.compensate) diagnostics = diagnostics.concat(under(step(task.compensate), 'compensate'));
  mapTask(task, (template, path) => {
    if (diagnostics.length <= LIMITS.diagnostics)
      diagnostics.push(...under(checkTemplate(template, { task, node, path }, around), ...path));
    return template;
  });
  return diagnostics;
}

/** A misspelt rule would let a task run without the approval that was meant for it. */
function checkApprovalRules({ constraints, tasks }: Plan, catalog: Catalog): Diagnostic[] {
  const rules = constraints?.requireApproval?.slice(0, LIMITS.diagnostics) ?? [];
  if (rules.length === 0) return [];
  const names = ['writes', ...TASK_TYPES, ...Object.keys(catalog.tools), ...Object.keys(catalog.agents)].concat(
    tasks.map((task) => task.taskId),
  );
  return rules.flatMap((rule, index) => {
    if (catalog.constraints.requireApproval?.includes(rule) || names.some((name) => matchesPattern(rule, name)))
      return [];
    const details = { hint: didYouMean(rule, names.slice(0, 10_000)), path: ['constraints', 'requireApproval', index] };
    return warning(
      'doubtful-constraint',
      `"requireApproval" names "${rule}", which is no task, tool, agent or type here.`,
      details,
    );
  });
}

function checkPlanFields(around: Surroundings): Diagnostic[] {
  const { tasks, dependencies = [], outputs = {} } = around.plan;
  const diagnostics = checkPlanInputs(around.plan).concat(checkApprovalRules(around.plan, around.catalog));
  if (tasks.length === 0) diagnostics.push(warning('no-tasks', 'The plan has no tasks.', { path: ['tasks'] }));
  if (tasks.reduce((count, task) => count + (task.compensate ? 1 : 0), 0) > LIMITS.compensations) {
    diagnostics.push(
      error('too-large', `More tasks have "compensate" than the limit of ${LIMITS.compensations}.`, {
        path: ['tasks'],
      }),
    );
  }
  for (const [index, edge] of dependencies.entries()) {
    for (const end of ['from', 'to'] as const) {
      if (around.indexOf(edge[end]) >= 0 || diagnostics.length > LIMITS.diagnostics) continue;
      const details = { hint: around.taskHint(edge[end]), path: ['dependencies', index, end] };
      diagnostics.push(error('unknown-dependency', `A dependency names "${edge[end]}", which is not a task.`, details));
    }
  }
  mapTemplates(
    outputs,
    (template, path) => {
      if (diagnostics.length <= LIMITS.diagnostics)
        diagnostics.push(...under(checkTemplate(template, { path }, around), ...path));
      return template;
    },
    ['outputs'],
  );
  return diagnostics;
}

function surroundings(plan: Plan, graph: Graph | undefined, catalog: Catalog): Surroundings {
  const { ids, indexOf } = graph ?? indexTasks(plan.tasks);
  return { plan, catalog, indexOf, taskHint: taskHints(ids), maySkip: graph ? skipTest(plan, graph) : () => false };
}

/** Faults of the worker rather than of one task, which are reported at the first task that meets them. */
const REPORTED_ONCE = new Set(['no-model', 'scripts-not-allowed', 'host-not-allowed', 'unchecked-placement']);

function check(plan: Plan, outer: Context): Diagnostic[] {
  const { catalog, planOnly, offline } = outer;
  const constraints = tighten(outer.constraints, plan.constraints);
  const { budgetUsd: _budget, timeLimit: _time, requireApproval: _approval, ...perTask } = constraints;
  const context = { ...outer, constraints: Object.keys(perTask).length > 0 ? constraints : undefined };
  const { graph, diagnostics } = buildGraph(plan);
  const around = surroundings(plan, graph, catalog);
  if (outer.depth === 0 || plan.constraints) diagnostics.push(...contradictions(constraints, catalog));
  diagnostics.push(...checkPlanFields(around));

  const reported = new Set<string>();
  const counts = { error: 0, warning: 0, info: 0 };
  for (let node = 0; node < plan.tasks.length && counts.error <= LIMITS.diagnostics; node++) {
    const task = plan.tasks[node] as Task;
    if (outer.depth === 0 && outer.fixed?.has(task.taskId)) continue;
    for (const found of checkTask(task, node, around, context)) {
      const excused = found.code === 'unknown-tool' ? planOnly : found.code === 'no-model' && offline;
      if (excused || REPORTED_ONCE.has(found.code)) {
        if (reported.has(found.message)) continue;
        reported.add(found.message);
      }
      const severity = excused ? 'warning' : found.severity;
      if (counts[severity]++ > LIMITS.diagnostics) continue;
      const taskId = found.taskId === undefined ? task.taskId : `${task.taskId}/${found.taskId}`;
      diagnostics.push({ ...found, severity, taskId, path: ['tasks', node, ...(found.path ?? [])] });
    }
  }
  return diagnostics;
}

/** Everything that can be known of a linked plan before it runs, but for its cost and its duration. */
export function validatePlan(plan: Plan, catalog: Catalog, options: ValidateOptions = {}): Diagnostic[] {
  return capped(check(plan, { ...options, catalog, constraints: catalog.constraints, depth: 0 }));
}

/** Checks a step as it is about to run, now that its expressions have values, and gives its inputs in their final form. */
export function checkInputs<T extends TaskType>(
  step: Step & { type: T },
  evaluated: JsonObject,
  catalog: Catalog,
  constraints?: Constraints,
): TaskInputs<T> {
  const { value: inputs, diagnostics } = checkEvaluatedInputs(step, evaluated, catalog);
  if (!inputs || hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
  const ready = { ...step, inputs };
  const refused = checkWorker(ready, catalog).concat(refusals(ready, constraints, catalog));
  if (hasErrors(refused)) throw PlanwrightError.from(refused);
  return inputs as TaskInputs<T>;
}
