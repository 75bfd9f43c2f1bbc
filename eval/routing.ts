// The router on CLINC150, with no language model: trained on the training split, scored on the validation split.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Encoder } from '../src/engine/memory/encoder.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { classifyWith, trainClassifier, trainingExamples } from '../src/routing/classifier.js';
import { intentDomainSchema } from '../src/routing/domain.js';
import { identifyIntents } from '../src/routing/identify.js';
import { shuffled } from './datasets.js';
import { mean, table, withInterval } from './scores.js';

const OUT_OF_SCOPE = 'oos';
/** Model-labelled: ten queries each in German, Spanish, French and Japanese. */
const TRANSLATED = join(import.meta.dirname, 'languages.tsv');
const SET_ASIDE = 0.2;

interface Utterance {
  label: string;
  text: string;
}

function readSplit(file: string): Utterance[] {
  const lines = readFileSync(file, 'utf8').trim().split(/\r?\n/);
  return lines.map((line) => line.split('\t')).map(([label = '', text = '']) => ({ label, text }));
}

async function figures(train: Utterance[], queries: Utterance[], most: number, encoder?: Encoder): Promise<string[]> {
  const textsOf = (name: string): string[] =>
    train.flatMap(({ label, text }) => (label === name ? text : [])).slice(0, most);
  const names = [...new Set(train.map(({ label }) => label))].filter((name) => name !== OUT_OF_SCOPE).toSorted();
  const intents = names.map((name) => ({ name, examples: textsOf(name) }));
  const domain = intentDomainSchema.parse({ intents, outOfScope: textsOf(OUT_OF_SCOPE) });
  const began = performance.now();
  const classify = classifyWith(await trainClassifier(trainingExamples(domain), encoder), encoder);
  const trained = performance.now();

  // Through the whole of identification, so that clause splitting and the thresholds count as they do for a user.
  const results: { inScope: boolean; right: number; sure: boolean }[] = [];
  for (const { label, text } of queries) {
    const [best] = (await identifyIntents(text, domain, { classify })).toSorted((a, b) => b.confidence - a.confidence);
    results.push({
      inScope: label !== OUT_OF_SCOPE,
      right: Number((best?.intent.name ?? OUT_OF_SCOPE) === label),
      sure: (best?.confidence ?? 0) > domain.thresholds.select,
    });
  }
  const ended = performance.now();
  const foreign: number[] = [];
  for (const { label, text } of readSplit(TRANSLATED))
    foreign.push(Number((await identifyIntents(text, domain, { classify }))[0]?.intent.name === label));
  const rights = (test: (one: (typeof results)[number]) => boolean): number[] =>
    results.filter(test).map(({ right }) => right);
  return [
    withInterval(rights(({ inScope }) => inScope)),
    withInterval(rights(({ inScope }) => !inScope)),
    `${(100 * mean(rights(({ sure }) => sure))).toFixed(1)} of ${rights(({ sure }) => sure).length}`,
    withInterval(foreign),
    `${((trained - began) / 1000).toFixed(0)} s`,
    `${((ended - trained) / queries.length).toFixed(1)} ms`,
  ];
}

/** `folder` holds `clinc150/`. With `tune`, a fifth of the training split stands in for the validation split. */
export async function evaluateRouting(
  folder: string,
  encoder: Encoder | undefined,
  { tune, examples }: { tune?: boolean; examples: number[] },
): Promise<string> {
  if (!existsSync(join(folder, 'clinc150')))
    throw new PlanwrightError('usage', `${folder} has no clinc150/.`, { hint: 'See docs/routing.md.' });
  const train = shuffled(readSplit(join(folder, 'clinc150/train.tsv')), 1);
  const queries = tune ? train.splice(0, SET_ASIDE * train.length) : readSplit(join(folder, 'clinc150/val.tsv'));
  const rows: (string | number)[][] = [];
  for (const most of examples) rows.push([most, ...(await figures(train, queries, most, encoder))]);
  return table(
    [
      'Examples of each intent',
      'In-scope accuracy',
      'Out-of-scope recall',
      'Right when sure',
      'Other languages',
      'Training',
      'A query',
    ],
    rows,
  );
}
