// Functions on text. Each takes time in proportion to its arguments, and counts in characters, as `size` does.
import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import { messageOf } from '../diagnostics.js';
import { describe } from '../json.js';
import { fail, list, type Meter, number, text, toText } from './values.js';

const PATTERN_LENGTH = 1024;
/** In steps, for each character of a pattern and each instruction that it compiles to. */
const COMPILING = 100;

const compiledPatterns = new WeakMap<Meter, Map<string, Re2.RE2JS>>();

/** Loaded on first use, since few plans have a pattern. */
export function re2(): typeof Re2.RE2JS {
  return (createRequire(import.meta.url)('re2js') as typeof Re2).RE2JS;
}

function unitsAt(whole: string, offset: number): number {
  return (whole.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
}

function isWithinCharacter(whole: string, offset: number): boolean {
  return offset > 0 && unitsAt(whole, offset - 1) === 2;
}

/** From a position in characters to one in UTF-16 units. */
function offsetOf(whole: string, given: unknown): number {
  const position = number(given);
  if (!Number.isInteger(position)) fail(`expected a whole number, but found ${describe(given)}`);
  let offset = 0;
  let passed = 0;
  for (; passed < position && offset < whole.length; passed++) offset += unitsAt(whole, offset);
  return passed === position ? offset : fail(`the position ${position} is out of range`);
}

function positionOf(whole: string, offset: number): bigint {
  if (offset < 0) return -1n;
  let position = 0;
  for (let at = 0; at < offset; at += unitsAt(whole, at)) position++;
  return BigInt(position);
}

/**
 * Gives a function that finds the next place of `part`, or -1. This is Knuth, Morris and Pratt's search: the built-in
 * ones can take the product of the two lengths.
 */
function searcher(meter: Meter, whole: string, part: string, from = 0): () => number {
  meter.chargeText(whole.length + 4 * part.length);
  const borders = new Int32Array(part.length);
  function extended(length: number, unit: number): number {
    let kept = length;
    while (kept > 0 && part.charCodeAt(kept) !== unit) kept = borders[kept - 1]!;
    return part.charCodeAt(kept) === unit ? kept + 1 : 0;
  }
  for (let at = 1; at < part.length; at++) borders[at] = extended(borders[at - 1]!, part.charCodeAt(at));
  let end = from;
  let matched = 0;
  return () => {
    while (end < whole.length) {
      matched = extended(matched, whole.charCodeAt(end));
      end++;
      if (matched < part.length) continue;
      meter.charge(1);
      const start = end - matched;
      matched = borders[matched - 1]!;
      if (!isWithinCharacter(whole, start) && !isWithinCharacter(whole, end)) return start;
    }
    return -1;
  };
}

export function contains(meter: Meter, whole: unknown, part: unknown): boolean {
  const [string, wanted] = [text(whole), text(part)];
  return wanted === '' || searcher(meter, string, wanted)() >= 0;
}

export function indexOf(meter: Meter, given: unknown, part: unknown, from: unknown = 0): bigint {
  const whole = text(given);
  const start = offsetOf(whole, from);
  return positionOf(whole, text(part) === '' ? start : searcher(meter, whole, text(part), start)());
}

export function lastIndexOf(meter: Meter, given: unknown, part: unknown, from?: unknown): bigint {
  const whole = text(given);
  const latest = from === undefined ? whole.length : offsetOf(whole, from);
  if (text(part) === '') return positionOf(whole, latest);
  const next = searcher(meter, whole, text(part));
  let last = -1;
  for (let at = next(); at >= 0 && at <= latest; at = next()) last = at;
  return positionOf(whole, last);
}

export function substring(_: Meter, given: unknown, from: unknown, to?: unknown): string {
  const whole = text(given);
  const start = offsetOf(whole, from);
  const end = to === undefined ? whole.length : offsetOf(whole, to);
  return end < start ? fail(`the position ${number(to)} is out of range`) : whole.slice(start, end);
}

function piecesOf(meter: Meter, whole: string, mark: string): string[] {
  if (mark === '') {
    meter.charge(whole.length);
    return Array.from(whole);
  }
  const next = searcher(meter, whole, mark);
  const pieces: string[] = [];
  let start = 0;
  for (let at = next(); at >= 0; at = next()) {
    if (at < start) continue;
    pieces.push(whole.slice(start, at));
    start = at + mark.length;
  }
  pieces.push(whole.slice(start));
  return pieces;
}

/** With a `limit` of zero or more, the last piece holds the rest. */
export function split(meter: Meter, whole: unknown, separator: unknown, limit: unknown = -1): string[] {
  const pieces = piecesOf(meter, text(whole), text(separator));
  const most = number(limit);
  if (most < 0 || pieces.length <= most) return pieces;
  return most === 0 ? [] : [...pieces.slice(0, most - 1), pieces.slice(most - 1).join(text(separator))];
}

export function join(meter: Meter, values: unknown, separator: unknown = ''): string {
  meter.chargeText(list(values).length * text(separator).length);
  return list(values)
    .map((value) => toText(value, meter))
    .join(text(separator));
}

function compile(meter: Meter, source: string): Re2.RE2JS {
  if (source.length > PATTERN_LENGTH) fail(`the pattern is longer than the limit of ${PATTERN_LENGTH} characters`);
  meter.charge((source.length + 10) * COMPILING);
  try {
    return re2().compile(source);
  } catch (thrown) {
    return fail(messageOf(thrown), 'Patterns are RE2, which has no lookaround and no backreferences.');
  }
}

export function matches(meter: Meter, whole: unknown, given: unknown): boolean {
  const source = text(given);
  const known = compiledPatterns.get(meter) ?? new Map<string, Re2.RE2JS>();
  compiledPatterns.set(meter, known);
  const pattern = known.get(source) ?? compile(meter, source);
  if (!known.has(source)) meter.charge(pattern.programSize() * COMPILING);
  known.set(source, pattern);
  // At worst every instruction is tried at every character.
  meter.charge((pattern.programSize() * (text(whole).length + 1)) / 4);
  return pattern.test(text(whole));
}
