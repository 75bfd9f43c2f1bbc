import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import { type Command, type Event, report, type Scheduler, step } from '../src/engine/scheduler/index.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import type { Ended } from '../src/run/checkpoint.js';
import type { Handle, Published, Settings } from '../src/run/protocol.js';
import type { PlanVersion, RunStatus } from '../src/run/status.js';

/** What a retry needs of a run, besides the ledger. */
export interface Identity {
  /** The same through every roll-over and retry. Idempotency keys derive from it. */
  key: string;
  goal: string;
  createdAt: number;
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
}

/** With the scheduler's snapshot, all that crosses a roll-over. */
export interface RunFacts extends Identity {
  /** A revision that waits for review. */
  proposal?: { published: Published; brief: Handle; diagnostics: Diagnostic[] };
  /** Results that an earlier execution could not save. */
  unsaved?: Ended[];
  /** Steps that run in workflows of their own. */
  detached: { id: string; ticket: number; workflowId: string }[];
}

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
  chores = 0;
  /** What the run is doing that no task shows. */
  activity: string | undefined;
  /** A wait of the planner's, which the scheduler does not see. */
  plannerWait: { message: string; until: number } | undefined;
  onCommand: (command: Command) => void = () => {};

  constructor(
    readonly facts: RunFacts,
    readonly scheduler: Scheduler,
  ) {}

  apply(event: Event): void {
    this.changed = true;
    for (const command of step(this.scheduler, event, Date.now())) this.onCommand(command);
  }

  /** A rejection here is a bug, and is left to fail the workflow task, which a fixed worker can then replay. */
  chore(work: () => Promise<void>): void {
    this.chores++;
    void new CancellationScope({ cancellable: true, parent: this.scope }).run(work).finally(() => {
      this.chores--;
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
    return {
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
  }
}
