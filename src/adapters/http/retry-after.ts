/** The seconds that `Retry-After` asks for, as a number or as a date. */
export function retryAfterSeconds(headers: Pick<Headers, 'get'>, nowMs = Date.now()): number | undefined {
  const header = headers.get('retry-after')?.trim() ?? '';
  if (/^\d{1,9}(\.\d+)?$/.test(header)) return Number(header);
  // A date is measured on the sender's clock, which may differ from ours.
  const wait = /[a-z]{3}/i.test(header) ? Date.parse(header) - (Date.parse(headers.get('date') ?? '') || nowMs) : NaN;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait / 1000);
}
