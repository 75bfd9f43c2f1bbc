// Sequencing rules: the limits, and which kinds of work come before which.
import { readSections } from '../text/markdown.js';
import { ownLines, prose, readTableRows } from './outline.js';

export interface SequencingRules {
  maxIntents: number;
  maxParallel: number;
  maxReplans: number;
  /** Pairs of words for what comes earlier and later, such as `decisions` and `design`; `*` is everything else. */
  precedence: [string, string][];
  /** Nothing is known of what is independent, so the intents run one by one in order of priority. */
  byPriority?: true;
}

const LIMITS = { maxIntents: 4, maxParallel: 3, maxReplans: 3 };

export const BUILT_IN_RULES: SequencingRules = {
  ...LIMITS,
  precedence: [
    ['clarify', '*'],
    ['decide', 'design'],
    ['design', 'validate'],
  ],
};

export const PRIORITY_RULES: SequencingRules = { ...LIMITS, precedence: [], byPriority: true };

const WORD = String.raw`[\p{L}\p{N}_-]{1,100}`;
const FIRST = new RegExp(String.raw`\*\*(${WORD}) first\*\*`, 'giu');
const BEFORE = new RegExp(
  String.raw`(${WORD}) (?:(?:should|must|always) )?(?:precedes?|(?:comes? |runs? )?before) (${WORD}(?:(?:,| or| and) ${WORD}){0,9})`,
  'giu',
);
const ARROW = new RegExp(String.raw`(${WORD}) ?(?:→|->) ?(?=(${WORD}))`, 'gu');

/** The file is prose. Words in it that name no intent of the domain are passed over when the pairs are applied. */
export function readRules(text: string): SequencingRules {
  const lines = readSections(prose(`# Rules\n\n${text}`)).flatMap(ownLines);
  const sentences = lines.join('\n').replaceAll('`', '');
  const rows = readTableRows(lines);
  const limit = (about: RegExp, usual: number, least: number): number => {
    const value = rows.find(([name = '', count = '']) => about.test(name) && /^\d+$/.test(count))?.[1];
    return value === undefined ? usual : Math.max(least, Number(value));
  };
  type Pair = [string, string];
  return {
    maxIntents: limit(/max.* intents/i, LIMITS.maxIntents, 1),
    maxParallel: limit(/max.* parallel/i, LIMITS.maxParallel, 1),
    maxReplans: limit(/max.*(replan|iteration)/i, LIMITS.maxReplans, 0),
    precedence: [
      ...Array.from(sentences.matchAll(FIRST), (match): Pair => [match[1]!, '*']),
      ...[...sentences.matchAll(BEFORE)].flatMap((match) =>
        match[2]!.split(/(?:,| or| and) /).map((later): Pair => [match[1]!, later]),
      ),
      ...Array.from(text.matchAll(ARROW), (match): Pair => [match[1]!, match[2]!]),
    ],
  };
}
