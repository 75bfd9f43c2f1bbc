// What can be said of an expression without the parser.
import { isObject, type Json, type JsonObject } from './json.js';

export const OPEN = '${{';

export function hasExpression(value: Json | undefined): boolean {
  if (typeof value === 'string') return value.includes(OPEN);
  return typeof value === 'object' && value !== null && Object.values(value).some(hasExpression);
}

/** A condition or a `forEach` may be written without the braces. */
export function braced<T>(value: T): T | string {
  if (typeof value !== 'string') return value;
  return value.includes(OPEN) ? value.trim() : `${OPEN} ${value} }}`;
}

export function withBracedIf<T extends Json>(holder: T): T | JsonObject {
  if (!isObject(holder) || typeof holder['if'] !== 'string') return holder;
  return { ...(holder as JsonObject), if: braced(holder['if']) };
}
