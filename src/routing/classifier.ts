// A linear classifier over words, word pairs, runs of characters and, with an encoder, meaning: one support vector
// machine for each intent.
import type { Embedding, Encoder } from '../engine/memory/encoder.js';
import { dot } from '../engine/memory/linear.js';
import { type Random, seededRandom } from '../engine/random.js';
import { WORD } from '../text/words.js';
import type { IntentDomain } from './domain.js';

/** Plain data, so that it can be cached as JSON. */
export interface Classifier {
  labels: string[];
  /** How many examples it was trained on. */
  size: number;
  features: string[];
  /** For each feature, and then each of the encoder's dimensions: how many examples have it, then pairs of a label's index and a weight in thousandths. */
  rows: number[][];
}

export interface Example {
  text: string;
  /** Absent for an example of what no intent covers. */
  label?: string;
}

export type Classify = (text: string) => Promise<{ label: string; confidence: number }>;

/** Part of the cache key: change it whenever the same examples would give another classifier. */
export const CLASSIFIER_VERSION = 3;

// These were chosen on held-out parts of the CLINC150 training set.
const WORTH: Record<string, number> = { w: 1, p: 0.6, c: 0.5 };
const SLACK = 0.5;
const TOLERANCE = 0.1;
const MAX_PASSES = 40;
const LEAST_WEIGHT = 0.02;
/** An intent's own examples are fitted to score 2 and all others 0. This score is a confidence of one half. */
const EVEN_SCORE = 0.42;
const MEANING_SHARE = 0.5;
/** With an encoder, what the machine's score counts for beside the likeness to the intent's centre. */
const MACHINE_SHARE = 0.5;
/** By meaning, any text is a little like some intent. */
const CHANCE_LIKENESS = 0.23;
const WORD_OR_SIGN = new RegExp(`${WORD}|[$%+*/]`, 'gu');

interface Vector {
  indexes: Int32Array;
  values: Float32Array;
}

