// Gives free steps to sprints: activities that take many of them, and go on to those that follow without asking.
import {
  ActivityCancellationType,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineUpdate,
  isCancellation,
  scheduleActivity,
  setHandler,
} from '@temporalio/workflow';
import {
  type Command,
  hasChange,
  isFreeStep,
  lend,
  type Lent,
  type Outcome,
  type Start,
  subPlanOf,
} from '../src/engine/scheduler/index.js';
import { DEFAULTS } from '../src/plan/defaults.js';
import { clip } from '../src/plan/json.js';
import { type Loan, LOAN_LAPSES_MS, type SprintReport, SPRINT_REPORT } from '../src/run/protocol.js';
import { causeOf, millisecondsIn, NOT_REGISTERED } from './calls.js';
import { allowing, loanOf } from './loan.js';
import type { Run } from './run.js';
import { heartbeatSecondsOf, summaryOf } from './step-request.js';

/** Temporal takes ten Updates at once, and people's answers need some of those. */
const MOST_SPRINTS = 6;
/** Of the 2,000 Updates that an execution may have. Sprints that are open then may send one for each step. */
const MOST_UPDATES = 1200;
/** With every sprint beginning at once, these keep one workflow task under Temporal's 4 MB. */
const BYTES = { starts: 400_000, ahead: 200_000 };
/** How many steps are lent at first. From then on the sprints say how many they could use. */
const FIRST_REACH = 256;
const LEAST_REACH = 32;
const BRISK_ROUND_TRIP_MS = 250;
/** An older sprint gets no more steps, so that its timeout holds and its worker can stop. */
const OPEN_MS = 20_000;
const CLOCKS_DIFFER_MS = 1500;
const TIMEOUT_SECONDS = DEFAULTS.timeoutSeconds + 300;

interface Sprint {
  id: number;
  subPlan: string;
  since: number;
  scope: CancellationScope;
  /** The ticket of each step that it has under way. */
  tickets: Map<string, number>;
  lent?: Lent & { at: number };
  reports: number;
  heard: number;
}

export type Running = Map<number, { id: string; since: number; scope: CancellationScope }>;

export class Sprints {
  readonly #open = new Map<number, Sprint>();
  #serial = 0;
  #reach = FIRST_REACH;
  #isRecalling = false;
  /** The sprint whose report is being applied, and the steps that its reply will bring. */
  #asking: { sprint: Sprint; room: number; starts: Start[] } | undefined;

  constructor(
    private readonly run: Run,
    private readonly running: Running,
  ) {
    setHandler(defineUpdate<Loan | undefined, [SprintReport]>(SPRINT_REPORT), (report) => this.#answer(report), {
      description: 'For workers only.',
      validator: (report: SprintReport) => {
        if (!this.#reporting(report) || !report.steps.every(({ id }) => typeof id === 'string'))
          throw new Error('No open sprint has this to report.');
      },
    });
  }

