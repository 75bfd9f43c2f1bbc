// The one way in which prose is cut into words, and in which two words are taken for the same.
import { stemmer } from 'stemmer';
import { setOf } from './format.js';
import { memoized } from '../plan/memoized.js';

/** Scripts that are written without spaces show no boundaries, so each of their characters counts as a word. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]`;
export const WORD = String.raw`${UNSPACED}|(?:(?!${UNSPACED})[\p{L}\p{M}\p{N}])+`;
const WORDS = new RegExp(WORD, 'gu');

export const FUNCTION_WORDS =
  setOf(`a the i me my you your it its this that these those is be been was were do does did have
  has had can could should would will shall may might must to of for on in at by with from about into and or but not if as so
  what which who how why when where there any some please`);

/** In lower case, and with one spelling for characters that have several. */
export function splitWords(text: string): string[] {
  return text.normalize('NFKC').toLowerCase().match(WORDS) ?? [];
}

/**
 * Porter's stem, which `validate` and `validation` share. It need not be a word: that of `query` is `queri`.
 * Porter keeps `-ure`, which would part `architecture` from `architect` and `failure` from `fail`.
 */
export const stem = memoized((word) => stemmer(word).replace(/(?<=...)ure?$/, ''), 20_000);
