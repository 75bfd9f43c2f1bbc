// Facts and states. A state is a number that stands for a set of bits, one for each fact that an action can change.
import {
  type Binding,
  type Change,
  type Conjunct,
  type Fact,
  type Program,
  type Quantified,
  type Rule,
  type Term,
  type Test,
  UNBOUND,
} from './program.js';
import { Tuples } from './tuples.js';

export class OutOfSteps extends Error {}

const NO_FACTS: number[] = [];

export function boundValue(term: Term, binding: Binding): number {
  return term >= 0 ? term : binding[~term]!;
}

export class World {
  /** A step is about one look at one fact. Whatever takes time or memory is counted, so that the limit bounds both. */
  steps = 0;
  readonly initial: number;

  /** Each is its predicate followed by its arguments. Those that never change come first. */
  private readonly facts = new Tuples();
  private readonly constantFacts: number;
  private readonly states = new Tuples();
  /** By predicate, the facts that have ever held: all of them, and by argument position and object. */
  private readonly index: { all: number[]; by: Map<number, number[]>[] }[];

  constructor(
    private readonly program: Program,
    public limit: number,
  ) {
    const changing = new Set(
      program.rules.flat().flatMap((rule) => rule.changes?.map((change) => change.predicate) ?? []),
    );
    this.index = program.predicates.map(() => ({ all: [], by: [] }));
    for (const fact of program.initial) if (!changing.has(fact.predicate)) this.register(fact, []);
    this.constantFacts = this.facts.size;
    const holding = program.initial
      .filter((fact) => changing.has(fact.predicate))
      .map((fact) => this.register(fact, []));
    this.initial = this.changed(this.states.intern([]), [], holding);
  }

  spend(steps: number): void {
    this.steps += steps;
    if (this.steps > this.limit) throw new OutOfSteps();
  }

  /** A copy of the binding in which the terms have these values, where a value is given; or nothing, if they cannot. */
  unify(terms: Term[], values: ArrayLike<number>, binding: Binding, { types }: Rule): Binding | undefined {
    let result = binding;
    for (let at = 0; at < terms.length; at++) {
      const term = terms[at]!;
      const value = values[at]!;
      const current = boundValue(term, result);
      if (value === UNBOUND || value === current) continue;
      if (current !== UNBOUND || !this.program.types[types[~term]!]!.has(value)) return undefined;
      if (result === binding) result = this.copy(binding);
      result[~term] = value;
    }
    return result;
  }

  copy(binding: Binding): Binding {
    this.spend(1 + (binding.length >> 3));
    return binding.slice();
  }

  holds(test: Test, binding: Binding, state: number): boolean {
    this.spend(1);
    switch (test.kind) {
      case 'atom':
        return this.isTrue(this.facts.find(this.factKey(test, binding)), state);
      case 'equal':
        return boundValue(test.args[0]!, binding) === boundValue(test.args[1]!, binding);
      case 'typed':
        return this.program.types[test.type]!.has(boundValue(test.args[0]!, binding));
      case 'not':
        return !this.holds(test.parts[0]!, binding, state);
      case 'and':
        return test.parts.every((part) => this.holds(part, binding, state));
      case 'or':
        return test.parts.some((part) => this.holds(part, binding, state));
      case 'forall':
        return !this.forSome(test.slots, binding, () => !this.holds(test.parts[0]!, binding, state));
      case 'exists':
        return this.forSome(test.slots, binding, () => this.holds(test.parts[0]!, binding, state));
    }
  }

