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

type Guard<Kind> = (value: unknown) => value is Kind;

function holds(value: unknown, isWanted: Guard<unknown>): boolean {
  if (isWanted(value)) return true;
  if (typeof value !== 'object' || value === null) return false;
  return (Array.isArray(value) ? value : Object.values(value)).some((member) => holds(member, isWanted));
}

function replaced<T, Kind>(value: T, isWanted: Guard<Kind>, change: (wanted: Kind) => unknown): T {
  function copy(member: unknown): unknown {
    if (isWanted(member)) return change(member);
    // A date or a long integer is written by its own `toJSON`.
    if (typeof member !== 'object' || member === null || isLong(member) || member instanceof Date) return member;
    if (Array.isArray(member)) return member.map(copy);
    return Object.fromEntries(Object.entries(member).map(([key, inner]) => [key, copy(inner)]));
  }
  return holds(value, isWanted) ? (copy(value) as T) : value;
}

export function holdsLong(value: unknown): boolean {
  return holds(value, isLong);
}

/** Replaces each long integer. A value that holds none is returned as it is. */
export function mapLongs<T>(value: T, change: (long: LongInteger) => unknown): T {
  return replaced(value, isLong, change);
}

/** What a program gives us, with each `bigint` as the integer that it is. */
export function withoutBigInts<T>(value: T): T {
  return replaced(value, (member) => typeof member === 'bigint', integerOf);
}

/**
 * Makes numbers again of the long integers in an edit of `original`, which its editor was shown as text. They are known
 * by their field, whatever its place in a list, since rows may have been moved or added.
 */
export function withLongsOf(original: Json | undefined, edited: Json): Json {
  function mapLeaves(value: Json, field: string, change: (leaf: Json, field: string) => Json): Json {
    if (typeof value !== 'object' || value === null || isLong(value)) return change(value, field);
    if (Array.isArray(value)) return value.map((item) => mapLeaves(item, field, change));
    const members = Object.entries(value);
    return Object.fromEntries(members.map(([key, member]) => [key, mapLeaves(member, `${field}\0${key}`, change)]));
  }
  if (original === undefined || !holdsLong(original)) return edited;
  const [numeric, texts] = [new Set<string>(), new Set<string>()];
  mapLeaves(original, '', (leaf, field) => {
    if (isLong(leaf)) numeric.add(field);
    else if (spellsLong(leaf)) texts.add(`${field}\0${leaf}`);
    return leaf;
  });
  return mapLeaves(edited, '', (leaf, field) =>
    spellsLong(leaf) && numeric.has(field) && !texts.has(`${field}\0${leaf}`) ? integerOf(leaf) : leaf,
  );
}

/** The value as people's programs get it: plain JSON, with each long integer as the text of its digits. */
export function withDigits<T>(value: T): T {
  return mapLongs(value, String);
}
