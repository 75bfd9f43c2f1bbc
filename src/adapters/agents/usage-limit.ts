const LIMIT =
  /\b(?:usage|rate|session|weekly|daily|\d+-hour)[ _-]limit|hit your (?:\w+ )?limit|\blimit reached\b|\bout of (?:\w+ )?usage\b|\bquota\b|\b429\b/i;
const UNTIL = /\b(?:resets?|try again|retry)\b(.{3,80})/i;
const LONGEST_SECONDS = 32 * 86_400;
/** A time of day is given to the minute, and the limit may end late in that minute. */
const ROUNDING_SECONDS = 60;

/** Minutes east of UTC, for a name such as Europe/Paris. */
function offsetOf(timeZone: string | undefined, now: Date): number | undefined {
  if (timeZone === undefined) return undefined;
  try {
    const shown = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }).format(now);
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(shown) ?? [];
    return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes));
  } catch {
    return undefined;
  }
}

/** The seconds until a usage limit ends, if the text tells of one and says when. */
export async function limitEndsIn(text: string, now = new Date()): Promise<number | undefined> {
  if (!LIMIT.test(text)) return undefined;
  const [, epoch] = /(?:\||"resets_?at": ?)(\d{10})\b/i.exec(text) ?? [];
  const [, phrase] = UNTIL.exec(text) ?? [];
  const within = (seconds: number): number => Math.min(Math.max(1, Math.ceil(seconds)), LONGEST_SECONDS);
  if (epoch !== undefined) return within(Number(epoch) - now.getTime() / 1000);
  if (phrase === undefined) return undefined;
  const { parse } = await import('chrono-node/en');
  const timezone = offsetOf(/\((\w+(?:\/[\w+-]+)*)\)/.exec(phrase)?.[1], now);
  // Counted from a little earlier, or the minute that has just begun would be taken for tomorrow's.
  const isRelative = /^\s*(?:in|after)\b/i.test(phrase);
  const margin = isRelative ? 0 : ROUNDING_SECONDS;
  const instant = new Date(now.getTime() - 2 * margin * 1000);
  const [found] = parse(phrase.replace(/^\s*after\b/i, 'in'), { instant, timezone }, { forwardDate: true });
  return found && within((found.date().getTime() - now.getTime()) / 1000 + margin);
}
