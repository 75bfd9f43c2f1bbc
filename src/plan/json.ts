import { startOf } from './characters.js';
import { packJson, readJson, unpackJson, writeJson } from './json-text.js';
import { isLong } from './long-integer.js';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isLong(value);
}

/** Looks up a user-chosen name, so that `constructor` or `toString` is not found on the prototype. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${startOf(text, length - 1)}…`;
}

/** Sets a user-chosen name, so that `__proto__` is a key like any other. */
export function put<T>(record: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

export function valueAt(value: unknown, path: readonly PropertyKey[]): unknown {
  let found = value;
  for (const key of path) {
    if (typeof found !== 'object' || found === null || isLong(found) || !Object.hasOwn(found, key)) return undefined;
    found = (found as Record<PropertyKey, unknown>)[key];
  }
  return found;
}

/** What a value is, for a message: `a list`, `the text "x"`, `the number 3`. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return `the text ${JSON.stringify(clip(value, 40))}`;
  if (typeof value === 'number' || typeof value === 'bigint' || isLong(value))
    return `the number ${clip(String(value), 40)}`;
  if (typeof value === 'boolean') return String(value);
  if (value === null || value === undefined) return 'null';
  return Array.isArray(value) ? 'a list' : 'a map';
}

/** JSON with sorted keys, so that equal values have equal text. A long integer counts as the text of its digits. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  let members = '';
  for (const key of Object.keys(value).toSorted()) {
    if (value[key] !== undefined) members += `${members && ','}${JSON.stringify(key)}:${canonical(value[key])}`;
  }
  return `{${members}}`;
}

/** Text as it is, and any other value as JSON. */
export function asText(value: unknown): string {
  if (value === undefined) return '';
  return typeof value === 'string' ? value : writeJson(value);
}

/** The value of text that is JSON. Anything else stays as it is. */
export function parsedOrText(value: Json): Json {
  try {
    return typeof value === 'string' ? readJson(value) : value;
  } catch {
    return value;
  }
}

/** A copy as JSON would carry it, and so without members that are undefined. */
export function jsonCopy(value: object): JsonObject {
  return unpackJson(packJson(value)) as JsonObject;
}

export function mapValues<A, B>(record: Record<string, A> | undefined, change: (value: A) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(record ?? {}).map(([key, value]) => [key, change(value)]));
}

/** Every value at any depth that is neither a list nor an object, as text. */
export function leavesOf(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(leavesOf);
  return isObject(value) ? Object.values(value).flatMap(leavesOf) : [asText(value)];
}
