// Carries out the scheduler's `start` and `abort` commands.
import {
  CancellationScope,
  ChildWorkflowCancellationType,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  startChild,
} from '@temporalio/workflow';
import type { Outcome, Start } from '../src/engine/scheduler/index.js';
import { clip } from '../src/plan/json.js';
import type { Known, StepResult } from '../src/run/protocol.js';
import { fits } from '../src/contract/stored.js';
import { escapeMarkdown } from '../src/text/escape-markdown.js';
import type { Results } from './results.js';
import type { Run } from './run.js';
import { type StepCall, takeStep } from './call-step.js';
import { type Running, Sprints } from './sprints.js';
import { heartbeatSecondsOf, KNOWN_BYTES, knownOf, requestOf, summaryOf } from './step-request.js';
import { STEP_ENDED, type StepEnded, type taskWorkflow } from './task.js';

/** A batch keeps the worker's thread busy, and so do the batches beside it. */
const BATCH_HEARTBEAT_SECONDS = 10;

const STOPPED_BEFORE_START: Outcome = {
  kind: 'failed',
  error: { code: 'stopped', message: 'The run stopped before it started.' },
  retryable: true,
  effect: 'none',
};

const isDetached = ({ spec, phase }: Start): boolean => spec.long === true && phase === 'run';

export class Steps {
  #shared: CancellationScope | undefined;
  #crowded: true | undefined;
  /** Steps that are activities of this execution, oldest first. */
  readonly running: Running = new Map();
  readonly sprints: Sprints;

  constructor(
    private readonly run: Run,
    private readonly results: Results,
  ) {
    this.sprints = new Sprints(run, this.running);
  }

  start(command: Start): void {
    const scope = this.#scopeOf(command);
    this.running.set(command.ticket, { id: command.id, since: Date.now(), scope });
    if (CancellationScope.current() === scope) this.#launch(command);
    else void scope.run(async () => this.#launch(command));
  }

  abort(ticket: number): void {
    const running = this.running.get(ticket);
    const detached = this.run.facts.detached.find((step) => step.ticket === ticket);
    if (running) running.scope.cancel();
    else if (detached) this.run.inBackground(() => this.#cancelChild(detached.workflowId));
  }

  /** The outcome of a step that ran in a workflow of its own. */
  ended({ id, ticket, outcome }: StepEnded): void {
    const { facts } = this.run;
    if (!facts.detached.some((step) => step.ticket === ticket && step.id === id)) return;
    facts.detached = facts.detached.filter((step) => step.ticket !== ticket);
    this.run.apply({ type: 'outcome', id, ticket, outcome });
  }

  /** A child that someone terminated sends no outcome, and after a roll-over Temporal no longer reports its end. */
  async checkDetached(): Promise<void> {
    const probes = this.run.facts.detached.map(({ id, ticket, workflowId }) =>
      getExternalWorkflowHandle(workflowId)
        .signal('__ping')
        .catch(() => this.#lost(id, ticket)),
    );
    await Promise.all(probes);
  }

  /** Through the inbox, so that an outcome which the child did send is seen first. */
  #lost(id: string, ticket: number): void {
    this.run.inbox.push({
      signal: STEP_ENDED,
      payload: { id, ticket, outcome: { kind: 'interrupted' } } satisfies StepEnded,
    });
  }

  #cancelChild(workflowId: string): Promise<void> {
    return CancellationScope.nonCancellable(() => getExternalWorkflowHandle(workflowId).cancel()).catch(() => {});
  }

  /** Only a sub-plan's tasks can be stopped apart from the rest of the run, so all others share a scope. */
  #scopeOf({ id }: Start): CancellationScope {
    const fresh = (): CancellationScope => new CancellationScope({ cancellable: true, parent: this.run.scope });
    if (id.includes('/')) return fresh();
    if (!this.#shared || this.#shared.consideredCancelled) this.#shared = fresh();
    return this.#shared;
  }

  /** The SDK captures a stack for every promise, which is most of what a step costs here. So the usual one has few. */
  #launch(command: Start): void {
    const { id, ticket } = command;
    const since = Date.now();
    const settle = (outcome: StepResult | undefined): void => {
      this.sprints.tookAlone(command, Date.now() - since);
      if (outcome?.kind === 'needs') this.#crowded ??= outcome.crowded;
      this.running.delete(ticket);
      this.run.changed = true;
      if (outcome) this.run.apply({ type: 'outcome', id, ticket, outcome: outcome as Outcome });
    };
    const known = knownOf(this.run, command);
    const inline = fits(known, KNOWN_BYTES) ? known : undefined;
    if (inline && !isDetached(command)) void takeStep(this.#callOf(command, inline), settle);
    else void this.#takeSlowly(command, inline).then(settle);
  }

  /** With no `known`, the results that it needs are too large to pass, and are saved first. */
  async #takeSlowly(command: Start, known: Known[] | undefined): Promise<StepResult | undefined> {
    if (!known) {
      const saved = await CancellationScope.nonCancellable(() => this.results.saveAll()).then(
        () => true,
        () => false,
      );
      if (!saved || CancellationScope.current().consideredCancelled) return STOPPED_BEFORE_START;
    }
    const { id, ticket } = command;
    const call = this.#callOf(command, known ?? []);
    if (!isDetached(command)) return takeStep(call, (result) => result);
    await this.#detach(
      call,
      ticket,
      `${clip(`${call.request.run.id}/${id}`, 150)}@${this.run.scheduler.salt}-${ticket}`,
    );
    return undefined;
  }

  #callOf(command: Start, known: Known[]): StepCall {
    const least = command.spec.type === 'batch' ? BATCH_HEARTBEAT_SECONDS : 0;
    const heartbeatSeconds = Math.max(heartbeatSecondsOf(this.run), least);
    return {
      request: requestOf(this.run, command, known),
      summary: summaryOf(command),
      heartbeatSeconds,
      crowded: this.#crowded,
    };
  }

  async #detach(call: StepCall, ticket: number, workflowId: string): Promise<void> {
    const { id } = call.request;
    this.run.facts.detached.push({ id, ticket, workflowId });
    const starting = CancellationScope.nonCancellable(() =>
      startChild<typeof taskWorkflow>('taskWorkflow', {
        workflowId,
        args: [{ ...call, ticket }],
        parentClosePolicy: ParentClosePolicy.ABANDON,
        cancellationType: ChildWorkflowCancellationType.ABANDON,
        staticSummary: escapeMarkdown(call.summary),
      }),
    );
    const child = await starting.catch(() => this.#lost(id, ticket));
    child?.result().catch(() => this.#lost(id, ticket));
    if (CancellationScope.current().consideredCancelled) await this.#cancelChild(workflowId);
  }
}
