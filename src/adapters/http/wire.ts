// One request on the wire, and what its failures mean for a retry.
import type { Code } from '../../plan/codes.js';
import { type FailureOptions, PlanwrightError } from '../../plan/failure.js';
import type { Env } from '../config/index.js';
import { HOW_TO_TRUST, isUntrusted, neverConnected, reasonOf } from '../system-error.js';
import { outboundFetch } from '../outbound.js';
import { quotaResetSeconds, retryAfterSeconds } from '../retry-after.js';

const CODES: Record<number, Code> = { 401: 'http-auth', 402: 'http-no-credit', 429: 'rate-limit' };

export function wireFailure(url: URL, thrown: unknown): PlanwrightError {
  const reason = reasonOf(thrown);
  if (neverConnected(thrown)) {
    const hint = 'Check that it is up and can be reached from the worker.';
    return new PlanwrightError('unreachable', `${url.host} cannot be reached: ${reason}`, { retryable: true, hint });
  }
  if (isUntrusted(thrown)) {
    return new PlanwrightError('untrusted-server', `There is no trusted TLS connection to ${url.host}: ${reason}`, {
      hint: HOW_TO_TRUST,
    });
  }
  if (reason === 'bad port') {
    return new PlanwrightError('bad-url', `The port of ${url.host} is reserved for another protocol.`, {
      hint: 'Use another.',
    });
  }
  return new PlanwrightError('interrupted', `${url.host} gave no complete reply: ${reason.replace(/\.?$/, '.')}`, {
    retryable: true,
    effect: 'unknown',
  });
}

/** Follows no redirect. */
export async function fetchOnce(url: URL, init: RequestInit, env: Env): Promise<Response> {
  const send = outboundFetch(env, { keepAlive: ['GET', 'HEAD'].includes(init.method ?? 'GET') });
  try {
    return await send(url, { ...init, redirect: 'manual' });
  } catch (thrown) {
    throw wireFailure(url, thrown);
  }
}

/** GitHub, for one, signals a rate limit with 403, and asks for a minute's wait when it names no time. */
function waitAskedFor({ status, headers }: Response, said: string): number | undefined {
  const wait = retryAfterSeconds(headers);
  if (wait !== undefined || (status !== 403 && status !== 429)) return wait;
  return quotaResetSeconds(headers) ?? (/secondary rate limit/i.test(said) ? 60 : undefined);
}

function verdictOn(status: number, wait: number | undefined): FailureOptions {
  const again = { retryable: true, retryAfterSeconds: wait };
  if ([408, 425, 429, 503].includes(status)) return again;
  if ([501, 505].includes(status)) return {};
  // A server, or a gateway in front of it, can fail after the work is done.
  if (status >= 500) return { ...again, effect: 'unknown' };
  if (wait !== undefined) return again;
  const then = 'then continue the run with `planwright retry`.';
  if (status === 401 || status === 403) return { hint: `Check the credential and what it may do, ${then}` };
  return status === 402 ? { hint: `Add credit to the account, ${then}` } : {};
}

export function statusFailure(who: string, response: Response, said: string): PlanwrightError {
  const { status } = response;
  const wait = waitAskedFor(response, said);
  const code = status === 403 && wait !== undefined ? 'rate-limit' : (CODES[status] ?? 'http-status');
  return new PlanwrightError(
    code,
    `${who} answered HTTP ${status}${said ? `: ${said}` : '.'}`,
    verdictOn(status, wait),
  );
}
