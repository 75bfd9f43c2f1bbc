// Which intents a query holds, with no model.
import type { Classify } from './classifier.js';
import { refusedIn, splitClauses } from './clauses.js';
import { fallbackIntent, findIntent, type Intent, type IntentDomain, type Target } from './domain.js';
import { contains, type Evidence, evidenceFor, subIntentFor } from './evidence.js';
import { quotations } from './outline.js';
import { distinct, type Topic, topicOf } from './repeats.js';
import { findOptions, findSpecifics } from './specifics.js';
import { CUES } from './thesaurus.js';
import { possibleSlips, respelled } from './typos.js';
import { type Clause, readWords, spelled, toClause } from './words.js';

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
  topic?: Topic;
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
async function byRule(query: string, domain: IntentDomain, judge: Judge): Promise<Candidate[]> {
  const gatherEvidence = (clause: Clause): Evidence[][] =>
    domain.intents.map((intent) => evidenceFor(clause, intent)).filter((found) => found.length > 0);
  function isRefusal(clause: Clause): boolean {
    const refused = refusedIn(clause.text);
    if (!refused) return false;
    // A pattern of the domain may itself begin with a "not".
    const isPattern = gatherEvidence(clause).some(([best]) => best!.pattern !== undefined && best!.from === 0);
    const isNamed = ({ from, to, weak }: Evidence): boolean => (weak ? to === 0 : from <= 2);
    return !isPattern && gatherEvidence(refused).flat().some(isNamed);
  }
  async function isRequest(clause: Clause, previous: string): Promise<boolean> {
    // Bare alternatives are the end of a list, as in "Go, Rust or Zig?", unless the list before them is complete.
    const asks = ({ weak, from, to }: Evidence): boolean =>
      to === 0 ? findOptions(clause.text).length > 0 && findOptions(previous).length > 0 : !weak && from <= 4;
    const found = gatherEvidence(clause).flat();
    return found.some(asks) || isRefusal(clause) || (found.length > 0 && isRefusal(toClause(previous)));
  }
  const clauses = await splitClauses(query, isRequest);
  return clauses.flatMap((clause, at) => {
    const found = isRefusal(clause) ? [] : gatherEvidence(clause);
    const strongest = Math.max(...found.map((evidence) => evidence[0]!.weight));
    // Signals settle a close contest. They do not let a stray word beat a request.
    const contenders = found.filter((evidence) => evidence[0]!.weight >= strongest - SIGNAL_BOOST * 1.5);
    const isStep = clause.afterwards || clauses[at + 1]?.afterwards === true;
    const isChoice = clause.added === true && findOptions(clause.text).length > 0;
    return contenders
      .map((evidence) => judge(clause, evidence))
      .toSorted((a, b) => b.confidence - a.confidence)
      .slice(0, 1)
      .map((one) => ({ ...one, weak: one.weak && !isStep && !isChoice, topic: topicOf(one, clause) }));
  });
}

/** A word is respelled only where that makes more of a request of the query. */
async function byRuleWithTypos(query: string, domain: IntentDomain, judge: Judge): Promise<Candidate[]> {
  const worth = (some: Candidate[]): number => some.reduce((sum, one) => sum + (one.weak ? 0 : one.confidence), 0);
  let best = { query, found: await byRule(query, domain, judge) };
  const readings: [meant: string, note: string][] = [];
  for (const [typed, meant] of possibleSlips(query, domain)) {
    const other = respelled(best.query, typed, meant);
    const found = await byRule(other, domain, judge);
    if (worth(found) <= worth(best.found)) continue;
    best = { query: other, found };
    readings.push([meant, `"${typed}" is read as "${meant}".`]);
  }
  return best.found.map((one) => {
    const notes = readings.flatMap(([meant, note]) => (one.clause?.includes(meant) ? note : []));
    return { ...one, rationale: [one.rationale, ...notes].join(' ') };
  });
}

/** The query is read by its parts only when the classifier is sure of two, or of one beside a refusal. */
async function byExample(query: string, domain: IntentDomain, classify: Classify, judge: Judge): Promise<Candidate[]> {
  async function guess(clause: Clause): Promise<Candidate> {
    const { label, confidence } = await classify(clause.text);
    const intent = domain.intents.find(({ name }) => name === label)!;
    return judge(clause, [
      { intent, weight: confidence, reason: `resembles the examples of "${label}"`, from: 0, to: 0 },
    ]);
  }
  const isSure = ({ confidence }: Candidate): boolean =>
    confidence > (domain.thresholds.select + domain.thresholds.confirm) / 2;
  const clauses = await splitClauses(query, async (clause) => clause.words.length > 2 && isSure(await guess(clause)));
  const wanted = clauses.filter(({ text }) => !refusedIn(text));
  const parts = clauses.length > 1 ? (await Promise.all(wanted.map(guess))).filter(isSure) : [];
  const needed = wanted.length < clauses.length ? 1 : 2;
  return new Set(parts.map((part) => part.intent)).size >= needed ? parts : [await guess(toClause(query))];
}

/** The intents at or above the threshold to confirm, in the order in which the query wants them. */
export async function identifyIntents(
  query: string,
  domain: IntentDomain,
  { classify, hints = [] }: IdentifyOptions = {},
): Promise<Selection[]> {
  const judge = createJudge(
    query,
    hints.flatMap((hint) => findIntent(domain, hint)?.intent.name ?? []),
  );
  const candidates = [
    ...(classify ? await byExample(query, domain, classify, judge) : []),
    ...(await byRuleWithTypos(query, domain, judge)),
  ];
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
