// A sprint's side of a loan: which step comes next, by the rules that the scheduler would apply one round trip later.
import { MinHeap } from '../engine/heap.js';
import { fold, verdictOf } from '../engine/scheduler/rules.js';
import type { Outcome, Upstream } from '../engine/scheduler/types.js';
import type { Known, Loan, LoanStep, StepRequest } from './protocol.js';

interface Waiter {
  unmet: number;
  upstream: Upstream;
  /** Absent for a task that was not lent. */
  step?: LoanStep;
  place: number;
}

export class Lookahead {
  /** Something has happened that is the scheduler's to deal with, so no more lent steps begin. */
  isOver: boolean;
  readonly #starts: LoanStep[];
  readonly #ready = new MinHeap<Waiter>((a, b) => a.place - b.place);
  readonly #waiters = new Map<string, Waiter[]>();
  readonly #begun = new Map<string, Waiter>();

  constructor(private readonly loan: Loan) {
    this.isOver = loan.width === undefined;
    this.#starts = loan.starts.toReversed();
    for (const [place, step] of (loan.ahead ?? []).entries())
      this.#add({ step, place, unmet: 0, upstream: { ...step.upstream } }, step.after);
    for (const after of loan.awaited ?? []) this.#add({ place: 0, unmet: 0, upstream: {} }, after);
  }

  /** Whether the scheduler has started steps that have not been begun here. */
  get owesStarts(): boolean {
    return this.#starts.length > 0;
  }

  /** Whether it holds anything that other activities could take. */
  get isOwed(): boolean {
    return this.owesStarts || this.loan.width !== undefined;
  }

  next(underWay: number): StepRequest | undefined {
    const start = this.#starts.pop();
    const mayGoOn = !this.isOver && underWay < (this.loan.width ?? 0);
    const waiter = start ? { step: start, place: -1, unmet: 0, upstream: {} } : mayGoOn && this.#ready.pop();
    if (!waiter || !waiter.step) return undefined;
    const { after: _after, upstream: _upstream, branches: _branches, goesOn: _goesOn, ...own } = waiter.step;
    this.#begun.set(own.id, waiter);
    return { ...this.loan.shared, ...own } as StepRequest;
  }

  ended(id: string, outcome: Outcome): void {
    const waiter = this.#begun.get(id);
    if (outcome.kind === 'succeeded') {
      this.#release({ taskId: id, status: 'succeeded', output: outcome.output, branch: outcome.branch });
    } else if (outcome.kind === 'skipped') {
      this.#release({ taskId: id, status: 'skipped', reason: outcome.reason });
    } else if (outcome.kind === 'proceed' && waiter?.step?.goesOn) {
      const memo = outcome.memo ?? waiter.step.memo;
      this.#ready.push({ ...waiter, step: { ...waiter.step, phase: 'run', approval: undefined, memo } });
    } else this.isOver = true;
  }

  #add(waiter: Waiter, after: string[] = []): void {
    waiter.unmet = after.length;
    if (waiter.unmet === 0) this.#ready.push(waiter);
    for (const id of after) {
      const waiters = this.#waiters.get(id) ?? [];
      this.#waiters.set(id, waiters);
      waiters.push(waiter);
    }
  }

  #release(first: Known): void {
    const results = [first];
    for (const result of results) {
      for (const waiter of this.#waiters.get(result.taskId) ?? []) {
        const { step, upstream } = waiter;
        fold(upstream, step?.branches, result.taskId, result);
        if (step) step.known = [...(step.known ?? []), result];
        if (--waiter.unmet > 0) continue;
        const verdict = verdictOf(upstream);
        if (!step) this.isOver = true;
        else if (verdict) results.push({ taskId: step.id, ...verdict });
        else this.#ready.push(waiter);
      }
    }
  }
}
