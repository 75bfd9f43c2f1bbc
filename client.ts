// The typed client: start runs, answer them, steer them and inspect them.
import { randomBytes } from 'node:crypto';
import { Interview, latestInterview, startInterview } from './src/interview/io/client.js';
import { type Inbox, type InboxOptions, readInbox } from './src/client/inbox.js';
import { type ListOptions, listRuns, type RunSummary } from './src/client/list.js';
import { endingOfPlanning } from './src/client/ended.js';
import { failureOf } from './src/client/outcome.js';
import { Run } from './src/client/run.js';
import type { WithSettings } from './src/adapters/config/index.js';
import { type ConnectOptions, Session } from './src/client/session.js';
import { signed } from './src/client/signing.js';
import { startExecution } from './src/client/start.js';
import { PlanwrightError } from './src/plan/failure.js';
import { withoutBigInts } from './src/plan/long-integer.js';
import type { Plan } from './src/plan/schema.js';
import { readPlan, storeRequest } from './src/run/archive.js';
import type { Actor } from './src/contract/identity.js';
import type { RunRequest } from './src/contract/messages.js';
import type { InterviewRequest, InterviewStatus } from './src/interview/messages.js';

export type { WaitOptions } from './src/client/outcome.js';
export type { TaskDetails } from './src/client/run.js';
export type { Diagnostic } from './src/plan/diagnostics.js';
export type { Json, JsonObject } from './src/plan/json.js';
export type { PlanFile, Task } from './src/plan/schema.js';
export type { RetryOptions } from './src/client/retry.js';
export type { GateAnswer, ReplanMessage, Resolution } from './src/contract/messages.js';
export type { RunEvent } from './src/contract/record.js';
export type { AnswerReceipt, RunStatus, TaskRecord, Waiting } from './src/contract/status.js';
export { PlanwrightError };
export type {
  Actor,
  Plan,
  RunRequest,
  ConnectOptions,
  Inbox,
  Interview,
  InterviewRequest,
  InterviewStatus,
  ListOptions,
  Run,
  RunSummary,
};

export interface StartOptions {
  /** The same id attaches to the same run, even one that has ended. Default: a new id. */
  id?: string;
  /** When that run has another goal, plan or inputs: attach and tell `onNotice` (the default), or throw. */
  ifDifferent?: 'attach' | 'refuse';
  /** Who starts it, for the record and for gates with `selfApproval: false`. */
  by?: string;
}

/** Uses the server in `TEMPORAL_ADDRESS`, or else starts or finds the project's embedded server and worker. */
export async function connect(options: WithSettings<ConnectOptions> = {}): Promise<Planwright> {
  return new Planwright(await Session.open(options));
}

class Planwright {
  constructor(
    /** @deprecated It leads to the client's own parts, which may change. Use the methods of the client and of `Run`. */
    readonly session: Session,
    private readonly actor?: Actor,
  ) {}

  /** The same connection, signing all that it sends in this name. It needs the signing key, as `serve` does. */
  signingAs(actor: Actor): Planwright {
    return new Planwright(this.session, actor);
  }

  async start(request: RunRequest, options: StartOptions = {}): Promise<Run> {
    const { session, actor } = this;
    const { id = newId(request), ifDifferent = 'attach' } = options;
    const exact = { ...request, inputs: withoutBigInts(request.inputs) };
    const [input] = await Promise.all([storeRequest(session.store, exact), session.wantWorker()]);
    const goal = request.goal ?? request.plan?.goal ?? '';
    const message = { by: options.by, request: input };
    const { by, signature } = await signed(session, actor, { run: id, kind: 'start', message });
    const started = await startExecution(session, {
      id,
      goal,
      input,
      reuse: 'REJECT_DUPLICATE',
      planOnly: request.planOnly,
      starter: by === undefined ? undefined : { by, signature },
    });
    if (!started) {
      const { checkSameRequest } = await import('./src/client/same-request.js');
      await checkSameRequest(session, id, exact, ifDifferent);
    }
    return new Run(session, id, !started, actor);
  }

  /** Plans and publishes, and runs nothing. Throws with every diagnostic when there is no valid plan. */
  async plan(request: RunRequest, options?: StartOptions): Promise<Plan> {
    const run = await this.start({ ...request, planOnly: true }, options);
    const status = (await endingOfPlanning(run.handle)) ?? (await run.wait());
    const published = status.plans.at(-1);
    if (!published) throw failureOf(status);
    return readPlan(this.session.store, published.blob);
  }

  /** A handle on a run that exists. Nothing is checked until it is used. */
  run(id: string): Run {
    return new Run(this.session, id, false, this.actor);
  }

  async latest(): Promise<Run> {
    const [newest] = await this.list({ limit: 1 });
    if (newest) return this.run(newest.id);
    throw new PlanwrightError('unknown-run', 'There are no runs yet.', { hint: 'Start one with `planwright run`.' });
  }

  /** Newest first. It needs no worker, and can lag a moment behind the runs. */
  list(options: ListOptions = {}): Promise<RunSummary[]> {
    return listRuns(this.session, options);
  }

  /** Every open question of every run, the oldest run first. */
  inbox(options: InboxOptions = {}): Promise<Inbox> {
    return readInbox(this.session, options);
  }

  /** Begins a planning interview. The same id attaches to the same one. */
  startInterview(request: InterviewRequest, { id }: StartOptions = {}): Promise<Interview> {
    return startInterview(this.session, request, id);
  }

  interview(id: string): Interview {
    return new Interview(this.session, id);
  }

  /** The newest that is still open, or else the newest. */
  latestInterview(): Promise<Interview> {
    return latestInterview(this.session);
  }

  /** Runs go on. */
  close(): Promise<void> {
    return this.session.close();
  }
}

export type { Planwright };

function newId({ planOnly }: RunRequest): string {
  return `${planOnly ? 'plan' : 'run'}-${randomBytes(5).toString('hex')}`;
}
