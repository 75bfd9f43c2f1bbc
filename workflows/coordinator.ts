// The interpreter of the scheduler's commands, and the loop that tends a run until it has finished.
import { CancellationScope, condition, sleep, TemporalFailure, workflowInfo } from '@temporalio/workflow';
import { type Command, nextWake } from '../src/engine/scheduler/index.js';
import { errorIn } from './calls.js';
import { Display } from './display.js';
import { emptyInbox } from './inbox.js';
import { Metrics } from './metrics.js';
import { Announcer } from './notices.js';
import { adoptProposal, retryFailed, revise } from './planning.js';
import { Results } from './results.js';
import { prepareRollOver, rollOver } from './roll-over.js';
import type { Run } from './run.js';
import { Steps } from './running-steps.js';

const CHECK_DETACHED_MS = 5 * 60_000;
const LONGEST_ALARM_MS = 365 * 86_400_000;

export class Coordinator {
  readonly results: Results;
  readonly display: Display;
  readonly announcer: Announcer;
  readonly #steps: Steps;
  readonly #metrics: Metrics;
  #alarm: { at: number; scope: CancellationScope } | undefined;
  #alarmDue = false;
  #reading = false;
  #checkDetachedAt: number | undefined;

  constructor(readonly run: Run) {
    this.results = new Results(run);
    this.display = new Display(run);
    this.announcer = new Announcer(run);
    this.#metrics = new Metrics(run);
    this.#steps = new Steps(run, this.results);
    run.onCommands = (commands) => {
      for (const command of this.#steps.sprints.take(commands)) this.#obey(command);
    };
    if (run.facts.detached.length > 0) this.#checkDetachedAt = Date.now() + CHECK_DETACHED_MS;
  }

  /** Returns when the scheduler has finished, unless the run continues as new first. */
  async coordinate(): Promise<void> {
    const { run, results } = this;
    const { scheduler } = run;
    const atStart = { ...workflowInfo() };
    while (!scheduler.finished || run.backgroundJobs > 0) {
      run.changed = false;
      run.takeUpChanges();
      this.#takeNews();
      results.checkpointIfDue();
      this.announcer.update();
      const { ready, recheckAt } =
        results.broken || scheduler.finished ? { ready: false } : prepareRollOver(run, this.#steps, atStart);
      this.display.update();
      this.#metrics.update();
      if (ready) await this.#rollOver();
      this.#setAlarm(
        Math.min(nextWake(scheduler) ?? Infinity, recheckAt ?? Infinity, this.#checkDetachedAt ?? Infinity),
      );
      await condition(() => run.changed || this.#alarmDue || this.#hasMail() || this.#mustCancel());
    }
    this.#metrics.update();
    this.#setAlarm(Infinity);
  }

  async #rollOver(): Promise<void> {
    const { run } = this;
    try {
      await rollOver(run, this.results);
    } catch (thrown) {
      if (!(thrown instanceof TemporalFailure)) throw thrown;
      this.results.broken = true;
      run.apply({ type: 'fail', error: errorIn(thrown) });
    }
    run.apply({ type: 'drain', on: false });
  }

  /** Signals wait for the budget and the settings, which the first stage brings. */
  #hasMail(): boolean {
    const { inbox, facts, scheduler } = this.run;
    return inbox.length > 0 && !this.#reading && (facts.settings !== undefined || scheduler.finished !== undefined);
  }

  #mustCancel(): boolean {
    const { cancelRequested, scheduler } = this.run;
    return cancelRequested && scheduler.ending !== 'cancel' && !scheduler.finished;
  }

  #takeNews(): void {
    const { run } = this;
    if (this.#mustCancel()) run.apply({ type: 'cancel' });
    if (this.#hasMail()) {
      this.#reading = true;
      run.inBackground(() =>
        emptyInbox(run, this.#steps, this.results).finally(() => {
          this.#reading = false;
        }),
      );
    }
    if (!this.#alarmDue) return;
    this.#alarmDue = false;
    run.apply({ type: 'tick' });
    if (Date.now() < (this.#checkDetachedAt ?? Infinity)) return;
    this.#checkDetachedAt = run.facts.detached.length > 0 ? Date.now() + CHECK_DETACHED_MS : undefined;
    run.inBackground(() => this.#steps.checkDetached());
  }

  /** One timer serves every wait. An alarm that turns out to be early is left to ring, which is cheaper than moving it. */
  #setAlarm(at: number): void {
    if (this.#alarm && this.#alarm.at <= at && !this.run.scheduler.finished) return;
    this.#alarm?.scope.cancel();
    this.#alarm = undefined;
    if (at === Infinity) return;
    const alarm = { at, scope: new CancellationScope() };
    this.#alarm = alarm;
    const ring = (): void => {
      if (this.#alarm === alarm) this.#alarm = undefined;
      this.#alarmDue = true;
    };
    const ms = Math.min(Math.max(1, at - Date.now()), LONGEST_ALARM_MS);
    alarm.scope.run(() => sleep(ms, { summary: 'The next retry, expiry or time limit' })).then(ring, () => {});
  }

  #obey(command: Command): void {
    const { run, results } = this;
    switch (command.type) {
      case 'start':
        return this.#steps.start(command);
      case 'abort':
        return this.#steps.abort(command.ticket);
      case 'replan':
        return run.inBackground(() => revise(run, results, command.causes));
      case 'retry':
        return run.inBackground(() => retryFailed(run, results));
      case 'reviewed':
        if (command.approved && run.facts.proposal)
          run.inBackground(() => adoptProposal(run, results, { redo: command.redo }));
        else run.facts.proposal = undefined;
        return;
      case 'gate-opened':
        return this.announcer.gateOpened(command.id);
      case 'task-waits':
        return this.announcer.taskWaits(command.id);
      case 'finish':
        return;
    }
  }
}
