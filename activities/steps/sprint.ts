// One activity that takes many free steps. While some are still under way, it reports the rest to the run by an
// Update, whose reply may bring more.
import { setMaxListeners } from 'node:events';
import { setImmediate as breathe } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import type { ApplicationFailure } from '@temporalio/common';
import type { Outcome } from '../../src/engine/scheduler/types.js';
import { LIMITS } from '../../src/plan/limits.js';
import { Lookahead } from '../../src/run/lookahead.js';
import {
  type Loan,
  LOAN_LAPSES_MS,
  type SprintReport,
  SPRINT_REPORT,
  type StepRequest,
} from '../../src/run/protocol.js';
import type { Activity } from '../runtime.js';

/** A loan goes back after this long, or when no step has ended for `QUIET_MS`. So that is the most that a status lags. */
const LOAN_MS = 250;
const QUIET_MS = 100;
const LOAN_BYTES = 300_000;
/** After a brisk step, others are likely to end in a moment, and can share its report. */
const BRISK_MS = 25;
const LINGER_MS = 10;
const BRISK_COUNT = 8;
/** How long the reply to a report is waited for once no step is left, and how soon a lost report is sent again. */
const REPLY_MS = 1000;
const REACH = { least: 32, growth: 4, most: 1000 };

type TakeStep = (activity: Activity, request: StepRequest) => Promise<unknown>;

interface Taken {
  id: string;
  begunAt: number;
  endedAt?: number;
  outcome?: Outcome;
}

class Sprint {
  readonly #running = new Set<Taken>();
  /** The steps that have ended, from the first that the run is not known to have heard of. */
  readonly #ended: Taken[] = [];
  #heard = 0;
  /** No earlier than this was the latest loan made. */
  #askedAt = Context.current().info.currentAttemptScheduledTimestampMs;
  #reports = 0;
  #ahead: Lookahead | undefined;
  #bytes = 0;
  #loanEndsAt = Infinity;
  #quietAt = Infinity;
  #reportAt = Infinity;
  #wake = (): void => {};

  constructor(
    private readonly activity: Activity,
    private readonly takeStep: TakeStep,
    private readonly id: number,
  ) {}

  async run(first: Loan): Promise<SprintReport> {
    for (let loan: Loan | undefined = first; ; loan = await this.#exchange()) {
      if (loan) this.#open(loan);
      await this.#work();
      this.#ahead = undefined;
      if (this.#running.size === 0) return this.#report();
    }
  }

  #open(loan: Loan): void {
    this.#ahead = new Lookahead(loan);
    if (Date.now() + LOAN_MS > this.#askedAt + LOAN_LAPSES_MS) this.#ahead.isOver = true;
    this.#bytes = 0;
    for (const { id, outcome } of this.#ended) if (outcome) this.#ahead.ended(id, outcome);
    this.#loanEndsAt = Date.now() + LOAN_MS;
    this.#quietAt = Date.now() + QUIET_MS;
  }

  /** Returns when a report is due, or nothing is left to do. */
  async #work(): Promise<void> {
    const { slots, signal } = this.activity;
    for (const ahead = this.#ahead; ;) {
      const loanAt = ahead?.isOwed ? Math.min(this.#loanEndsAt, this.#quietAt) : Infinity;
      const mayBegin = Date.now() < loanAt && slots.free > 0 && !signal.aborted;
      const request = mayBegin ? ahead?.next(this.#running.size) : undefined;
      if (request) {
        this.#begin(request);
        // One step a turn, so that steps which keep the thread busy use the loan up, and the rest go to other workers.
        await breathe();
        continue;
      }
      const newsAt = ahead && (ahead.owesStarts || !ahead.isOver) ? Infinity : this.#reportAt;
      const waitMs = Math.min(loanAt, newsAt) - Date.now();
      if (this.#running.size === 0 || waitMs <= 0) return;
      await this.#news(waitMs);
    }
  }

  #news(withinMs: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = withinMs === Infinity ? undefined : setTimeout(resolve, withinMs);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  #begin(request: StepRequest): void {
    const taken: Taken = { id: request.id, begunAt: Date.now() };
    this.#running.add(taken);
    this.#quietAt = taken.begunAt + QUIET_MS;
    this.takeStep(this.activity, request).then(
      (outcome) => this.#end(taken, outcome as Outcome),
      (failure: ApplicationFailure) => this.#end(taken, (failure.details?.[0] ?? { kind: 'interrupted' }) as Outcome),
    );
  }

  #end(taken: Taken, outcome: Outcome): void {
    const now = Date.now();
    this.#running.delete(taken);
    this.#ended.push({ ...taken, outcome, endedAt: now });
    this.#bytes += JSON.stringify(outcome).length;
    this.#ahead?.ended(taken.id, outcome);
    if (this.#ahead && this.#bytes > LOAN_BYTES) this.#ahead.isOver = true;
    this.#quietAt = now + QUIET_MS;
    const lingerMs = now - taken.begunAt < BRISK_MS ? LINGER_MS : 0;
    if (this.#ahead?.isOver ?? true) this.#reportAt = Math.min(this.#reportAt, now + lingerMs);
    this.#wake();
  }

  #report(): SprintReport {
    const now = Date.now();
    const ended = this.#ended;
    const isBrisk =
      ended.length >= BRISK_COUNT || ended.some(({ begunAt, endedAt = now }) => endedAt - begunAt < BRISK_MS);
    return {
      sprint: this.id,
      serial: ++this.#reports,
      from: this.#heard,
      steps: [...ended, ...this.#running].map(({ id, outcome, begunAt, endedAt = now }) => ({
        id,
        outcome,
        ago: [now - begunAt, now - endedAt],
      })),
      room: Math.min(this.activity.slots.free, LIMITS.inFlight),
      reach: isBrisk ? Math.min(Math.max(REACH.least, REACH.growth * ended.length), REACH.most) : 0,
    };
  }

  async #exchange(): Promise<Loan | undefined> {
    const { client, info, log } = Context.current();
    const { workflowId = '', runId } = info.workflowExecution ?? {};
    const [report, told] = [this.#report(), this.#ended.length];
    const giveUp = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    this.#askedAt = Date.now();
    this.#reportAt = Infinity;
    this.#wake = () => {
      if (this.#running.size === 0) timer = setTimeout(() => giveUp.abort(), REPLY_MS);
    };
    try {
      const loan = await client.withAbortSignal(giveUp.signal, () =>
        client.workflow
          .getHandle(workflowId, runId)
          .executeUpdate<Loan | undefined, [SprintReport]>(SPRINT_REPORT, { args: [report] }),
      );
      this.#ended.splice(0, told);
      this.#heard += told;
      return loan;
    } catch (thrown) {
      log.debug('A report did not reach the run, and goes with the next', { cause: String(thrown) });
      this.#reportAt = Date.now() + REPLY_MS;
      return undefined;
    } finally {
      clearTimeout(timer);
      this.#wake = () => {};
    }
  }
}

export function sprintOf(takeStep: TakeStep): (activity: Activity, loan: Loan) => Promise<SprintReport> {
  return (activity, loan) => {
    setMaxListeners(0, activity.signal);
    return new Sprint(activity, takeStep, loan.sprint).run(loan);
  };
}
