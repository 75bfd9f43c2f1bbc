import { randomUUID } from 'node:crypto';
import { QueryRejectedError, type WorkflowExecutionDescription, type WorkflowHandle } from '@temporalio/client';
import type { Catalog } from '../engine/catalog.js';
import { PlanwrightError } from '../plan/failure.js';
import type { Json, JsonObject } from '../plan/json.js';
import type { Plan } from '../plan/schema.js';
import { nearest } from '../plan/suggest.js';
import { readPlan, readRecord, readRecords } from '../run/archive.js';
import type { Actor } from '../contract/identity.js';
import type { GateAnswer, Message, ReplanMessage, Resolution, Signals } from '../contract/messages.js';
import type { Queries, Questions } from '../run/protocol.js';
import type { RunEvent } from '../contract/record.js';
import type { AnswerReceipt, RunStatus, TaskRecord } from '../contract/status.js';
import { load, type Stored } from '../contract/stored.js';
import { endingOf, isOpen, outlineOf, unlessGone } from './ended.js';
import { readEvents, type Recorder } from './events.js';
import { failureOf, settled, type WaitOptions } from './outcome.js';
import { type RetryOptions, retryRun } from './retry.js';
import type { Session } from './session.js';
import { signed } from './signing.js';
import { checkSize, exactly, verdictOn } from './verdicts.js';
import { watch } from './watch.js';

/** A task's record, with its values read from the store. */
export interface TaskDetails extends Omit<TaskRecord, 'inputs' | 'output' | 'memo'> {
  inputs?: Json;
  output?: Json;
  /** What its open gate asks about. */
  data?: Json;
}

/** A handle on one run. Each way of steering it gives the run's verdict, and a refusal is a verdict, not an error. */
export class Run {
  readonly handle: WorkflowHandle;
  /** The run's page in the Web UI, when its address is known. */
  readonly url: string | undefined;

  constructor(
    private readonly session: Session,
    readonly id: string,
    /** Whether `start` found the id in use, and so started nothing. */
    readonly attached = false,
    /** Every message is signed in this name. */
    private readonly actor?: Actor,
  ) {
    this.handle = session.temporal.workflow.getHandle(id);
    this.url = session.urlOf(id);
  }

  async status(): Promise<RunStatus> {
    try {
      return (await this.query('status')) ?? (await endingOf(this.handle)).status;
    } catch (thrown) {
      // A call that a stopping server cuts off can fail in many ways. This names the cause, if that is it.
      await this.session.revive();
      throw thrown;
    }
  }

  /** The state, goal and spend alone, which need no worker. */
  async outline(): Promise<RunStatus> {
    return outlineOf(await this.describe());
  }

  /** Gives the status each time it changes, until the run has ended. */
  watch(signal?: AbortSignal): AsyncGenerator<RunStatus> {
    const { session, handle } = this;
    const ending = async (stop: AbortSignal): Promise<RunStatus> =>
      (await session.temporal.withAbortSignal(stop, () => endingOf(handle))).status;
    return watch({ status: () => this.status(), ending, onNotice: (news) => session.notice(news) }, signal);
  }

  /** Gives the status when the run has ended, or when nothing more can happen without a person. */
  wait(options: WaitOptions = {}): Promise<RunStatus> {
    return settled(this, options);
  }

  /** Waits for the end and gives the plan's outputs. Throws if the run did not succeed. */
  async outputs(): Promise<JsonObject> {
    const status = await this.wait({ throughGates: true });
    if (status.state !== 'succeeded') throw failureOf(status);
    return status.outputsRef ? this.load(status.outputsRef) : status.outputs;
  }

  /** Reads a value that a status or a record gives by reference, such as the data at a gate. */
  load<T = Json>(stored: Stored<T>): Promise<T> {
    return load(this.session.store, stored);
  }

  /** All that waits for a person, of which a status lists only the first hundred. */
  async questions({
    offset = 0,
    limit = Infinity,
    taskId,
  }: Parameters<Queries['questions']>[0] = {}): Promise<Questions> {
    const items: Questions['items'] = [];
    for (;;) {
      const page = { offset: offset + items.length, limit: Math.min(limit - items.length, 1000), taskId };
      const { items: more = [], total = 0 } = (await this.query('questions', page)) ?? {};
      items.push(...more);
      const isWhole = taskId !== undefined || items.length >= Math.min(limit, total - offset);
      if (isWhole || more.length === 0) return { items, total };
    }
  }

