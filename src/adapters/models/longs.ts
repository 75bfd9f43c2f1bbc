// The SDK reads and writes JSON with the built-in functions, so a long integer passes through it as marked text.
import { randomUUID } from 'node:crypto';
import { mapLongs } from '../../plan/long-integer.js';

const MARK = `long-${randomUUID()}:`;
/** The quotes are escaped where JSON sits inside a string, as a call's arguments do. */
const MARKED = new RegExp(String.raw`\\?"${MARK}(-?\d+)\\?"`, 'g');

export function markLongs<T>(value: T): T {
  return mapLongs(value, ({ digits }) => MARK + digits);
}

export function unmarkLongs(json: string): string {
  return json.replace(MARKED, '$1');
}
