// Strict providers take a small part of JSON Schema: closed objects, every property required, no bounds or patterns.
import { writeJson } from '../../plan/json-text.js';
import { isObject, type Json, type JsonObject, own, parsedOrText } from '../../plan/json.js';
import { isLong } from '../../plan/long-integer.js';

export interface StrictSchema {
  schema: JsonObject;
  /** Turns a reply to `schema` into a value for the original. A reply that already is one passes through. */
  restore(value: Json): Json;
}

const TOLD_IN_WORDS =
  /^((min|max)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|multipleOf|pattern|format|uniqueItems)$/;
const MAX_DEPTH = 8;

const objectAt = (schema: JsonObject, key: string): JsonObject => (isObject(schema[key]) ? schema[key] : {});
const listAt = (schema: JsonObject, key: string): Json[] => (Array.isArray(schema[key]) ? schema[key] : []);

function dereference(schema: Json, root: JsonObject): JsonObject {
  if (!isObject(schema)) return {};
  const { $ref, ...rest } = schema;
  if (typeof $ref !== 'string' || !$ref.startsWith('#')) return schema;
  const steps = $ref.split('/').slice(1);
  return { ...steps.reduce(objectAt, root), ...rest };
}

function described(schema: JsonObject, note = ''): JsonObject {
  const bounds = Object.entries(schema)
    .filter(([key, value]) => TOLD_IN_WORDS.test(key) && Math.abs(Number(value)) !== Number.MAX_SAFE_INTEGER)
    .map(([key, value]) => `${key} ${writeJson(value)}.`);
  const description = [schema['description'], note, ...bounds]
    .filter((part): part is string => typeof part === 'string' && part !== '')
    .join(' ');
  return description ? { description } : {};
}

/** What cannot be said strictly travels as JSON inside a string. */
function asText(schema: JsonObject): StrictSchema {
  const kind = typeof schema['type'] === 'string' ? schema['type'] : 'value';
  return {
    schema: { type: 'string', ...described(schema, `A JSON ${kind}, written as text.`) },
    restore: parsedOrText,
  };
}

function admitsNull(schema: JsonObject): boolean {
  return schema['type'] === 'null' || listAt(schema, 'anyOf').some((choice) => isObject(choice) && admitsNull(choice));
}

export function closedObject(properties: JsonObject): JsonObject {
  return { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
}

export function listOf(items: JsonObject): JsonObject {
  return { type: 'array', items };
}

export function choiceOf(values: string[]): JsonObject {
  return { type: 'string', enum: values };
}

function strictObject(schema: JsonObject, inner: (schema: Json) => StrictSchema): StrictSchema {
  const required = listAt(schema, 'required');
  const fields = Object.entries(objectAt(schema, 'properties')).map(([name, property]) => {
    const strict = inner(property);
    return { name, ...strict, nullMeansAbsent: !required.includes(name) && !admitsNull(strict.schema) };
  });
  const properties = fields.map((field): [string, Json] => [
    field.name,
    field.nullMeansAbsent ? { anyOf: [field.schema, { type: 'null' }] } : field.schema,
  ]);
  const restore = (value: Json): Json => {
    if (!isObject(value)) return value;
    const restored = { ...value };
    for (const field of fields) {
      const given = own(value, field.name);
      if (given === null && field.nullMeansAbsent) delete restored[field.name];
      else if (given !== undefined) restored[field.name] = field.restore(given);
    }
    return restored;
  };
  return { schema: { ...closedObject(Object.fromEntries(properties)), ...described(schema) }, restore };
}

function typeOf(value: Json): string {
  if (value === null) return 'null';
  if (isLong(value)) return 'number';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Close enough to tell the members of a union apart. */
function resembles(schema: Json, value: Json | undefined): boolean {
  if (!isObject(schema) || value === undefined) return false;
  if (schema['anyOf']) return listAt(schema, 'anyOf').some((choice) => resembles(choice, value));
  if (schema['enum']) return listAt(schema, 'enum').includes(value);
  if (isObject(value)) {
    const properties = Object.entries(objectAt(schema, 'properties'));
    return schema['type'] === 'object' && properties.every(([name, inner]) => resembles(inner, own(value, name)));
  }
  const type = typeOf(value);
  return schema['type'] === type || (schema['type'] === 'integer' && type === 'number');
}

function strictUnion(schema: JsonObject, choices: StrictSchema[]): StrictSchema {
  return {
    schema: { anyOf: choices.map((choice) => choice.schema), ...described(schema) },
    restore: (value) => choices.find((choice) => resembles(choice.schema, value))?.restore(value) ?? value,
  };
}

function strictPart(given: Json, root: JsonObject, depth: number): StrictSchema {
  const schema = dereference(given, root);
  const inner = (part: Json): StrictSchema => strictPart(part, root, depth + (isObject(part) && part['$ref'] ? 3 : 1));
  const values = schema['const'] === undefined ? listAt(schema, 'enum') : [schema['const']];
  const type = schema['type'] ?? (schema['properties'] ? 'object' : undefined);
  if (values.length > 0 && values.every((value) => typeof value === 'string')) {
    return { schema: { type: 'string', enum: values, ...described(schema) }, restore: (value) => value };
  }
  if (typeof type === 'string' && type !== 'object' && type !== 'array') {
    const note = values.length > 0 ? `One of ${writeJson(values)}.` : '';
    return { schema: { type, ...described(schema, note) }, restore: (value) => value };
  }
  if (depth > MAX_DEPTH || schema['allOf']) return asText(schema);
  if (Array.isArray(type))
    return strictUnion(
      {},
      type.map((one) => inner({ ...schema, type: one })),
    );
  if (type === 'object' && schema['properties'] && !isObject(schema['additionalProperties']))
    return strictObject(schema, inner);
  if (type === 'array' && !schema['prefixItems'] && !Array.isArray(schema['items'])) {
    const items = inner(schema['items'] ?? {});
    const takesAnything = Object.keys(objectAt(schema, 'items')).every((key) => key === 'description');
    const restore = (value: Json): Json => {
      if (!Array.isArray(value)) return value;
      // A list with more than text in it was not written as JSON text, so its "3.10" is text.
      if (takesAnything && value.some((item) => typeof item !== 'string')) return value;
      return value.map((item) => items.restore(item));
    };
    return { schema: { type, items: items.schema, ...described(schema) }, restore };
  }
  const choices = [...listAt(schema, 'anyOf'), ...listAt(schema, 'oneOf')];
  return choices.length > 0 ? strictUnion(schema, choices.map(inner)) : asText(schema);
}

/** The schema in a form that every provider accepts. What it leaves out, the caller checks on the restored value. */
export function strictSchema(schema: JsonObject): StrictSchema {
  const strict = strictPart(schema, schema, 0);
  if (strict.schema['type'] === 'object') return strict;
  const restore = (value: Json): Json =>
    strict.restore(
      isObject(value) && Object.keys(value).length === 1 && 'value' in value ? (value['value'] ?? null) : value,
    );
  return { schema: closedObject({ value: strict.schema }), restore };
}
