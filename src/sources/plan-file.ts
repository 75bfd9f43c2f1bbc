import { type Checked, type Diagnostic, error, hasErrors, warning } from '../plan/diagnostics.js';
import { asText, describe, isObject, type Json, type JsonObject, own, put } from '../plan/json.js';
import { integerOf, spellsLong } from '../plan/long-integer.js';
import { kindOf } from '../plan/reading/guide.js';
import { booleanIn, numberIn, Spelled } from '../plan/reading/scalars.js';
import { type Plan, planSchema } from '../plan/schema.js';
import { suggest } from '../plan/suggest.js';
import { type Document, readData, readDocument, readValue } from './document/index.js';

type Input = NonNullable<Plan['inputs']>[string];
type HasInputs = Pick<Plan, 'inputs'>;

const HOW_TO_WRITE: Record<string, string> = {
  number: 'Write it with no thousands separator, and "." only for decimals.',
  boolean: 'Write true or false.',
  array: 'Write it as JSON, such as ["a", "b"], or give a file with @.',
  object: 'Write it as JSON, such as {"a": 1}, or give a file with @.',
};

export function readPlanFile(content: string | Uint8Array, file?: string): Document<Plan> {
  const document = readDocument(content, planSchema, file);
  const about = (key: string): boolean => document.diagnostics.some(({ path }) => String(path) === key);
  if (!about('tasks') || !about('actions')) return document;
  const hint = 'Plan from it with: planwright run "GOAL" --domain FILE. To validate it, name it NAME.domain.yaml.';
  return { ...document, diagnostics: [error('not-a-plan', 'This is a domain, not a plan.', { hint, file })] };
}

export function readPlanValue(value: unknown): Checked<Plan> {
  return readValue(value, planSchema);
}

/** With no `type`, text that is given for an input takes the type of its default. */
export function typeOf({ type, default: fallback }: Input): string {
  return type ?? (fallback === undefined || fallback === null ? 'any' : kindOf(fallback));
}

function numberFrom(text: string): Json {
  const digits = text.trim();
  if (spellsLong(digits)) return integerOf(digits);
  const number = numberIn(text);
  return number === undefined || new Spelled(text.replace(/^0+/, ''), number).lossy ? text : number;
}

function converted(value: Json, { type: declared }: Input, type: string): Required<Checked<Json>> {
  const plainly = (result: Json): Required<Checked<Json>> => ({ value: result, diagnostics: [] });
  if (type === 'string') return plainly(['number', 'boolean'].includes(kindOf(value)) ? asText(value) : value);
  if (typeof value !== 'string' || type === 'any') return plainly(value);
  if (type === 'boolean') return plainly(booleanIn(value) ?? value);
  if (type === 'number' && declared) return plainly(numberFrom(value));
  const read = readData(value);
  const diagnostics = read.diagnostics.filter(({ code }) => code === 'ambiguous-number');
  // A default such as 3.9 may be a version.
  if (type === 'number') return { value: numberFrom(value), diagnostics: read.value === value ? [] : diagnostics };
  const overflow = read.diagnostics.filter(({ code }) => code === 'invalid-value');
  if (overflow.length > 0) return { value, diagnostics: overflow };
  const data = read.value ?? value;
  // One plain word stands for a list of one. With a comma or a bracket, what was meant is not clear.
  const isWord = type === 'array' && !isObject(data) && !Array.isArray(data) && /^[^,[\n]+$/.test(value);
  return { value: isWord ? [data] : data, diagnostics };
}

/** Writes the given values into the plan as its inputs' defaults. Text is converted to the input's type. */
export function bindInputs<T extends HasInputs>(plan: T, given: JsonObject = {}): Checked<T> {
  const inputs = { ...plan.inputs };
  const diagnostics: Diagnostic[] = [];
  for (const [name, raw] of Object.entries(given)) {
    const input = own(inputs, name);
    if (!input) {
      const hint = suggest(name, Object.keys(inputs)) ?? `Declare it in the plan: inputs: { ${name}: {} }`;
      diagnostics.push(error('unknown-input', `The plan has no input "${name}".`, { hint }));
      continue;
    }
    const type = typeof raw === 'string' ? typeOf(input) : (input.type ?? 'any');
    const { value, diagnostics: doubts } = converted(raw, input, type);
    if (type === 'any' || kindOf(value) === type) {
      put(inputs, name, { ...input, default: value });
      for (const { code, message, hint } of doubts)
        diagnostics.push(warning(code, `In the input "${name}", ${message}`, { hint, path: ['inputs', name] }));
      continue;
    }
    const cause = doubts.find(({ severity }) => severity === 'error');
    const message = cause
      ? `The input "${name}" cannot be read. ${cause.message}`
      : `The input "${name}" must be of type ${type}, but was given ${describe(raw)}.`;
    diagnostics.push(
      error('invalid-input', message, { hint: cause?.hint ?? HOW_TO_WRITE[type], path: ['inputs', name] }),
    );
  }
  if (hasErrors(diagnostics)) return { diagnostics };
  return { value: Object.keys(given).length === 0 ? plan : { ...plan, inputs }, diagnostics };
}

/** A plan with an input that has no value is valid, but cannot run. */
export function missingInputs({ inputs = {} }: HasInputs): Diagnostic[] {
  return Object.entries(inputs)
    .filter(([, input]) => input.default === undefined)
    .map(([name, { description }]) =>
      error('missing-input', `The input "${name}" has no value${description ? ` (${description})` : ''}.`, {
        hint: `Give it with --input ${name}=VALUE, or add a default.`,
        path: ['inputs', name],
      }),
    );
}

export function inputValues({ inputs = {} }: HasInputs): JsonObject {
  const values: JsonObject = {};
  for (const [name, { type, default: value }] of Object.entries(inputs)) {
    if (value !== undefined) put(values, name, type === 'number' && spellsLong(value) ? integerOf(value) : value);
  }
  return values;
}
