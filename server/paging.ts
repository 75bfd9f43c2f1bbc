// The `Link` header that leads from one page of a list to the next.
import type { JsonObject } from '../src/plan/json.js';
import type { Call } from './site.js';

/** Gives the query fields of the next page, if there may be one. */
export type NextPage = (query: JsonObject, page: JsonObject | JsonObject[]) => JsonObject | undefined;

/** A bare list has no total, so a full page is taken to have another after it. */
export const byOffset: NextPage = ({ offset = 0, limit = 50 }, page) => {
  const { length } = Array.isArray(page) ? page : (page['items'] as JsonObject[]);
  const next = Number(offset) + length;
  const hasMore = Array.isArray(page) ? length >= Number(limit) : length > 0 && next < Number(page['total']);
  return hasMore ? { offset: next } : undefined;
};

export const bySeq: NextPage = (_, page) => {
  const { events, total } = page as JsonObject;
  const last = (events as JsonObject[]).at(-1);
  return last && last['seq'] !== total ? { after: Number(last['seq']) } : undefined;
};

export function linkNext(c: Call, next: JsonObject | undefined): void {
  if (!next) return;
  const { pathname, searchParams } = new URL(c.req.url);
  for (const [name, value] of Object.entries(next)) searchParams.set(name, JSON.stringify(value));
  c.header('Link', `<${pathname}?${searchParams.toString()}>; rel="next"`);
}
