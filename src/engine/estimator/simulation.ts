// Carries out the scheduler's commands on a virtual clock, as the workflow does on a real one.
import type { TaskError } from '../../contract/status.js';
import { MinHeap } from '../heap.js';
import {
  type Command,
  createScheduler,
  type Event,
  nextWake,
  type NodeSpec,
  type Outcome,
  type Policy,
  type Scheduler,
  type Start,
  step,
} from '../scheduler/index.js';
import { childNodes, isFree, nodesOf, policyOf } from '../skeleton/index.js';
import { asksPerson } from '../traits.js';
import { type AttemptEstimate, attemptOf } from './attempt.js';
import type { Forecast } from './forecast.js';
import type { Trial } from './trials.js';
import { holdsIn } from './worlds.js';

export interface Scenario {
  trial: Trial;
  budgetUsd: number;
  /** Whether the plan's time limit and its tasks' timeouts apply. */
  timed?: boolean;
  /** Tasks that fail at every attempt. */
  fail?: ReadonlySet<string>;
  /** Keeps failures that `trial` brings from ending the run: an estimate is for a run that succeeds. */
  mustSucceed?: boolean;
}

/** What every simulation of one plan shares. */
interface Prepared {
  nodes: NodeSpec[];
  policy: Policy;
  attempts: (AttemptEstimate | undefined)[];
}

const preparedByForecast = new WeakMap<Forecast, Prepared>();

function prepared(forecast: Forecast): Prepared {
  const { plan, catalog } = forecast;
  const shared = preparedByForecast.get(forecast) ?? {
    nodes: nodesOf(plan, catalog),
    policy: policyOf(plan, catalog),
    attempts: [],
  };
  preparedByForecast.set(forecast, shared);
  return shared;
}

/** Ends the simulation of a task that always fails and is retried all but endlessly. */
const MOST_ATTEMPTS = 10_000;

const SUCCEEDED = { kind: 'succeeded', output: { value: null } } as const;
const FAULT: TaskError = { code: 'simulated', message: 'It failed in the simulation.' };
const TIMEOUT: TaskError = { code: 'timeout', message: 'It takes longer than its timeout.' };
const NO_REPLAN: TaskError = {
  code: 'simulated',
  message: 'A real run would now be replanned, which a simulation cannot do.',
};

export class Simulation {
  readonly scheduler: Scheduler;
  /** When each task began its work, in milliseconds. */
  readonly began = new Map<string, number>();
  private readonly queue = new MinHeap<{ at: number; serial: number; event: Event }>(
    (a, b) => a.at - b.at || a.serial - b.serial,
  );
  private readonly subPlans = new Map<string, { forecast: Forecast; owners: Record<string, string> }>();
  private serial = 0;
  now = 0;

  constructor(
    private readonly forecast: Forecast,
    private readonly scenario: Scenario,
  ) {
    this.scheduler = createScheduler(scenario.budgetUsd);
  }

  /** Until the run ends, or needs a person for more than an approval. */
  run(): this {
    const { nodes, policy } = prepared(this.forecast);
    this.send({ type: 'begin', policy: this.scenario.timed ? policy : { ...policy, timeLimit: undefined } });
    this.send({ type: 'admit', pages: [{ source: '', page: 0, nodes }], remaining: 0, more: false });
    while (!this.scheduler.finished) {
      const due = this.queue.peek()?.at ?? Infinity;
      const wake = nextWake(this.scheduler) ?? Infinity;
      if (Math.min(due, wake) === Infinity) break;
      this.now = Math.max(this.now, Math.min(due, wake));
      this.send(wake < due ? { type: 'tick' } : this.queue.pop()!.event);
    }
    return this;
  }

  private enqueue(seconds: number, event: Event): void {
    this.queue.push({ at: this.now + seconds * 1000, serial: this.serial, event });
    this.serial++;
  }

  private send(event: Event): void {
    for (const command of step(this.scheduler, event, this.now)) this.execute(command);
  }

  private execute(command: Command): void {
    if (command.type === 'replan') this.enqueue(0, { type: 'keep-plan', error: NO_REPLAN, unwritten: true });
    if (command.type !== 'start' && command.type !== 'abort') return;
    const [seconds, outcome] = command.type === 'start' ? this.runStart(command) : [0, { kind: 'aborted' } as const];
    this.enqueue(seconds, { type: 'outcome', id: command.id, ticket: command.ticket, outcome });
  }

