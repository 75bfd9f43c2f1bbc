// What one clause says for each intent, by rule.
import { memoized } from '../plan/memoized.js';
import { FUNCTION_WORDS } from '../text/words.js';
import type { Intent, SubIntent } from './domain.js';
import { findSpecifics } from './specifics.js';
import { entryFor, REQUEST_LEAD, THINKING } from './thesaurus.js';
import { type Clause, keywordStems, readWords, spelled, type Word } from './words.js';

const WEIGHTS = { exact: 0.9, name: 0.85, paraphrase: 0.7, partial: 0.6, lastResort: 0.55, topic: 0.5, related: 0.4 };
const PARTIAL_SHARE = 0.6;
/** With this many, the classifier knows better than a name: "time" and "transfer" turn up everywhere. */
const ENOUGH_EXAMPLES = 20;

export interface Evidence {
  intent: Intent;
  weight: number;
  /** Ends the sentence "The query ...". */
  reason: string;
  pattern?: string;
  /** The words that ask, by their indexes in the clause; what follows them is the subject. */
  from: number;
  to: number;
  /** It may be mere background, such as a symptom, and then yields to a request anywhere in the query. */
  weak?: boolean;
}

type Found = Omit<Evidence, 'intent'>;

function indexOfStems(words: Word[], stems: string[], from = 0): number {
  for (let at = from; at + stems.length <= words.length; at++) {
    if (stems.every((stem, offset) => words[at + offset]!.stem === stem)) return at;
  }
  return -1;
}

// A domain's phrases are tried against every clause, and reading them is most of the work.
const MOST_PHRASES = 10_000;
const phraseStems = memoized((phrase) => readWords(phrase).map((word) => word.stem), MOST_PHRASES);
const phraseKeywords = memoized(keywordStems, MOST_PHRASES);
const patternParts = memoized((pattern) => {
  const parts = pattern.split(/\b[XYZ]\b|\.\.\.|[…*]/).map(readWords);
  return parts.filter((part) => part.length > 0);
}, MOST_PHRASES);

export function contains(words: Word[], phrase: string): boolean {
  const stems = phraseStems(phrase);
  return stems.length > 0 && indexOfStems(words, stems) >= 0;
}

function exactly(words: Word[], parts: Word[][]): [number, number] | undefined {
  let span: [number, number] | undefined;
  let position = 0;
  for (const part of parts) {
    const at = indexOfStems(
      words,
      part.map((word) => word.stem),
      position,
    );
    if (at < 0) return undefined;
    span ??= [at, at + part.length];
    position = at + part.length + 1;
  }
  return span;
}

/** The pattern's first word and most of its meaning, in order, with other words allowed between. */
function partly(words: Word[], wanted: Word[]): [number, number] | undefined {
  const worth = (word: Word): number => (FUNCTION_WORDS.has(word.form) ? 0.3 : 1);
  const found: number[] = [];
  let matched = 0;
  let meaningful = false;
  for (const word of wanted) {
    const after = (found.at(-1) ?? -1) + 1;
    const at = indexOfStems(found.length > 0 ? words.slice(0, after + 4) : words, [word.stem], after);
    if (at < 0 && found.length === 0) return undefined;
    if (at < 0) continue;
    found.push(at);
    matched += worth(word);
    meaningful ||= worth(word) === 1;
  }
  const whole = wanted.reduce((sum, word) => sum + worth(word), 0);
  if (!meaningful || found.length < 2 || matched / whole < PARTIAL_SHARE) return undefined;
  const gap = found.findIndex((at, index) => at !== found[0]! + index);
  return [found[0]!, found[0]! + (gap < 0 ? found.length : gap)];
}

function byPattern({ words }: Clause, pattern: string): Found[] {
  const parts = patternParts(pattern);
  const exact = exactly(words, parts);
  const span = exact ?? partly(words, parts.flat());
  if (!span) return [];
  const reason = `${exact ? 'matches' : 'partly matches'} "${pattern}"`;
  return [{ weight: exact ? WEIGHTS.exact : WEIGHTS.partial, reason, pattern, from: span[0], to: span[1] }];
}

function intentVocabulary(intent: Intent): Set<string> {
  const ofSubs = intent.subIntents.flatMap((sub) => [...sub.keywords, ...sub.examples]);
  return new Set([intent.name, ...intent.patterns, ...ofSubs].flatMap(phraseKeywords));
}

/** Whether the verb's object is a piece of thinking, a topic of the intent, or only "it". */
function hasFittingObject(after: Word[], intent: Intent): boolean {
  const start = after.findIndex(({ form }) => !/^(?:a|the|my|this|that|these|those|it|them|me)$/.test(form));
  if (start < 0 || /^(?:between|whether|if|which)$/.test(after[start]!.form)) return true;
  const end = after.findIndex(({ form }, at) => at >= start && FUNCTION_WORDS.has(form));
  const head = after.slice(start, end < 0 ? undefined : end).at(-1);
  return head === undefined || THINKING.has(head.form) || intentVocabulary(intent).has(head.stem);
}

