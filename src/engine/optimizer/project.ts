// A plan as a resource-constrained project scheduling problem. Job `i` is `plan.tasks[i]`.
import { own } from '../../plan/json.js';
import type { Forecast } from '../estimator/forecast.js';
import type { Edges } from '../graph/index.js';
import { isFree } from '../skeleton/index.js';
import { asksPerson } from '../traits.js';

export interface Project {
  /** Whole numbers, so that sums are exact. A job that holds a resource takes at least 1. */
  durations: Float64Array;
  order: Int32Array;
  before: Edges;
  after: Edges;
  /** Job `i` holds the `amounts` of the `resources` from `offsets[i]` up to `offsets[i + 1]`. */
  demands: { offsets: Int32Array; resources: Int32Array; amounts: Float64Array };
  capacities: Float64Array;
  /** The plan's name for each resource. */
  names: string[];
}

/** The `maxParallel` slots, as the scheduler's lanes name them. */
const SLOTS = '*';
const whole = (amount: number): number => Math.round(amount * 1e6);

/** No more tasks can run at once than there are chains in a cover of the graph. This finds a cover, if not the least. */
function countChains({ order, predecessors: { start, nodes } }: Forecast['graph']): number {
  const continued = new Uint8Array(order.length);
  let chains = 0;
  for (const node of order) {
    const end = nodes.subarray(start[node], start[node + 1]).find((before) => !continued[before]);
    if (end === undefined) chains++;
    else continued[end] = 1;
  }
  return chains;
}

/** Leaves out the resources that are ample, since each one slows the search. */
export function toProject(forecast: Forecast): Project {
  const { plan, graph, slots } = forecast;
  const slotsMayBind = countChains(graph) > slots;
  const capacityOf = (name: string): number => (name === SLOTS ? slots : (own(plan.resources, name) ?? Infinity));
  const holdings = plan.tasks.map((task) => {
    const uses = Object.entries(task.uses ?? {}).filter(([, amount]) => amount > 0);
    if (isFree(task) || asksPerson(task)) return [];
    return slotsMayBind ? [...uses, [SLOTS, 1] as const] : uses;
  });
  const wanted = new Map<string, number>();
  for (const [name, amount] of holdings.flat()) wanted.set(name, (wanted.get(name) ?? 0) + amount);
  const names = [...wanted.keys()].filter((name) => wanted.get(name)! > capacityOf(name));
  const numbers = new Map(names.map((name, resource) => [name, resource]));
  const demands = holdings.map((held) => held.filter(([name]) => numbers.has(name)));
  const offsets = new Int32Array(demands.length + 1);
  for (const [job, held] of demands.entries()) offsets[job + 1] = offsets[job]! + held.length;
  return {
    durations: forecast.seconds.map((seconds, job) => Math.max(whole(seconds), demands[job]!.length > 0 ? 1 : 0)),
    order: graph.order,
    before: graph.predecessors,
    after: graph.successors,
    demands: {
      offsets,
      resources: Int32Array.from(demands.flat(), ([name]) => numbers.get(name)!),
      amounts: Float64Array.from(demands.flat(), ([name, amount]) => whole(Math.min(amount, capacityOf(name)))),
    },
    capacities: Float64Array.from(names, (name) => whole(capacityOf(name))),
    names,
  };
}

/** For each job, the longest path from its start to the end, or with `backward` from the beginning to its end. */
export function tailLengths({ durations, order, before, after }: Project, backward = false): Float64Array {
  const { start, nodes } = backward ? before : after;
  const tails = new Float64Array(durations.length);
  for (const job of backward ? order : order.toReversed()) {
    let longest = 0;
    for (let edge = start[job]!; edge < start[job + 1]!; edge++) longest = Math.max(longest, tails[nodes[edge]!]!);
    tails[job] = longest + durations[job]!;
  }
  return tails;
}

/** The highest key first. Keys must not rise along an edge; the sort is stable, so ties stay in topological order. */
export function listBy({ order }: Project, keys: Float64Array): Int32Array {
  return Int32Array.from(Array.from(order).toSorted((a, b) => keys[b]! - keys[a]!));
}

/** The critical path, or a resource's work at full capacity with the least time before and after it, if that is more. */
export function lowerBound(project: Project): number {
  const { durations, capacities, demands } = project;
  const [tails, heads] = [tailLengths(project), tailLengths(project, true)];
  const loads = Array.from(capacities, () => ({ busy: 0, lead: Infinity, trail: Infinity }));
  durations.forEach((duration, job) => {
    for (let demand = demands.offsets[job]!; demand < demands.offsets[job + 1]!; demand++) {
      const resource = demands.resources[demand]!;
      const load = loads[resource]!;
      load.busy += duration * (demands.amounts[demand]! / capacities[resource]!);
      load.lead = Math.min(load.lead, heads[job]! - duration);
      load.trail = Math.min(load.trail, tails[job]! - duration);
    }
  });
  const path = tails.reduce((longest, tail) => Math.max(longest, tail), 0);
  return loads.reduce((bound, { busy, lead, trail }) => Math.max(bound, lead + busy + trail), path);
}
