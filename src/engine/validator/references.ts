// Checks each expression: that it parses, and that what it names exists and may be used where it stands.
import type { ASTNode } from '@marcbachmann/cel-js';
import { type Diagnostic, error, type Path, warning } from '../../plan/diagnostics.js';
import { braced } from '../../plan/braces.js';
import { callFault } from '../../plan/expressions/functions.js';
import { referencesIn } from '../../plan/expressions/index.js';
import { TYPE_NAMES } from '../../plan/expressions/interpreter.js';
import {
  badExpression,
  childrenOf,
  type Expression,
  member,
  type Part,
  parseTemplate,
  type Reference,
  soleExpression,
} from '../../plan/expressions/syntax.js';
import { PlanwrightError } from '../../plan/failure.js';
import { own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { didYouMean, suggest } from '../../plan/suggest.js';
import type { Shape } from '../../plan/task-types/definition.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { Catalog } from '../catalog.js';
import { DiagnosticList } from './diagnostic-list.js';
import { missingField, outputShape, resultShape } from './shapes.js';
import { lineToAdd } from './worker.js';

/** What the check of one task may look up in the rest of the plan. */
export interface PlanLookup {
  plan: Plan;
  catalog: Catalog;
  indexOf(id: string): number;
  taskHint(id: string): string;
  maySkip(read: number, reader?: number): boolean;
}

/** Where a template stands. `path` starts at the task or, with no task, at the plan. */
export interface TemplateSite {
  task?: Task;
  node?: number;
  path: Path;
}

const ROOTS = ['inputs', 'tasks', 'item', 'index', 'output', 'secrets', 'run'];
const RUN_FIELDS = ['id', 'startedAt', 'scheduledAt'];
const OTHER_NAMES: Record<string, string> = {
  steps: 'Write tasks.ID.output.',
  env: 'Write secrets.NAME for an environment variable that the worker lists, or use inputs.NAME.',
  event: '"event" belongs to a trigger\'s "inputs". Pass what the plan needs from there, and write inputs.NAME.',
  facts: '"facts" belongs to domain files. In a plan, write tasks.ID.output.',
};

const badReference = (message: string, hint?: string): Diagnostic => error('bad-reference', message, { hint });

function checkFields(shape: Shape, name: string, path: Path, { guard }: Reference): Diagnostic | undefined {
  const missing = guard === 'tested' || path.length === 0 ? undefined : missingField(shape, name, path);
  return missing && (missing.certain ? error : warning)('bad-reference', `${missing.problem}.`, { hint: missing.hint });
}

function checkTask(
  reference: Reference,
  { task, node, path }: TemplateSite,
  lookup: PlanLookup,
): Diagnostic | undefined {
  const [key, field, ...rest] = reference.path;
  if (key === undefined)
    return badReference(
      '"tasks" must be followed by an id, so that the dependency is known.',
      'Write tasks.ID.output.',
    );
  const id = String(key);
  const read = lookup.indexOf(id);
  const target = lookup.plan.tasks[read];
  if (!target) {
    const dotted = `${id}.${field}`;
    return badReference(
      `There is no task "${id}".`,
      lookup.indexOf(dotted) < 0 ? lookup.taskHint(id) : `Write ${member('tasks', dotted)}.`,
    );
  }
  if (id === task?.taskId && path[0] !== 'compensate') {
    const hint = path[0] === 'outputs' ? 'In "outputs", the result is called "output".' : 'Read an earlier task.';
    return error('cycle', `"${id}" reads its own result: ${id} -> ${id}.`, { hint });
  }
  if (field === 'status' || field === undefined) return undefined;
  if (field !== 'output') {
    const inOutput = field === 'outputs' || field === 'result' ? rest : [field, ...rest];
    const fixed = ['output', ...inOutput].reduce(member, member('tasks', id));
    return badReference(`A task has "output" and "status", but no "${field}".`, `Write ${fixed}.`);
  }
  const name = `${member('tasks', id)}.output`;
  const missing = checkFields(outputShape(target, lookup.catalog), name, rest, reference);
  if (missing || reference.guard || !lookup.maySkip(read, node)) return missing;
  if (task?.when !== undefined && path[0] !== 'when' && referencesIn(braced(task.when)).tasks.includes(id))
    return undefined;
  const optional = rest.length > 0 ? `${name}.?${rest.join('.')}` : name;
  return warning('maybe-skipped', `"${id}" may be skipped, and its output is then null.`, {
    hint: `Guard it, as in ${member('tasks', id)}.status == 'succeeded' ? … : …, or write ${optional}.orValue(…).`,
  });
}

function checkInput(reference: Reference, { plan }: PlanLookup): Diagnostic | undefined {
  const [key] = reference.path;
  if (key === undefined || own(plan.inputs, String(key))) return undefined;
  const hint =
    didYouMean(String(key), Object.keys(plan.inputs ?? {})) ?? `Declare it: inputs: { ${key}: { type: string } }`;
  return (reference.guard === 'tested' ? warning : error)('bad-reference', `The plan has no input "${key}".`, { hint });
}

function checkRun({ path: [field] }: Reference, lookup: PlanLookup): Diagnostic | undefined {
  if (field === undefined || RUN_FIELDS.includes(String(field))) return undefined;
  const hint =
    lookup.indexOf('run') >= 0 ? 'For the task, write tasks.run.output.' : suggest(String(field), RUN_FIELDS);
  return badReference(`"run" has no "${field}".`, hint);
}

/** A secret that is encoded, cut or compared could no longer be found and removed from what is stored. */
function changesSecret(node: ASTNode, references: Reference[]): boolean {
  const secrets = references.filter(({ root, start }) => root === 'secrets' && start >= node.start && start < node.end);
  if (secrets.length === 0 || (secrets[0]?.start === node.start && secrets[0].end === node.end)) return false;
  if (node.op === '?:' && secrets.some(({ start }) => start < node.args[0].end)) return true;
  if (node.op !== '+' && node.op !== '?:' && node.op !== 'list' && node.op !== 'map') return true;
  return childrenOf(node).some((child) => changesSecret(child, secrets));
}

function checkSecret(
  { path: [key] }: Reference,
  expression: Expression,
  { task, path }: TemplateSite,
  { catalog }: PlanLookup,
): Diagnostic | undefined {
  if (key === undefined) return badReference('"secrets" must be followed by a name.', 'Write secrets.NAME.');
  const name = String(key);
  const [step, place] = path[0] === 'compensate' ? [task?.compensate, path.slice(1)] : [task, path];
  const rules = step && place[0] === 'inputs' ? definitionOf(step).text : undefined;
  const input = String(place[1]);
  if (rules?.secrets !== 'all' && !rules?.secrets.includes(input)) {
    const message = `The secret ${name} cannot be used here, where it would be stored, shown or sent to a model.`;
    const hint =
      "Use it in an http task's url, headers or body, a script's env or stdin, a query's params, or a tool's arguments.";
    return error('unsafe-secret', message, { hint });
  }
  if (expression.ast && changesSecret(expression.ast, expression.references)) {
    const message = `The secret ${name} is transformed or compared, after which it could not be redacted.`;
    const hint = 'Use it as it is, alone or joined to text. If it must be encoded, store it encoded.';
    return error('unsafe-secret', message, { hint });
  }
  if (!catalog.secrets.includes(name)) {
    const hint = [didYouMean(name, catalog.secrets), lineToAdd(`secrets: [${name}]`)].join(' ').trim();
    return error('unknown-secret', `The worker does not list the secret ${name}.`, { hint });
  }
  if (input !== rules.commandLine) return undefined;
  return warning('exposed-secret', `Other users of the machine can see the secret ${name} in a command line.`, {
    hint: 'Pass it in "env" or "stdin".',
  });
}

function checkReference(
  reference: Reference,
  expression: Expression,
  site: TemplateSite,
  lookup: PlanLookup,
): Diagnostic | undefined {
  const { root } = reference;
  const { task } = site;
  const [field] = site.path;
  if (root === 'tasks') return checkTask(reference, site, lookup);
  if (root === 'inputs') return checkInput(reference, lookup);
  if (root === 'run') return checkRun(reference, lookup);
  if (root === 'secrets') return checkSecret(reference, expression, site, lookup);
  if (root === 'item' || root === 'index') {
    if (task?.forEach === undefined)
      return badReference(`"${root}" exists only in a task with "forEach".`, 'Add "forEach" to the task.');
    if (field !== 'when' && field !== 'forEach') return undefined;
    return badReference(
      `"${root}" does not exist in "${field}", which is evaluated once for the whole task.`,
      'To leave items out, write forEach: ${{ LIST.filter(x, …) }}.',
    );
  }
  if (root === 'output') {
    if (task && field === 'outputs')
      return checkFields(resultShape(task, lookup.catalog), root, reference.path, reference);
    return task && field === 'compensate'
      ? undefined
      : badReference('"output" exists only in a task\'s "outputs" and "compensate".', 'Write tasks.ID.output.');
  }
  if (TYPE_NAMES.has(root) && reference.path.length === 0) return undefined;
  return badReference(`"${root}" is not defined.`, variableHint(reference, expression, lookup));
}

function variableHint({ root, start }: Reference, { source }: Expression, lookup: PlanLookup): string | undefined {
  if (lookup.indexOf(root) >= 0) return `Write ${member('tasks', root)}.output.`;
  if (own(lookup.plan.inputs, root)) return `Write inputs.${root}.`;
  if (source[start - 1] === '-') return 'Write a field that has a hyphen in brackets, as in headers["content-type"].';
  return own(OTHER_NAMES, root) ?? `${suggest(root, ROOTS)} Text within an expression goes in quotes.`;
}

function checkExpression(expression: Expression, site: TemplateSite, lookup: PlanLookup): (Diagnostic | undefined)[] {
  const calls = expression.calls.flatMap((call) => {
    const fault = callFault(call);
    return fault ? badExpression(expression.source, fault.problem, fault.hint).diagnostics : [];
  });
  return [...calls, ...expression.references.map((reference) => checkReference(reference, expression, site, lookup))];
}

export function checkTemplate(template: string, site: TemplateSite, lookup: PlanLookup): Diagnostic[] {
  let parts: Part[];
  try {
    parts = parseTemplate(template);
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return thrown.diagnostics;
    throw thrown;
  }
  if (site.path.length === 1 && site.path[0] !== 'itemKey' && !soleExpression(parts)) {
    const hint = 'Put all of it between one pair of braces, as in ${{ a == b }}.';
    return [error('bad-expression', `"${site.path[0]}" must be one expression, with no text round it.`, { hint })];
  }
  const problems = new DiagnosticList();
  for (const part of parts) {
    if (typeof part === 'string' || problems.full) continue;
    for (const found of checkExpression(part, site, lookup)) {
      if (found && !problems.list.some(({ message }) => message === found.message)) problems.add([found]);
    }
  }
  return problems.list;
}
