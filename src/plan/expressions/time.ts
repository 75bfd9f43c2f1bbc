// Timestamps that are the same on every worker: a time with no zone is in UTC.
import { describe } from '../json.js';
import { fail } from './values.js';

const DAY_MS = 86_400_000;
const LONGEST = 64;
const [EARLIEST, LATEST] = [Date.parse('0001-01-01T00:00:00Z'), Date.parse('9999-12-31T23:59:59.999Z')];

/** RFC 3339, and what databases and ISO 8601 leave out of it: the zone or its minutes, the seconds, or the time. */
const RFC_3339 =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(?:Z|UTC|GMT|([+-]\d\d)(?::?(\d\d))?)?$/i;
const TIME_OF_DAY = /\d\d?:\d\d(?::\d\d(?:\.\d+)?)?/;
const ZONE = /\b(?:GMT|UTC?|[ECMP][SD]T)\b(?:[+-][\d:]+)?|(?<=\d ?)Z$|(?<=:\d\d(?:\.\d+)? ?)[+-]\d\d:?\d\d/i;

function fromRfc3339(parts: string[]): number {
  const [, day = '', time = '00:00', second = '00', fraction = '', hours = '+00', minutes = '00'] = parts;
  // The built-in parser would take 30 February for 2 March.
  if (!new Date(day).toJSON()?.startsWith(day)) return NaN;
  const milliseconds = fraction.padEnd(3, '0').slice(0, 3);
  const isLeapSecond = second === '60';
  const instant = Date.parse(`${day}T${time}:${isLeapSecond ? '59' : second}.${milliseconds}${hours}:${minutes}`);
  return isLeapSecond ? instant + 1000 : instant;
}

/** A date as HTTP, mail and prose write it, such as `Tue, 19 Aug 2025 10:00:00 GMT`. */
function fromWords(written: string): number {
  const local = written.replace(ZONE, '');
  const day = new Date(`${local} UTC`).getUTCDate();
  const numbers: string[] = local.replace(TIME_OF_DAY, '').match(/\d+/g) ?? [];
  const isReal = numbers.some((digits) => digits.length === 4) && numbers.map(Number).includes(day);
  if (written.length < 20 || !isReal) return NaN;
  return Date.parse(local === written ? `${written} UTC` : written);
}

function instantOf(written: string): number {
  if (written.length > LONGEST) return NaN;
  const parts = RFC_3339.exec(written);
  return parts ? fromRfc3339(parts) : fromWords(written);
}

export function timestamp(written: string): Date {
  const instant = instantOf(written.trim());
  if (instant >= EARLIEST && instant <= LATEST) return new Date(instant);
  return fail(
    `timestamp() was given ${describe(written)}, which is no date and time that exists`,
    'Write it as RFC 3339, such as 2026-01-31T09:30:00Z.',
  );
}

/** From 0. */
export function dayOfYear(date: Date): bigint {
  const newYear = new Date(date).setUTCMonth(0, 1);
  return BigInt((date.getTime() - newYear) / DAY_MS);
}
