import type { Code } from '../../plan/codes.js';
import { type Diagnostic, error, hasErrors, type Path, warning } from '../../plan/diagnostics.js';
import { mapTask, mapTemplates, type Rewrite } from '../../plan/expressions/templates.js';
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
  type TaskType,
} from '../../plan/schema.js';
import { didYouMean, suggest } from '../../plan/suggest.js';
import { definitionOf, TASK_TYPES, type TaskInputs } from '../../plan/task-types/index.js';
import { type Catalog, matchesPattern } from '../catalog.js';
import { contradictions, refusals, tighten, violations } from '../constraints.js';
import { taskHints } from '../graph/hints.js';
import { indexTasks } from '../graph/ids.js';
import { buildGraph, type Graph, linkPlan } from '../graph/index.js';
import { checkBoundSecrets } from './bound-secrets.js';
import { DiagnosticList } from './diagnostic-list.js';
import { checkEvaluatedInputs, checkLiteralInputs } from './inputs.js';
import { checkTemplate, type PlanLookup } from './references.js';
import { skipTest } from './skips.js';
import { checkPlanInputs, checkStepFields, checkTaskFields } from './structure.js';
import { checkWorker, withKnownUrl } from './worker.js';

export { checkJsonSchema, fitLongs } from './json-schema.js';

export interface ValidateOptions {
  /** The plan is only to be published, so a tool that the worker lacks is a warning. */
  planOnly?: boolean;
  /** The plan is not about to run here, so the lack of any model is a warning. */
  offline?: boolean;
  /** Tasks that have begun or finished. What is already done cannot be forbidden, so only their edges are checked. */
  fixed?: ReadonlySet<string>;
}

interface ValidationContext extends ValidateOptions {
  catalog: Catalog;
  constraints: Constraints;
  depth: number;
}

/** Whether a step is well formed, and whether this worker can run it under these constraints. Paths start at it. */
export function checkStep(step: Step, catalog: Catalog, constraints: Constraints | undefined): Diagnostic[] {
  const unfit = checkStepFields(step).concat(checkLiteralInputs(step, catalog));
  return unfit.concat(
    checkWorker(step, catalog),
    checkBoundSecrets(step, step, catalog),
    violations(step, constraints, catalog),
  );
}

function checkSubPlanInputs({ inputs: declared = {} }: Plan, given: JsonObject): Diagnostic[] {
  const unknown = Object.keys(given)
    .filter((name) => !own(declared, name))
    .slice(0, LIMITS.diagnostics)
    .map((name) => {
      const hint = suggest(name, Object.keys(declared)) ?? 'Declare it in the sub-plan\'s "inputs".';
      return error('unknown-input', `The sub-plan has no input "${name}".`, { hint, path: ['inputs', name] });
    });
  const missing = Object.entries(declared)
    .filter(([name, input]) => input.default === undefined && own(given, name) === undefined)
    .map(([name]) => {
      const details = { hint: `Give it beside "plan": inputs: { ${name}: … }`, path: ['plan', 'inputs', name] };
      return error('missing-input', `The sub-plan's input "${name}" has no value.`, details);
    });
  return unknown.concat(missing);
}

/** Paths start at the step's inputs. */
function checkSubPlan(step: Step, parent: Plan, context: ValidationContext): Diagnostic[] {
  if (!definitionOf(step).text.subPlan) return [];
  if (typeof step.inputs?.['plan'] === 'string') {
    const hint = 'The worker and the commands look names up. For a check of your own, put the plan in its place.';
    return [error('unknown-plan', 'The sub-plan is only a name.', { hint, path: ['plan'] })];
  }
  if (!isObject(step.inputs?.['plan'])) return [];
  const { plan: written, inputs: given = {}, constraints } = step.inputs;
  const problems = new DiagnosticList();
  const { value: plan, diagnostics } = readValue(written, planSchema);
  if (!plan) return problems.add(diagnostics, 'plan').list;
  const details = { hint: 'Move tasks to the plan above it.', path: ['plan'] };
  if (plan.tasks.length > LIMITS.subPlanTasks) {
    return [error('too-large', `A sub-plan has more tasks than the limit of ${LIMITS.subPlanTasks}.`, details)];
  }
  if (context.depth >= LIMITS.expansionDepth) {
    return [error('too-deep', `Sub-plans are nested deeper than the limit of ${LIMITS.expansionDepth}.`, details)];
  }
  if (isObject(given)) problems.add(checkSubPlanInputs(plan, given));

  // A default that the parent replaces says nothing of the value.
  const inputs = Object.entries(plan.inputs ?? {}).map(
    ([name, input]) => [name, isObject(given) && own(given, name) === undefined ? input : {}] as const,
  );
  const resources = { ...parent.resources, ...plan.resources };
  const child = linkPlan({ ...plan, inputs: Object.fromEntries(inputs), resources });
  const narrowed = tighten(context.constraints, constraintsSchema.safeParse(constraints).data);
  return problems.add(check(child, { ...context, constraints: narrowed, depth: context.depth + 1 }), 'plan').list;
}

