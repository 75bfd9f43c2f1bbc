// Plans with no language model, for every request: by keywords alone, and from memories of several sizes.
import type { Encoder } from '../src/engine/memory/encoder.js';
import type { MemoryEntry } from '../src/engine/memory/entry.js';
import { indexMemory, type PlanMemory } from '../src/engine/memory/index.js';
import { type Shape, shapeOf } from '../src/engine/memory/shape.js';
import { searchTools } from '../src/engine/planner/tool-search.js';
import { type Case, type Dataset, historyFor, shuffled } from './datasets.js';
import { mean, scoreShape, table, withInterval } from './scores.js';

const SIZES = [100, 500];
/** A small memory is drawn several times, since much depends on what it happens to hold. */
const DRAWS = [1, 2, 3];
const SHORTLIST = 8;
const TIMED_PLANS = 10_000;

type Guess = Shape & { ranked: { name: string }[] };
type Guesser = (dataset: Dataset, one: Case) => Promise<Guess[]>;

function entriesOf(cases: Case[]): MemoryEntry[] {
  return cases.map((one, at) => ({ ...one, id: `p${at}`, outcome: 'imported', time: '2026-01-01T00:00:00Z' }));
}

/** The memory that a case has: `choose` of its history. Cases with one history share it. */
export function memories(
  encoder: Encoder | undefined,
  choose: (history: Case[]) => Case[] = (all) => all,
): (dataset: Dataset, one: Case) => PlanMemory {
  let latest: { history: Case[]; memory: PlanMemory } | undefined;
  return (dataset, one) => {
    const history = historyFor(dataset, one);
    if (latest?.history !== history)
      latest = { history, memory: indexMemory(entriesOf(choose(history)), Object.values(dataset.tools), encoder) };
    return latest.memory;
  };
}

const byKeywords: Guesser = async ({ tools }, { goal }) => {
  const ranked = searchTools(Object.values(tools), goal);
  const calls = ranked.slice(0, 2).map(({ name }) => name);
  return [{ ranked, calls, parents: calls.map((_, at) => (at > 0 ? [at - 1] : [])) }];
};

function fromMemory(encoder: Encoder | undefined, size: number): Guesser {
  const draws = (size > 0 && size < Infinity ? DRAWS : [1]).map((seed) =>
    memories(encoder, (history) => shuffled(history, seed).slice(0, size)),
  );
  return (dataset, one) => Promise.all(draws.map((memoryFor) => memoryFor(dataset, one).suggest(one.goal)));
}

async function figures(datasets: Dataset[], guess: Guesser): Promise<(string | number)[]> {
  const scores: number[][] = [];
  for (const dataset of datasets) {
    for (const one of dataset.cases) {
      const gold = shapeOf(one.plan);
      const drawn = (await guess(dataset, one)).map((found) => {
        const { nodeF1, edgeF1 } = scoreShape(found, gold);
        const listed = found.ranked.slice(0, SHORTLIST).map(({ name }) => name);
        return [nodeF1, edgeF1, Number(gold.calls.every((call) => listed.includes(call)))];
      });
      scores.push(drawn[0]!.map((_, at) => mean(drawn.map((some) => some[at]!))));
    }
  }
  return [scores.length, ...scores[0]!.map((_, at) => withInterval(scores.map((some) => some[at]!)))];
}

/** The history is repeated to fill the memory, as that gives the longest lists in the index. */
async function timing({ tools, cases, history = [] }: Dataset, encoder: Encoder | undefined): Promise<string> {
  const many = Array.from({ length: TIMED_PLANS }, (_, at) => history[at % history.length]!);
  const memory = indexMemory(entriesOf(many), Object.values(tools), encoder);
  const times: number[] = [];
  for (const { goal } of cases) {
    const began = process.cpuUsage();
    await memory.suggest(goal);
    const { user, system } = process.cpuUsage(began);
    times.push((user + system) / 1000);
  }
  const [first = 0, ...rest] = times;
  const at = (share: number): string => rest.toSorted((a, b) => a - b)[Math.floor(share * rest.length)]!.toFixed(1);
  return `At ${TIMED_PLANS} plans a suggestion takes ${at(0.5)} ms of CPU time (95th percentile ${at(0.95)}). The first, which builds the index, takes ${first.toFixed(0)} ms.`;
}

export async function evaluateSuggesting(all: Dataset[], encoder: Encoder | undefined): Promise<string> {
  const rows: (string | number)[][] = [];
  for (const benchmark of new Set(all.map((dataset) => dataset.benchmark))) {
    const datasets = all.filter((dataset) => dataset.benchmark === benchmark);
    const sizes = [0, ...(datasets[0]!.history ? SIZES : []), Infinity];
    rows.push([benchmark, 'Two best by keyword', ...(await figures(datasets, byKeywords))]);
    for (const size of sizes) {
      const name = `${size === Infinity ? 'All' : size} past plans`;
      rows.push([benchmark, name, ...(await figures(datasets, fromMemory(encoder, size)))]);
    }
  }
  const header = ['Data', 'Method', 'Requests', 'Node F1', 'Edge F1', `All among the best ${SHORTLIST}, %`];
  const timed = all.filter(({ history }) => history).map((dataset) => timing(dataset, encoder));
  return [table(header, rows), ...(await Promise.all(timed))].join('\n\n');
}
