import { jsonSchemaOf } from '../../../operations/json-schemas.js';
import { code, codeList } from './markdown.js';

interface Schema {
  description?: string;
  enum?: string[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
}

/** The keys within a value, through unions, lists and maps, and what the way to them adds to its name. */
function within(schema: Schema, suffix = ''): { suffix: string; keys: Record<string, Schema> } | undefined {
  const { properties, items, additionalProperties: values, anyOf = [] } = schema;
  if (properties) return { suffix, keys: properties };
  if (items) return within(items, `${suffix}[]`);
  if (typeof values === 'object') return within(values, `${suffix}.NAME`);
  return anyOf.map((choice) => within(choice, suffix)).find(Boolean);
}

const AS_IN_A_PLAN = 'constraints';
const FOR_EDITORS = '$schema';

/** Keys of which the schema says the same, or nothing, share a line. */
function itemsOf(keys: Record<string, Schema>, indent = ''): string[] {
  const lines = new Map<string, { names: string[]; text: string; below: string[] }>();
  for (const [key, schema] of Object.entries(keys)) {
    if (key === FOR_EDITORS) continue;
    const inner = key === AS_IN_A_PLAN ? undefined : within(schema);
    const text = [schema.description, schema.enum && `One of ${codeList(schema.enum)}.`].filter(Boolean).join(' ');
    const id = inner ? key : text;
    const line = lines.get(id) ?? { names: [], text, below: inner ? itemsOf(inner.keys, `${indent}  `) : [] };
    line.names.push(code(key + (inner?.suffix ?? '')));
    lines.set(id, line);
  }
  return [...lines.values()].flatMap(({ names, text, below }) => [
    `${indent}- ${names.join(', ')}${text && `: ${text}`}`,
    ...below,
  ]);
}

export function settings(): string {
  return itemsOf((jsonSchemaOf('config') as Schema).properties!).join('\n');
}
