// A tool as a model reads it: one line, a fraction of the size of its JSON Schema.
import { writeJson } from '../../../plan/json-text.js';
import { clip, isObject, type Json, type JsonObject } from '../../../plan/json.js';
import { singleLine } from '../../../text/format.js';
import type { ModelInfo, ToolInfo } from '../../catalog.js';

export type Callable = Pick<ToolInfo, 'name' | 'description' | 'inputSchema' | 'outputSchema'>;

export interface Parameter {
  name: string;
  required: boolean;
  schema: JsonObject;
}

const SHOWN = {
  brief: { description: 120, optional: 4, fields: 10, values: 6 },
  full: { description: 600, optional: 40, fields: 40, values: 30 },
};

export type Detail = keyof typeof SHOWN;

/** How many tools a planning prompt shows, and how long the first reply may be. */
export const ROOM: Record<Detail, { tools: number; maxTokens: number }> = {
  brief: { tools: 8, maxTokens: 640 },
  full: { tools: 24, maxTokens: 4096 },
};

const SMALL_WINDOW = 16_384;

/** A small context window usually means a small model, which a long prompt both overflows and distracts. */
export function detailFor(model: ModelInfo): Detail {
  return (model.contextWindow ?? Infinity) <= SMALL_WINDOW ? 'brief' : 'full';
}

export function parametersOf(schema: Json | undefined): Parameter[] {
  if (!isObject(schema) || !isObject(schema['properties'])) return [];
  const required = Array.isArray(schema['required']) ? schema['required'] : [];
  return Object.entries(schema['properties']).map(([name, inner]) => ({
    name,
    required: required.includes(name),
    schema: isObject(inner) ? inner : {},
  }));
}

/** Whether the tool takes arguments that its schema does not name. */
export function isFreeForm(schema: JsonObject): boolean {
  const others = schema['additionalProperties'];
  return others === undefined ? schema['properties'] === undefined : others !== false;
}

export function shortLine(text: string, length: number): string {
  return clip(singleLine(text), length);
}

function typeOf(schema: JsonObject, detail: Detail, depth = 0): string {
  const { type, items, enum: values } = schema;
  if (Array.isArray(values)) {
    const shown = values.slice(0, SHOWN[detail].values).map((value) => writeJson(value));
    return shown.join('|') + (shown.length < values.length ? '|…' : '');
  }
  if (type === 'array') return detail === 'full' && isObject(items) ? `[${typeOf(items, detail, depth + 1)}]` : 'list';
  const fields = detail === 'full' && depth < 3 ? parametersOf(schema).slice(0, SHOWN.full.fields) : [];
  if (fields.length > 0) return `{${fields.map((field) => labelled(field, detail, depth + 1)).join(', ')}}`;
  return typeof type === 'string' ? type : 'any';
}

function labelled({ name, required, schema }: Parameter, detail: Detail, depth = 0): string {
  const type = typeOf(schema, detail, depth);
  return name + (required ? '' : '?') + (type === 'string' || type === 'any' ? '' : `: ${type}`);
}

export function signature(tool: Callable, detail: Detail): string {
  const shown = SHOWN[detail];
  const all = parametersOf(tool.inputSchema);
  const parameters = [
    ...all.filter((one) => one.required),
    ...all.filter((one) => !one.required).slice(0, shown.optional),
  ];
  const listed = [...parameters.map((one) => labelled(one, detail)), ...(isFreeForm(tool.inputSchema) ? ['...'] : [])];
  const fields = parametersOf(tool.outputSchema)
    .slice(0, shown.fields)
    .map((field) => (detail === 'full' ? labelled({ ...field, required: true }, detail) : field.name));
  const gives = fields.length > 0 ? ` -> {${fields.join(', ')}}` : '';
  const line = `${tool.name}(${listed.join(', ')})${gives}: ${shortLine(tool.description, shown.description)}`;
  if (detail === 'brief') return line;
  const notes = parameters.flatMap(({ name, schema: { description } }) =>
    typeof description === 'string' ? [`    ${name}: ${shortLine(description, 200)}`] : [],
  );
  return [line, ...notes].join('\n');
}
