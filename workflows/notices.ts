// What a run tells the webhooks. The recorded settings decide whether it does, so older histories replay as they were.
import { log, proxyActivities, workflowInfo } from '@temporalio/workflow';
import { listWaiting, waitingOn } from '../src/engine/scheduler/index.js';
import { REVIEW_ID } from '../src/plan/statuses.js';
import type { Activities } from '../src/run/protocol.js';
import { type Ending, type News, type Notice, topicOf } from '../src/contract/notices.js';
import type { RunStatus, Waiting } from '../src/contract/status.js';
import { headOf } from '../src/contract/stored.js';
import type { Run } from './run.js';

const BATCH = { notices: 100, bytes: 256 * 1024 };
/** A shorter pause between attempts is no news. */
const LONG_WAIT_MS = 60_000;

const { notify, announce } = proxyActivities<Activities>({
  startToCloseTimeout: '30s',
  retry: { maximumAttempts: 5 },
  summary: 'Telling the webhooks',
});

export class Announcer {
  #unsent: Notice[] = [];
  #count = 0;
  #sending = false;

  constructor(private readonly run: Run) {}

  gateOpened(id: string): void {
    const { facts, scheduler } = this.run;
    const { webhooks, topics } = facts.settings ?? {};
    const waiting = (webhooks || topics) && waitingOn(scheduler, id);
    if (!waiting) return;
    this.#add({ waiting });
    if (!webhooks) return;
    const input = { runId: workflowInfo().workflowId, goal: facts.goal, waiting, announced: topics && true };
    this.run.inBackground(() => notify(input).catch(() => log.warn('A webhook was not delivered', { taskId: id })));
  }

  taskWaits(id: string): void {
    const waiting = this.run.facts.settings?.topics && waitingOn(this.run.scheduler, id);
    if (waiting?.reason === 'retry-at') this.#addTimer(waiting);
    else if (waiting) this.#add({ waiting });
  }

  /** Looks for the waits that no command tells of, and sends what has gathered. */
  update(): void {
    const { run } = this;
    if (!run.facts.settings?.topics) return;
    this.#addBudget();
    const { plannerWait: wait } = run;
    if (wait) {
      const until = new Date(wait.until).toISOString();
      this.#addTimer({ taskId: REVIEW_ID, reason: 'retry-at', message: wait.message, until });
    }
    if (this.#sending || this.#unsent.length === 0) return;
    this.#sending = true;
    run.inBackground(() =>
      this.#send().finally(() => {
        this.#sending = false;
      }),
    );
  }

  /** Gives nothing to wait for if nobody listens. */
  ended({ state, spentUsd, budgetUsd, counts, progress = counts, error }: RunStatus): Promise<void> | undefined {
    if (!this.run.facts.planOnly)
      this.#add({ ended: { state: state as Ending, spentUsd, budgetUsd, counts: progress, error } });
    return this.#unsent.length > 0 ? this.#send() : undefined;
  }

  #add(news: News): void {
    if (!this.run.facts.settings?.topics?.includes(topicOf(news))) return;
    this.#count++;
    this.#unsent.push({ ...news, id: `${workflowInfo().runId}-${this.#count}`, time: new Date().toISOString() });
  }

  /** Once for each budget that the run stops at. */
  #addBudget(): void {
    const { facts, scheduler } = this.run;
    const isBudget = ({ reason }: Waiting): boolean => reason === 'budget';
    const { budgetUsd } = scheduler;
    if (facts.announced?.budgetUsd === budgetUsd || !listWaiting(scheduler, 2).some(isBudget)) return;
    facts.announced = { ...facts.announced, budgetUsd };
    for (const waiting of this.run.status().waiting.filter(isBudget)) this.#add({ waiting });
  }

  /** A rate limit holds up every task that meets it, and one notice says as much as a thousand. */
  #addTimer(waiting: Waiting): void {
    const { facts } = this.run;
    const until = Date.parse(waiting.until ?? '');
    if (!(until - Date.now() >= LONG_WAIT_MS) || Date.now() < (facts.announced?.until ?? 0)) return;
    facts.announced = { ...facts.announced, until };
    this.#add({ waiting });
  }

  async #send(): Promise<void> {
    while (this.#unsent.length > 0) {
      const fitting = headOf(this.#unsent.slice(0, BATCH.notices), BATCH.bytes).length;
      const notices = this.#unsent.splice(0, Math.max(1, fitting));
      const input = { runId: workflowInfo().workflowId, goal: this.run.facts.goal, notices };
      await announce(input).catch(() => log.warn('The webhooks were not told', { notices: notices.length }));
    }
  }
}