  /** Every way to extend the binding so that the conjuncts hold, joining the most selective fact first. */
  *match(conjuncts: Conjunct[], binding: Binding, state: number, rule: Rule): Generator<Binding> {
    const isOpen = (slot: number): boolean => binding[slot] === UNBOUND;
    const rest: Conjunct[] = [];
    let best: { args: Term[]; facts: number[] } | undefined;
    let open: number | undefined;
    for (const conjunct of conjuncts) {
      const { test, slots, binds } = conjunct;
      if (!slots.some(isOpen)) {
        if (!this.holds(test, binding, state)) return;
        continue;
      }
      this.spend(1);
      rest.push(conjunct);
      const wanted = binds.find(isOpen);
      open ??= wanted;
      if (wanted === undefined || test.kind !== 'atom') continue;
      const facts = this.candidates(test, binding);
      if (!best || facts.length < best.facts.length) best = { args: test.args, facts };
    }
    if (open === undefined) yield binding;
    else if (best) {
      for (const fact of best.facts) {
        this.spend(1);
        const extended =
          this.isTrue(fact, state) && this.unify(best.args, this.facts.get(fact).subarray(1), binding, rule);
        if (extended) yield* this.match(rest, extended, state, rule);
      }
    } else {
      for (const object of this.program.types[rule.types[open]!]!) {
        yield* this.match(rest, this.unify([~open], [object], binding, rule)!, state, rule);
      }
    }
  }

  /** The state after an action. A fact that it both removes and adds holds. */
  apply(changes: Change[], binding: Binding, state: number): number {
    const removed: number[] = [];
    const added: number[] = [];
    for (const change of changes) {
      this.forSome(change.slots, binding, () => {
        if (!this.holds(change.when, binding, state)) return false;
        if (change.adds) added.push(this.register(change, binding));
        else removed.push(this.facts.find(this.factKey(change, binding)));
        return false;
      });
    }
    return this.changed(
      state,
      removed.filter((fact) => fact >= 0),
      added,
    );
  }

  private forSome(slots: Quantified[], binding: Binding, found: () => boolean, at = 0): boolean {
    if (at === slots.length) return found();
    const [slot, type] = slots[at]!;
    let any = false;
    for (const object of this.program.types[type]!) {
      binding[slot] = object;
      any = this.forSome(slots, binding, found, at + 1);
      if (any) break;
    }
    binding[slot] = UNBOUND;
    return any;
  }

  private changed(state: number, removed: number[], added: number[]): number {
    if (removed.length + added.length === 0) return state;
    const words = new Int32Array(((this.facts.size - this.constantFacts) >> 5) + 1);
    words.set(this.states.get(state));
    for (const fact of removed) words[(fact - this.constantFacts) >> 5]! &= ~(1 << (fact - this.constantFacts));
    for (const fact of added) words[(fact - this.constantFacts) >> 5]! |= 1 << (fact - this.constantFacts);
    // The empty words at the end are left off, so that a state is the same however many facts were known at the time.
    const length = words.findLastIndex((word) => word !== 0) + 1;
    this.steps += 8 + words.length;
    return this.states.intern(words.subarray(0, length));
  }

  private isTrue(fact: number, state: number): boolean {
    const bit = fact - this.constantFacts;
    return bit < 0 ? fact >= 0 : (this.states.at(state, bit >> 5) & (1 << bit)) !== 0;
  }

  private factKey({ predicate, args }: Fact, binding: Binding): number[] {
    const key = [predicate];
    for (const term of args) key.push(boundValue(term, binding));
    return key;
  }

  private register(fact: Fact, binding: Binding): number {
    const key = this.factKey(fact, binding);
    const known = this.facts.size;
    const id = this.facts.intern(key);
    if (id < known) return id;
    const { all, by } = this.index[fact.predicate]!;
    all.push(id);
    key.slice(1).forEach((object, position) => {
      by[position] ??= new Map();
      const holders = by[position].get(object);
      if (holders) holders.push(id);
      else by[position].set(object, [id]);
    });
    this.steps += 4 * key.length;
    return id;
  }

  private candidates({ predicate, args }: Fact, binding: Binding): number[] {
    const { all, by } = this.index[predicate]!;
    let fewest = all;
    for (let position = 0; position < args.length; position++) {
      const object = boundValue(args[position]!, binding);
      const facts = object === UNBOUND ? all : (by[position]?.get(object) ?? NO_FACTS);
      if (facts.length < fewest.length) fewest = facts;
    }
    return fewest;
  }
}
