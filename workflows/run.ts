import { CancellationScope, patched, workflowInfo } from '@temporalio/workflow';
import {
  CHANGES,
  type Command,
  createScheduler,
  type Event,
  hasChange,
  report,
  type Scheduler,
  step,
} from '../src/engine/scheduler/index.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import { totalOf } from '../src/plan/statuses.js';
import type { Ended } from '../src/run/checkpoint.js';
import type { Handle, Published, Settings } from '../src/run/protocol.js';
import type { RecordHead } from '../src/contract/record.js';
import type { AnswerReceipt, PlanVersion, RunStatus, Waiting } from '../src/contract/status.js';

/** What a retry needs of a run, besides the ledger. */
export interface Identity {
  /** The same through every roll-over and retry. Idempotency keys derive from it. */
  key: string;
  goal: string;
  createdAt: number;
  /** When a Temporal Schedule meant it to start. */
  scheduledAt?: number;
  planOnly?: boolean;
  acceptPlan?: boolean;
  settings?: Settings;
  request?: Handle;
  brief?: Handle;
  plans: PlanVersion[];
  /** The plan that is being carried out, and the manifest of its results. */
  current?: { version: PlanVersion; results: string; policy: NonNullable<Published['run']>['policy'] };
  diagnostics: Diagnostic[];
  estimated?: RunStatus['estimated'];
}

export interface Message {
  signal: string;
  payload: unknown;
  /** An Update's sender waits for this. */
  reply?: (receipt: AnswerReceipt) => void;
}

/** With the scheduler's snapshot, all that crosses a roll-over. */
export interface RunFacts extends Identity {
  /** A revision that waits for review. */
  proposal?: { published: Published; brief: Handle; diagnostics: Diagnostic[] };
  /** Results that an earlier execution could not save. */
  unsaved?: Ended[];
  /** What webhooks were last told: the budget that the run stopped at, and the end of a long pause. */
  announced?: { budgetUsd?: number; until?: number };
  /** The stamps of the latest signatures, and the newest of those that came before them. */
  stamps?: string[];
  forgottenStamp?: string;
  /** Steps that run in workflows of their own. */
  detached: { id: string; ticket: number; workflowId: string }[];
}

/** It has no changes until the run takes them up. Its salt is short, as people type it, and new with each start. */
export function newScheduler(budgetUsd: number): Scheduler {
  return createScheduler(budgetUsd, workflowInfo().firstExecutionRunId.slice(-6), []);
}

/** By the plan's estimate, or by what the tasks that have ended cost, with room for the last call's reservation. */
function likelyBudget({ spentUsd, progress, estimated }: RunStatus, { budgetUsd = 0 }: Waiting): number {
  const ended = progress ? progress.succeeded + progress.failed : 0;
  const soFar = progress && ended > 0 ? (spentUsd / ended) * (totalOf(progress) - progress.skipped) : 0;
  const total = Math.max(spentUsd, soFar || (estimated?.costUsd ?? 0));
  const left = progress ? Math.max(1, totalOf(progress) - progress.skipped - ended) : Infinity;
  // What the last call costs is in the total already.
  const room = Math.max(0, budgetUsd - spentUsd - (total - spentUsd) / left);
  return Math.max(budgetUsd, Math.ceil((total + room) * 100 - 1e-6) / 100);
}

const isMarked = (change: string): boolean => patched(change);

/** One execution of a run: the scheduler, and the work that its commands have set going. */
export class Run {
  /** Signals that have been received and not yet applied. */
  inbox: Message[] = [];
  /** Work is started in this scope, whichever one the event that called for it came in. */
  readonly scope = CancellationScope.current();
  /** The last word, once the outputs are known. */
  final: RunStatus | undefined;
  cancelRequested = false;
  /** Something has happened that the main loop should look at. */
  changed = true;
  /** Planning, checkpoints and the like, none of which can cross a roll-over. */
  backgroundJobs = 0;
  /** A version is taking over, from the record as it was a moment ago. */
  adopting = false;
  /** Updates that this execution has taken. */
  updates = 0;
  /** What the run is doing that no task shows. */
  activity: string | undefined;
  /** A wait of the planner's, which the scheduler does not see. */
  plannerWait: { message: string; until: number } | undefined;
  onCommands: (commands: Command[]) => void = () => {};

  constructor(
    readonly facts: RunFacts,
    readonly scheduler: Scheduler,
  ) {}

  apply(event: Event): void {
    this.takeUpChanges();
    this.#step(event);
  }

  /** An execution that older code began takes a change up at its first event that is not a replay. */
  takeUpChanges(): void {
    const missing = CHANGES.filter((change) => !hasChange(this.scheduler, change));
    // Each marker is two events of history, so the newest stands for those before it.
    const marked = missing.slice(-1).some(isMarked) ? missing : missing.filter(isMarked);
    const changes = missing.slice(0, missing.findLastIndex((change) => marked.includes(change)) + 1);
    if (changes.length > 0) this.#step({ type: 'take-up', changes, version: this.facts.current?.version.version });
  }

  #step(event: Event): void {
    this.changed = true;
    this.onCommands(step(this.scheduler, event, Date.now()));
  }

  /** The record as it stands, apart from what is added later. */
  record(): RecordHead | undefined {
    const { record } = this.scheduler;
    return record && { blob: record.blob, tail: [...record.tail] };
  }

  /** A rejection here is a bug, and is left to fail the workflow task, which a fixed worker can then replay. */
  inBackground(work: () => Promise<void>): void {
    this.backgroundJobs++;
    void new CancellationScope({ cancellable: true, parent: this.scope }).run(work).finally(() => {
      this.backgroundJobs--;
      this.changed = true;
    });
  }

  doing(activity: string | undefined): void {
    this.activity = activity;
    this.changed = true;
  }

  status(): RunStatus {
    const { goal, plans, current, diagnostics, estimated } = this.facts;
    const { startedAt, now, finished, revising } = this.scheduler;
    const proposal = revising && this.facts.proposal;
    const { waiting, ...progress } = report(this.scheduler);
    const { plannerWait } = this;
    if (plannerWait) {
      waiting.push({
        taskId: 'plan',
        reason: 'retry-at',
        message: plannerWait.message,
        until: new Date(plannerWait.until).toISOString(),
      });
    }
    const status: RunStatus = {
      id: workflowInfo().workflowId,
      ...progress,
      goal,
      version: (proposal?.published.version ?? current?.version ?? plans.at(-1))?.version ?? 0,
      waiting,
      outputs: {},
      plans,
      results: current?.results,
      diagnostics: proposal?.diagnostics ?? diagnostics,
      activity: this.activity,
      estimated,
      seconds: startedAt === undefined ? undefined : ((finished ? now : Date.now()) - startedAt) / 1000,
    };
    for (const each of waiting) if (each.reason === 'budget') each.likelyUsd = likelyBudget(status, each);
    return status;
  }
}
