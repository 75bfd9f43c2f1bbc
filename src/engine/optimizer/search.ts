// A genetic algorithm with forward-backward improvement and two populations, after Debels and Vanhoucke (2007): one of
// lists to schedule from the beginning, one of lists to schedule from the end. Near copies compete only with each
// other, and what counts as near shrinks as the search goes on, so it explores first and converges last.
import { type Random, seededRandom } from '../random.js';
import { listBy, type Project, tailLengths } from './project.js';
import { emptyMirrored, type Mirrored, SerialScheme } from './serial.js';

export interface SearchLimits {
  /** How many schedules to generate. A count, unlike a time limit, gives the same answer on every machine. */
  schedules: number;
  /** A makespan at which to stop. */
  goodEnough: number;
  seed?: number;
}

const SCHEDULES_PER_MEMBER = 300;
const FEWEST_MEMBERS = 8;
/** At first, schedules are near copies if their jobs' starts differ on average by less than this part of the makespan. */
const NEAR = 0.03;
/** How far a first list may stray from longest-path-first, as a part of the critical path. */
const MOST_NOISE = 0.6;
const MOST_SHIFTS = 6;
const WINDOWS_TRIED = 3;

function worstIndex(pool: Mirrored[]): number {
  let worst = 0;
  for (let at = 1; at < pool.length; at++) if (pool[at]!.makespan > pool[worst]!.makespan) worst = at;
  return worst;
}

function within(a: Float64Array, b: Float64Array, limit: number): boolean {
  let distance = 0;
  for (let job = 0; job < a.length && distance <= limit; job++) distance += Math.abs(a[job]! - b[job]!);
  return distance <= limit;
}

class Search {
  private readonly jobs: number;
  private readonly scheme: SerialScheme;
  private readonly random: Random;
  /** Each job's duration times its share of the resources. */
  private readonly work: Float64Array;
  private readonly scratch: Int32Array;
  private readonly best: Mirrored;
  private bestIsForward = false;
  private left: number;

  constructor(
    private readonly project: Project,
    private readonly limits: SearchLimits,
  ) {
    const { durations, capacities, demands } = project;
    this.jobs = durations.length;
    this.scheme = new SerialScheme(project);
    this.random = seededRandom(limits.seed ?? 1);
    this.scratch = new Int32Array(this.jobs);
    this.best = emptyMirrored(this.jobs);
    this.left = limits.schedules;
    this.work = durations.map((duration, job) => {
      let share = 0;
      for (let demand = demands.offsets[job]!; demand < demands.offsets[job + 1]!; demand++) {
        share += demands.amounts[demand]! / capacities[demands.resources[demand]!]!;
      }
      return share * duration;
    });
  }

  private get done(): boolean {
    return this.left <= 0 || this.best.makespan <= this.limits.goodEnough;
  }

  run(): Int32Array {
    const size = Math.max(FEWEST_MEMBERS, this.left / SCHEDULES_PER_MEMBER);
    const pools = this.populate(size);
    let child = emptyMirrored(this.jobs);
    for (let forward = true; !this.done; forward = !forward) {
      const pool = forward ? pools.forward : pools.backward;
      this.cross(this.pick(pool), this.pick(pool), child.list);
      for (let shifts = this.below(MOST_SHIFTS); shifts >= 0; shifts--) this.shift(child.list);
      this.justify(child.list, forward, child);
      this.justify(child.list, !forward, child);
      const remaining = this.left / this.limits.schedules;
      child = this.admit(pool, child, NEAR * remaining * this.jobs * child.makespan);
      if (pool.length > Math.max(FEWEST_MEMBERS, size * remaining)) pool.splice(worstIndex(pool), 1);
    }
    if (!this.bestIsForward) this.scheme.schedule(this.best.list, this.project.after, this.best);
    return this.best.list;
  }

  private below(limit: number): number {
    return Math.floor(this.random() * limit);
  }

  /** Packs the jobs towards one end. The result is a list for the other direction, and is never longer. */
  private justify(list: Int32Array, forward: boolean, result: Mirrored): void {
    this.scheme.schedule(list, forward ? this.project.before : this.project.after, result);
    this.left--;
    if (result.makespan >= this.best.makespan) return;
    this.best.list.set(result.list);
    this.best.makespan = result.makespan;
    this.bestIsForward = !forward;
  }

