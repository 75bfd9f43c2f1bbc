// Why a call failed, judged by what the provider said. Only a reply that never came whole is put down to the network.
import type { Code } from '../../plan/codes.js';
import { messageOf } from '../../plan/diagnostics.js';
import { type FailureOptions, PlanwrightError } from '../../plan/failure.js';
import { asText, clip, isObject, type Json, valueAt } from '../../plan/json.js';
import { retryAfterSeconds } from '../retry-after.js';
import { HOW_TO_TRUST, isUntrusted, neverConnected } from '../system-error.js';
import { DEFAULT_MODELS } from './defaults.js';
import type { Endpoint } from './endpoints.js';
import type { Exchange, Said } from './exchange.js';

// OpenAI says it with a 429, Anthropic with a 400.
const NO_CREDIT =
  /insufficient_quota|credit balance is too low|billing_error|billing_hard_limit|credits are depleted|specified API usage limits|insufficient (balance|credits)/i;
// Google says it with a 400.
const BAD_KEY = /API_KEY_INVALID|API key not valid|API key expired|invalid_api_key|incorrect API key/i;
const TOO_LONG = /context[ _](length|size|window)|prompt is too long|input token count|request[ _]too[ _]large/i;
const ABOUT_SCHEMA = /schema|response_format|output_config|text\.format|grammar|structured output/i;
const NO_SUCH_MODEL =
  /model_(not_found|decommissioned|deprecated)|(invalid|unknown|not a valid) model|model not (found|exist)|\bmodel\b.{0,80}\b(has been|was|is) (retired|deprecated|decommissioned|shut down|no longer (available|supported))/i;

/** What the words of an error stand for when it comes with status 200 and no status of its own. */
const IMPLIED_STATUSES: [RegExp, number][] = [
  [/rate[ _-]?limit|too many requests|RESOURCE_EXHAUSTED/i, 429],
  [/overloaded|unavailable/i, 503],
  [/authentication|unauthori[sz]ed|permission/i, 401],
  [/invalid[ _](request|argument|prompt)/i, 400],
  ...[NO_CREDIT, BAD_KEY, TOO_LONG, NO_SUCH_MODEL].map((words): [RegExp, number] => [words, 400]),
];

/** The wait that a reply asks for, in `Retry-After` (seconds or a date) or in Google's `RetryInfo`. */
export function retryAfter(headers: Record<string, string>, body: string, nowMs: number): number | undefined {
  const delay = /"retryDelay"\s*:\s*"(\d{1,9}(?:\.\d+)?)s"/.exec(body)?.[1];
  return retryAfterSeconds(new Headers(headers), nowMs) ?? (delay === undefined ? undefined : Number(delay));
}

export type Verdict = [code: Code, what: string, options: FailureOptions];

/** The cause is left out: the SDK's errors carry the whole request. */
export function failure([code, what, options]: Verdict, words: string, { id, apiKey }: Endpoint): PlanwrightError {
  const safe = (apiKey ? words.replaceAll(apiKey, '[redacted]') : words).replace(/\s+/g, ' ').trim();
  return new PlanwrightError(code, `The model ${id} ${what}${safe ? `: ${clip(safe, 1000)}` : '.'}`, options);
}

/** The error that a body holds, whatever its status. Gateways also put one inside a choice. */
function errorIn(body: Json | undefined): Json | undefined {
  const places = [['error'], [0, 'error'], ['choices', 0, 'error'], ['errors', 0]];
  const found = places.map((path) => valueAt(body, path) as Json | undefined);
  if (valueAt(body, ['object']) === 'error') found.push(body);
  return found.find((error) => (isObject(error) ? Object.values(error).some(Boolean) : error));
}

/** The error's message, or else all that was said. A gateway passes on the upstream's own words as `metadata.raw`. */
function wordsOf({ body, text = '', headers }: Said): string {
  const error = errorIn(body) ?? body;
  const message = valueAt(error, ['message']);
  if (message) return [message, valueAt(error, ['metadata', 'raw'])].filter(Boolean).map(asText).join(' ');
  if (headers['location']) return `it redirects to ${headers['location']}`;
  return headers['content-type']?.includes('html') ? text.replace(/<[^<>]*>/g, ' ') : text;
}

function impliedStatus(error: Json): number | undefined {
  const stated = ['code', 'status', 'status_code'].map((key) => Number(valueAt(error, [key])));
  const implied = IMPLIED_STATUSES.find(([words]) => words.test(asText(error)));
  return stated.find((status) => status >= 400 && status < 600) ?? implied?.[1];
}

