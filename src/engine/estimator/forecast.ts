// A plan together with all that can be said of it before it runs. Costs, durations and the optimizer read it.
import { DEFAULTS } from '../../plan/defaults.js';
import { hasExpression } from '../../plan/expressions/index.js';
import { PlanwrightError } from '../../plan/failure.js';
import { isObject, own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { readPlanValue } from '../../sources/plan-file.js';
import { cheapGroups } from '../skeleton/batches.js';
import type { Catalog } from '../catalog.js';
import { buildGraph, type Graph, linkPlan } from '../graph/index.js';
import { type AttemptEstimate, attemptOf, type EstimateContext } from './attempt.js';
import type { Learned } from './learned.js';
import { possibleWorlds, type Worlds } from './worlds.js';

/** Assumed for a for-each whose list only the run will know. */
const TYPICAL_ITEMS = 10;
/** A task in a batch makes no trip through Temporal of its own. */
const BATCHED_SECONDS = 0.0002;

export function graphOf(plan: Plan): Graph {
  const { graph, diagnostics } = buildGraph(plan);
  if (!graph) throw PlanwrightError.from(diagnostics);
  return graph;
}

export class Forecast implements EstimateContext {
  readonly graph: Graph;
  readonly worlds: Worlds;
  readonly learned: Learned | undefined;
  private readonly subPlans = new Map<number, Forecast | undefined>();
  private readonly batched: Uint8Array;
  private taskSeconds: Float64Array | undefined;

  constructor(
    readonly plan: Plan,
    readonly catalog: Catalog,
    learned?: Learned,
  ) {
    this.graph = graphOf(plan);
    this.worlds = possibleWorlds(plan, this.graph);
    this.batched = new Uint8Array(plan.tasks.length);
    for (const group of cheapGroups(plan, this.graph, catalog)) for (const node of group) this.batched[node] = 1;
    this.learned = learned && Object.keys(learned).length > 0 ? learned : undefined;
  }

  get slots(): number {
    return this.plan.execution?.maxParallel ?? DEFAULTS.maxParallel;
  }

  task(node: number): Task {
    return this.plan.tasks[node]!;
  }

  attempt(node: number): AttemptEstimate {
    const attempt = attemptOf(this.task(node), this);
    if (this.batched[node]) attempt.seconds = BATCHED_SECONDS;
    return attempt;
  }

  /** How many times the task's work is likely to be done, and can be at most. */
  items(node: number, attempt: AttemptEstimate): { expected: number; max: number } {
    const { forEach, maxItems = DEFAULTS.maxItems } = this.task(node);
    const known = forEach === undefined ? 1 : this.worlds.items.get(node);
    return { expected: known ?? Math.min(attempt.items ?? TYPICAL_ITEMS, maxItems), max: known ?? maxItems };
  }

  /** How many of the task's items fit side by side. */
  width(node: number): number {
    let width = this.slots;
    for (const [name, amount] of Object.entries(this.task(node).uses ?? {})) {
      if (amount > 0) width = Math.min(width, Math.floor((own(this.plan.resources, name) ?? Infinity) / amount));
    }
    return Math.max(1, width);
  }

  subPlan(node: number): Forecast | undefined {
    const task = this.task(node);
    if (!definitionOf(task).text.subPlan) return undefined;
    if (!this.subPlans.has(node)) {
      const plan = subPlanOf(task, this.plan);
      this.subPlans.set(node, plan && new Forecast(plan, this.catalog, this.learned));
    }
    return this.subPlans.get(node);
  }

  /** The seconds that each task takes if it runs and has the limits to itself. */
  get seconds(): Float64Array {
    this.taskSeconds ??= new Float64Array(this.plan.tasks.length).map((_, node) => {
      if (this.worlds.runs[node] === 0) return 0;
      const attempt = this.attempt(node);
      const inner = attempt.basis === 'declared' ? undefined : this.subPlan(node);
      const once = inner ? inner.longestPath().seconds : attempt.seconds;
      if (this.task(node).forEach === undefined) return once;
      return once * Math.ceil(this.items(node, attempt).expected / this.width(node));
    });
    return this.taskSeconds;
  }

  /** The longest chain of dependencies, and when each task could end if no limit held it back. */
  longestPath(seconds = this.seconds): { seconds: number; nodes: number[]; ends: Float64Array } {
    const { start, nodes } = this.graph.predecessors;
    const ends = new Float64Array(seconds.length);
    const via = new Int32Array(seconds.length).fill(-1);
    let last = -1;
    for (const node of this.graph.order) {
      let ready = 0;
      for (let edge = start[node]!; edge < start[node + 1]!; edge++) {
        if (via[node]! >= 0 && ends[nodes[edge]!]! <= ready) continue;
        via[node] = nodes[edge]!;
        ready = ends[nodes[edge]!]!;
      }
      ends[node] = ready + seconds[node]!;
      if (last < 0 || ends[node] > ends[last]! || (ends[node] === ends[last] && via[node] === last)) last = node;
    }
    const path: number[] = [];
    for (let node = last; node >= 0; node = via[node]!) path.push(node);
    return { seconds: ends[last] ?? 0, nodes: path.toReversed(), ends };
  }
}

/** Inputs that the parent computes are not known yet, so the sub-plan's defaults must not stand in for them. */
function subPlanOf(task: Task, parent: Plan): Plan | undefined {
  const { plan: written, inputs: given } = task.inputs ?? {};
  const read = isObject(written) ? readPlanValue(written).value : undefined;
  if (!read) return undefined;
  const inputs = Object.entries(read.inputs ?? {}).map(([name, input]) => {
    const value = isObject(given) ? own(given, name) : given;
    return [name, value === undefined ? input : { ...input, default: hasExpression(value) ? undefined : value }];
  });
  const plan = linkPlan({ retry: parent.retry, ...read, inputs: Object.fromEntries(inputs) as Plan['inputs'] });
  return buildGraph(plan).graph && plan;
}
