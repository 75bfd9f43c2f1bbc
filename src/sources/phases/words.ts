// Whether two pieces of prose speak of the same thing, as far as their words can show.
import { setOf } from '../../views/text.js';

const COMMON =
  setOf(`a all an and any are as at be been but by can do does each for from has have if in into is it its may must no not of on
  one only or our out should so than that the their them then there these they this to up use used uses using via was we
  were when which will with without you support add exist exists new now`);

const stem = (word: string): string => (word.length > 3 ? word.replace(/(?:ing|ed|es|(?<!s)s|e)$/, '') : word);

export function wordsOf(text: string): Set<string> {
  const words = new Set<string>();
  for (const [run] of text.toLowerCase().matchAll(/\p{sc=Han}+|(?:(?!\p{sc=Han})[\p{L}\p{N}])+/gu)) {
    if (/^\p{sc=Han}/u.test(run)) for (let at = 1; at < run.length; at++) words.add(run.slice(at - 1, at + 1));
    else if (run.length > 1 && !COMMON.has(run)) words.add(stem(run));
  }
  return words;
}

/** The share of the phrase's words that are among `words`. */
export function shareIn(phrase: string, words: ReadonlySet<string>): number {
  const wanted = [...wordsOf(phrase)];
  return wanted.length === 0 ? 0 : wanted.filter((word) => words.has(word)).length / wanted.length;
}

/** Whether the text has `id` as a whole word. */
export function cites(text: string, id: string): boolean {
  const escaped = id.replace(/[^\w]/g, '\\$&');
  return new RegExp(String.raw`(?<![\w.])${escaped}(?![A-Za-z\d]|\.\d)`).test(text);
}