/** A name is evidence where it is the verb of a request, and not where it is the topic of one. */
function byVerb({ words }: Clause, intent: Intent): Found[] {
  const entry = entryFor(intent.name);
  const verbs = new Set([intent.name, ...(entry?.verbs ?? []), ...(entry?.loose ?? [])]);
  return [...verbs].flatMap((verb) => {
    const stems = phraseStems(verb);
    const from = stems.length > 0 ? indexOfStems(words, stems) : -1;
    const lead = words
      .slice(0, from)
      .map((word) => `${word.form} `)
      .join('');
    if (from < 0 || from > 12 || !REQUEST_LEAD.test(lead)) return [];
    const to = from + stems.length;
    const doubtful = entry && (entry.loose?.includes(verb) || (/\bhow /.test(lead) && !entry.askedWithHow));
    if (doubtful && !hasFittingObject(words.slice(to), intent)) return [];
    return [
      {
        weight: doubtful && verb !== intent.name ? WEIGHTS.paraphrase : WEIGHTS.name,
        reason: `asks to "${verb}"`,
        from,
        to,
      },
    ];
  });
}

function byPhrase({ words }: Clause, phrases: RegExp | undefined, weight: number): Found[] {
  const spelling = spelled(words);
  const match = phrases?.exec(spelling);
  if (!match) return [];
  const said = match[0].trim();
  const from = spelling.slice(0, match.index).split(' ').length - 1;
  const to = from + (said === '' ? 0 : said.split(' ').length);
  return [{ weight, reason: said === '' ? 'lists alternatives' : `says "${said}"`, from, to }];
}

function byThesaurus(clause: Clause, intent: Intent): Found[] {
  const entry = entryFor(intent.name);
  const lastResort = byPhrase(clause, entry?.lastResort, WEIGHTS.lastResort);
  return [
    ...byVerb(clause, intent),
    ...byPhrase(clause, entry?.phrases, WEIGHTS.paraphrase),
    ...lastResort.map((found) => ({
      ...found,
      weak: found.from > 0 || (found.to === 0 && !clause.text.endsWith('?')),
    })),
  ];
}

function byTopic({ words }: Clause, intent: Intent): Found[] {
  const whole = { from: 0, to: 0, weak: true };
  // Outside the thesaurus a name is usually a noun, such as `refund`, and means what it says wherever it stands.
  const topics = [...(entryFor(intent.name) ? [] : [intent.name]), ...intent.subIntents.flatMap((sub) => sub.keywords)];
  const topic = topics.find((one) => contains(words, one));
  if (topic) return [{ ...whole, weight: WEIGHTS.topic, reason: `mentions "${topic}"` }];
  const vocabulary = intentVocabulary(intent);
  const shared = words.find(({ stem }) => vocabulary.has(stem));
  return shared ? [{ ...whole, weight: WEIGHTS.related, reason: `uses the word "${shared.form}"` }] : [];
}

/** All that speaks for the intent, strongest first. */
export function evidenceFor(clause: Clause, intent: Intent): Evidence[] {
  const learnt = intent.examples.length >= ENOUGH_EXAMPLES;
  const phrases = [...intent.patterns, ...(learnt ? [] : intent.subIntents.flatMap((sub) => sub.examples))];
  const found = [
    ...phrases.flatMap((pattern) => byPattern(clause, pattern)),
    ...(learnt ? [] : [...byThesaurus(clause, intent), ...byTopic(clause, intent)]),
  ];
  return found.map((one) => ({ ...one, intent })).toSorted((a, b) => b.weight - a.weight);
}

const COUNTED = /\b(?:(?:\d[\d,.]{0,20}[km]?|thousand|million|daily|monthly|active|concurrent) ){1,4}\w+/gi;

/** The sub-intent that shares most with the text, by the words that tell them apart. The first, if none does. */
export function subIntentFor(text: string, intent: Intent): SubIntent | undefined {
  const parent = keywordStems(intent.name);
  // "For a million users" gives a size, and does not make it a matter of user experience.
  const stems = keywordStems(text.replace(COUNTED, '')).filter((stem) => stem !== 'go' && !parent.includes(stem));
  const technical = findSpecifics(text).technology !== undefined || /\btech/i.test(text);
  const said = [...new Set([...(technical ? keywordStems('technical') : []), ...stems])];
  const words = readWords(text);
  const vocabularies = intent.subIntents.map(
    ({ name, keywords, examples }) => new Set([name, ...keywords, ...examples].flatMap(keywordStems)),
  );
  const worth = (stem: string): number =>
    0.9 ** said.indexOf(stem) / vocabularies.filter((one) => one.has(stem)).length;
  const scores = intent.subIntents.map(({ keywords }, index) => {
    const shared = said.filter((stem) => vocabularies[index]!.has(stem));
    const phrases = keywords.filter((keyword) => contains(words, keyword));
    return shared.reduce((sum, stem) => sum + worth(stem), phrases.length);
  });
  return intent.subIntents[scores.indexOf(Math.max(...scores))];
}
