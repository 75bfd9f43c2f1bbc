// Whether two clauses with one intent are two requests, or one that is said twice.
import type { Selection } from './identify.js';
import { findOptions } from './specifics.js';
import { entryFor, THINKING } from './thesaurus.js';
import { type Clause, keywordStems, readWords } from './words.js';

export interface Topic {
  stems: string[];
  /** It cannot be a mere remark on the clause before, as "Which is better for analytics?" is. */
  standsAlone: boolean;
}

/** Nothing, where the clause says only "it" or "my approach". */
export function topicOf({ intent, subject = '' }: Selection, { text, added = false }: Clause): Topic | undefined {
  const kind = entryFor(intent.name)?.kind;
  const options = kind === 'decide' ? findOptions(text) : [];
  const words = readWords(options.join(' ') || subject).filter(({ form }) => !THINKING.has(form));
  const stems = words.flatMap(({ form }) => keywordStems(form));
  const standsAlone = added || options.length > 0 || (kind !== 'decide' && kind !== 'consult');
  return stems.length > 0 ? { stems, standsAlone } : undefined;
}

const covers = (a: Topic, b: Topic): boolean => b.stems.every((stem) => a.stems.includes(stem));

function repeats(later: Selection, earlier: Selection): boolean {
  if ((later.sub ?? later.intent) !== (earlier.sub ?? earlier.intent)) return false;
  const [a, b] = [earlier.topic, later.topic];
  if (!a || !b || !b.standsAlone || covers(a, b) || covers(b, a)) return true;
  // "Help me decide on a database. Postgres or Mongo?"
  return !a.standsAlone && later.subject === later.clause && !later.afterwards;
}

/** One selection for each request, at its first place, with its best confidence and the words that say most. */
export function distinct(selections: Selection[]): Selection[] {
  const kept: Selection[] = [];
  for (const one of selections) {
    const at = kept.findLastIndex((earlier) => repeats(one, earlier));
    const earlier = kept[at];
    if (!earlier) {
      kept.push(one);
      continue;
    }
    const best = one.confidence > earlier.confidence ? one : earlier;
    const { clause, subject, topic } = [earlier, one].find((some) => some.topic?.standsAlone) ?? best;
    kept[at] = { ...best, clause, subject, topic, afterwards: earlier.afterwards };
  }
  return kept;
}
