// How long a plan takes: by simulation, or for a very large plan by one pass of list scheduling.
import { own } from '../../plan/json.js';
import { MinHeap } from '../heap.js';
import { rounded } from './bill.js';
import type { Forecast } from './forecast.js';
import { once } from './once.js';
import { MOST_TRIALS, NOMINAL, normalQuantile, trialsOf } from './trials.js';
import { Simulation } from './simulation.js';
import { EVERY_WORLD, firstOf } from './worlds.js';

export interface Slot {
  taskId: string;
  start: number;
  end: number;
}

export interface Durations {
  expected: number;
  p90: number;
  schedule(): Slot[];
}

/** Counted in tasks and items. They keep an estimate within tens of milliseconds for all but very large plans. */
export const MOST_SIMULATED = 25_000;
const TRIAL_BUDGET = 4000;
const FEWEST_TRIALS = 8;
const SEED = 1;

const UNLIMITED = { budgetUsd: Infinity, mustSucceed: true };

/** Every task takes its expected time, and open conditions go the way of the critical path. */
export function nominalRun(forecast: Forecast): Simulation {
  const { runs } = forecast.worlds;
  const critical = forecast.longestPath().nodes.reduce((worlds, node) => worlds & runs[node]! || worlds, EVERY_WORLD);
  return new Simulation(forecast, { ...UNLIMITED, trial: { ...NOMINAL, world: firstOf(critical) } }).run();
}

/** The tasks and items that a simulation would run, counted until there are over `enough`, and whether none is random. */
export function sizeOf(forecast: Forecast, enough = MOST_SIMULATED): { size: number; certain: boolean } {
  let size = 0;
  let certain = forecast.worlds.tosses === 0;
  for (let node = 0; node < forecast.plan.tasks.length && size <= enough; node++) {
    const attempt = forecast.attempt(node);
    const subPlan = forecast.subPlan(node);
    const inner = subPlan && sizeOf(subPlan, enough);
    size += Math.max(1, forecast.items(node, attempt).expected * (1 + (inner?.size ?? 0)));
    certain &&= attempt.spread === 0 && attempt.failureRate === 0 && inner?.certain !== false;
  }
  return { size, certain };
}

/** With too many tasks for trials, the variance along the critical path gives the margin. */
function withMargin(forecast: Forecast, expected: number, path: number[], schedule: () => Slot[]): Durations {
  let variance = 0;
  for (const node of path) variance += forecast.seconds[node]! ** 2 * Math.expm1(forecast.attempt(node).spread ** 2);
  return { expected, p90: expected + normalQuantile(0.9) * Math.sqrt(variance), schedule };
}

/** Starts the tasks in the order in which they could, each as soon as it has room. */
function listSchedule(forecast: Forecast, earliestEnds: Float64Array): Float64Array {
  const { plan, graph, seconds, slots } = forecast;
  const { start, nodes } = graph.predecessors;
  const starts = earliestEnds.map((end, node) => end - seconds[node]!);
  const ends = new Float64Array(starts.length);
  const running = new MinHeap<number>((a, b) => ends[a]! - ends[b]!);
  const used = new Map<string, number>();
  let slotsUsed = 0;
  const sideBySide = Int32Array.from(plan.tasks, ({ forEach }, node) =>
    forEach === undefined ? 1 : Math.min(forecast.width(node), forecast.items(node, forecast.attempt(node)).expected),
  );
  const usesOf = (node: number): [string, number][] => Object.entries(forecast.task(node).uses ?? {});
  const changeUse = (node: number, sign: number): void => {
    const count = sign * sideBySide[node]!;
    slotsUsed += count;
    for (const [name, amount] of usesOf(node)) used.set(name, (used.get(name) ?? 0) + count * amount);
  };
  const fits = (node: number): boolean =>
    slotsUsed + sideBySide[node]! <= slots &&
    usesOf(node).every(
      ([name, amount]) =>
        (used.get(name) ?? 0) + sideBySide[node]! * amount <= (own(plan.resources, name) ?? Infinity) + 1e-9,
    );
  let now = 0;
  // The sort is stable, so tasks that could start together stay in topological order.
  for (const node of Array.from(graph.order).toSorted((a, b) => Math.round(1e6 * (starts[a]! - starts[b]!)))) {
    for (let edge = start[node]!; edge < start[node + 1]!; edge++) now = Math.max(now, ends[nodes[edge]!]!);
    while (running.size > 0 && !fits(node)) {
      const ended = running.pop()!;
      now = Math.max(now, ends[ended]!);
      changeUse(ended, -1);
    }
    ends[node] = now + seconds[node]!;
    running.push(node);
    changeUse(node, 1);
  }
  return ends;
}

function scheduleOf(forecast: Forecast, { scheduler, began }: Simulation): Slot[] {
  const slots = forecast.graph.ids.map((taskId) => {
    const end = scheduler.nodes.get(taskId)?.endedAt ?? 0;
    return { taskId, start: rounded((began.get(taskId) ?? end) / 1000), end: rounded(end / 1000) };
  });
  return slots.toSorted((a, b) => a.start - b.start);
}

export function durationsOf(forecast: Forecast, path: { nodes: number[]; ends: Float64Array }): Durations {
  const { size, certain } = sizeOf(forecast);
  if (size > MOST_SIMULATED) {
    const { seconds, graph } = forecast;
    const ends = listSchedule(forecast, path.ends);
    const makespan = ends.reduce((latest, end) => Math.max(latest, end), 0);
    const slotOf = (taskId: string, node: number): Slot => ({
      taskId,
      start: rounded(ends[node]! - seconds[node]!),
      end: rounded(ends[node]!),
    });
    return withMargin(forecast, makespan, path.nodes, () =>
      graph.ids.map(slotOf).toSorted((a, b) => a.start - b.start),
    );
  }

  const runNominal = once(() => nominalRun(forecast));
  const schedule = (): Slot[] => scheduleOf(forecast, runNominal());
  const count = Math.min(MOST_TRIALS, Math.floor(TRIAL_BUDGET / size));
  if (certain || count < FEWEST_TRIALS) return withMargin(forecast, runNominal().now / 1000, path.nodes, schedule);

  const times = trialsOf(count, SEED)
    .map((trial) => new Simulation(forecast, { ...UNLIMITED, trial }).run().now / 1000)
    .toSorted((a, b) => a - b);
  const expected = times.reduce((sum, time) => sum + time) / count;
  return { expected, p90: Math.max(expected, times[Math.ceil(0.9 * count) - 1]!), schedule };
}
