// How much one caller may ask. Each server counts for itself.
import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import type { Config } from '../src/adapters/config/index.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { tooLarge } from '../src/plan/limits.js';
import { thousands } from '../src/text/format.js';

export type Limits = Required<NonNullable<NonNullable<Config['server']>['limits']>>;

export function limitsOf({ server = {} }: Config): Limits {
  return { bodyMb: 16, requestsPerMinute: 6000, streams: 100, ...server.limits };
}

export function tooMany(limit: string, retryAfterSeconds: number): PlanwrightError {
  return new PlanwrightError('too-many-requests', `The limit is ${limit}.`, {
    hint: `Try again in ${Math.ceil(retryAfterSeconds)} s.`,
    retryAfterSeconds,
    retryable: true,
  });
}

/** Gives a function that counts one more for a key, and throws once there are too many in a minute. */
export function perMinute(most: number, what: string): (key: string) => Promise<void> {
  const limiter = new RateLimiterMemory({ points: most, duration: 60 });
  return async (key) => {
    await limiter.consume(key).catch(({ msBeforeNext }: RateLimiterRes) => {
      throw tooMany(`${thousands(most)} ${what} a minute`, msBeforeNext / 1000);
    });
  };
}

export function limitBody(megabytes: number): MiddlewareHandler {
  const maxSize = megabytes * 2 ** 20;
  return bodyLimit({
    maxSize,
    onError(c) {
      // The rest of the body is left unread, so the connection cannot carry another request.
      c.header('Connection', 'close');
      throw tooLarge('The request', maxSize, 'Keep bulk data in files that tasks read, or raise server.limits.bodyMb.');
    },
  });
}