  /** Gives back the other commands, and the steps that need an activity of their own. */
  take(commands: Command[]): Command[] {
    const { scheduler } = this.run;
    if (!hasChange(scheduler, 'sprints') || this.run.updates >= MOST_UPDATES) return commands;
    const alone: Command[] = commands.filter(({ type }) => type !== 'start');
    const groups = new Map<string, Start[]>();
    const fits = allowing(this.run, BYTES.starts);
    for (const start of commands) {
      if (start.type !== 'start') continue;
      const node = scheduler.nodes.get(start.id);
      const subPlan = subPlanOf(start.id);
      const asking = this.#asking?.sprint.subPlan === subPlan ? this.#asking : undefined;
      if (!node || !isFreeStep(node) || !fits(start)) alone.push(start);
      else if (asking && asking.starts.length < asking.room) asking.starts.push(start);
      else if (groups.has(subPlan)) groups.get(subPlan)?.push(start);
      else groups.set(subPlan, [start]);
    }
    for (const [subPlan, group] of groups) if (!this.#begin(subPlan, group)) alone.push(...group);
    return alone;
  }

  /** A free step that ran alone and was brisk shows that lending is worth another try. */
  tookAlone({ spec }: Start, ms: number): void {
    if (spec.free && ms < BRISK_ROUND_TRIP_MS) this.#reach = Math.max(this.#reach, LEAST_REACH);
  }

  /** Waits until every loan has come back or lapsed, and lends nothing meanwhile. */
  async recall(): Promise<void> {
    const isBack = (): boolean => [...this.#open.values()].every(({ lent }) => !lent);
    if (isBack()) return;
    this.#isRecalling = true;
    await condition(isBack, LOAN_LAPSES_MS + CLOCKS_DIFFER_MS).finally(() => {
      this.#isRecalling = false;
    });
  }

  #begin(subPlan: string, starts: Start[]): boolean {
    if (this.#open.size >= MOST_SPRINTS) return false;
    const scope = new CancellationScope({ cancellable: true, parent: this.run.scope });
    const sprint = { id: ++this.#serial, subPlan, since: Date.now(), scope, tickets: new Map(), reports: 0, heard: 0 };
    const loan = this.#loan(sprint, starts, this.#reach);
    if (!loan || (starts.length === 1 && loan.width === undefined)) return false;
    this.#open.set(sprint.id, sprint);
    const more = starts.length + (loan.ahead?.length ?? 0) - 1;
    const names = [...loan.starts, ...(loan.ahead ?? [])].slice(0, 10).map(({ id }) => id);
    const options = {
      summary:
        more === 0 ? summaryOf(starts[0] as Start) : `Up to ${more + 1} free steps: ${clip(names.join(', '), 70)}`,
      startToCloseTimeout: millisecondsIn(TIMEOUT_SECONDS),
      heartbeatTimeout: millisecondsIn(heartbeatSecondsOf(this.run)),
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
      retry: { maximumAttempts: 1 },
    };
    void scope
      .run(() => scheduleActivity<SprintReport>('sprint', [loan], options))
      .catch((thrown: unknown) => this.#lost(sprint, thrown))
      .then((report) => {
        this.#open.delete(sprint.id);
        this.#apply(sprint, report);
      });
    return true;
  }

  #loan(sprint: Sprint, starts: Start[], reach: number): Loan | undefined {
    const { run } = this;
    for (const { id, ticket } of starts) this.#track(sprint, id, ticket);
    const lending = lend(
      run.scheduler,
      [...sprint.tickets.keys()],
      this.#isRecalling ? 0 : reach,
      allowing(run, BYTES.ahead),
    );
    sprint.lent = lending && { ids: lending.ids, slots: lending.slots, at: Date.now() };
    return lending || starts.length > 0 ? loanOf(run, sprint.id, starts, lending) : undefined;
  }

  #track(sprint: Sprint, id: string, ticket: number): void {
    sprint.tickets.set(id, ticket);
    if (!this.running.has(ticket)) this.running.set(ticket, { id, since: Date.now(), scope: sprint.scope });
  }

  /** The report that a sprint which failed would have made. A worker of 0.1.0 has no sprints, and begins nothing. */
  #lost(sprint: Sprint, thrown: unknown): SprintReport {
    const cause = causeOf(thrown);
    const isUnbegun = cause instanceof ApplicationFailure && cause.type === NOT_REGISTERED;
    const outcome: Outcome = { kind: isCancellation(thrown) ? 'aborted' : 'interrupted' };
    const steps = isUnbegun ? [] : Array.from(sprint.tickets.keys(), (id) => ({ id, outcome }));
    return { sprint: sprint.id, serial: Infinity, from: sprint.heard, steps, room: 0, reach: 0 };
  }

  /** A report that its sender gave up on may come after a later one. */
  #reporting({ sprint: id, serial }: SprintReport): Sprint | undefined {
    const sprint = this.#open.get(id);
    return sprint && serial > sprint.reports ? sprint : undefined;
  }

  #answer(report: SprintReport): Loan | undefined {
    const sprint = this.#reporting(report);
    if (!sprint) return undefined;
    const isOpen = ++this.run.updates < MOST_UPDATES && Date.now() - sprint.since < OPEN_MS;
    const asking = { sprint, room: isOpen && !sprint.scope.consideredCancelled ? report.room : 0, starts: [] };
    this.#asking = asking;
    this.#apply(sprint, report);
    this.#asking = undefined;
    return this.#loan(sprint, asking.starts, asking.room > 0 ? report.reach : 0);
  }

  #apply(sprint: Sprint, report: SprintReport): void {
    const { lent, tickets } = sprint;
    const own = new Set([...tickets.keys(), ...(lent?.ids ?? [])]);
    const news = report.steps.slice(sprint.heard - report.from);
    const timeOf = (ago = 0): number => Math.max(lent?.at ?? sprint.since, Date.now() - ago);
    const steps = news
      .filter(({ id }) => own.has(id))
      .map(({ id, outcome, ago }) => ({ id, outcome, begunAt: timeOf(ago?.[0]), endedAt: timeOf(ago?.[1]) }));
    const underWay = new Set(steps.flatMap(({ id, outcome }) => (outcome ? [] : id)));
    const told = new Set(steps.map(({ id }) => id));
    const unbegun = [...tickets.keys()].filter((id) => !told.has(id));
    Object.assign(sprint, { lent: undefined, reports: report.serial });
    sprint.heard += news.filter(({ outcome }) => outcome).length;
    this.#reach = report.reach;
    const before = [...tickets.values()];
    tickets.clear();
    this.run.apply({ type: 'report', lent, steps, unbegun, isSlow: report.reach === 0 });
    for (const id of underWay) {
      const ticket = this.run.scheduler.nodes.get(id)?.ticket;
      if (ticket !== undefined) this.#track(sprint, id, ticket);
    }
    const kept = new Set(tickets.values());
    for (const ticket of before) if (!kept.has(ticket)) this.running.delete(ticket);
  }
}
