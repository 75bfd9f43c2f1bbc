// The model-free router on CLINC150: trained on the training split, scored on the validation split.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PlanwrightError } from '../src/plan/failure.js';
import { classifyWith, trainClassifier, trainingExamples } from '../src/routing/classifier.js';
import { intentDomainSchema } from '../src/routing/domain.js';
import { identifyIntents } from '../src/routing/identify.js';

const OUT_OF_SCOPE = 'oos';
const TARGETS = { accuracy: 0.91, recall: 0.5, milliseconds: 5 };

function readSplit(folder: string, name: string): { label: string; text: string }[] {
  const lines = readFileSync(join(folder, 'clinc150', `${name}.tsv`), 'utf8')
    .trim()
    .split(/\r?\n/);
  return lines.map((line) => line.split('\t')).map(([label = '', text = '']) => ({ label, text }));
}

/** Prints the figures, and gives whether all of them meet their targets. `folder` holds `clinc150/`. */
export function evaluateRouting(folder: string): boolean {
  if (!existsSync(join(folder, 'clinc150')))
    throw new PlanwrightError('usage', `${folder} has no clinc150/.`, { hint: 'See docs/routing.md.' });
  const train = readSplit(folder, 'train');
  const textsOf = (name: string): string[] => train.filter(({ label }) => label === name).map(({ text }) => text);
  const names = [...new Set(train.map(({ label }) => label))].filter((name) => name !== OUT_OF_SCOPE);
  const intents = names.map((name) => ({ name, examples: textsOf(name) }));
  const domain = intentDomainSchema.parse({ intents, outOfScope: textsOf(OUT_OF_SCOPE) });

  const began = performance.now();
  const classify = classifyWith(trainClassifier(trainingExamples(domain)));
  const trainingSeconds = (performance.now() - began) / 1000;

  // Through the whole of identification, so that clause splitting and the thresholds count as they do for a user.
  const results = readSplit(folder, 'val').map(({ label, text }) => {
    const start = performance.now();
    const found = identifyIntents(text, domain, { classify });
    const milliseconds = performance.now() - start;
    const best = found.toSorted((a, b) => b.confidence - a.confidence)[0];
    return {
      label,
      milliseconds,
      right: (best?.intent.name ?? OUT_OF_SCOPE) === label,
      sure: (best?.confidence ?? 0) > domain.thresholds.select,
    };
  });
  const share = (some: typeof results): number => some.filter(({ right }) => right).length / some.length;
  const percent = (some: typeof results): string => `${(share(some) * 100).toFixed(1)}% of ${some.length}`;
  const inScope = results.filter(({ label }) => label !== OUT_OF_SCOPE);
  const outOfScope = results.filter(({ label }) => label === OUT_OF_SCOPE);
  const times = results.map(({ milliseconds }) => milliseconds).toSorted((a, b) => a - b);
  const mean = times.reduce((sum, time) => sum + time, 0) / times.length;
  const p99 = times[Math.floor(times.length * 0.99)] ?? 0;

  const rows: [what: string, figure: string, target?: string, met?: boolean][] = [
    ['In-scope accuracy', percent(inScope), `at least ${TARGETS.accuracy * 100}%`, share(inScope) >= TARGETS.accuracy],
    [
      'Out-of-scope recall',
      percent(outOfScope),
      `at least ${TARGETS.recall * 100}%`,
      share(outOfScope) >= TARGETS.recall,
    ],
    [
      'Time a query',
      `mean ${mean.toFixed(2)} ms, p99 ${p99.toFixed(2)} ms`,
      `under ${TARGETS.milliseconds} ms`,
      mean < TARGETS.milliseconds,
    ],
    ['Right when not asking', percent(results.filter(({ sure }) => sure))],
    ['Training', `${trainingSeconds.toFixed(1)} s for ${train.length} examples of ${names.length} intents`],
  ];
  console.log('Intent routing with no model, on the CLINC150 validation split');
  for (const [what, figure, target, met] of rows) {
    console.log(`  ${what.padEnd(23)}${figure}${target ? ` (${target}: ${met ? 'met' : 'MISSED'})` : ''}`);
  }
  return rows.every(([, , , met = true]) => met);
}
