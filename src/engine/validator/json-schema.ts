import type { ErrorObject } from 'ajv';
import { type Diagnostic, error, type Path } from '../../plan/diagnostics.js';
import { hasExpression } from '../../plan/expressions/index.js';
import { packJson, unpackJson } from '../../plan/json-text.js';
import { asText, describe, isObject, type Json, type JsonObject, put, valueAt } from '../../plan/json.js';
import { integerOf, isLong, spellsLong } from '../../plan/long-integer.js';
import { memoized } from '../../plan/memoized.js';
import { pathText } from '../../plan/reading/issues.js';
import { suggest } from '../../plan/suggest.js';
import { type Check, CHECK_SECONDS, compileSchema, pathOf } from './schema-compiler.js';
import { isUndecided } from './undecided.js';

const ANNOTATIONS = new Set(['$schema', 'title', 'description']);
/** Keywords whose verdict can turn on any value beneath them. */
const WHOLE_VALUE = new Set(['anyOf', 'oneOf', 'not', 'if', 'enum', 'const', 'contains', 'uniqueItems']);
const CACHED_SCHEMAS = 200;
const MOST_FAULTS = 20;

type Compiled = Check | Error | 'anything';

const byObject = new WeakMap<JsonObject, Compiled>();
const byText = memoized(compileSchema, CACHED_SCHEMAS);

function takesAnyMap(schema: JsonObject): boolean {
  const open = (rule: Json): boolean => rule === true || (isObject(rule) && Object.keys(rule).length === 0);
  return Object.entries(schema).every(([keyword, rule]) => {
    if (keyword === 'type') return rule === 'object';
    if (keyword === 'propertyNames') return JSON.stringify(rule) === '{"type":"string"}';
    return keyword === 'properties' || keyword === 'additionalProperties' ? open(rule) : ANNOTATIONS.has(keyword);
  });
}

function compiled(schema: JsonObject): Compiled {
  const found = byObject.get(schema) ?? (takesAnyMap(schema) ? 'anything' : byText(JSON.stringify(schema)));
  byObject.set(schema, found);
  return found;
}

/** Why this is no usable JSON Schema, if it is not. */
export function schemaFault(schema: JsonObject): string | undefined {
  const result = compiled(schema);
  return result instanceof Error ? result.message : undefined;
}

function diagnose(fault: ErrorObject, value: unknown, under: Path): Diagnostic {
  const path = [...under, ...pathOf(fault.instancePath, value)];
  const { missingProperty, additionalProperty, allowedValues } = fault.params as {
    missingProperty?: string;
    additionalProperty?: string;
    allowedValues?: Json[];
  };
  const properties = valueAt(fault.parentSchema, ['properties']);
  const known = isObject(properties) ? Object.keys(properties) : [];
  if (missingProperty !== undefined) {
    const about = valueAt(properties, [missingProperty, 'description']);
    const hint = typeof about === 'string' ? `Add it: ${about}` : 'Add it.';
    return error('missing-key', `${pathText([...path, missingProperty])} is missing.`, { path, hint });
  }
  if (additionalProperty !== undefined) {
    const message = `Unknown key "${additionalProperty}"${path.length > 0 ? ` in ${pathText(path)}` : ''}.`;
    return error('unknown-key', message, {
      path: [...path, additionalProperty],
      hint: suggest(additionalProperty, known),
    });
  }
  const choices = allowedValues?.map(asText);
  // Text is not quoted, since it may be a secret.
  const found = typeof fault.data === 'string' ? 'text' : describe(valueAt(value, path.slice(under.length)));
  const given = fault.keyword === 'type' ? `, not ${found}` : '';
  const hint = choices && suggest(typeof fault.data === 'string' ? fault.data : '', choices);
  return error('invalid-value', `${pathText(path) || 'The value'} ${fault.message}${given}.`, { path, hint });
}

/** Drops the faults that an expression's value may yet mend. */
function decided(faults: ErrorObject[]): ErrorObject[] {
  const open = faults.filter(({ keyword, data }) => WHOLE_VALUE.has(keyword) && hasExpression(data as Json));
  return faults.filter(
    ({ instancePath, data, keyword }) =>
      !isUndecided(data, keyword === 'type') &&
      !open.some((above) => `${instancePath}/`.startsWith(`${above.instancePath}/`)),
  );
}

/** The other form of a long integer, if that is the one which these types ask for. */
function formFor(types: unknown[], given: unknown): Json | undefined {
  if (isLong(given)) return types.includes('string') ? given.digits : undefined;
  return spellsLong(given) && (types.includes('integer') || types.includes('number')) ? integerOf(given) : undefined;
}

/** Gives each long integer the form that the schema asks for: a number, or the text of its digits. */
export function fitLongs<T extends Json>(schema: JsonObject, value: T): T {
  const check = compiled(schema);
  if (typeof check !== 'function' || !/\d{16}/.test(JSON.stringify(value))) return value;
  const faults = check(value);
  if (faults === 'too-costly' || faults.length === 0) return value;
  const fitted = unpackJson(packJson(value));
  for (const { keyword, instancePath, params } of faults) {
    const path = pathOf(instancePath, value);
    const form = keyword === 'type' ? formFor([params['type']].flat(), valueAt(value, path)) : undefined;
    if (form === undefined) continue;
    if (path.length === 0) return form as T;
    put(valueAt(fitted, path.slice(0, -1)) as JsonObject, String(path.at(-1)), form);
  }
  return fitted as T;
}

/** A schema that cannot be compiled finds no fault: it is its owner's to enforce. */
export function schemaDiagnostics(schema: JsonObject, value: unknown, under: Path, template: boolean): Diagnostic[] {
  const check = compiled(schema);
  const found = typeof check === 'function' ? check(value) : [];
  if (found === 'too-costly') {
    const message = `Checking the value against its schema took more than the limit of ${CHECK_SECONDS} seconds.`;
    return [
      error('too-costly', message, { path: under, hint: "Simplify the schema's patterns, or shorten the value." }),
    ];
  }
  const faults = template ? decided(found) : found;
  return faults.slice(0, MOST_FAULTS).map((fault) => diagnose(fault, value, under));
}

/** The ways in which a value does not fit a JSON Schema, of any draft from 4 to 2020-12. */
export function checkJsonSchema(schema: JsonObject, value: unknown): string[] {
  const fault = schemaFault(schema);
  if (fault !== undefined) return [`the schema is not valid: ${fault}`];
  if (schema['type'] === 'object' && !isObject(value)) return ['The value must be object'];
  return schemaDiagnostics(schema, value, [], false).map(({ message, hint, code }) =>
    hint && code !== 'missing-key' ? `${message} ${hint}` : message.slice(0, -1),
  );
}
