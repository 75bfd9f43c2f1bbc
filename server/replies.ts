// JSON in and out, and the status of each kind of refusal.
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { explainFailure } from '../operations/explain.js';
import type { Verdict } from '../src/contract/status.js';
import { type Category, categoryOf, type Code } from '../src/plan/codes.js';
import { messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { readJson, writeJson } from '../src/plan/json-text.js';
import { isObject, type JsonObject } from '../src/plan/json.js';
import { decodeText } from '../src/sources/document/index.js';
import type { Call, Site } from './site.js';

export const VERDICT_STATUS: Record<Verdict, ContentfulStatusCode> = {
  accepted: 200,
  ambiguous: 400,
  'not-allowed': 403,
  unknown: 404,
  'not-open': 409,
  stale: 409,
  'already-decided': 409,
};

const CATEGORY_STATUS: Record<Category, ContentfulStatusCode> = {
  invalid: 400,
  denied: 403,
  conflict: 409,
  rejected: 409,
  missing: 422,
  limit: 422,
  phase: 422,
  timeout: 422,
  failed: 422,
};

const CODE_STATUS: Partial<Record<Code, ContentfulStatusCode>> = {
  'path-not-allowed': 400,
  'not-signed-in': 401,
  'bad-signature': 401,
  'unknown-plan': 404,
  'unknown-trigger': 404,
  'unknown-route': 404,
  'unknown-run': 404,
  'blob-missing': 404,
  'unknown-task': 404,
  'unknown-version': 404,
  'unknown-interview': 404,
  'too-large': 413,
  'too-many-requests': 429,
  unexpected: 500,
  'bad-config': 500,
  'sign-in-failed': 502,
  'no-server': 503,
  'no-worker': 503,
  'run-stuck': 503,
  'store-unavailable': 503,
  'no-verdict': 504,
};

export function reply(c: Call, value: unknown, status: ContentfulStatusCode = 200): Response {
  return c.body(writeJson(value), status, { 'Content-Type': 'application/json; charset=utf-8' });
}

/** What a caller may be told of a failure. One that is the server's own goes to its log. */
export function refusalOf({ services, log }: Site, thrown: unknown): PlanwrightError {
  const failure = explainFailure(thrown);
  if (failure.code !== 'unexpected') return failure;
  log(services.redact(thrown instanceof Error ? (thrown.stack ?? failure.message) : failure.message));
  return new PlanwrightError('unexpected', 'The server met an error of its own.', { hint: 'Its log says which.' });
}

/** The body is what `--json` prints for a failure. */
export function refuse(site: Site, c: Call, thrown: unknown): Response {
  const { code, message, hint, diagnostics, retryAfterSeconds } = refusalOf(site, thrown);
  if (code === 'not-signed-in') c.header('WWW-Authenticate', 'Bearer realm="planwright"');
  if (retryAfterSeconds !== undefined) c.header('Retry-After', String(Math.ceil(retryAfterSeconds)));
  const body = site.services.redact({ ok: false, error: { code, message, hint }, diagnostics });
  return reply(c, body, CODE_STATUS[code] ?? CATEGORY_STATUS[categoryOf(code)]);
}

/** An empty body is an empty object. */
export async function readBody(c: Call): Promise<JsonObject> {
  const text = decodeText(Buffer.from(await c.req.arrayBuffer()));
  const hint = 'Send one JSON object. /api/v1/openapi.json describes its fields.';
  let body: unknown;
  try {
    body = readJson(text.trim() || '{}');
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) throw thrown;
    throw new PlanwrightError('syntax', `The body is not JSON: ${messageOf(thrown)}`, { hint });
  }
  if (isObject(body)) return body as JsonObject;
  throw new PlanwrightError('usage', 'The body is not a JSON object.', { hint });
}
