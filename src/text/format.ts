// The workflow bundle includes this file, so it imports nothing and uses no locale data.

/* oxlint-disable no-control-regex -- finding control codes is the job */
const ESCAPE_SEQUENCES = /(?:\u001b\[|\u009b)[0-?]*[ -/]*[@-~]|\u001b\][^\u0007\u001b]*(?:\u0007|\u001b\\)/g;
// Direction overrides are included because they can make one command read as another.
const CONTROLS = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;
/* oxlint-enable no-control-regex */

/** The text without anything that a terminal would act on. Line feeds and tabs stay. */
export function plain(text: string): string {
  return text.replace(ESCAPE_SEQUENCES, '').replace(CONTROLS, '');
}

export function singleLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** `plain`, on a single line, so that the text cannot pose as a line of ours. */
export function oneLine(text: string): string {
  return singleLine(plain(text));
}

/** The words of a list that is written with spaces between them. */
export function setOf(words: string): Set<string> {
  return new Set(words.trim().split(/\s+/));
}

/** `12,345`. */
export function thousands(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** `1 task`, `2,000 tasks`. */
export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${thousands(count)} ${count === 1 ? noun : many}`;
}

/** `a, b and 3 more`. */
export function someOf(items: string[], shown = 5): string {
  const more = items.length - shown;
  return items.slice(0, shown).join(', ') + (more > 0 ? ` and ${thousands(more)} more` : '');
}

/** The line that ends a list which was cut short, if it was. */
export function andMore(left: number, indent = '  '): string[] {
  return left > 0 ? [`${indent}… and ${thousands(left)} more`] : [];
}

/** Cents, with two more places for small amounts, so that a real cost never reads as free. */
export function usd(amount: number): string {
  if (!Number.isFinite(amount)) return 'an unknown amount';
  if (amount < 0) return `-${usd(-amount)}`;
  if (amount > 0 && amount < 0.00005) return '<$0.0001';
  if (amount < 1) return `$${amount.toFixed(4).replace(/0{1,2}$/, '')}`;
  const [dollars, cents] = amount.toFixed(2).split('.');
  return `$${thousands(Number(dollars))}.${cents}`;
}

const UNIT_PAIRS = [
  { large: 'm', small: 's', step: 1, perLarge: 60, below: 60 },
  { large: 'h', small: 'm', step: 60, perLarge: 60, below: 24 },
  { large: 'd', small: 'h', step: 3600, perLarge: 24, below: Infinity },
];

/** `250ms`, `4.2s`, `3m 20s`, `2h`, `1d 4h`. */
export function seconds(duration: number): string {
  if (duration === 0) return '0s';
  if (duration < 0.9995) return `${Math.max(1, Math.round(duration * 1000))}ms`;
  if (duration < 59.5) return `${Number(duration.toFixed(duration < 10 ? 1 : 0))}s`;
  for (const { large, small, step, perLarge, below } of UNIT_PAIRS) {
    const steps = Math.round(duration / step);
    const whole = Math.floor(steps / perLarge);
    const rest = steps % perLarge;
    if (whole < below) return rest === 0 ? `${whole}${large}` : `${whole}${large} ${rest}${small}`;
  }
  return 'an unknown time';
}
