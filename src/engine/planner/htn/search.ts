// Progression with tabling, as in Earley's parser. Each task is broken down once for each state that it starts in, and
// whoever needs it there again shares the outcomes. So recursion of any kind ends, and a search that runs dry is a
// proof that there is no plan.
import { MinHeap } from '../../heap.js';
import { type Binding, type Conjunct, type Program, type Rule, UNBOUND } from './program.js';
import { Tuples } from './tuples.js';
import { boundValue, World } from './world.js';

/** A rule, carried out as far as step `at`. */
export interface Item {
  call: Call;
  rule: Rule;
  at: number;
  binding: Binding;
  state: number;
  /** Actions since the start of the plan. */
  cost: number;
  /** The same rule one step earlier, and the finished item that carried out that step. */
  previous: Item | undefined;
  child: Item | undefined;
}

/** A task to carry out from one state. Some of its arguments may be unbound. */
export interface Call {
  id: number;
  /** Actions before it, and the fewest after it, for the first item to ask for it. */
  cost: number;
  rest: number;
  waiting: Item[];
  outcomes: CallResult[];
  /**
   * Set for the last step of a recursive method. Its outcomes go straight to the call that began the recursion, since
   * handing each one back through every level would take quadratic time.
   */
  tail: { caller: Item; origin: Call; args: number[] } | undefined;
}

interface CallResult {
  args: number[];
  state: number;
  cost: number;
  item: Item;
}

/** Where conditions had no match. */
export interface DeadEnd {
  rule: Rule;
  conjuncts: Conjunct[];
  binding: Binding;
  state: number;
  rank: number;
}

export interface SearchOptions {
  /** Items with a lower value are continued first, and the newest among equals: a constant searches depth first. */
  priority(item: Item, world: World): number;
  /** Whether the action may be used with these arguments. */
  allowed?(rule: Rule, args: number[]): boolean;
  /** By task, a number that it shares with the tasks that it is mutually recursive with, or -1. */
  loops: Int32Array;
  limit: number;
}

const STEPS_PER_ITEM = 32;
const STEPS_PER_FRAME = 32;

export class Search {
  readonly world: World;
  /** The root rule, finished. */
  solution: Item | undefined;
  /** The one that came furthest. */
  deadEnd: DeadEnd | undefined;

  private readonly agenda = new MinHeap<{ items: Iterator<Item, void>; priority: number; age: number }>(
    (a, b) => a.priority - b.priority || b.age - a.age,
  );
  private readonly calls: Call[] = [];
  private readonly callKeys = new Tuples();
  private readonly itemKeys = new Tuples();
  private readonly outcomeKeys = new Tuples();
  private age = 0;

  constructor(
    private readonly program: Program,
    private readonly options: SearchOptions,
  ) {
    this.world = new World(program, options.limit);
    const call: Call = { id: -1, cost: 0, rest: 0, waiting: [], outcomes: [], tail: undefined };
    this.agenda.push({
      items: this.begin(call, program.root.task, [], this.world.initial),
      priority: Infinity,
      age: 0,
    });
  }

  /** Goes on for about this many steps, and says whether the search is over. Throws `OutOfSteps` at the limit. */
  run(steps: number): boolean {
    for (const end = this.world.steps + steps; this.world.steps < end && !this.solution;) {
      const frame = this.agenda.peek();
      if (!frame) return true;
      const { done, value: item } = frame.items.next();
      if (done) this.agenda.pop();
      else if (this.options.priority(item, this.world) > frame.priority) this.schedule([item].values(), item);
      else this.visit(item);
    }
    return this.solution !== undefined;
  }

  private visit(item: Item): void {
    const { call, rule, at, binding, state } = item;
    this.world.spend(STEPS_PER_ITEM + binding.length);
    if (!this.itemKeys.add([call.id, rule.id, at, state, ...binding])) return;
    if (at < rule.steps.length) this.descend(item);
    else if (rule === this.program.root) this.solution = item;
    else this.finish(item);
  }

  private schedule(items: Iterator<Item, void>, from: Item): void {
    this.world.spend(STEPS_PER_FRAME);
    this.agenda.push({ items, priority: this.options.priority(from, this.world), age: ++this.age });
  }