  private populate(size: number): Record<'forward' | 'backward', Mirrored[]> {
    const { order, after } = this.project;
    const tails = tailLengths(this.project);
    const criticalPath = tails.reduce((longest, tail) => Math.max(longest, tail));
    const pools = { forward: [] as Mirrored[], backward: [] as Mirrored[] };
    do {
      const noise = pools.forward.length === 0 ? 0 : this.random() * MOST_NOISE * criticalPath;
      const keys = tails.map((tail) => tail + noise * this.random());
      for (const job of order.toReversed()) {
        for (let edge = after.start[job]!; edge < after.start[job + 1]!; edge++) {
          keys[job] = Math.max(keys[job]!, keys[after.nodes[edge]!]!);
        }
      }
      const [forward, backward] = [emptyMirrored(this.jobs), emptyMirrored(this.jobs)];
      this.justify(listBy(this.project, keys), true, backward);
      this.justify(backward.list, false, forward);
      this.justify(forward.list, true, backward);
      pools.forward.push(forward);
      pools.backward.push(backward);
    } while (pools.forward.length < size && !this.done);
    return pools;
  }

  private pick(pool: Mirrored[]): Mirrored {
    const a = pool[this.below(pool.length)]!;
    const b = pool[this.below(pool.length)]!;
    return a.makespan <= b.makespan ? a : b;
  }

  /** Where a stretch of `length` jobs begins in which the schedule keeps the resources busy. */
  private busyWindow({ list, starts, makespan }: Mirrored, length: number): number {
    let window = 0;
    let busiest = -1;
    for (let tried = 0; tried < WINDOWS_TRIED; tried++) {
      const from = this.below(this.jobs - length + 1);
      const to = from + length;
      let work = 0;
      for (let at = from; at < to; at++) work += this.work[list[at]!]!;
      const busy = work / (1 + (to < this.jobs ? starts[list[to]!]! : makespan) - starts[list[from]!]!);
      if (busy <= busiest) continue;
      busiest = busy;
      window = from;
    }
    return window;
  }

  /** Keeps a busy stretch of the father's, and puts the jobs before it, and those after it, in the mother's order. */
  private cross(father: Mirrored, mother: Mirrored, child: Int32Array): void {
    const { jobs, scratch: position } = this;
    const length = Math.ceil(jobs * (0.25 + this.random() / 2));
    const from = this.busyWindow(father, length);
    const to = from + length;
    for (let at = 0; at < jobs; at++) position[father.list[at]!] = at;
    for (let at = 0, head = 0, tail = to; at < jobs; at++) {
      const job = mother.list[at]!;
      const place = position[job]!;
      if (place < from) child[head++] = job;
      else if (place >= to) child[tail++] = job;
      else child[place] = job;
    }
  }

  /** Moves one job to anywhere between its nearest neighbours in the graph. */
  private shift(list: Int32Array): void {
    const { jobs, project, scratch: adjacent } = this;
    const from = this.below(jobs);
    const job = list[from]!;
    adjacent.fill(0);
    for (const { start, nodes } of [project.before, project.after]) {
      for (let edge = start[job]!; edge < start[job + 1]!; edge++) adjacent[nodes[edge]!] = 1;
    }
    let [low, high] = [from, from];
    while (low > 0 && !adjacent[list[low - 1]!]) low--;
    while (high < jobs - 1 && !adjacent[list[high + 1]!]) high++;
    const to = low + this.below(high - low + 1);
    if (to < from) list.copyWithin(to + 1, to, from);
    else list.copyWithin(from, from + 1, to + 1);
    list[to] = job;
  }

  /** Replaces a near copy, or else the worst member, unless that is better. Gives the loser, whose memory is reused. */
  private admit(pool: Mirrored[], child: Mirrored, near: number): Mirrored {
    const worst = worstIndex(pool);
    if (child.makespan > pool[worst]!.makespan) return child;
    const copy = pool.findIndex((member) => within(member.starts, child.starts, near));
    const rival = copy < 0 ? worst : copy;
    const loser = pool[rival]!;
    if (loser.makespan < child.makespan) return child;
    pool[rival] = child;
    return loser;
  }
}

/** The jobs in the order in which they start in the shortest schedule found. */
export function searchOrder(project: Project, limits: SearchLimits): Int32Array {
  return new Search(project, limits).run();
}
