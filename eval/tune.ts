// Fits the weights that every memory starts from, and prints them for src/engine/memory/weights.ts.
// It reads UltraTool's history alone, and scores itself on a part of it that it sets aside.
// Usage: npx tsx eval/tune.ts FOLDER [ENCODER [RECORD_FOLDER]]
import type { Described } from '../src/engine/memory/bm25.js';
import { gatherEvidence, partsOf, type Query } from '../src/engine/memory/evidence.js';
import { indexPast, type Past, type PastPlan, textsOf } from '../src/engine/memory/past.js';
import { shapeOf } from '../src/engine/memory/shape.js';
import { fitWeights, suggest, type Trial, weightsFor } from '../src/engine/memory/suggester.js';
import { PRIORS } from '../src/engine/memory/weights.js';
import { historyAlone, shuffled, ultratool } from './datasets.js';
import { recordedEncoder } from './recorded.js';
import { scoreShape, table, withInterval } from './scores.js';

const GOALS_PER_MEMORY = 120;

const [folder = '.', encoderId, record] = process.argv.slice(2);
const encoder = encoderId === undefined ? undefined : await recordedEncoder(encoderId, record);
const dataset = historyAlone(ultratool(folder));
const tools = Object.values(dataset.tools);
const [aside = [], rest = []] = [dataset.cases, dataset.history].map((cases) =>
  cases.map(({ goal, plan }, at) => ({ id: `${at}`, goal, ...shapeOf(plan) })),
);

const queryOf = async (goal: string): Promise<Query> => ({ goal, embeddings: await encoder?.encode(partsOf(goal)) });
const pastOf = async (plans: PastPlan[], given: Described[]): Promise<Past> =>
  indexPast(plans, given, await encoder?.encode(textsOf(plans, given)));

async function trialsOf(size: number, seed: number, fewTools: boolean): Promise<Trial[]> {
  const drawn = shuffled(rest, seed);
  const kept = new Set(drawn.slice(0, 25).flatMap(({ calls }) => calls));
  const usable = fewTools ? drawn.filter(({ calls }) => calls.every((call) => kept.has(call))) : drawn;
  const given = tools.filter(({ name }) => !fewTools || kept.has(name));
  const past = await pastOf(usable.slice(GOALS_PER_MEMORY, GOALS_PER_MEMORY + size), given);
  const trials: Trial[] = [];
  for (const plan of usable.slice(0, GOALS_PER_MEMORY)) {
    const called = [...new Set(plan.calls)].map((call) => past.tools.findIndex(({ name }) => name === call));
    trials.push({ past, plan, tools: called, evidence: gatherEvidence(past, await queryOf(plan.goal)) });
  }
  return trials;
}

const trials: Trial[] = [];
for (const [seed, size] of [0, 0, 10, 30, 100, 100, 200, 500, 500, 2000].entries())
  trials.push(...(await trialsOf(size, seed, false)));
for (const [seed, size] of [0, 3, 10, 30, 60].entries()) trials.push(...(await trialsOf(size, seed + 100, true)));

const kind = encoder ? 'withEncoder' : 'plain';
const zeros = (length: number): number[] => Array.from({ length }, () => 0);
const start = {
  alone: zeros(trials[0]!.evidence.candidates[0]!.features.length),
  company: zeros(PRIORS[kind].company.length),
  order: zeros(PRIORS[kind].order.length),
  edge: PRIORS[kind].edge,
};
// Every plan here is a chain, which says nothing of other teams' edges.
const { edge: _, ...fitted } = fitWeights(trials, start, 0.5);
Object.assign(PRIORS[kind], fitted);
console.log(JSON.stringify(fitted, (_key, value) => (typeof value === 'number' ? Number(value.toFixed(2)) : value)));

const rows = [];
for (const size of [0, 100, 500, rest.length]) {
  const past = await pastOf(rest.slice(0, size), tools);
  const weights = await weightsFor(past, queryOf);
  const scores = [];
  for (const one of aside)
    scores.push(
      scoreShape(
        suggest(past, weights, await queryOf(one.goal), () => true),
        one,
      ),
    );
  rows.push([size, withInterval(scores.map((one) => one.nodeF1)), withInterval(scores.map((one) => one.edgeF1))]);
}
console.log(table(['Past plans', 'Node F1', 'Edge F1'], rows));
