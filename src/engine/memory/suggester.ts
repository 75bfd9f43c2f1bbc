// Suggests a plan's tools and order from past plans and the tools' descriptions, with no language model.
import { inCompany, type Rated } from './company.js';
import { type Candidate, type Evidence, gatherEvidence, type Query } from './evidence.js';
import { type Case, chance, fitLogistic } from './linear.js';
import { edgeFeatures, inOrder, orderFeatures, type Scene, waitsFor } from './order.js';
import type { Past, PastPlan } from './past.js';
import type { Shape } from './shape.js';
import { type Layer, LAYERS, PRIORS, type Weights } from './weights.js';

const FINALISTS = 14;
/** How many past plans stand for new requests when the weights are fitted to a memory. */
const TRIALS = 160;
const PULL = 2;
const SOURCES = 5;

export interface Suggestion extends Shape {
  /** From 0 to 1: the share of the tools that it expects to have right. */
  confidence: number;
  /** The likeliest tools, best first. One is new if no past plan calls it. */
  ranked: { name: string; chance: number; isNew: boolean }[];
  /** Similar past plans that call some of the suggested tools, best first. */
  from: { plan: PastPlan; likeness: number }[];
}

export interface Trial extends Scene {
  plan: PastPlan;
  tools: number[];
}

function rate(candidates: Candidate[], weights: number[]): Rated[] {
  const rated = candidates.map((one) => ({ ...one, chance: chance(weights, one.features) }));
  return rated.toSorted((a, b) => b.chance - a.chance);
}

function finalists({ past, evidence, without }: Scene, weights: Weights): Candidate[] {
  return inCompany(past, evidence, rate(evidence.candidates, weights.alone).slice(0, FINALISTS), without);
}

/** As many of the likeliest as give the highest expected F1, and that figure. */
function choose(rated: Rated[]): [chosen: Rated[], confidence: number] {
  const needed = Math.max(
    1,
    rated.reduce((sum, one) => sum + one.chance, 0),
  );
  let [count, best, right] = [0, 0, 0];
  for (const [place, one] of rated.entries()) {
    right += one.chance;
    const score = (2 * right) / (place + 1 + needed);
    if (score > best) [count, best] = [place + 1, score];
  }
  return [rated.slice(0, count), best];
}

const pairsOf = (count: number): [number, number][] =>
  Array.from({ length: count }, (_, to) =>
    Array.from({ length: to }, (_, from): [number, number] => [from, to]),
  ).flat();

function casesOf(layer: Layer, trial: Trial, weights: Weights): Case[] {
  const { past, evidence, plan, tools } = trial;
  if (layer === 'alone' || layer === 'company') {
    const candidates = layer === 'alone' ? evidence.candidates : finalists(trial, weights);
    return candidates.map(({ tool, features }) => ({ features, right: tools.includes(tool) }));
  }
  const called = tools.flatMap((tool) => evidence.candidates.find((one) => one.tool === tool) ?? []);
  if (layer === 'edge' && called.length < tools.length) return [];
  const nameAt = (place: number): string => past.tools[called[place]!.tool]!.name;
  return pairsOf(called.length).map(([from, to]) =>
    layer === 'order'
      ? { features: orderFeatures(trial, called[from]!, called[to]!), right: true }
      : { features: edgeFeatures(trial, called, from, to), right: waitsFor(plan, nameAt(to), nameAt(from)) },
  );
}

export function fitWeights(trials: Trial[], prior: Weights, pull = PULL): Weights {
  const weights = { ...prior };
  for (const layer of LAYERS) {
    const cases = trials.flatMap((trial) => casesOf(layer, trial, weights));
    weights[layer] = fitLogistic(cases, prior[layer], pull);
  }
  return weights;
}

/** Fits the weights to this memory: each of some past plans is left out in turn, and its goal is asked anew. */
export async function weightsFor(past: Past, queryOf: (goal: string) => Promise<Query>): Promise<Weights> {
  const count = Math.min(past.plans.length, TRIALS);
  const trials: Trial[] = [];
  for (let at = 0; at < count; at++) {
    const without = Math.floor((at * past.plans.length) / count);
    const plan = past.plans[without]!;
    const evidence = gatherEvidence(past, { ...(await queryOf(plan.goal)), without });
    trials.push({ past, evidence, without, plan, tools: past.toolsOf[without]! });
  }
  return fitWeights(trials, PRIORS[past.embeddings ? 'withEncoder' : 'plain']);
}

function sourcesOf({ plans }: Past, { nearest, likeness }: Evidence, calls: string[]): Suggestion['from'] {
  const shared = (plan: number): number => {
    const own = new Set(plans[plan]!.calls);
    return (2 * calls.filter((call) => own.has(call)).length) / (own.size + calls.length);
  };
  return nearest
    .map((plan) => ({ plan, fit: shared(plan) ** 2 * likeness[plan]! }))
    .filter(({ fit }) => fit > 0)
    .toSorted((a, b) => b.fit - a.fit)
    .slice(0, SOURCES)
    .map(({ plan }) => ({ plan: plans[plan]!, likeness: likeness[plan]! }));
}

export function suggest(past: Past, weights: Weights, query: Query, allowed: (name: string) => boolean): Suggestion {
  const nameOf = ({ tool }: Candidate): string => past.tools[tool]!.name;
  const gathered = gatherEvidence(past, query);
  const evidence = { ...gathered, candidates: gathered.candidates.filter((one) => allowed(nameOf(one))) };
  const scene = { past, evidence };
  const rated = rate(finalists(scene, weights), weights.company);
  const [chosen, confidence] = choose(rated);
  const ordered = inOrder(scene, chosen, weights.order);
  const calls = ordered.map(nameOf);
  const isEdge = (from: number, to: number): boolean =>
    chance(weights.edge, edgeFeatures(scene, ordered, from, to)) > 0.4;
  return {
    confidence,
    calls,
    parents: calls.map((_, to) => [...calls.keys()].filter((from) => from < to && isEdge(from, to))),
    ranked: [...rated, ...rate(evidence.candidates, weights.alone).slice(FINALISTS)].map((one) => ({
      name: nameOf(one),
      chance: one.chance,
      isNew: past.plansOf[one.tool]!.length === 0,
    })),
    from: sourcesOf(past, evidence, calls),
  };
}
