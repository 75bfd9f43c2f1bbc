// Rules for the fields of a task, or of the plan. Paths start at whichever is checked.
import { DEFAULTS } from '../../plan/defaults.js';
import { type Diagnostic, error, type Path, warning } from '../../plan/diagnostics.js';
import { hasExpression } from '../../plan/braces.js';
import { clip, describe, type Json, own } from '../../plan/json.js';
import { kindOf } from '../../plan/reading/guide.js';
import type { Plan, Step, Task } from '../../plan/schema.js';
import { REVIEW_ID } from '../../plan/statuses.js';
import { didYouMean, listed } from '../../plan/suggest.js';
import { definitionOf, DEFINITIONS } from '../../plan/task-types/index.js';
import { BRANCHES, branchOf } from '../graph/link.js';
import type { PlanLookup } from './references.js';

const LOOKALIKE = /(?<![$\w])(?:\{\{|\$ ?\{|\$ \{\{)\s*(?:tasks|inputs|secrets|item)\.[\w.-]+\s*\}\}?/;
const UNDO_TYPES = DEFINITIONS.filter(({ asUndo }) => asUndo === 'suggested').map(({ name }) => name);

function invalid(message: string, hint: string, ...path: Path): Diagnostic {
  return error('invalid-value', message, { hint, path });
}

/** Text that was probably meant as an expression, and would be sent as it is. */
function lookalike(value: Json | undefined): Diagnostic | undefined {
  if (typeof value === 'string') {
    const found = value.includes('{') ? LOOKALIKE.exec(value)?.[0] : undefined;
    if (found === undefined) return undefined;
    const hint = `Write \${{ ${found.replace(/[${}\s]/g, '')} }}.`;
    return warning('not-an-expression', `"${clip(found, 60)}" is plain text, and will not be filled in.`, { hint });
  }
  if (typeof value !== 'object' || value === null) return undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    if (hasExpression(key)) {
      const details = { hint: 'Build the whole map in one expression.', path: [key] };
      return warning('not-an-expression', 'An expression in a key is not evaluated.', details);
    }
    const found = lookalike((value as Record<string, Json>)[key]);
    if (found) return { ...found, path: [key, ...(found.path ?? [])] };
  }
  return undefined;
}

export function checkStepFields(step: Step): Diagnostic[] {
  const { type, inputs, timeout } = step;
  const { performer, text } = definitionOf(step);
  const diagnostics: Diagnostic[] = [];
  if (performer === 'tool' && step.tool === undefined) {
    const details = { hint: 'Add "tool: NAME" beside "type".', path: [] };
    diagnostics.push(error('missing-key', 'A tool task needs "tool".', details));
  }
  for (const key of ['tool', 'agent'] as const) {
    if (key === performer || step[key] === undefined) continue;
    const hint = `Write "type: ${key}", or remove it.`;
    diagnostics.push(invalid(`"${key}" has no effect when the type is ${type}.`, hint, key));
  }
  if (timeout === 0) {
    diagnostics.push(invalid('Nothing can finish in a timeout of 0.', 'Raise it, or remove it.', 'timeout'));
  }
  if (text.subPlan) return diagnostics;
  if (text.code !== 'none' && hasExpression(inputs?.[text.code.input])) {
    const { input, instead } = text.code;
    const message = `An expression is not allowed in "${input}", where its value could be read as code.`;
    diagnostics.push(error('unsafe-expression', message, { hint: instead, path: ['inputs', input] }));
  }
  const stray = lookalike(inputs);
  if (stray) diagnostics.push({ ...stray, path: ['inputs', ...(stray.path ?? [])] });
  return diagnostics;
}

function checkUses({ uses = {} }: Task, { resources }: Plan): Diagnostic[] {
  return Object.entries(uses).flatMap(([name, amount]) => {
    const capacity = own(resources, name);
    const path = ['uses', name];
    if (capacity === undefined) {
      const hint =
        didYouMean(name, Object.keys(resources ?? {})) ?? `Give its capacity: resources: { ${name}: ${amount || 1} }`;
      return error('unknown-resource', `The plan has no resource "${name}".`, { hint, path });
    }
    const hint = 'Raise the capacity under "resources", or use less.';
    return amount > capacity
      ? error('over-capacity', `The task uses ${amount} of "${name}", which has only ${capacity}.`, { hint, path })
      : [];
  });
}

function checkBranches(task: Task, lookup: PlanLookup): Diagnostic[] {
  const chosen = new Set(branchOf(task, 'then'));
  return BRANCHES.flatMap((branch) => {
    if (hasExpression(task.inputs?.[branch])) {
      return invalid(`"${branch}" cannot hold an expression.`, 'List the ids of tasks.', 'inputs', branch);
    }
    return branchOf(task, branch).flatMap((id, index) => {
      const path = ['inputs', branch, index];
      if (lookup.indexOf(id) < 0)
        return error('unknown-dependency', `"${branch}" names "${id}", which is not a task.`, {
          hint: lookup.taskHint(id),
          path,
        });
      const hint = 'To run it either way, take it out of both and give it "dependsOn".';
      return branch === 'else' && chosen.has(id) ? invalid(`"${id}" is in both "then" and "else".`, hint, ...path) : [];
    });
  });
}

const ITEM_FIELDS = ['maxItems', 'tolerateFailures', 'itemKey'] as const;

function checkForEach(task: Task): Diagnostic[] {
  const { forEach, maxItems = DEFAULTS.maxItems } = task;
  if (forEach === undefined) {
    const key = ITEM_FIELDS.find((field) => task[field] !== undefined) ?? 'maxItems';
    return [warning('no-effect', `"${key}" has no effect without "forEach".`, { hint: 'Remove it.', path: [key] })];
  }
  if (definitionOf(task).branches) {
    const hint = 'Filter the list, or put the conditional in a sub-plan.';
    return [invalid('A conditional cannot have "forEach".', hint, 'forEach')];
  }
  if (!Array.isArray(forEach) || forEach.length <= maxItems) return [];
  const message = `"forEach" has ${forEach.length} items, and the limit is ${maxItems}.`;
  return [error('too-large', message, { hint: 'Raise "maxItems".', path: ['forEach'] })];
}

export function checkPlanInputs({ inputs = {} }: Plan): Diagnostic[] {
  return Object.entries(inputs).flatMap(([name, { type = 'any', default: value = null }]) => {
    if (type === 'any' || value === null || kindOf(value) === type) return [];
    const message = `The input "${name}" is of type ${type}, but its default is ${describe(value)}.`;
    return error('invalid-input', message, { hint: 'Change one of them.', path: ['inputs', name, 'default'] });
  });
}

export function checkTaskFields(task: Task, lookup: PlanLookup): Diagnostic[] {
  let diagnostics = definitionOf(task).branches ? checkBranches(task, lookup) : [];
  if (task.uses) diagnostics = diagnostics.concat(checkUses(task, lookup.plan));
  if ((task.forEach ?? task.maxItems ?? task.tolerateFailures ?? task.itemKey) !== undefined)
    diagnostics.push(...checkForEach(task));
  if (task.taskId === REVIEW_ID) {
    const message = `The id "${REVIEW_ID}" is reserved for the plan review.`;
    diagnostics.push(error('reserved-id', message, { hint: 'Choose another id.', path: ['taskId'] }));
  }
  if (hasExpression(task.files))
    diagnostics.push(invalid('"files" cannot hold an expression.', 'Name the folder that holds them.', 'files'));
  if (task.compensate && definitionOf(task.compensate).asUndo === 'refused') {
    const message = `A step of type ${task.compensate.type} cannot undo anything.`;
    diagnostics.push(invalid(message, `Use a ${listed(UNDO_TYPES, 'or')} step.`, 'compensate', 'type'));
  }
  return diagnostics;
}
