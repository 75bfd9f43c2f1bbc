// Where a task holds templates, and how to visit or rewrite them.
import type { Path } from '../diagnostics.js';
import { PlanwrightError } from '../failure.js';
import { type Json, type JsonObject, put } from '../json.js';
import type { Step, Task } from '../schema.js';
import { definitionOf } from '../task-types/index.js';
import { braced, OPEN } from '../braces.js';
import { type Part, parseTemplate } from './syntax.js';

/** Gives the text's replacement. `path` is reused, so copy it to keep it. */
export type Rewrite = (template: string, path: Path) => Json;

/** Rewrites each string that holds an expression. What does not change is shared, not copied. */
export function mapTemplates(value: Json, rewrite: Rewrite, path: Path = [], skip?: string): Json {
  if (typeof value === 'string') return value.includes(OPEN) ? rewrite(value, path) : value;
  if (typeof value !== 'object' || value === null) return value;
  const isList = Array.isArray(value);
  const members = value as JsonObject;
  let copy: JsonObject | undefined;
  for (const key of isList ? value.keys() : Object.keys(value)) {
    if (key === skip) continue;
    const before = members[key] as Json;
    path.push(key);
    const after = mapTemplates(before, rewrite, path);
    path.pop();
    if (after === before) continue;
    copy ??= isList ? (value.slice() as unknown as JsonObject) : { ...value };
    put(copy, `${key}`, after);
  }
  return copy ?? value;
}

/** The input that is never evaluated: code, or a sub-plan. */
export function verbatimInput(step: Step): string | undefined {
  const { code, subPlan } = definitionOf(step).text;
  return code === 'none' ? subPlan : code.input;
}

/** The step's inputs, with braces round its conditions. */
export function bracedInputs(step: Step): JsonObject {
  const { inputs = {} } = step;
  return definitionOf(step).text.braceConditions?.(inputs) ?? inputs;
}

export function mapInputs(step: Step, rewrite: Rewrite, path: Path = []): JsonObject {
  return mapTemplates(bracedInputs(step), rewrite, [...path, 'inputs'], verbatimInput(step)) as JsonObject;
}

/** Rewrites every template of a task. Paths start at the task. */
export function mapTask<T extends Task>(task: T, rewrite: Rewrite): T {
  const { inputs, when, forEach, itemKey, outputs, compensate } = task;
  let result = task;
  const update = (key: keyof Task, value: unknown): void => {
    if (value !== task[key]) result = { ...result, [key]: value };
  };
  if (when !== undefined) update('when', mapTemplates(braced(when), rewrite, ['when']));
  if (forEach !== undefined) update('forEach', mapTemplates(braced(forEach), rewrite, ['forEach']));
  if (itemKey !== undefined) update('itemKey', mapTemplates(braced(itemKey), rewrite, ['itemKey']));
  if (inputs) update('inputs', mapInputs(task, rewrite));
  if (outputs) update('outputs', mapTemplates(outputs, rewrite, ['outputs']));
  if (compensate?.inputs)
    update('compensate', { ...compensate, inputs: mapInputs(compensate, rewrite, ['compensate']) });
  return result;
}

/** For callers that only look for references. The validator reports a template that does not parse. */
export function partsOrText(template: string): Part[] {
  try {
    return parseTemplate(template);
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return [template];
    throw thrown;
  }
}
