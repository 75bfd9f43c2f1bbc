// A person's changes to a value. They are kept apart from it, so that all that was not touched goes back as it came.
import { readJson } from '../../src/plan/json-text.js';
import { asText, isObject, type Json, parsedOrText, put } from '../../src/plan/json.js';
import { isLong } from '../../src/plan/long-integer.js';

export type Path = (string | number)[];

/** By the `keyOf` a path: the text that was typed there, or null for a row that was taken out. */
export type Edits = ReadonlyMap<string, string | null>;

export const keyOf = (path: Path): string => JSON.stringify(path);

export const isNumeric = (value: unknown): boolean => typeof value === 'number' || isLong(value);

/** A field keeps its type: text stays text, whatever it looks like. Gives nothing for what the type cannot hold. */
export function typedAs(original: Json | undefined, text: string): Json | undefined {
  if (typeof original === 'string') return text;
  const parsed = parsedOrText(text);
  if (typeof parsed === 'number' && !Number.isFinite(parsed)) return undefined;
  if (isNumeric(original)) return isNumeric(parsed) ? parsed : undefined;
  if (typeof original === 'boolean') return typeof parsed === 'boolean' ? parsed : undefined;
  if (original === null || original === undefined) return parsed;
  return typeof parsed === 'string' ? undefined : parsed;
}

export function expectedOf(original: Json | undefined): string {
  if (isNumeric(original)) return 'A number, such as 1200.5';
  return typeof original === 'boolean' ? 'true or false' : 'JSON';
}

export function withEdit(edits: Edits, path: Path, text: string | null | undefined): Edits {
  const next = new Map(edits);
  if (text === undefined) next.delete(keyOf(path));
  else next.set(keyOf(path), text);
  return next;
}

export interface Edited {
  value: Json;
  changed: number;
  removed: number;
  /** How many fields hold what their type cannot. */
  invalid: number;
}

export function applyEdits(original: Json, edits: Edits): Edited {
  const counts = { changed: 0, removed: 0, invalid: 0 };
  const below = new Map<string, Set<string | number>>();
  for (const key of edits.keys()) {
    const path = readJson(key) as Path;
    for (const [depth, step] of path.entries()) {
      const parent = keyOf(path.slice(0, depth));
      below.set(parent, (below.get(parent) ?? new Set()).add(step));
    }
  }
  function apply(value: Json | undefined, path: Path): Json | undefined {
    const text = edits.get(keyOf(path));
    if (text === null) {
      counts.removed++;
      return undefined;
    }
    if (text !== undefined) {
      const typed = typedAs(value, text);
      if (typed === undefined) counts.invalid++;
      else if (asText(typed) !== asText(value)) counts.changed++;
      return typed === undefined ? value : typed;
    }
    const steps = below.get(keyOf(path));
    if (!steps) return value;
    if (Array.isArray(value))
      return value
        .map((row, at) => (steps.has(at) ? apply(row, [...path, at]) : row))
        .filter((row) => row !== undefined);
    if (!isObject(value)) return value;
    const copy = { ...value };
    for (const step of steps) {
      const field = apply(Object.hasOwn(value, step) ? value[step] : undefined, [...path, step]);
      if (field !== undefined) put(copy, String(step), field);
    }
    return copy;
  }
  return { value: apply(original, []) ?? null, ...counts };
}
