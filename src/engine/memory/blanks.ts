// Takes one request's values out of its plan, so that the rest can serve another.
import { isObject, type Json, mapValues } from '../../plan/json.js';
import { FUNCTION_WORDS, splitWords, WORD } from '../../text/words.js';

export const BLANK = '…';

const PATH = String.raw`\b(?:tasks|inputs|secrets|item|output|run)\b(?:\.[\w-]+|\[\d+\]|\["[^"]*"\])*`;
const ORIGIN = String.raw`https?://[\w.:-]+`;
const PIECES = new RegExp(String.raw`(${PATH}|\$\d+)|('[^']*'|"[^"]*")|(${ORIGIN})|${WORD}`, 'gu');
const ONLY_REFERENCE = new RegExp(String.raw`^\$\{\{ *${PATH} *\}\}$`);

export const isReference = (value: Json): boolean => typeof value === 'string' && ONLY_REFERENCE.test(value);

/** Within a sentence, "May", "US" and "Will" are values, though their small forms only join words. */
function joiningWords(goal: string): Set<string> {
  const names = splitWords(goal.match(/(?<=[^.!?\s]\s{1,3})(?!I\b)\p{Lu}\p{L}*/gu)?.join(' ') ?? '');
  return new Set([...FUNCTION_WORDS].filter((word) => !names.includes(word)));
}

/** The words of the past goal that the new one lacks. */
export function formerWords(past: string, goal: string): Set<string> {
  const [said, joining] = [new Set(splitWords(goal)), joiningWords(past)];
  return new Set(splitWords(past).filter((word) => !said.has(word) && !joining.has(word)));
}

/** Those too that have lost both their neighbours: "from Ann to Bob" and "from Bob to Ann" share no value. */
export function displacedWords(past: string, goal: string): Set<string> {
  const [before, now, joining] = [splitWords(past), splitWords(goal), joiningWords(past)];
  const sides = (words: string[], at: number): string[] => [
    `${words[at - 1] ?? ''} <${words[at]}`,
    `${words[at]}> ${words[at + 1] ?? ''}`,
  ];
  const kept = new Set(now.flatMap((_, at) => sides(now, at)));
  return new Set(before.filter((word, at) => !joining.has(word) && !sides(before, at).some((one) => kept.has(one))));
}

export function withoutWords(text: string, former: Set<string>): string {
  return text.replace(new RegExp(WORD, 'gu'), (word) => (former.has(splitWords(word)[0] ?? '') ? BLANK : word));
}

/** Numbers and quoted text go too, since "May" may have become `'2026-05'`. References stay. */
export function blanked(value: Json, former: Set<string>): Json {
  if (Array.isArray(value)) return value.map((item) => blanked(item, former));
  if (isObject(value)) return mapValues(value, (item) => blanked(item, former));
  if (typeof value !== 'string') return value === null ? value : BLANK;
  return value.replace(PIECES, (piece, path?: string, quoted?: string, origin?: string) => {
    if (path !== undefined) return piece;
    if (origin !== undefined) return withoutWords(piece, former);
    if (quoted !== undefined) return `${piece[0]}${BLANK}${piece[0]}`;
    return /\p{N}/u.test(piece) && !/^v\d$/.test(piece) ? BLANK : withoutWords(piece, former);
  });
}