function withoutReply(thrown: unknown, endpoint: Endpoint): Verdict {
  if (thrown instanceof Error && /^AI_(UnsupportedFunctionality|InvalidArgument|InvalidPrompt)/.test(thrown.name)) {
    return ['model-refused', 'cannot take the request', {}];
  }
  const server = endpoint.baseUrl ? new URL(endpoint.baseUrl).origin : endpoint.provider;
  const hint = `Check that ${server} is up and can be reached from the worker.`;
  if (neverConnected(thrown)) return ['model-unreachable', 'cannot be reached', { retryable: true, hint }];
  if (isUntrusted(thrown)) return ['model-unreachable', 'has no trusted TLS connection', { hint: HOW_TO_TRUST }];
  return ['model-interrupted', 'gave no complete reply', { retryable: true, effect: 'unknown', hint }];
}

function howToReplace({ provider, model, setting, baseUrl }: Endpoint): string {
  const usual = provider === 'openai-compatible' ? model : DEFAULT_MODELS[provider];
  const example = usual === model ? '' : `, such as ${provider}/${usual}`;
  const address = baseUrl === undefined ? '' : ' If the name is right, check the baseUrl.';
  return `The model may be retired or misspelt. Set ${setting} to a current one${example}, and restart the worker.${address}`;
}

function refusal(status: number, { text = '', headers }: Said, endpoint: Endpoint): Verdict {
  const then = 'then continue the run with `planwright retry`.';
  if (status === 402 || NO_CREDIT.test(text)) {
    return ['model-no-credit', 'has no credit', { hint: `Add credit to the account or choose another model, ${then}` }];
  }
  if (status === 401 || status === 403 || BAD_KEY.test(text)) {
    const where = endpoint.apiKeyEnv ?? "a variable named by the model's apiKeyEnv";
    return ['model-auth', 'refused the key', { hint: `Put a valid key in ${where} and restart the worker, ${then}` }];
  }
  if (status === 413 || (status !== 429 && TOO_LONG.test(text))) {
    const hint = 'Send less text, lower maxTokens, or choose a model with a larger context.';
    return ['model-context', 'cannot take so long a request', { hint }];
  }
  const again = { retryable: true, retryAfterSeconds: retryAfter(headers, text, Date.now()) };
  if (status === 429) return ['model-rate-limit', 'is rate limited', again];
  if ([408, 409, 503, 529].includes(status)) return ['model-unavailable', 'is not taking requests', again];
  // A server or a gateway can fail after the model has done, and billed, the work.
  if (status >= 500) return ['model-unavailable', 'failed', { ...again, effect: 'unknown' }];
  if (status < 400) {
    return ['model-not-found', 'is not at that address', { hint: `Check the baseUrl of ${endpoint.setting}.` }];
  }
  if (status === 404 || status === 410 || NO_SUCH_MODEL.test(text)) {
    return ['model-not-found', 'was not found', { hint: howToReplace(endpoint) }];
  }
  return [ABOUT_SCHEMA.test(text) ? 'model-schema-refused' : 'model-refused', 'refused the request', {}];
}

/** The failure of an exchange that gave no generation at all. */
export function exchangeFailure({ last, result, thrown }: Exchange, endpoint: Endpoint): PlanwrightError | undefined {
  if (last && last.status >= 300) {
    const [code, what, options] = refusal(last.status, last, endpoint);
    return failure([code, `${what} (HTTP ${last.status})`, options], wordsOf(last), endpoint);
  }
  if (last?.text === undefined) return failure(withoutReply(thrown, endpoint), messageOf(thrown), endpoint);
  const mayPass = { retryable: true, effect: 'unknown' } as const;
  const error = errorIn(last.body);
  if (error !== undefined) {
    const status = impliedStatus(error);
    const verdict: Verdict = status ? refusal(status, last, endpoint) : ['model-failed', 'failed', mayPass];
    return failure(verdict, wordsOf(last), endpoint);
  }
  if (result) return undefined;
  const hint = `Check that the baseUrl and the provider of ${endpoint.setting} match the server.`;
  const what = `gave a reply that is no answer (HTTP ${last.status})`;
  return failure(['model-failed', what, { ...mayPass, hint }], wordsOf(last), endpoint);
}
