// Which tasks will run. A condition that the plan itself decides is evaluated; any other is a coin toss. The tosses
// are followed through 32 possible worlds at once, one bit each, which covers every outcome of five conditions.
import { evaluate, evaluateCondition, evaluateInputs, evaluateList, type Scope } from '../../plan/expressions/index.js';
import { isObject, type Json, put } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { inputValues } from '../../sources/plan-file.js';
import { branchesOf, type Graph, readsOf } from '../graph/index.js';

export const WORLDS = 32;
export const EVERY_WORLD = -1;
const EXACT_TOSSES = 5;

/** One value for each world, or a single one that holds in all. `undefined` is not known before the run. */
type PerWorld<T> = (T | undefined)[];

export interface Worlds {
  /** For each task, the worlds in which it runs. In world 0 every toss comes out true. */
  runs: Int32Array;
  /** For each conditional, the worlds in which it gives true. */
  results: Map<number, number>;
  /** The lengths of the for-each lists that are known already. */
  items: Map<number, number>;
  tosses: number;
  /** Whether the worlds hold every way in which the conditions can turn out. */
  exhaustive: boolean;
}

export function holdsIn(worlds: number, world: number): boolean {
  return ((worlds >>> world) & 1) === 1;
}

export function firstOf(worlds: number): number {
  return 31 - Math.clz32(worlds & -worlds);
}

function countBits(bits: number): number {
  let count = 0;
  for (let rest = bits; rest !== 0; rest &= rest - 1) count++;
  return count;
}

export function chanceOf(worlds: number): number {
  return worlds === EVERY_WORLD ? 1 : countBits(worlds) / WORLDS;
}

function worldsWhere(holds: (world: number) => boolean): number {
  let worlds = 0;
  for (let world = 0; world < WORLDS; world++) if (holds(world)) worlds |= 1 << world;
  return worlds;
}

/** Parities of a world's bits: each holds in half of the worlds, and any two are independent. */
const COINS = Array.from({ length: WORLDS - 1 }, (_, index) => index + 1)
  .toSorted((a, b) => countBits(a) - countBits(b) || a - b)
  .map((bits) => worldsWhere((world) => countBits(world & bits) % 2 === 0));

const inWorld = <T>(values: PerWorld<T> | undefined, world: number): T | undefined => values?.[world % values.length];
const inEach = <T>(value: (world: number) => T | undefined): PerWorld<T> =>
  Array.from({ length: WORLDS }, (_, world) => value(world));
const decidesWhatRuns = (task: Task): boolean =>
  definitionOf(task).branches || (task.when ?? task.forEach) !== undefined;

class WorldBuilder {
  readonly worlds: Worlds;
  private readonly inputs: Scope['inputs'];
  private readonly outputs = new Map<string, PerWorld<Json>>();
  private readonly coins = new Map<string, number>();

  constructor(
    private readonly plan: Plan,
    private readonly graph: Graph,
  ) {
    const runs = new Int32Array(plan.tasks.length).fill(EVERY_WORLD);
    this.worlds = { runs, results: new Map(), items: new Map(), tosses: 0, exhaustive: true };
    this.inputs = inputValues(plan);
  }

  build(): void {
    const { plan, graph } = this;
    const { runs, results, items } = this.worlds;
    const { start, nodes } = graph.predecessors;
    const branches = branchesOf(plan);
    const readByConditions = this.readByConditions();
    for (const node of graph.order) {
      const task = plan.tasks[node]!;
      let worlds = start[node] === start[node + 1] ? EVERY_WORLD : 0;
      for (let edge = start[node]!; edge < start[node + 1]!; edge++) worlds |= runs[nodes[edge]!]!;
      for (const [id, needed] of Object.entries(branches.get(task.taskId) ?? {})) {
        const conditional = graph.indexOf(id);
        const result = results.get(conditional) ?? 0;
        worlds &= runs[conditional]! & (needed ? result : ~result);
      }
      if (worlds !== 0 && task.when !== undefined) worlds &= this.condition(task, task.when);
      runs[node] = worlds;
      if (worlds === 0) continue;
      const { forEach, inputs } = task;
      if (definitionOf(task).branches) results.set(node, this.condition(task, inputs?.['if'] as string | boolean));
      const lengths = Array.isArray(forEach)
        ? [forEach.length]
        : forEach !== undefined && this.perWorld(task, (scope) => evaluateList(forEach, scope).length);
      if (lengths && !lengths.includes(undefined)) items.set(node, Math.max(...(lengths as number[])));
      if (readByConditions.has(task.taskId)) this.outputs.set(task.taskId, this.outputOf(task, node));
    }
  }

