// Whether two pieces of prose speak of the same thing, as far as their words can show.
import { splitWords, stem } from '../text/words.js';
import { setOf } from '../text/format.js';

const COMMON =
  setOf(`a all an and any are as at be been but by can do does each for from has have if in into is it its may must no not of on
  one only or our out should so than that the their them then there these they this to up use used uses using via was we
  were when which will with without you support add exist exists new now`);

const isHan = (word = ''): boolean => /^\p{sc=Han}/u.test(word);

/** The stems of the words that carry meaning. A Chinese character says little alone, so neighbours count in pairs. */
export function vocabulary(text: string): Set<string> {
  const terms = splitWords(text).flatMap((word, at, words) => {
    if (isHan(word)) return isHan(words[at + 1]) ? word + words[at + 1] : [];
    return word.length > 1 && !COMMON.has(word) ? stem(word) : [];
  });
  return new Set(terms);
}

/** The share of the phrase's words that are among `words`. */
export function sharedFraction(phrase: string, words: ReadonlySet<string>): number {
  const wanted = [...vocabulary(phrase)];
  return wanted.length === 0 ? 0 : wanted.filter((word) => words.has(word)).length / wanted.length;
}

/** Whether the text has `id` as a whole word. */
export function cites(text: string, id: string): boolean {
  const escaped = id.replace(/[^\w]/g, '\\$&');
  return new RegExp(String.raw`(?<![\w.])${escaped}(?![A-Za-z\d]|\.\d)`).test(text);
}
