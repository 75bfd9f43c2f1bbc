import { cheapestChains } from './chains.js';
import { NONE, type Problem } from './problem.js';
import type { Part, Split } from './split.js';

/** The choice of a provider for one fact, with what is needed to take it back. */
interface Decision {
  fact: number;
  /** The providers still to try, the most promising last. */
  untried: number[];
  agendaLength: number;
  spent: number;
  owed: number;
}

/** Depth-first branch and bound over the providers of one part at a time. */
export class BranchAndBound {
  /** Providers tried so far, in all parts. */
  steps = 0;

  private readonly floor: Float64Array;
  private readonly guess: Float64Array;
  /** By fact, the least that any provider costs for each fact that it provides. */
  private readonly share: Float64Array;
  private readonly choice: Int32Array;
  private readonly onAgenda: Uint8Array;
  /** By fact, how many chosen options provide it. */
  private readonly cover: Int32Array;
  /** By fact, the weight of the chain of options that led to it. */
  private readonly above: Float64Array;
  private readonly uses: Int32Array;
  private agenda: number[] = [];
  private spent = 0;
  /** A lower bound on what the uncovered facts of the agenda will add. */
  private owed = 0;

  constructor(
    private readonly problem: Problem,
    private readonly split: Split,
  ) {
    const { options, providers } = problem;
    const { weights, certain } = split;
    this.floor = cheapestChains(problem, { weights, combine: 'max', free: certain }).cost;
    this.guess = cheapestChains(problem, { weights, combine: 'sum', free: certain }).cost;
    this.share = new Float64Array(providers.length).fill(Infinity);
    options.forEach(({ provides }, option) => {
      const each = Math.floor(weights[option]! / provides.length);
      for (const fact of provides) this.share[fact] = Math.min(this.share[fact]!, each);
    });
    this.choice = new Int32Array(providers.length).fill(NONE);
    this.onAgenda = new Uint8Array(providers.length);
    this.cover = new Int32Array(providers.length);
    this.above = new Float64Array(providers.length);
    this.uses = new Int32Array(options.length);
  }

  /** Writes the best choices that it finds into `best`, and says whether it ruled out anything better. */
  solve(part: Part, stepLimit: number, best: Int32Array): boolean {
    this.agenda = [];
    this.spent = 0;
    this.owed = 0;
    for (const fact of part.roots) this.open(fact, 0);
    if (this.agenda.length === 0) return true;

    let bound = Infinity;
    const decisions = [this.decide(this.agenda[0]!)];
    for (let decision = decisions.at(-1); decision; decision = decisions.at(-1)) {
      this.takeBack(decision);
      const option = decision.untried.pop();
      if (option === undefined || this.steps >= stepLimit) {
        if (option !== undefined) bound = -Infinity;
        decisions.pop();
        continue;
      }
      this.steps++;
      if (this.chainThrough(decision.fact, option) >= bound || this.closesLoop(decision.fact, option)) continue;
      this.take(decision.fact, option);
      if (this.spent + this.owed >= bound) continue;
      const next = this.agenda[decisions.length];
      if (next === undefined) {
        bound = this.spent;
        for (const fact of this.agenda) best[fact] = this.choice[fact]!;
      } else decisions.push(this.decide(next));
    }
    return bound !== -Infinity;
  }

  private decide(fact: number): Decision {
    const ways = this.problem.providers[fact]!;
    const paid = this.split.loop[fact] === NONE ? ways.find((way) => this.uses[way]! > 0) : undefined;
    const untried = paid === undefined ? ways.toSorted((a, b) => this.promise(b) - this.promise(a) || b - a) : [paid];
    return { fact, untried, agendaLength: this.agenda.length, spent: this.spent, owed: this.owed };
  }

  private promise(option: number): number {
    if (this.uses[option]! > 0) return 0;
    let total = this.split.weights[option]!;
    for (const fact of this.problem.options[option]!.needs) if (!this.onAgenda[fact]) total += this.guess[fact]!;
    return Math.min(total, Number.MAX_VALUE);
  }

  private chainThrough(fact: number, option: number): number {
    let below = 0;
    for (const need of this.problem.options[option]!.needs) below = Math.max(below, this.floor[need]!);
    return this.above[fact]! + this.split.weights[option]! + below;
  }

  private closesLoop(fact: number, option: number): boolean {
    const { loop } = this.split;
    if (loop[fact] === NONE) return false;
    const reached = new Set([option]);
    for (const earlier of reached) {
      this.steps++;
      for (const need of this.problem.options[earlier]!.needs) {
        if (need === fact) return true;
        if (loop[need] === loop[fact] && this.choice[need] !== NONE) reached.add(this.choice[need]!);
      }
    }
    return false;
  }

  private open(fact: number, above: number): void {
    this.agenda.push(fact);
    this.onAgenda[fact] = 1;
    this.above[fact] = above;
    if (this.cover[fact] === 0) this.owed += this.share[fact]!;
  }

  private take(fact: number, option: number): void {
    this.choice[fact] = option;
    if (this.uses[option]!++ > 0) return;
    const { needs, brings, provides } = this.problem.options[option]!;
    const weight = this.split.weights[option]!;
    this.spent += weight;
    for (const each of provides) if (this.cover[each]!++ === 0 && this.onAgenda[each]) this.owed -= this.share[each]!;
    for (const need of needs) if (this.isNew(need)) this.open(need, this.above[fact]! + weight);
    for (const brought of brings) if (this.isNew(brought)) this.open(brought, 0);
  }

  private isNew(fact: number): boolean {
    return !this.onAgenda[fact] && !this.split.certain[fact];
  }

  private takeBack({ fact, agendaLength, spent, owed }: Decision): void {
    const option = this.choice[fact]!;
    if (option === NONE) return;
    this.choice[fact] = NONE;
    if (--this.uses[option]! === 0) for (const each of this.problem.options[option]!.provides) this.cover[each]!--;
    while (this.agenda.length > agendaLength) this.onAgenda[this.agenda.pop()!] = 0;
    this.spent = spent;
    this.owed = owed;
  }
}