  private locate(id: string): { forecast: Forecast; node: number } {
    const separator = id.lastIndexOf('/');
    const forecast = separator < 0 ? this.forecast : this.subPlans.get(id.slice(0, separator))!.forecast;
    const name = id.endsWith(']') ? id.slice(separator + 1, id.lastIndexOf('[')) : id.slice(separator + 1);
    return { forecast, node: forecast.graph.indexOf(name) };
  }

  private runStart(start: Start): [seconds: number, outcome: Outcome] {
    const { id, phase, item, undoes } = start;
    const { forecast, node } = this.locate(undoes ?? id);
    const task = forecast.task(node);
    if (undoes !== undefined) return this.runAttempt(start, attemptOf({ ...task.compensate!, taskId: id }, forecast));
    if (phase === 'join' || start.memo) return [0, SUCCEEDED];

    const { world } = this.scenario.trial;
    if (!holdsIn(forecast.worlds.runs[node]!, world)) return [0, { kind: 'skipped', reason: 'its condition is false' }];
    const { attempts } = prepared(forecast);
    attempts[node] ??= forecast.attempt(node);
    const attempt = attempts[node];
    if (task.forEach !== undefined && !item) {
      const items: [number, number][] = [[0, forecast.items(node, attempt).expected]];
      const prepare = isFree(task) || undefined;
      return [0, { kind: 'expand', expansion: { items, prepare, tolerate: task.tolerateFailures ?? 0 } }];
    }
    if (asksPerson(task)) return [0, start.approval ? SUCCEEDED : this.openGate(start, attempt)];
    if (phase === 'prepare' && !isFree(task)) return [0, { kind: 'proceed' }];

    const subPlan = attempt.basis === 'declared' || this.mustFail(id) ? undefined : forecast.subPlan(node);
    if (subPlan) return [0, this.expandSubPlan(id, subPlan)];
    const result = forecast.worlds.results.get(node);
    return this.runAttempt(start, attempt, result === undefined ? undefined : holdsIn(result, world));
  }

  private noteStart(id: string): void {
    if (!this.began.has(id)) this.began.set(id, this.now);
    const separator = id.search(/[/[]/);
    if (separator > 0) this.noteStart(id.slice(0, separator));
  }

  private mustFail(id: string): boolean {
    const { fail } = this.scenario;
    return fail !== undefined && (fail.has(id) || fail.has(id.replaceAll(/\[\d+\]/g, '')));
  }

  private runAttempt(start: Start, attempt: AttemptEstimate, branch?: boolean): [seconds: number, outcome: Outcome] {
    const { id, phase, retry, attemptsBefore, allowanceUsd, spec } = start;
    const { trial, mustSucceed, timed } = this.scenario;
    // An agent reserves for each turn, where a simulation takes all its turns in one step.
    const costUsd = phase === 'run' ? attempt.costUsd : 0;
    if (costUsd > allowanceUsd + 1e-9) return [0, { kind: 'needs', reserveUsd: costUsd }];
    this.noteStart(id);
    const seconds = attempt.seconds * trial.durationFactor(id, attempt.spread);
    const retryable = attemptsBefore < MOST_ATTEMPTS;
    if (timed && spec.timeout !== undefined && seconds > spec.timeout) {
      return [spec.timeout, { kind: 'failed', error: TIMEOUT, retryable, effect: 'unknown' }];
    }
    const isLast = retry.strategy === 'manual' || attemptsBefore + 1 >= retry.maxAttempts;
    if (this.mustFail(id) || (!(isLast && mustSucceed) && trial.fails(attempt.failureRate))) {
      return [seconds, { kind: 'failed', error: FAULT, retryable, effect: 'none' }];
    }
    return [seconds, { ...SUCCEEDED, branch, costUsd }];
  }

  private openGate({ id }: Start, attempt: AttemptEstimate): Outcome {
    this.noteStart(id);
    const vote: Event = { type: 'vote', vote: { taskId: id, by: 'simulation', approve: !this.mustFail(id) } };
    const seconds = attempt.seconds * this.scenario.trial.durationFactor(id, attempt.spread);
    // Queued behind the outcome that opens the gate.
    this.queue.push({ at: this.now + seconds * 1000, serial: this.serial + 0.5, event: vote });
    return { kind: 'gate', gate: { reason: 'approval', prompt: '' } };
  }

  private expandSubPlan(id: string, forecast: Forecast): Outcome {
    const above = this.subPlans.get(id.slice(0, Math.max(0, id.lastIndexOf('/'))))?.owners;
    const { nodes, resources, owners } = childNodes(forecast.plan, `${id}/`, forecast.catalog, above);
    this.subPlans.set(id, { forecast, owners });
    return { kind: 'expand', expansion: { nodes, resources, source: '', tolerate: 0 }, memo: { value: 'entered' } };
  }
}