  /** The run's record so far: every write, answer and revision, oldest first. */
  async audit(): Promise<RunEvent[]> {
    const events: RunEvent[] = [];
    for await (const event of readEvents(this.recorder(), { follow: false })) events.push(event);
    return events;
  }

  /** The events that follow the `seq` in `after`, as they happen, until the run has ended. */
  events(options: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<RunEvent> {
    return readEvents(this.recorder(), { ...options, follow: true });
  }

  /** Default: the version that is being run or reviewed. */
  async plan(version?: number): Promise<Plan> {
    const { plans, version: current } = await this.status();
    const wanted = plans.find((plan) => plan.version === (version ?? current));
    if (wanted) return readPlan(this.session.store, wanted.blob);
    throw new PlanwrightError('unknown-version', `Run ${this.id} has no ${version ? `version ${version}` : 'plan'}.`, {
      hint:
        plans.length > 0
          ? `It has ${plans.map((plan) => `v${plan.version}`).join(', ')}.`
          : `See \`planwright status ${this.id}\`.`,
    });
  }

  /** The tools and models that this project's configuration offers, with which a plan is described. */
  catalog(): Promise<Catalog> {
    return this.session.services.catalog();
  }

  async task(taskId: string): Promise<TaskDetails> {
    // In this order, so that a record which moves to the store in between is still found.
    const live = await this.query('task', taskId);
    const { inputs, output, memo: _, ...record } = live ?? (await this.storedRecord(taskId));
    const data = (await this.questions({ taskId })).items[0]?.data;
    const values = await Promise.all([inputs, output, data].map(async (stored) => stored && this.load(stored)));
    return { ...record, errors: record.errors ?? [], inputs: values[0], output: values[1], data: values[2] };
  }

  /** The record of every task that has one, in no set order. */
  async *records(): AsyncGenerator<TaskRecord> {
    const live = (await this.query('records')) ?? [];
    const { results } = await this.status();
    const newer = new Set(live.map((record) => record.taskId));
    for await (const record of results ? readRecords(this.session.store, results) : []) {
      if (!newer.has(record.taskId)) yield record;
    }
    yield* live;
  }

  /** The plan review is the task `plan`. An answer with neither a task nor a `gate` token is `ambiguous`. */
  approve(taskId?: string, answer: Omit<GateAnswer, 'taskId'> = {}): Promise<AnswerReceipt> {
    return this.send('approve', { ...answer, ...exactly('data', answer), taskId });
  }

  reject(taskId?: string, answer: Omit<GateAnswer, 'taskId'> = {}): Promise<AnswerReceipt> {
    return this.send('reject', { ...answer, taskId });
  }

  /** Settles a manual retry, or a write whose outcome is unknown. */
  resolve(
    taskId: string,
    action: Resolution['action'],
    more: Omit<Resolution, 'taskId' | 'action'> = {},
  ): Promise<AnswerReceipt> {
    return this.send('resolve', { ...more, ...exactly('output', more), taskId, action });
  }

  replan(message: ReplanMessage): Promise<AnswerReceipt> {
    return this.send('replan', message);
  }

  budget(budgetUsd: number, sender: Message = {}): Promise<AnswerReceipt> {
    return this.send('budget', { ...sender, budgetUsd });
  }

  pause(sender: Message = {}): Promise<AnswerReceipt> {
    return this.send('pause', sender);
  }

  resume(sender: Message = {}): Promise<AnswerReceipt> {
    return this.send('resume', sender);
  }

  /** Asks the run to stop. Its state is `cancelling` until its tasks have ended and been undone. */
  async cancel({ by }: Pick<Message, 'by'> = {}): Promise<AnswerReceipt> {
    const info = await this.describe();
    if (!isOpen(info)) return { verdict: 'not-open', message: `Run ${this.id} has already ended.` };
    // The signal says who it is. Temporal's request also stops a run that does not take the signal.
    if (this.actor || by !== undefined) await this.signal(info, 'cancel', { by });
    await this.handle.cancel().catch(unlessGone);
    await this.session.wantWorker(false);
    return { verdict: 'accepted' };
  }

  /** Continues a run under the same id, keeping its finished work. Throws if there is nothing to try again. */
  retry(options: RetryOptions = {}): Promise<Run> {
    const { session, id, handle, actor } = this;
    const run = {
      id,
      actor,
      handle,
      describe: () => this.describe(),
      checkTask: (taskId: string) => this.storedRecord(taskId),
      askToRetry: (by: string | undefined) => this.send('retry', { by }),
    };
    return retryRun(session, run, options).then((started) => new Run(session, id, !started, actor));
  }

  private recorder(): Recorder {
    const { session } = this;
    return { session, open: (after) => this.query('record', after), ended: () => this.status() };
  }

  /** @internal What the server knows of it, which needs no worker. */
  async describe(): Promise<WorkflowExecutionDescription> {
    await this.session.revive();
    const info = await this.handle.describe().catch(unlessGone);
    if (info?.type === 'planWorkflow') return info;
    const message = info ? `${this.id} is a workflow of type ${info.type}, not a run.` : `There is no run ${this.id}.`;
    throw new PlanwrightError('unknown-run', message, { hint: '`planwright list` shows the runs.' });
  }

  /** Gives nothing once the run has closed. */
  private async query<Name extends keyof Queries>(
    name: Name,
    ...args: Parameters<Queries[Name]>
  ): Promise<ReturnType<Queries[Name]> | undefined> {
    const info = await this.describe();
    if (!isOpen(info)) return undefined;
    await this.session.reviveWorker();
    return this.session
      .answered(() => this.session.queryOpen<ReturnType<Queries[Name]>>(this.id, name, args), info.taskQueue)
      .catch((thrown: unknown) => {
        if (!(thrown instanceof QueryRejectedError)) throw thrown;
        return this.query(name, ...args);
      });
  }

  private async storedRecord(taskId: string): Promise<TaskRecord> {
    const { results, tasks, plans } = await this.status();
    const stored = results ? await readRecord(this.session.store, results, taskId) : undefined;
    const record = stored ?? tasks.find((task) => task.taskId === taskId);
    if (record) return record;
    const ids = plans.length > 0 ? (await this.plan()).tasks.map((task) => task.taskId) : [];
    if (ids.includes(taskId)) return { taskId, status: 'pending', attempts: 0 };
    const meant = nearest(taskId, ids.slice(0, 10_000));
    throw new PlanwrightError('unknown-task', `Run ${this.id} has no task ${taskId}.`, {
      hint: meant ? `Did you mean ${meant}?` : `\`planwright status ${this.id}\` lists its tasks.`,
    });
  }

  private async signal(info: WorkflowExecutionDescription, kind: keyof Signals, message: Message): Promise<void> {
    const sent = await signed(this.session, this.actor, {
      run: this.id,
      execution: info.raw.workflowExecutionInfo?.firstRunId ?? undefined,
      kind,
      message: { ...message, groups: this.actor?.groups },
    });
    await this.handle.signal(kind, sent).catch(unlessGone);
  }

  private async send<Name extends keyof Signals>(name: Name, message: Signals[Name]): Promise<AnswerReceipt> {
    const { answerId: given } = message;
    // Two people may choose the same, and the second must not be given the verdict on the first.
    const prefix = this.actor ? `${this.actor.name}/` : '';
    const answerId = given === undefined ? randomUUID() : prefix + given;
    const taskId = 'taskId' in message ? message.taskId : undefined;
    checkSize({ ...message, answerId });
    const info = await this.describe();
    if (isOpen(info)) {
      await this.session.wantWorker();
      await this.signal(info, name, { ...message, answerId });
    }
    const judge = {
      verdict: () => this.query('verdict', answerId),
      status: () => this.status(),
      store: this.session.store,
    };
    return { ...(await verdictOn({ answerId, taskId }, judge)), answerId: given ?? answerId };
  }
}