  private descend(item: Item): void {
    const { task, args: terms } = item.rule.steps[item.at]!;
    const args = terms.map((term) => boundValue(term, item.binding));
    const tail = args.includes(UNBOUND) ? undefined : this.tailCall(item, task);
    const id = this.callKeys.intern([task, item.state, tail?.origin.id ?? -1, ...args, ...(tail?.args ?? [])]);
    const known = this.calls[id];
    if (!known) {
      const rest = item.call.rest + item.rule.fewest[item.at + 1]!;
      const call = { id, cost: item.cost, rest, waiting: tail ? [] : [item], outcomes: [], tail };
      this.calls[id] = call;
      this.schedule(this.begin(call, task, args, item.state), item);
    } else if (!tail) {
      known.waiting.push(item);
      if (known.outcomes.length > 0) this.schedule(this.resume([item], known.outcomes), item);
    }
  }

  private tailCall(caller: Item, task: number): Call['tail'] {
    const { call, rule, at, binding } = caller;
    const { loops } = this.options;
    if (at < rule.steps.length - 1 || loops[task] === -1 || loops[task] !== loops[rule.task]) return undefined;
    const args = call.tail?.args ?? rule.head.map((term) => boundValue(term, binding));
    return { caller, origin: call.tail?.origin ?? call, args };
  }

  private finish(item: Item): void {
    const { call, rule, binding } = item;
    const args = call.tail?.args ?? rule.head.map((term) => boundValue(term, binding));
    if (rule.changes) {
      if (this.options.allowed?.(rule, args) === false) return;
      item.state = this.world.apply(rule.changes, binding, item.state);
      item.cost++;
    }
    const { id, cost, waiting, outcomes } = call.tail?.origin ?? call;
    if (!this.outcomeKeys.add([id, item.state, ...args])) return;
    const outcome = { args, state: item.state, cost: item.cost - cost, item };
    outcomes.push(outcome);
    this.schedule(this.resume(waiting, [outcome]), item);
  }

  private *begin(call: Call, task: number, args: number[], state: number): Generator<Item> {
    for (const rule of this.program.rules[task]!) {
      this.world.spend(4);
      const given = this.world.unify(
        rule.head,
        args,
        rule.types.map(() => UNBOUND),
        rule,
      );
      if (!given) continue;
      let matched = false;
      for (const binding of this.world.match(rule.precondition, given, state, rule)) {
        matched = true;
        yield* this.arrive({
          call,
          rule,
          at: 0,
          binding,
          state,
          cost: call.cost,
          previous: undefined,
          child: undefined,
        });
      }
      // A method that does not apply is usual, and says less than an action that cannot run.
      const rank = 2 * call.cost + (rule.changes ? 1 : 0);
      if (!matched) this.stuck({ rule, conjuncts: rule.precondition, binding: given, state, rank });
    }
  }

  /** Both lists may grow meanwhile. Whatever joins one is resumed when it does. */
  private *resume(
    waiting: Item[],
    outcomes: CallResult[],
    items = waiting.length,
    known = outcomes.length,
  ): Generator<Item> {
    for (let pair = 0; pair < items * known; pair++) {
      const previous = waiting[pair % items]!;
      const { args, state, cost, item: child } = outcomes[Math.floor(pair / items)]!;
      const { call, rule, at } = previous;
      this.world.spend(2);
      const binding = this.world.unify(rule.steps[at]!.args, args, previous.binding, rule);
      if (binding)
        yield* this.arrive({ call, rule, at: at + 1, binding, state, cost: previous.cost + cost, previous, child });
    }
  }

  private *arrive(item: Item): Generator<Item> {
    const { rule, at, state } = item;
    if (rule.spent[at]!.length > 0) item.binding = this.world.copy(item.binding);
    for (const slot of rule.spent[at]!) item.binding[slot] = UNBOUND;
    const guard = rule.steps[at]?.guard;
    if (!guard?.length) return yield item;
    let matched = false;
    for (const binding of this.world.match(guard, item.binding, state, rule)) {
      matched = true;
      yield binding === item.binding ? item : { ...item, binding };
    }
    if (!matched) this.stuck({ rule, conjuncts: guard, binding: item.binding, state, rank: 2 * item.cost + 1 });
  }

  private stuck(deadEnd: DeadEnd): void {
    if (deadEnd.rank > (this.deadEnd?.rank ?? -1)) this.deadEnd = deadEnd;
  }
}
