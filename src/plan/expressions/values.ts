// Values while an expression runs: JSON with its long integers, and CEL's integers (`bigint`), timestamps, durations, bytes and types.
import type { Code } from '../codes.js';
import { PlanwrightError } from '../failure.js';
import { JSON_DEPTH } from '../json-text.js';
import { asText, describe, type Json, type JsonObject, put } from '../json.js';
import { LIMITS } from '../limits.js';
import { integerOf, isLong } from '../long-integer.js';

/** A mistake in an expression. As CEL requires, `&&`, `||`, `all` and `exists` pass over one that cannot matter. */
export class Fault {
  constructor(
    readonly problem: string,
    readonly hint?: string,
    readonly code: Code = 'bad-expression',
  ) {}
}

export function fail(problem: string, hint?: string, code?: Code): never {
  // oxlint-disable-next-line typescript/only-throw-error -- a loop may pass over millions, and stack traces are slow
  throw new Fault(problem, hint, code);
}

/** Counts work, so that no expression can hold a worker or exhaust its memory. */
export class Meter {
  #steps = 0;

  charge(steps: number): void {
    this.#steps += steps;
    if (this.#steps <= LIMITS.expressionSteps) return;
    const limit = LIMITS.expressionSteps.toLocaleString('en-US');
    throw new PlanwrightError('too-costly', `An expression took more than the limit of ${limit} steps.`, {
      hint: 'Avoid a loop within a loop over large lists, or move the work into a script or a tool.',
    });
  }

  chargeText(length: number): void {
    this.charge(length / 16);
  }

  /** For one pass over a string or a list. */
  chargeSize(value: unknown): void {
    if (typeof value === 'string' || value instanceof Uint8Array) this.chargeText(value.length);
    else if (isLong(value)) this.chargeText(value.digits.length);
    else if (Array.isArray(value)) this.charge(value.length);
  }
}

export function isMap(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

export function isNumeric(value: unknown): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

/** A long integer is most often an id, so it serves wherever text does. */
export function textIfLong(value: unknown): unknown {
  return isLong(value) ? value.digits : value;
}

export function text(value: unknown): string {
  if (isLong(value)) return value.digits;
  return typeof value === 'string' ? value : fail(`expected text, but found ${describe(value)}`);
}

export function number(value: unknown): number {
  return isNumeric(value) || isLong(value) ? Number(value) : fail(`expected a number, but found ${describe(value)}`);
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : fail(`expected a list, but found ${describe(value)}`);
}

/** Copies only what holds something other than JSON. */
function membersToJson(members: JsonObject, meter: Meter, depth: number): Json {
  const isList = Array.isArray(members);
  let result = members;
  for (const key of isList ? members.keys() : Object.keys(members)) {
    meter.chargeSize(key);
    const member = toJson(members[key], meter, depth);
    if (member === members[key]) continue;
    if (result === members) {
      meter.charge(8);
      result = isList ? (members.slice() as unknown as JsonObject) : { ...members };
    }
    put(result, `${key}`, member);
  }
  return result;
}

export function toJson(value: unknown, meter: Meter, depth = 0): Json {
  meter.charge(1);
  if (depth > JSON_DEPTH)
    fail(`the value is nested deeper than the limit of ${JSON_DEPTH} levels`, undefined, 'too-deep');
  if (value === null || value === undefined) return null;
  if (typeof value === 'boolean') return value;
  if (typeof value === 'number') return Number.isFinite(value) ? value : fail(`the result is ${value}`);
  if (typeof value === 'bigint') return integerOf(value);
  if (Array.isArray(value) || isMap(value)) return membersToJson(value as JsonObject, meter, depth + 1);
  meter.chargeSize(value);
  if (typeof value === 'string') return value;
  if (isLong(value)) return value as unknown as Json;
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  const other = value as { valueOf(): unknown; toString(): string };
  return typeof other.valueOf() === 'bigint' ? toJson(other.valueOf(), meter) : other.toString();
}

/** A value within text: a string as it is, nothing for null, and JSON for the rest. */
export function toText(value: unknown, meter: Meter): string {
  const json = toJson(value, meter);
  if (json === null) return '';
  return asText(json);
}

/** A long integer equals the text of its digits, as well as any number that has them. */
function digitsOf(value: unknown, meter: Meter): string | undefined {
  meter.chargeSize(value);
  if (typeof value === 'number') return Number.isInteger(value) ? String(BigInt(value)) : undefined;
  if (typeof value === 'string' || typeof value === 'bigint' || isLong(value)) return String(value);
  return undefined;
}

export function equal(a: unknown, b: unknown, meter: Meter): boolean {
  meter.charge(1);
  if (typeof a === 'string' && typeof b === 'string' && a.length === b.length) meter.chargeSize(a);
  if (a === b) return true;
  if (isLong(a) || isLong(b)) return digitsOf(a, meter) === digitsOf(b, meter);
  if (isNumeric(a) && isNumeric(b)) return typeof a !== typeof b && digitsOf(a, meter) === digitsOf(b, meter);
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((x, i) => equal(x, b[i], meter));
  }
  if (!isMap(a) || !isMap(b)) return toText(a, meter) === toText(b, meter);
  const keys = keysOf(a, meter);
  if (keys.length !== keysOf(b, meter).length) return false;
  return keys.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key], meter));
}

export function keysOf(map: object, meter: Meter): string[] {
  const keys = Object.keys(map);
  meter.charge(keys.length * 4);
  return keys;
}
