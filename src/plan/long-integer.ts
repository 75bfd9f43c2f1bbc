import type { Json } from './json.js';

const DIGITS = /^-?[1-9]\d{15,}$/;

/**
 * An integer beyond 2^53, which a double would round. `writeJson` writes it as the number that it is. Everything that
 * does not know of it, such as `JSON.stringify`, a hash or a Temporal payload, sees the text of its digits.
 */
export class LongInteger {
  constructor(readonly digits: string) {}

  toJSON(): string {
    return this.digits;
  }

  toString(): string {
    return this.digits;
  }
}

export function isLong(value: unknown): value is LongInteger {
  return value instanceof LongInteger;
}

/** Whether this is text that spells an integer too long for a double. */
export function spellsLong(value: unknown): value is `${bigint}` {
  return typeof value === 'string' && DIGITS.test(value) && !Number.isSafeInteger(Number(value));
}

/** A number if a double holds it, else a `LongInteger`. The public type `Json` omits those, since no user meets one. */
export function integerOf(integer: bigint | string): Json {
  const digits = String(integer);
  return spellsLong(digits) ? (new LongInteger(digits) as unknown as Json) : Number(integer);
}

export function holdsLong(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return isLong(value) || (Array.isArray(value) ? value : Object.values(value)).some(holdsLong);
}

/** Replaces each long integer. A value that holds none is returned as it is. */
export function mapLongs<T>(value: T, change: (long: LongInteger) => unknown): T {
  function copy(member: unknown): unknown {
    if (typeof member !== 'object' || member === null) return member;
    if (isLong(member)) return change(member);
    if (Array.isArray(member)) return member.map(copy);
    return Object.fromEntries(Object.entries(member).map(([key, inner]) => [key, copy(inner)]));
  }
  return holdsLong(value) ? (copy(value) as T) : value;
}

/** The value as people's programs get it: plain JSON, with each long integer as the text of its digits. */
export function withDigits<T>(value: T): T {
  return mapLongs(value, String);
}
