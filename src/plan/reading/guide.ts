// What a zod schema expects at each place, in a form that is quick to walk.
import { z } from 'zod';
import { isLong } from '../long-integer.js';
import { fold } from '../suggest.js';

export interface ObjectGuide {
  kind: 'object';
  fields: Map<string, Guide>;
  /** From a folded spelling to the field's name. */
  spellings: Map<string, string>;
}

export type Guide =
  | { kind: 'any' | 'string' | 'number' | 'boolean' | 'null' }
  | { kind: 'enum'; values: string[] }
  | { kind: 'array' | 'record'; of: Guide }
  /** `transformed` when the schema itself reads whichever form is given, as with durations. */
  | { kind: 'union'; options: Guide[]; transformed?: boolean }
  | ObjectGuide;

export const ANY: Guide = { kind: 'any' };

const OTHER_NAMES = { id: 'taskId', estimatedDuration: 'duration', estimatedCost: 'costUsd' };

const guides = new WeakMap<z.core.$ZodType, Guide>();

function objectGuide(schema: z.ZodObject): ObjectGuide {
  const guide: ObjectGuide = { kind: 'object', fields: new Map(), spellings: new Map() };
  // Known before its fields are, since one of them may lead back to it.
  guides.set(schema, guide);
  for (const [other, name] of Object.entries(OTHER_NAMES))
    if (name in schema.shape) guide.spellings.set(fold(other), name);
  for (const [name, field] of Object.entries<z.core.$ZodType>(schema.shape)) {
    guide.fields.set(name, guideOf(field));
    guide.spellings.set(fold(name), name);
  }
  return guide;
}

function compile(schema: z.core.$ZodType): Guide {
  if (schema instanceof z.ZodObject) return objectGuide(schema);
  if (schema instanceof z.ZodArray) return { kind: 'array', of: guideOf(schema.element) };
  if (schema instanceof z.ZodRecord) return { kind: 'record', of: guideOf(schema.valueType) };
  if (schema instanceof z.ZodUnion) return { kind: 'union', options: schema.options.map(guideOf) };
  if (schema instanceof z.ZodNullable) return { kind: 'union', options: [guideOf(schema.unwrap()), { kind: 'null' }] };
  if (schema instanceof z.ZodPipe) {
    const guide = guideOf(schema.in);
    return guide.kind === 'union' ? { ...guide, transformed: true } : guide;
  }
  if (schema instanceof z.ZodEnum || schema instanceof z.ZodLiteral) {
    const values: unknown[] = schema instanceof z.ZodEnum ? schema.options : [...schema.values];
    if (values.every((value) => typeof value === 'string')) return { kind: 'enum', values };
    const kind = typeof values[0];
    return kind === 'boolean' || kind === 'number' ? { kind } : ANY;
  }
  const { type, innerType } = (schema as z.ZodType).def as { type: string; innerType?: z.core.$ZodType };
  if (innerType) return guideOf(innerType);
  return type === 'string' || type === 'number' || type === 'boolean' || type === 'null' ? { kind: type } : ANY;
}

export function guideOf(schema: z.core.$ZodType): Guide {
  const guide = guides.get(schema) ?? compile(schema);
  guides.set(schema, guide);
  return guide;
}

export function kindOf(value: unknown): string {
  if (value === null) return 'null';
  if (isLong(value)) return 'number';
  return Array.isArray(value) ? 'array' : typeof value;
}

export function accepts(guide: Guide, kind: string): boolean {
  if (guide.kind === 'union') return guide.options.some((option) => accepts(option, kind));
  if (guide.kind === 'enum') return kind === 'string';
  return guide.kind === 'any' || (guide.kind === 'record' ? 'object' : guide.kind) === kind;
}

export function knownKeys(guide: Guide, value: object): number {
  return guide.kind === 'object' ? Object.keys(value).filter((key) => guide.spellings.has(fold(key))).length : 0.5;
}

/** The option of a union that a value is meant for. Among maps, it is the one that knows most of its keys. */
export function optionFor(options: Guide[], value: unknown): Guide | undefined {
  const fitting = options.filter((option) => accepts(option, kindOf(value)));
  if (fitting.length < 2 || kindOf(value) !== 'object') return fitting[0];
  return fitting.toSorted((a, b) => knownKeys(b, value as object) - knownKeys(a, value as object))[0];
}
