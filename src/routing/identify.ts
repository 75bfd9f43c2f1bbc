// Which intents a query holds, with no model.
import type { Classify } from './classifier.js';
import { fallbackIntent, findIntent, type Intent, type IntentDomain, type Target } from './domain.js';
import { contains, type Evidence, evidenceFor, subIntentFor } from './evidence.js';
import { quotations } from './outline.js';
import { findSpecifics } from './specifics.js';
import { CUES } from './thesaurus.js';
import { type Clause, readWords, spelled, splitClauses, toClause } from './words.js';

const SIGNAL_BOOST = 0.05;
const HINT_BOOST = 0.1;

export interface Selection extends Target {
  confidence: number;
  addedBy: 'detection' | 'model' | 'caller' | 'dependency' | 'fallback';
  patterns: string[];
  signals: string[];
  rationale: string;
  /** The part of the query that asks for it. */
  clause?: string;
  /** What it is asked about: the clause without the words that ask. */
  subject?: string;
  /** The user wants it after the selection before it. */
  afterwards?: boolean;
  /** The caller named the sub-intent, and expects that name back. */
  byOwnName?: boolean;
  /** The caller's word on whether to confirm it, which overrides the threshold. */
  confirm?: boolean;
}

export interface IdentifyOptions {
  classify?: Classify;
  /** Intents that an earlier step pointed to. */
  hints?: string[];
}

export function selection(
  target: Target,
  confidence: number,
  addedBy: Selection['addedBy'],
  rationale: string,
): Selection {
  return {
    ...target,
    confidence: Math.round(Math.min(1, confidence) * 100) / 100,
    addedBy,
    patterns: [],
    signals: [],
    rationale,
  };
}

function signalFinder(query: string): (intent: Intent) => string[] {
  const words = readWords(query);
  const [spelling, specifics] = [spelled(words), findSpecifics(query)];
  const holds = (signal: string): boolean =>
    quotations(signal).some((phrase) => contains(words, phrase)) ||
    (!/^no\b/i.test(signal) && CUES.some(([about, sees]) => about.test(signal) && sees(spelling, specifics)));
  return (intent) => intent.signals.filter(holds);
}

type Candidate = Selection & { weak?: boolean };
type Judge = (clause: Clause, evidence: Evidence[]) => Candidate;

function createJudge(query: string, hints: string[]): Judge {
  const signalsOf = signalFinder(query);
  return (clause, evidence) => {
    const { intent, weight, reason, to, weak } = evidence[0]!;
    const signals = signalsOf(intent);
    const confidence = weight + signals.length * SIGNAL_BOOST + (hints.includes(intent.name) ? HINT_BOOST : 0);
    const rationale = [`The query ${reason}.`, ...signals.map((signal) => `Signal: ${signal}.`)].join(' ');
    return {
      ...selection({ intent, sub: subIntentFor(clause.text, intent) }, confidence, 'detection', rationale),
      patterns: evidence.flatMap((one) => (one.weight === weight && one.pattern) || []),
      signals,
      clause: clause.text,
      subject: clause.text.slice(clause.words[to - 1]?.end ?? 0),
      afterwards: clause.afterwards,
      weak,
    };
  };
}

/** A clause asks for one thing: the intent with the best evidence, and of equals the one of higher priority. */
function byRule(query: string, domain: IntentDomain, judge: Judge): Candidate[] {
  const gatherEvidence = (clause: Clause): Evidence[][] =>
    domain.intents.map((intent) => evidenceFor(clause, intent)).filter((found) => found.length > 0);
  const isRequest = (clause: Clause): boolean =>
    gatherEvidence(clause)
      .flat()
      .some(({ weak, from }) => !weak && from <= 4);
  return splitClauses(query, isRequest).flatMap((clause) => {
    const found = gatherEvidence(clause);
    const strongest = Math.max(...found.map((evidence) => evidence[0]!.weight));
    // Signals settle a close contest. They do not let a stray word beat a request.
    const contenders = found.filter((evidence) => evidence[0]!.weight >= strongest - SIGNAL_BOOST * 1.5);
    return contenders
      .map((evidence) => judge(clause, evidence))
      .toSorted((a, b) => b.confidence - a.confidence)
      .slice(0, 1);
  });
}

/** The query is read as several requests only when the classifier is sure of at least two. */
function byExample(query: string, domain: IntentDomain, classify: Classify, judge: Judge): Candidate[] {
  const guess = (clause: Clause): Candidate => {
    const { label, confidence } = classify(clause.text);
    const intent = domain.intents.find(({ name }) => name === label)!;
    return judge(clause, [
      { intent, weight: confidence, reason: `resembles the examples of "${label}"`, from: 0, to: 0 },
    ]);
  };
  const isSure = ({ confidence }: Candidate): boolean =>
    confidence > (domain.thresholds.select + domain.thresholds.confirm) / 2;
  const clauses = splitClauses(query, (clause) => clause.words.length > 2 && isSure(guess(clause)));
  const parts = clauses.length > 1 ? clauses.map(guess).filter(isSure) : [];
  return new Set(parts.map((part) => part.intent)).size > 1 ? parts : [guess(toClause(query))];
}

/** One selection for each intent or sub-intent, at its first place and with its best confidence. */
export function distinct(selections: Selection[]): Selection[] {
  const best = new Map<unknown, Selection>();
  for (const one of selections) {
    const key = one.sub ?? one.intent;
    if (one.confidence > (best.get(key)?.confidence ?? -1)) best.set(key, one);
  }
  return [...best.values()];
}

/** The intents at or above the threshold to confirm, in the order of the query. */
export function identifyIntents(
  query: string,
  domain: IntentDomain,
  { classify, hints = [] }: IdentifyOptions = {},
): Selection[] {
  const judge = createJudge(
    query,
    hints.flatMap((hint) => findIntent(domain, hint)?.intent.name ?? []),
  );
  const candidates = [...(classify ? byExample(query, domain, classify, judge) : []), ...byRule(query, domain, judge)];
  const likely = candidates.filter(({ confidence }) => confidence >= domain.thresholds.confirm);
  const requests = likely.filter(({ weak }) => !weak);
  return distinct(requests.length > 0 ? requests : likely);
}

export function orFallback(selections: Selection[], domain: IntentDomain): Selection[] {
  const intent = fallbackIntent(domain);
  if (selections.length > 0 || !intent) return selections;
  const { confirm } = domain.thresholds;
  return [selection({ intent }, confirm, 'fallback', `No intent reached a confidence of ${confirm}.`)];
}

export function needsConfirmation({ confidence, addedBy, confirm }: Selection, domain: IntentDomain): boolean {
  return confirm ?? (addedBy !== 'fallback' && addedBy !== 'dependency' && confidence <= domain.thresholds.select);
}
