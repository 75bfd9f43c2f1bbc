// Reads a step whose inputs are not checked yet, and reports on them.
import { type Diagnostic, error, type Path } from '../diagnostics.js';
import { hasExpression } from '../braces.js';
import { asText, type Json, type JsonObject } from '../json.js';
import { listed } from '../suggest.js';

/** Written out, because the type `Step` is made from the definitions. */
export interface StepFields {
  tool?: string;
  agent?: string;
  inputs?: JsonObject;
  complexity?: string;
}

export interface Named {
  name: string;
  /** From the step. */
  path: Path;
}

export function textInput(step: StepFields, key: string): string | undefined {
  const value = step.inputs?.[key];
  return typeof value === 'string' ? value : undefined;
}

export function listInput(step: StepFields, key: string): Json[] {
  const value = step.inputs?.[key];
  return Array.isArray(value) ? value : [];
}

/** A list, or a single value, as texts. */
export function textsInput(step: StepFields, key: string): string[] {
  const value = step.inputs?.[key];
  return value === undefined ? [] : [value].flat().map(asText);
}

/** A name that an expression chooses is left out: it is checked when the step runs. */
export function named(name: Json | undefined, ...path: Path): Named[] {
  return typeof name === 'string' && !hasExpression(name) ? [{ name, path }] : [];
}

export function namedInList(step: StepFields, key: string): Named[] {
  return listInput(step, key).flatMap((name, index) => named(name, 'inputs', key, index));
}

export function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}

export function invalidInput(message: string, hint: string | undefined, ...path: Path): Diagnostic[] {
  return [error('invalid-value', message, { hint, path: ['inputs', ...path] })];
}

export function exactlyOne(inputs: JsonObject, type: string, keys: string[]): Diagnostic[] {
  const [first, second] = keys.filter((key) => inputs[key] !== undefined);
  const hint = `Give exactly one of ${listed(keys)} under "inputs".`;
  if (first === undefined) {
    return [error('missing-key', `A ${type} task needs ${listed(keys, 'or')}.`, { hint, path: ['inputs'] })];
  }
  if (second === undefined) return [];
  return invalidInput(`A ${type} task cannot have both "${first}" and "${second}".`, hint, second);
}