function templateChecker(problems: DiagnosticList, lookup: PlanLookup, task?: Task, node?: number): Rewrite {
  return (template, path) => {
    if (!problems.full) problems.add(checkTemplate(template, { task, node, path }, lookup), ...path);
    return template;
  };
}

function checkTask(task: Task, node: number, lookup: PlanLookup, context: ValidationContext): Diagnostic[] {
  const problems = new DiagnosticList().add(checkTaskFields(task, lookup));
  const addStep = (step: Step, ...path: Path): void => {
    problems.add(checkStep(withKnownUrl(step, lookup.plan), context.catalog, context.constraints), ...path);
    problems.add(checkSubPlan(step, lookup.plan, context), ...path, 'inputs');
  };
  addStep(task);
  if (task.compensate) addStep(task.compensate, 'compensate');
  mapTask(task, templateChecker(problems, lookup, task, node));
  return problems.list;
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
    const message = `"requireApproval" names "${rule}", which is no task, tool, agent or type here.`;
    return warning('doubtful-constraint', message, details);
  });
}

function checkPlanFields(lookup: PlanLookup, problems: DiagnosticList): void {
  const { plan, catalog } = lookup;
  const { tasks, dependencies = [], outputs = {} } = plan;
  problems.add(checkPlanInputs(plan)).add(checkApprovalRules(plan, catalog));
  if (tasks.length + Object.keys(outputs).length === 0)
    problems.add([warning('no-tasks', 'The plan has no tasks.')], 'tasks');
  if (tasks.reduce((count, task) => count + (task.compensate ? 1 : 0), 0) > LIMITS.compensations) {
    const message = `More tasks have "compensate" than the limit of ${LIMITS.compensations}.`;
    problems.add([error('too-large', message)], 'tasks');
  }
  for (const [index, edge] of dependencies.entries()) {
    for (const end of ['from', 'to'] as const) {
      if (problems.full || lookup.indexOf(edge[end]) >= 0) continue;
      const details = { hint: lookup.taskHint(edge[end]), path: ['dependencies', index, end] };
      problems.add([error('unknown-dependency', `A dependency names "${edge[end]}", which is not a task.`, details)]);
    }
  }
  mapTemplates(outputs, templateChecker(problems, lookup), ['outputs']);
}

function lookupFor(plan: Plan, graph: Graph | undefined, catalog: Catalog): PlanLookup {
  const { ids, indexOf } = graph ?? indexTasks(plan.tasks);
  return { plan, catalog, indexOf, taskHint: taskHints(ids), maySkip: graph ? skipTest(plan, graph) : () => false };
}

/** Faults of the worker rather than of one task, which are reported at the first task that meets them. */
const REPORTED_ONCE = new Set<Code>(['no-model', 'scripts-not-allowed', 'host-not-allowed', 'unchecked-placement']);

function check(plan: Plan, outer: ValidationContext): Diagnostic[] {
  const { catalog, planOnly, offline } = outer;
  const constraints = tighten(outer.constraints, plan.constraints);
  const context = { ...outer, constraints };
  const { graph, diagnostics } = buildGraph(plan);
  const lookup = lookupFor(plan, graph, catalog);
  const problems = new DiagnosticList().add(diagnostics);
  if (outer.depth === 0 || plan.constraints) problems.add(contradictions(constraints, catalog));
  checkPlanFields(lookup, problems);

  const reported = new Set<string>();
  for (const [node, task] of plan.tasks.entries()) {
    if (problems.full) break;
    if (outer.depth === 0 && outer.fixed?.has(task.taskId)) continue;
    for (const found of checkTask(task, node, lookup, context)) {
      const excused = found.code === 'unknown-tool' ? planOnly : found.code === 'no-model' && offline;
      if (excused || REPORTED_ONCE.has(found.code)) {
        if (reported.has(found.message)) continue;
        reported.add(found.message);
      }
      const taskId = found.taskId === undefined ? task.taskId : `${task.taskId}/${found.taskId}`;
      problems.add([{ ...found, severity: excused ? 'warning' : found.severity, taskId }], 'tasks', node);
    }
  }
  return problems.list;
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
  const refused = checkWorker(ready, catalog).concat(
    checkBoundSecrets(step, ready, catalog),
    refusals(ready, constraints, catalog),
  );
  if (hasErrors(refused)) throw PlanwrightError.from(refused);
  return inputs as TaskInputs<T>;
}
