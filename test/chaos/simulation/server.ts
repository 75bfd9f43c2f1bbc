// Stands in for Temporal and its workers. The dice decide how long each activity takes, and whose worker dies.
import { Context } from '@temporalio/activity';
import {
  ActivityFailure,
  CancelledFailure,
  noopMetricMeter,
  TemporalFailure,
  TimeoutFailure,
  TypedSearchAttributes,
} from '@temporalio/common';
import { planWorkflow, taskWorkflow } from '../../../workflows/index.js';
import type { Dice } from '../dice.js';
import { Clock } from './clock.js';
import { CancellationScope, ContinueAsNew } from './workflow-api.js';

const WORKFLOWS = { planWorkflow, taskWorkflow };
const EVENTS_PER_ACTIVITY = 6;
const NEVER = new AbortController().signal;

const sent = (value) => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

export class Execution {
  readonly scope: CancellationScope = new CancellationScope({ execution: this });
  readonly handlers = new Map<string, (...args) => any>();
  readonly ended: Promise<Execution>;
  isClosed = false;
  openUpdates = 0;
  result?: any;
  failure?: any;

  constructor(
    readonly server: Server,
    readonly info,
    input: unknown,
  ) {
    const close = (ending) => Object.assign(this, { isClosed: true }, ending);
    this.ended = this.scope
      .run(() => WORKFLOWS[info.workflowType](sent(input)))
      .then(
        (result) => close({ result: sent(result) }),
        (failure) => {
          close({ failure });
          if (failure instanceof ContinueAsNew) return server.continue(this, failure.input).ended;
          if (!(failure instanceof TemporalFailure)) server.bugs.push(failure.stack);
          return this;
        },
      );
  }

  deliver(news: () => void) {
    this.info.historyLength += EVENTS_PER_ACTIVITY / 2;
    if (!this.isClosed) this.scope.run(news);
  }

  signal(name: string, payload: unknown) {
    const handler = this.handlers.get(`signal ${name}`) ?? this.handlers.get('any signal')?.bind(null, name);
    this.deliver(() => handler?.(sent(payload)));
  }

  update(name: string, payload: unknown) {
    this.openUpdates++;
    return this.scope.run(() => this.handlers.get(`update ${name}`)(sent(payload))).finally(() => this.openUpdates--);
  }

  query(name: string, ...args) {
    return sent(this.scope.run(() => this.handlers.get(`query ${name}`)(...args)));
  }
}

export class Server {
  readonly clock = new Clock();
  readonly executions = new Map<string, Execution>();
  readonly bugs: string[] = [];
  readonly tally = { activities: 0, 'lost activities': 0, 'roll-overs': 0 };
  #starts = 0;

  constructor(
    private readonly activities: object,
    private readonly dice: Dice,
    private readonly lossRate: number,
  ) {}

  #delay = () => 1 + this.dice.below(this.dice.chance(0.1) ? 1000 : 60);
  latency = () => this.clock.sleep(this.#delay());

  start(workflowId: string, workflowType: string, input: unknown, inherited = {}) {
    const runId = String(++this.#starts).padStart(6, '0');
    const info = { workflowId, workflowType, runId, firstExecutionRunId: runId, historyLength: 0, historySize: 0 };
    const execution = new Execution(
      this,
      { ...info, typedSearchAttributes: new TypedSearchAttributes(), ...inherited },
      input,
    );
    this.executions.set(workflowId, execution);
    return execution;
  }

  continue({ info: { workflowId, workflowType, runId, firstExecutionRunId } }: Execution, input: unknown) {
    this.tally['roll-overs']++;
    return this.start(workflowId, workflowType, input, { firstExecutionRunId, continuedFromExecutionRunId: runId });
  }

  /** An attempt takes no virtual time, so no other is under way beside it. */
  async #attempt(name: string, input: unknown, info: object, heard: { details?: unknown }) {
    const log = { warn() {}, error: (message, { stack }) => this.bugs.push(`${message}: ${stack}`) };
    const activity = { heartbeat: async (_token, details) => void (heard.details = details) };
    const client = { activity, withAbortSignal: (_signal, call) => call() };
    const context = { info, log, client, cancellationSignal: NEVER, metricMeter: noopMetricMeter, heartbeat() {} };
    Context.current = () => context as any;
    this.tally.activities++;
    return this.activities[name](sent(input)).then(
      (result) => ({ result: sent(result) }),
      (failure) => ({ failure: Object.assign(failure, { details: sent(failure.details) }) }),
    );
  }

  schedule(scope: CancellationScope, name: string, given: unknown, { retry = {} }: any) {
    const [{ clock, dice }, { execution }, input] = [this, scope, sent(given)];
    const { maximumAttempts = Infinity, nonRetryableErrorTypes = [] } = retry;
    execution.info.historyLength += EVENTS_PER_ACTIVITY / 2;
    return new Promise((resolve, reject) => {
      const fail = (cause) =>
        execution.deliver(() => reject(new ActivityFailure('Activity failed', name, '', undefined, '', cause)));
      const heard: { details?: unknown } = {};
      const take = async (attempt: number) => {
        if (execution.isClosed) return;
        if (scope.consideredCancelled) return fail(new CancelledFailure('Cancelled'));
        const isLost = dice.chance(this.lossRate);
        const info = { attempt, workflowExecution: execution.info };
        const ending = isLost && dice.chance(0.3) ? {} : await this.#attempt(name, input, info, heard);
        if (isLost) this.tally['lost activities']++;
        const failure = isLost ? new TimeoutFailure('Heartbeat timeout', heard.details, 'HEARTBEAT') : ending.failure;
        const isFinal = isLost ? nonRetryableErrorTypes.includes('TemporalTimeout:Heartbeat') : failure?.nonRetryable;
        clock.after(this.#delay(), () => {
          if (!failure) execution.deliver(() => resolve(ending.result));
          else if (isFinal || attempt >= maximumAttempts) fail(failure);
          else clock.after(failure.nextRetryDelay ?? 1000, () => take(attempt + 1));
        });
      };
      clock.after(this.#delay(), () => take(1));
    });
  }
}
