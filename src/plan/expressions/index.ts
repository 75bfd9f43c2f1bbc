import { PlanwrightError } from '../failure.js';
import { describe, type Json, type JsonObject } from '../json.js';
import type { Step, Task } from '../schema.js';
import type { TaskStatus } from '../statuses.js';
import { braced, OPEN } from '../braces.js';
import { interpret } from './interpreter.js';
import { type Expression, member, parseTemplate, soleExpression } from './syntax.js';
import { mapInputs, mapTask, mapTemplates, partsOrText, type Rewrite } from './templates.js';
import { Meter, toJson, toText } from './values.js';

export { hasExpression } from '../braces.js';

/** What `run` stands for. It is the same through every replan and retry. Times are ISO text. */
export interface RunValues {
  id: string;
  startedAt: string;
  /** When a schedule meant it to start. For any other run, when it did. */
  scheduledAt: string;
}

export interface Scope {
  run?: RunValues;
  /** Only in a trigger: the delivery that it has received. */
  event?: JsonObject;
  inputs?: JsonObject;
  tasks?: Record<string, { status: TaskStatus; output: Json }>;
  item?: Json;
  index?: number;
  output?: Json;
  secrets?: Record<string, string>;
}

/** The names that are read from each variable. `facts` and `args` belong to domain files. */
export type References = Record<'tasks' | 'inputs' | 'secrets' | 'facts' | 'args', string[]>;

/** Gives the CEL text that replaces `root.name`, or nothing to leave it. */
export type Rename = (root: string, name: string) => string | undefined;

function variablesOf(scope: Scope): Record<string, unknown> {
  const { inputs = {}, tasks = {}, secrets = {}, index } = scope;
  return { ...scope, inputs, tasks, secrets, index: index === undefined ? undefined : BigInt(index) };
}

function evaluator(scope: Scope): Rewrite {
  const meter = new Meter();
  const variables = variablesOf(scope);
  return (template) => {
    const parts = parseTemplate(template);
    const sole = soleExpression(parts);
    if (sole) return interpret(sole, variables, meter, toJson);
    return parts.map((part) => (typeof part === 'string' ? part : interpret(part, variables, meter, toText))).join('');
  };
}

/** Fills in every `${{ }}`, once: what an expression gives is data, and is never evaluated again. */
export function evaluate(template: Json, scope: Scope): Json {
  return mapTemplates(template, evaluator(scope));
}

/** The pieces of a text, each with the expression that gave it, if one did. */
export function evaluateParts(template: string, scope: Scope): { text: string; source?: string }[] {
  const [meter, variables] = [new Meter(), variablesOf(scope)];
  return parseTemplate(template).map((part) =>
    typeof part === 'string'
      ? { text: part }
      : { text: interpret(part, variables, meter, toText), source: part.source },
  );
}

export function evaluateInputs(step: Step, scope: Scope): JsonObject {
  return mapInputs(step, evaluator(scope));
}

export function evaluateCondition(when: string | boolean, scope: Scope): boolean {
  const value = evaluate(braced(when), scope);
  if (typeof value === 'boolean') return value;
  throw new PlanwrightError('bad-expression', `The condition ${when} gave ${describe(value)}, not true or false.`, {
    hint: "Compare it with something, as in x != '' or size(x) > 0.",
  });
}

export function evaluateKey(itemKey: string, scope: Scope): Json {
  return evaluate(braced(itemKey), scope);
}

export function evaluateList(forEach: string | Json[], scope: Scope): Json[] {
  const value = evaluate(braced(forEach), scope);
  if (Array.isArray(value)) return value;
  throw new PlanwrightError('bad-expression', `forEach needs a list, but its expression gave ${describe(value)}.`, {
    hint: "For lines of text use x.trim().split('\\n'), for JSON text fromJson(x), and for a map's keys x.map(k, k).",
  });
}

function gather(visit: (rewrite: Rewrite) => unknown): References {
  const found: References = { tasks: [], inputs: [], secrets: [], facts: [], args: [] };
  visit((template) => {
    for (const part of partsOrText(template)) {
      if (typeof part === 'string') continue;
      for (const { root, path } of part.references) {
        if (path.length > 0 && Object.hasOwn(found, root)) found[root as keyof References].push(String(path[0]));
      }
    }
    return template;
  });
  for (const root of Object.keys(found) as (keyof References)[]) {
    if (found[root].length > 1) found[root] = [...new Set(found[root])];
  }
  return found;
}

export function referencesIn(template: Json | undefined): References {
  return gather((rewrite) => mapTemplates(template ?? null, rewrite));
}

/** What a whole task refers to: its inputs, `when`, `forEach`, `outputs` and `compensate`. */
export function referencesOf(task: Task): References {
  return gather((rewrite) => mapTask(task, rewrite));
}

function renamed({ source, references }: Expression, rename: Rename): string {
  let text = source;
  for (const { root, path, start, end } of references.toSorted((a, b) => b.start - a.start)) {
    const replacement = path.length > 0 ? rename(root, String(path[0])) : undefined;
    if (replacement !== undefined) text = text.slice(0, start) + replacement + text.slice(end);
  }
  return text;
}

function renamer(rename: Rename): Rewrite {
  return (template) => {
    let changed = false;
    const parts = partsOrText(template).map((part) => {
      if (typeof part === 'string') return part;
      const source = renamed(part, rename);
      changed ||= source !== part.source;
      return `${OPEN} ${source} }}`;
    });
    return changed ? parts.join('') : template;
  };
}

export function renameReferences<T extends Json>(template: T, rename: Rename): T {
  return mapTemplates(template, renamer(rename)) as T;
}

/** Renames within expressions only: `dependsOn`, `then` and `else` are left to the caller. */
export function renameInTask<T extends Task>(task: T, rename: Rename): T {
  return mapTask(task, renamer(rename));
}

/** `tasks.build` or `tasks["sign-off"]`. */
export function taskReference(id: string): string {
  return member('tasks', id);
}

/** The template for a task's output, or for a part of it such as `.summary`. */
export function outputTemplate(id: string, path = ''): string {
  return `\${{ ${taskReference(id)}.output${path} }}`;
}

/** A template that evaluates to exactly this value. */
export function literal<T extends Json>(value: T): T {
  // A line feed goes inside the quotes, since one after a lone expression is ignored.
  const escape = (text: string): string => text.replace(/\$\{\{\n?/g, (mark) => `${OPEN} ${JSON.stringify(mark)} }}`);
  return mapTemplates(value, escape) as T;
}
