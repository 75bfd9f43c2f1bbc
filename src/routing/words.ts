// Cuts text into words, in a form that evens out spelling, inflection and person.
import { FUNCTION_WORDS, stem, WORD } from '../text/words.js';

export interface Word {
  /** Lower case, with contractions undone and `we` read as `I`. */
  form: string;
  stem: string;
  /** Its place in the text. */
  start: number;
  end: number;
}

export interface Clause {
  text: string;
  words: Word[];
  /** The user put it after the clause before, with a word such as "then". */
  afterwards: boolean;
  /** The user added it to the clause before, with a word such as "and". */
  added?: boolean;
}

/** The thesaurus and the patterns are written in the first person singular. */
const SAME: Record<string, string> = {
  we: 'i',
  us: 'me',
  our: 'my',
  an: 'a',
  am: 'is',
  are: 'is',
  versus: 'vs',
  im: 'i is',
  whats: 'what is',
  "can't": 'can not',
  cannot: 'can not',
  "won't": 'will not',
  "let's": 'let me',
  tradeoffs: 'trade offs',
  tradeoff: 'trade off',
};
const ENDINGS: Record<string, string> = {
  "n't": 'not',
  "'m": 'is',
  "'re": 'is',
  "'s": 'is',
  "'ve": 'have',
  "'d": 'would',
  "'ll": 'will',
};

const WORD_OR_CONTRACTION = new RegExp(String.raw`(?:${WORD})(?:['’]\p{L}{1,2}\b)?`, 'gu');

function expandForms(raw: string): string[] {
  const lower = raw.toLowerCase().replaceAll('’', "'");
  if (Object.hasOwn(SAME, lower)) return SAME[lower]!.split(' ');
  const [, head, ending] = /^(.+?)(n't|'(?:m|re|s|ve|d|ll))$/.exec(lower) ?? [];
  return head && ending ? [...expandForms(head), ENDINGS[ending]!] : [lower];
}

export function readWords(text: string): Word[] {
  return [...text.matchAll(WORD_OR_CONTRACTION)].flatMap(({ 0: raw, index: start }) =>
    expandForms(raw).map((form) => ({ form, stem: stem(form), start, end: start + raw.length })),
  );
}

/** The stems of the words that carry meaning. */
export function keywordStems(text: string): string[] {
  return readWords(text).flatMap((word) => (FUNCTION_WORDS.has(word.form) ? [] : word.stem));
}

export function spelled(words: Word[]): string {
  return words.map((word) => word.form).join(' ');
}

export function toClause(text: string): Clause {
  return { text, words: readWords(text), afterwards: false };
}
