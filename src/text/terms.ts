// Text as a search sees it.
import { setOf } from './format.js';
import { splitWords, stem } from './words.js';

const NOISE =
  setOf(`a an and any are as at be by can could do for from help i if in into is it its me my need of on or our please
   that the then this to use using want was we will with would you your api tool`);
/** Longer stems are cut, so that `calculator` finds `calculate` and `authorise` finds `authorize`. */
const TERM_LENGTH = 6;
const MOST_CLAUSES = 12;

export function searchTerms(text: string): string[] {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').replace(/\p{N}+/gu, ' ');
  return splitWords(spaced).flatMap((word) => (NOISE.has(word) ? [] : stem(word).slice(0, TERM_LENGTH)));
}

/** The parts of a request that may each ask for something. A part of one word belongs to the next. */
export function clausesOf(text: string): string[] {
  const clauses: string[] = [];
  for (const part of text.split(/(?<=[.;?!,]\s|[\n。；，])|(?=\s(?:and|then)\s)/i)) {
    const joins = clauses.length >= MOST_CLAUSES || searchTerms(clauses.at(-1) ?? 'one two').length < 2;
    if (joins) clauses[clauses.length - 1] += part;
    else clauses.push(part);
  }
  return clauses;
}
