// Words that are one slip away from a word that asks for something.
import { isOneSlipFrom } from '../plan/suggest.js';
import { FUNCTION_WORDS, stem } from '../text/words.js';
import type { IntentDomain } from './domain.js';
import { entryFor } from './thesaurus.js';
import { readWords } from './words.js';

const ASKING = ['should', 'whether', 'which', 'better', 'between', 'versus', 'help', 'please', 'feedback', 'thoughts'];
const SHORTEST = 4;
const MOST = 8;

/** Each may be a real word, such as "decade", so it is for the caller to see whether the other reads better. */
export function possibleSlips(query: string, { intents }: IntentDomain): [typed: string, meant: string][] {
  const phrases = intents.flatMap(({ name, patterns }) => {
    const { verbs = [], loose = [] } = entryFor(name) ?? {};
    return [name, ...verbs, ...loose, ...patterns];
  });
  const known = [...new Set([...ASKING, ...readWords(phrases.join(' ')).map(({ form }) => form)])];
  const stems = new Set(known.map(stem));
  const slips = readWords(query).flatMap(({ form, stem: root, start, end }): [string, string][] => {
    if (form.length < SHORTEST - 1 || stems.has(root) || FUNCTION_WORDS.has(form)) return [];
    // A short word with another letter in it is mostly another word.
    const isLike = (word: string): boolean =>
      form.length > SHORTEST + 1 ||
      form.length < word.length ||
      Array.from(word).every((letter) => form.includes(letter));
    const meant = known.find((word) => word.length >= SHORTEST && isOneSlipFrom(form, word) && isLike(word));
    return meant === undefined ? [] : [[query.slice(start, end), meant]];
  });
  return [...new Map(slips)].slice(0, MOST);
}

export function respelled(query: string, typed: string, meant: string): string {
  return query.replace(/\p{L}+/gu, (word) => (word === typed ? meant : word));
}