/** Each starts with a letter for its kind: a word, a pair of neighbours, or a run of characters. */
function extractFeatures(text: string): Set<string> {
  const evened = text.normalize('NFKC').toLowerCase().replace(/['’]/g, '').replace(/\d+/g, '0');
  const words = evened.match(WORD_OR_SIGN) ?? [];
  const features = new Set<string>();
  for (const [index, word] of words.entries()) {
    features.add(`w${word}`).add(`p${words[index - 1] ?? ''} ${word}`);
    const padded = ` ${word} `;
    for (let length = 2; length <= 4; length++) {
      for (let at = 0; at + length <= padded.length; at++) features.add(`c${padded.slice(at, at + length)}`);
    }
  }
  return features.add(`p${words.at(-1) ?? ''} `);
}

/** Features never seen count towards the length, so that a query full of strange words scores low everywhere. */
function toVector(features: Set<string>, indexOf: Map<string, number>, rows: number[][], size: number): Vector {
  const indexes: number[] = [];
  const values: number[] = [];
  let squares = 0;
  for (const feature of features) {
    const index = indexOf.get(feature);
    const seen = index === undefined ? 0 : rows[index]![0]!;
    const value = WORTH[feature[0]!]! * (1 + Math.log((1 + size) / (1 + seen)));
    squares += value * value;
    if (index === undefined) continue;
    indexes.push(index);
    values.push(value);
  }
  const length = Math.sqrt(squares);
  return { indexes: Int32Array.from(indexes), values: Float32Array.from(values.map((value) => value / length)) };
}

/** The dimensions are numbered from `first`. Both parts are of unit length, and so is the whole. */
function withMeaning({ indexes, values }: Vector, embedding: Embedding | undefined, first: number): Vector {
  if (!embedding) return { indexes, values };
  const [words, meaning] = [Math.sqrt(1 - MEANING_SHARE), Math.sqrt(MEANING_SHARE)];
  return {
    indexes: Int32Array.from([...indexes, ...Array.from(embedding.keys(), (at) => first + at)]),
    values: Float32Array.from([...values.map((value) => value * words), ...embedding.map((value) => value * meaning)]),
  };
}

function shuffle(items: number[], random: Random): void {
  for (let last = items.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    const item = items[last]!;
    items[last] = items[other]!;
    items[other] = item;
  }
}

/**
 * Dual coordinate descent on the squared hinge loss, setting aside examples that are safely on their side. No bias is
 * learnt, so that a score of zero means no evidence whether the domain has two intents or two hundred.
 */
function fit(vectors: Vector[], wanted: boolean[], featureCount: number, random: Random): Float32Array {
  const weights = new Float32Array(featureCount);
  const alphas = new Float64Array(vectors.length);
  const all = [...vectors.keys()];
  for (let pass = 0, active = all; pass < MAX_PASSES; pass++) {
    shuffle(active, random);
    const unsettled: number[] = [];
    let worst = 0;
    for (const example of active) {
      const { indexes, values } = vectors[example]!;
      let score = 0;
      for (let at = 0; at < indexes.length; at++) score += weights[indexes[at]!]! * values[at]!;
      const alpha = alphas[example]!;
      const gradient = (wanted[example] ? score - 2 : -score) + SLACK * alpha;
      const next = Math.max(0, alpha - gradient / (1 + SLACK));
      if (next > 0 || gradient < LEAST_WEIGHT) unsettled.push(example);
      if (next === alpha) continue;
      worst = Math.max(worst, Math.abs(gradient));
      alphas[example] = next;
      const change = wanted[example] ? next - alpha : alpha - next;
      for (let at = 0; at < indexes.length; at++) weights[indexes[at]!]! += change * values[at]!;
    }
    if (worst < TOLERANCE && active === all) break;
    active = worst < TOLERANCE || pass === 0 ? all : unsettled;
  }
  return weights;
}

/**
 * Adds the likeness to the mean of an intent's examples. The machine tells intents from each other, but from a few
 * examples it cannot tell them from everything else.
 */
function withCentre(weights: Float32Array, own: Embedding[], first: number): Float32Array {
  const sum = own.reduce((all, one) => all.map((value, at) => value + one[at]!));
  const scale = 1 / Math.sqrt(MEANING_SHARE * dot(sum, sum));
  return weights.map((weight, at) => MACHINE_SHARE * weight + (at < first ? 0 : scale * sum[at - first]!));
}

/** Empty when no intent has examples of its own: the few that describe sub-intents are too little to learn from. */
export function trainingExamples({ intents, outOfScope }: IntentDomain): Example[] {
  if (intents.every((intent) => intent.examples.length === 0)) return [];
  const labelled = intents.flatMap(({ name: label, examples, subIntents }) =>
    [...examples, ...subIntents.flatMap((sub) => sub.examples)].map((text) => ({ text, label })),
  );
  return [...labelled, ...outOfScope.map((text) => ({ text }))];
}

export async function trainClassifier(given: Example[], encoder?: Encoder): Promise<Classifier> {
  const labels = [...new Set(given.flatMap((example) => example.label ?? []))];
  // To an encoder, an intent's name is one more example.
  const names = encoder ? labels.map((label) => ({ label, text: label.replace(/[_-]+/g, ' ') })) : [];
  const examples = [...given, ...names];
  const indexOf = new Map<string, number>();
  const rows: number[][] = [];
  for (const { text } of examples) {
    for (const feature of extractFeatures(text)) {
      const index = indexOf.get(feature);
      if (index === undefined) indexOf.set(feature, rows.push([1]) - 1);
      else rows[index]![0]!++;
    }
  }
  const embeddings = await encoder?.encode(examples.map(({ text }) => text));
  const vectors = examples.map(({ text }, at) =>
    withMeaning(toVector(extractFeatures(text), indexOf, rows, examples.length), embeddings?.[at], indexOf.size),
  );
  rows.push(...Array.from(embeddings?.[0] ?? [], () => [examples.length]));
  const random = seededRandom(1);
  for (const [position, label] of labels.entries()) {
    const wanted = examples.map((example) => example.label === label);
    const fitted = fit(vectors, wanted, rows.length, random);
    const own = embeddings?.filter((_, at) => wanted[at]);
    const weights = own ? withCentre(fitted, own, indexOf.size) : fitted;
    weights.forEach((weight, index) => {
      const counts = index >= indexOf.size || Math.abs(fitted[index]!) >= LEAST_WEIGHT;
      if (counts) rows[index]!.push(position, Math.round(weight * 1000));
    });
  }
  return { labels, size: examples.length, features: [...indexOf.keys()], rows };
}

export function classifyWith({ labels, size, features, rows }: Classifier, encoder?: Encoder): Classify {
  const indexOf = new Map(features.map((feature, index) => [feature, index]));
  return async (text) => {
    const [embedding] = (await encoder?.encode([text])) ?? [];
    const { indexes, values } = withMeaning(
      toVector(extractFeatures(text), indexOf, rows, size),
      embedding,
      indexOf.size,
    );
    const scores = new Float64Array(labels.length);
    indexes.forEach((index, at) => {
      const row = rows[index]!;
      for (let pair = 1; pair < row.length; pair += 2) scores[row[pair]!]! += (row[pair + 1]! * values[at]!) / 1000;
    });
    const best = Math.max(...scores);
    const evidence = Math.max(0, best - (embedding ? CHANCE_LIKENESS : 0));
    return { label: labels[scores.indexOf(best)]!, confidence: 1 - 0.5 ** (evidence / EVEN_SCORE) };
  };
}
