import { z } from 'zod';

const SECONDS_IN: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 0.001],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, 86_400],
  [/^(w|weeks?)$/, 604_800],
];
const NUMBER = String.raw`(?:\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})`;
const PLAIN = new RegExp(`^${NUMBER}$`);
const ISO = new RegExp(`^p((?:${NUMBER}[wd]){0,2})(?:t((?:${NUMBER}[hms]){1,3}))?$`);
const DOLLARS = new RegExp(String.raw`^(?:us\$|\$|usd)?(\d{1,3}(?:,\d{3})+\.\d+|${NUMBER})(?:\$|usd)?$`);

/** Seconds in `90`, `90s`, `1.5h`, `2 min`, `1h 30m` or `PT5M`. */
export function parseDuration(text: string): number | undefined {
  const lower = text.trim().toLowerCase();
  if (PLAIN.test(lower)) return Number(lower);
  const iso = ISO.exec(lower);
  const parts = iso ? (iso[1] ?? '') + (iso[2] ?? '') : lower;
  let seconds = 0;
  let read = 0;
  for (const [part, amount, unit = ''] of parts.matchAll(new RegExp(String.raw`(${NUMBER})\s*([a-z]+)\s*`, 'gy'))) {
    const factor = SECONDS_IN.find(([names]) => names.test(unit))?.[1];
    if (factor === undefined) return undefined;
    seconds += Number(amount) * factor;
    read += part.length;
  }
  return read > 0 && read === parts.length ? seconds : undefined;
}

/** Dollars in `5`, `$5` or `5 USD`. `1,500` is refused: its comma is a decimal point in much of the world. */
export function parseUsd(text: string): number | undefined {
  const amount = DOLLARS.exec(
    text
      .trim()
      .toLowerCase()
      .replace(/(?<=\D)\s+|\s+(?=\D)/g, ''),
  )?.[1];
  return amount === undefined ? undefined : Number(amount.replaceAll(',', ''));
}

function quantity(parse: (text: string) => number | undefined, expected: string): z.ZodType<number, number | string> {
  return z.union([z.number(), z.string()], { error: `expected ${expected}` }).transform((given, context) => {
    const value = typeof given === 'number' ? given : parse(given);
    if (value !== undefined && value >= 0) return value;
    context.addIssue({ code: 'custom', message: `${JSON.stringify(given)} is not ${expected}` });
    return z.NEVER;
  });
}

/** Read as seconds. */
export const duration = quantity(parseDuration, 'a duration such as 90s, 5m or 1.5h');
export const usd = quantity(parseUsd, 'an amount in US dollars such as 5 or $0.25');
