import type { z } from 'zod';
import { type Checked, type Diagnostic, hasErrors, info } from '../diagnostics.js';
import { isObject } from '../json.js';
import { LIMITS } from '../limits.js';
import { conform, type Purpose } from './conform.js';
import { guideOf } from './guide.js';
import { explain, type Issue } from './issues.js';

const SAMPLE = 1000;

/** At most the limit, with errors kept before anything else. */
export function capped(diagnostics: Diagnostic[]): Diagnostic[] {
  if (diagnostics.length <= LIMITS.diagnostics) return diagnostics;
  const kept = diagnostics
    .toSorted((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'))
    .slice(0, LIMITS.diagnostics);
  return [...kept, info('more-problems', `Only the first ${LIMITS.diagnostics} problems are shown.`)];
}

/** zod keeps an object for every issue. A long list that is wrong throughout is refused on its first items instead. */
function earlyIssues(value: unknown, schema: z.ZodType): Issue[] | undefined {
  if (!isObject(value)) return undefined;
  const long = Object.entries(value).flatMap(([key, list]) =>
    Array.isArray(list) && list.length > 10 * SAMPLE ? [[key, list.slice(0, SAMPLE)] as const] : [],
  );
  const issues =
    long.length > 0 ? schema.safeParse({ ...value, ...Object.fromEntries(long) }).error?.issues : undefined;
  return issues && issues.length >= LIMITS.diagnostics ? issues : undefined;
}

/** Checks a value against a schema, taking keys, names, numbers and lists as people write them. */
export function readValue<T>(given: unknown, schema: z.ZodType<T>, purpose?: Purpose): Checked<T> {
  const { value, diagnostics } = conform(given, guideOf(schema), purpose);
  if (value === undefined && hasErrors(diagnostics)) return { diagnostics };
  const early = earlyIssues(value, schema);
  const result = early ? undefined : schema.safeParse(value);
  if (result?.success) return hasErrors(diagnostics) ? { diagnostics } : { value: result.data, diagnostics };
  return { diagnostics: capped(diagnostics.concat(explain(result?.error.issues ?? early ?? [], schema, value))) };
}