  /** The tasks whose output a condition or a list may read, directly or through others. */
  private readByConditions(): Set<string> {
    const ids = new Set<string>();
    for (const node of this.graph.order.toReversed()) {
      const task = this.plan.tasks[node]!;
      if (decidesWhatRuns(task) || ids.has(task.taskId)) for (const id of readsOf(task)) ids.add(id);
    }
    return ids;
  }

  private toss(question: string): number {
    const coin = this.coins.get(question) ?? COINS[this.coins.size % COINS.length]!;
    this.coins.set(question, coin);
    this.worlds.tosses = this.coins.size;
    this.worlds.exhaustive = this.worlds.tosses <= EXACT_TOSSES;
    return coin;
  }

  private condition(task: Task, when: string | boolean): number {
    const known = this.perWorld(task, (scope) => evaluateCondition(when, scope));
    const coin = known.includes(undefined) ? this.toss(String(when)) : 0;
    return worldsWhere((world) => inWorld(known, world) ?? holdsIn(coin, world));
  }

  private outputOf(task: Task, node: number): PerWorld<Json> {
    if (task.forEach !== undefined) return [undefined];
    const { outputs } = task;
    let results: PerWorld<Json> = [undefined];
    if (task.tool === 'echo') results = this.perWorld(task, (scope) => evaluateInputs(task, scope));
    if (definitionOf(task).chooses) results = this.choices(task);
    if (definitionOf(task).branches) {
      results = inEach((world) => ({ result: holdsIn(this.worlds.results.get(node) ?? 0, world) }));
    }
    if (!outputs) return results;
    return results.length === 1
      ? this.perWorld(task, (scope) => evaluate(outputs, { ...scope, output: results[0] }))
      : [undefined];
  }

  private choices(task: Task): PerWorld<Json> {
    const options = task.inputs?.['options'];
    if (!Array.isArray(options)) return [undefined];
    const choose = (option: Json | undefined): Json | undefined =>
      option === undefined ? undefined : { choice: isObject(option) ? (option['name'] ?? null) : option, reason: '' };
    if (options.some((option) => isObject(option) && 'if' in option)) {
      const ruled = this.perWorld(task, (scope) => {
        const evaluated = evaluateInputs(task, scope)['options'] as Json[];
        const holds = (option: Json): Json | undefined => (isObject(option) ? option['if'] : undefined);
        return choose(evaluated.find(holds) ?? evaluated.find((option) => holds(option) === undefined));
      });
      if (!ruled.includes(undefined)) return ruled;
    }
    const coins = Array.from({ length: Math.ceil(Math.log2(options.length)) }, (_, bit) =>
      this.toss(`${task.taskId} ${bit}`),
    );
    const drawn = (world: number): number => coins.reduce((sum, coin) => 2 * sum + (holdsIn(coin, world) ? 0 : 1), 0);
    return inEach((world) => choose(options[drawn(world) % options.length]));
  }

  private perWorld<T>(task: Task, compute: (scope: Scope) => T | undefined): PerWorld<T> {
    const reads = readsOf(task).map((id) => ({
      id,
      runs: this.worlds.runs[this.graph.indexOf(id)] ?? EVERY_WORLD,
      outputs: this.outputs.get(id),
    }));
    const computeIn = (world: number): T | undefined => {
      const tasks: NonNullable<Scope['tasks']> = {};
      let readUnknown = false;
      for (const { id, runs, outputs } of reads) {
        const ran = holdsIn(runs, world);
        const output = ran ? inWorld(outputs, world) : null;
        put(tasks, id, {
          status: ran ? 'succeeded' : 'skipped',
          get output(): Json {
            readUnknown ||= output === undefined;
            return output ?? null;
          },
        });
      }
      try {
        const value = compute({ inputs: this.inputs, tasks });
        return readUnknown ? undefined : value;
      } catch {
        // It needs something that only the run will have, such as a secret or a missing input.
        return undefined;
      }
    };
    const varies = reads.some(
      ({ runs, outputs }) => (runs !== 0 && runs !== EVERY_WORLD) || outputs?.length === WORLDS,
    );
    return varies ? inEach(computeIn) : [computeIn(0)];
  }
}

export function possibleWorlds(plan: Plan, graph: Graph): Worlds {
  const builder = new WorldBuilder(plan, graph);
  if (plan.tasks.some(decidesWhatRuns)) builder.build();
  return builder.worlds;
}
