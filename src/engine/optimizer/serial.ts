// The serial schedule generation scheme. The search spends nearly all its time here, hence the flat typed arrays.
import type { Edges } from '../graph/index.js';
import type { Project } from './project.js';

/** A schedule read from its other end: the jobs, last to finish first, and each job's start in mirrored time. */
export interface Mirrored {
  list: Int32Array;
  starts: Float64Array;
  makespan: number;
}

export function emptyMirrored(jobs: number): Mirrored {
  return { list: new Int32Array(jobs), starts: new Float64Array(jobs), makespan: Infinity };
}

const NONE = -1;

/**
 * Free capacity over time is a linked list of segments. Every job starts where a segment starts and adds at most one,
 * so the cost of a schedule does not depend on the unit of time.
 */
export class SerialScheme {
  private readonly time: Float64Array;
  private readonly next: Int32Array;
  private readonly free: Float64Array;
  /** For each job, the segment that starts when it ends. */
  private readonly ending: Int32Array;
  /** The jobs that end at each segment, as linked lists. */
  private readonly firstEnded: Int32Array;
  private readonly nextEnded: Int32Array;
  private segments = 0;

  constructor(private readonly project: Project) {
    const jobs = project.durations.length;
    this.time = new Float64Array(jobs + 2);
    this.next = new Int32Array(jobs + 2);
    this.free = new Float64Array((jobs + 2) * project.capacities.length);
    this.ending = new Int32Array(jobs);
    this.firstEnded = new Int32Array(jobs + 2);
    this.nextEnded = new Int32Array(jobs);
  }

  /** Starts each job of `list` as early as it fits after those it `waitsFor`. `result` may hold `list` itself. */
  schedule(list: Int32Array, waitsFor: Edges, result: Mirrored): void {
    const { time, ending, firstEnded, nextEnded } = this;
    const { start, nodes } = waitsFor;
    this.clear();
    for (let position = 0; position < list.length; position++) {
      const job = list[position]!;
      let earliest = 0;
      for (let edge = start[job]!, last = start[job + 1]!; edge < last; edge++) {
        const segment = ending[nodes[edge]!]!;
        if (time[segment]! > time[earliest]!) earliest = segment;
      }
      const end = this.occupy(job, this.firstFit(job, earliest));
      ending[job] = end;
      nextEnded[job] = firstEnded[end]!;
      firstEnded[end] = job;
    }
    this.mirror(result);
  }

  private clear(): void {
    this.time[1] = Infinity;
    this.next[0] = 1;
    this.firstEnded[0] = NONE;
    this.free.set(this.project.capacities);
    this.segments = 2;
  }

  private firstFit(job: number, earliest: number): number {
    const { time, next, free } = this;
    const { offsets, resources, amounts } = this.project.demands;
    const width = this.project.capacities.length;
    const duration = this.project.durations[job]!;
    const from = offsets[job]!;
    const to = offsets[job + 1]!;
    let start = earliest;
    let end = time[start]! + duration;
    for (let segment = start; time[segment]! < end;) {
      const row = segment * width;
      let demand = from;
      while (demand < to && free[row + resources[demand]!]! >= amounts[demand]!) demand++;
      segment = next[segment]!;
      if (demand < to) {
        start = segment;
        end = time[start]! + duration;
      }
    }
    return start;
  }

  private occupy(job: number, start: number): number {
    const { time, next, free } = this;
    const { offsets, resources, amounts } = this.project.demands;
    const width = this.project.capacities.length;
    const end = time[start]! + this.project.durations[job]!;
    const from = offsets[job]!;
    const to = offsets[job + 1]!;
    let segment = start;
    for (; time[segment]! < end; segment = next[segment]!) {
      if (time[next[segment]!]! > end) this.split(segment, end);
      for (let demand = from; demand < to; demand++) free[segment * width + resources[demand]!]! -= amounts[demand]!;
    }
    return segment;
  }

  private split(segment: number, at: number): void {
    const { next, free } = this;
    const width = this.project.capacities.length;
    const added = this.segments++;
    this.time[added] = at;
    this.firstEnded[added] = NONE;
    next[added] = next[segment]!;
    next[segment] = added;
    for (let resource = 0; resource < width; resource++)
      free[added * width + resource] = free[segment * width + resource]!;
  }

  private mirror(result: Mirrored): void {
    const { time, next, firstEnded, nextEnded } = this;
    const { list, starts } = result;
    let position = list.length;
    for (let segment = 0; position > 0; segment = next[segment]!) {
      // Jobs that end together are chained latest first, which is the order that a job of no duration needs.
      for (let job = firstEnded[segment]!; job !== NONE; job = nextEnded[job]!) position--;
      for (let job = firstEnded[segment]!, at = position; job !== NONE; job = nextEnded[job]!, at++) {
        list[at] = job;
        starts[job] = time[segment]!;
      }
    }
    result.makespan = starts[list[0]!]!;
    for (let job = 0; job < starts.length; job++) starts[job] = result.makespan - starts[job]!;
  }
}
