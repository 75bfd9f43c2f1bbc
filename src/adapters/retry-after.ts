/** A time is measured on the sender's clock, which may differ from ours. */
function senderNow(headers: Pick<Headers, 'get'>, nowMs: number): number {
  return Date.parse(headers.get('date') ?? '') || nowMs;
}

/** The seconds that `Retry-After` asks for, as a number or as a date. */
export function retryAfterSeconds(headers: Pick<Headers, 'get'>, nowMs = Date.now()): number | undefined {
  const header = headers.get('retry-after')?.trim() ?? '';
  if (/^\d{1,9}(\.\d+)?$/.test(header)) return Number(header);
  const wait = /[a-z]{3}/i.test(header) ? Date.parse(header) - senderNow(headers, nowMs) : NaN;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait / 1000);
}

/** The seconds until a used-up quota is renewed. Its `reset` header is a time since 1970, or a wait. */
export function quotaResetSeconds(headers: Pick<Headers, 'get'>, nowMs = Date.now()): number | undefined {
  const prefix = ['x-ratelimit', 'x-rate-limit', 'ratelimit'].find((name) => headers.get(`${name}-remaining`) === '0');
  const header = (prefix && headers.get(`${prefix}-reset`)) ?? '';
  if (!/^\d{1,13}(\.\d+)?$/.test(header)) return undefined;
  const reset = Number(header);
  if (reset < 1e9) return reset;
  const resetMs = reset < 1e12 ? reset * 1000 : reset;
  return Math.max(1, (resetMs - senderNow(headers, nowMs)) / 1000);
}
