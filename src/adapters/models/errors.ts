import { APICallError } from '@ai-sdk/provider';
import { messageOf } from '../../plan/diagnostics.js';
import { type FailureOptions, PlanwrightError } from '../../plan/failure.js';
import { clip } from '../../plan/json.js';
import { retryAfterSeconds } from '../http/retry-after.js';
import { HOW_TO_TRUST, isUntrusted, neverConnected } from '../system-error.js';
import type { Endpoint } from './endpoints.js';

// OpenAI says it with a 429, Anthropic with a 400.
const NO_CREDIT =
  /insufficient_quota|credit balance is too low|billing_error|billing_hard_limit|credits are depleted|specified API usage limits/i;
// Google says it with a 400.
const BAD_KEY = /API_KEY_INVALID|API key not valid|API key expired/i;
const TOO_LONG = /context[ _](length|size|window)|prompt is too long|input token count|request too large/i;
const ABOUT_SCHEMA = /schema|response_format|output_config|text\.format|grammar|structured output/i;

/** The wait that a reply asks for, in `Retry-After` (seconds or a date) or in Google's `RetryInfo`. */
export function retryAfter(headers: Record<string, string>, body: string, nowMs: number): number | undefined {
  const delay = /"retryDelay"\s*:\s*"(\d{1,9}(?:\.\d+)?)s"/.exec(body)?.[1];
  return retryAfterSeconds(new Headers(headers), nowMs) ?? (delay === undefined ? undefined : Number(delay));
}

type Verdict = [code: string, what: string, options: FailureOptions];

function withoutReply(thrown: unknown, endpoint: Endpoint): Verdict {
  const hint = `Check that ${endpoint.baseUrl ? new URL(endpoint.baseUrl).origin : endpoint.provider} is up and can be reached from the worker.`;
  if (neverConnected(thrown)) return ['model-unreachable', 'cannot be reached', { retryable: true, hint }];
  if (isUntrusted(thrown)) return ['model-unreachable', 'has no trusted TLS connection', { hint: HOW_TO_TRUST }];
  return ['model-interrupted', 'gave no complete reply', { retryable: true, effect: 'unknown', hint }];
}

function refusal(status: number, thrown: APICallError, endpoint: Endpoint): Verdict {
  const body = thrown.responseBody ?? '';
  const then = 'then continue the run with `planwright retry`.';
  if (status === 402 || NO_CREDIT.test(body)) {
    return ['model-no-credit', 'has no credit', { hint: `Add credit to the account or choose another model, ${then}` }];
  }
  if (status === 401 || status === 403 || BAD_KEY.test(body)) {
    const where = endpoint.apiKeyEnv ?? "a variable named by the model's apiKeyEnv";
    return ['model-auth', 'refused the key', { hint: `Put a valid key in ${where} and restart the worker, ${then}` }];
  }
  if (status !== 429 && TOO_LONG.test(body)) {
    const hint = 'Send less text, lower maxTokens, or choose a model with a larger context.';
    return ['model-context', 'cannot take so long a request', { hint }];
  }
  const again = { retryable: true, retryAfterSeconds: retryAfter(thrown.responseHeaders ?? {}, body, Date.now()) };
  if (status === 429) return ['model-rate-limit', 'is rate limited', again];
  if ([408, 409, 503, 529].includes(status)) return ['model-unavailable', 'is not taking requests', again];
  // A server or a gateway can fail after the model has done, and billed, the work.
  if (status >= 500) return ['model-unavailable', 'failed', { ...again, effect: 'unknown' }];
  if (status === 404 || status < 400) {
    return ['model-not-found', 'is not at that address', { hint: "Check the model's name and its baseUrl." }];
  }
  return [ABOUT_SCHEMA.test(body) ? 'model-schema-refused' : 'model-refused', 'refused the request', {}];
}

function verdictOn(thrown: unknown, endpoint: Endpoint): Verdict {
  if (!APICallError.isInstance(thrown)) {
    const unsent = thrown instanceof Error && /^AI_(UnsupportedFunctionality|InvalidArgument)/.test(thrown.name);
    return unsent ? ['model-refused', 'cannot take the request', {}] : withoutReply(thrown, endpoint);
  }
  const status = thrown.statusCode ?? 0;
  if (status < 300) return withoutReply(thrown, endpoint);
  const [code, what, options] = refusal(status, thrown, endpoint);
  return [code, `${what} (HTTP ${status})`, options];
}

/** The cause is left out: the SDK's errors carry the whole request. */
export function modelFailure(thrown: unknown, endpoint: Endpoint): PlanwrightError {
  const [code, what, options] = verdictOn(thrown, endpoint);
  const said = endpoint.apiKey ? messageOf(thrown).replaceAll(endpoint.apiKey, '[redacted]') : messageOf(thrown);
  return new PlanwrightError(code, `The model ${endpoint.id} ${what}: ${clip(said, 500)}`, options);
}
