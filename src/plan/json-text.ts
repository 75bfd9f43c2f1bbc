// JSON text, in and out, with every digit of every integer. The work is left to the built-in parser and writer, which
// are several times as fast as a library and which workflow code may use.
import { PlanwrightError } from './failure.js';
import type { Json } from './json.js';
import { isLong, LongInteger, spellsLong } from './long-integer.js';

/** Well within what code that recurses over a value can take. */
export const JSON_DEPTH = 1024;

const LONG_NUMBER = /(?:^|[\s,:[])-?\d{16}/;
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;
const PACKED_LONG = /"\\u00(2d|3\d)(\d+)"/g;

type Members = Record<string, unknown>;

export function checkDepth(value: unknown, depth = 0): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth >= JSON_DEPTH) {
    throw new PlanwrightError('too-deep', `The JSON is nested deeper than the limit of ${JSON_DEPTH} levels.`, {
      hint: 'Ask its source for a flatter form, or reshape it in a script.',
    });
  }
  for (const member of Array.isArray(value) ? value : Object.values(value)) checkDepth(member, depth + 1);
}

/** Joins two readings of one text. A long integer is what is a number in the first and text in the second. */
function joined(rounded: unknown, quoted: unknown): unknown {
  if (typeof rounded === 'number' && typeof quoted === 'string') return new LongInteger(quoted);
  if (typeof rounded !== 'object' || rounded === null) return rounded;
  const members = rounded as Members;
  for (const key of Array.isArray(rounded) ? rounded.keys() : Object.keys(rounded)) {
    members[key] = joined(members[key], (quoted as Members)[key]);
  }
  return rounded;
}

function replaceTokens(text: string, isWanted: (token: string) => boolean, spell: (token: string) => string): string {
  let inString = false;
  return text.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    return !inString && isWanted(token) ? spell(token) : token;
  });
}

/** Replaces each long integer that stands in JSON text as a number. */
export function replaceLongs(text: string, spell: (digits: string) => string): string {
  return LONG_NUMBER.test(text) ? replaceTokens(text, spellsLong, spell) : text;
}

/** Whether a number such as `1e400` would be read as infinite, and so written back as null. */
export function overflows(number: string): boolean {
  return Math.abs(Number(number)) === Infinity && !spellsLong(number);
}

export function overflowMessage(number: string): string {
  return `The number ${number.length > 40 ? `${number.slice(0, 40)}…` : number} is too large: the limit is about 1.8e308`;
}

function holdsInfinity(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return value === Infinity || value === -Infinity;
  return (Array.isArray(value) ? value : Object.values(value)).some(holdsInfinity);
}

/** `JSON.parse`, but exact for any integer. It throws `too-deep`, or a `SyntaxError`, also for `1e400`. */
export function readJson(text: string): Json {
  const value: unknown = JSON.parse(text);
  if (text.length > 2 * JSON_DEPTH) checkDepth(value);
  if (holdsInfinity(value)) {
    replaceTokens(text, overflows, (number) => {
      throw new SyntaxError(overflowMessage(number));
    });
  }
  const quoted = replaceLongs(text, (digits) => `"${digits}"`);
  return (quoted.length === text.length ? value : joined(value, JSON.parse(quoted))) as Json;
}

/** Any value of a program's as JSON would carry it, with each `bigint` as an integer. */
export function jsonOf(value: unknown): Json {
  let hasLongs = false;
  function copy(spell: (long: bigint) => unknown): unknown {
    const text = JSON.stringify(value, (_, member: unknown) => {
      if (typeof member !== 'bigint') return member;
      if (Number.isSafeInteger(Number(member))) return Number(member);
      hasLongs = true;
      return spell(member);
    });
    return JSON.parse(text ?? 'null');
  }
  const quoted = copy(String);
  checkDepth(quoted);
  return (
    hasLongs
      ? joined(
          copy(() => 0),
          quoted,
        )
      : quoted
  ) as Json;
}

function written(value: unknown, spell: (digits: string) => string, indent?: number): string {
  const plain = JSON.stringify(value, undefined, indent) ?? 'null';
  if (!/"-?\d{16}/.test(plain)) return plain;
  // The built-in writer cannot be handed raw text, so a mark that the value does not hold stands in for it.
  const mark = `long${Math.random().toString(36).slice(2)}:`;
  if (plain.includes(mark)) return written(value, spell, indent);
  function marked(this: Members, key: string, member: unknown): unknown {
    return isLong(this[key]) ? mark + String(member) : member;
  }
  const marks = new RegExp(`"${mark}(-?\\d+)"`, 'g');
  return JSON.stringify(value, marked, indent).replace(marks, (_, digits: string) => spell(digits));
}

/** `JSON.stringify`, but a long integer is written as a number, and `undefined` as null. */
export function writeJson(value: unknown, indent?: number): string {
  return written(value, (digits) => digits, indent);
}

/**
 * JSON for Planwright's own use. A long integer is text whose first character is escaped, as `JSON.stringify` would
 * never write it. So any other reader gets its digits, and a large double is never taken for one.
 */
export function packJson(value: unknown): string {
  return written(value, (digits) => `"\\u00${digits.charCodeAt(0).toString(16)}${digits.slice(1)}"`);
}

export function unpackJson(text: string): Json {
  const value: unknown = JSON.parse(text);
  const numbered = text.replace(PACKED_LONG, '0');
  return (numbered.length === text.length ? value : joined(JSON.parse(numbered), value)) as Json;
}
