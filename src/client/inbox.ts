import pLimit from 'p-limit';
import type { Waiting } from '../contract/status.js';
import { runsOnQueue, type RunSummary, summaryOf } from './list.js';
import { Run } from './run.js';
import type { Session } from './session.js';

export interface InboxOptions {
  /** Default: all. */
  limit?: number;
  offset?: number;
}

export interface Inbox {
  items: (Waiting & { runId: string })[];
  total: number;
}

const RUNS_AT_ONCE = 8;
/** What Temporal lists can lag a moment behind, so these runs are asked even if none of their questions is wanted. */
const NEWEST_ASKED = 25;
const TRIES = 3;

async function oldestFirst(session: Session): Promise<RunSummary[]> {
  const open = new Map<string, RunSummary>();
  const query = `${runsOnQueue(session)} AND ExecutionStatus = "Running"`;
  for await (const info of session.temporal.workflow.list({ query })) open.set(info.workflowId, summaryOf(info));
  return [...open.values()].toSorted((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
}

/** The runs that hold the questions of a page, each with its part. */
function sharesOf(runs: RunSummary[], { limit = Infinity, offset = 0 }: InboxOptions): [RunSummary, InboxOptions][] {
  let passed = 0;
  return runs.flatMap((run) => {
    const [start, end] = [Math.max(0, offset - passed), Math.min(run.waiting, offset + limit - passed)];
    passed += run.waiting;
    return start < end ? [[run, { offset: start, limit: end - start }] as [RunSummary, InboxOptions]] : [];
  });
}

/** Temporal's list says how many questions each run has, so the work for a worker does not grow with the runs. */
export async function readInbox(session: Session, options: InboxOptions): Promise<Inbox> {
  await session.revive();
  const runs = await oldestFirst(session);
  const few = pLimit(RUNS_AT_ONCE);
  const count = (): number => runs.reduce((sum, { waiting }) => sum + waiting, 0);
  let corrections = 0;

  async function ask(run: RunSummary, page: InboxOptions): Promise<Inbox['items']> {
    const { items, total } = await new Run(session, run.id).questions(page);
    if (total !== run.waiting) corrections++;
    run.waiting = total;
    return items.map((waiting) => ({ runId: run.id, ...waiting }));
  }

  await few.map(runs.slice(-NEWEST_ASKED), (run) => ask(run, { limit: 0 }));
  for (let tries = 1; ; tries++) {
    corrections = 0;
    const items = (await few.map(sharesOf(runs, options), (share) => ask(...share))).flat();
    if (corrections === 0 || tries === TRIES) return { items, total: count() };
  }
}
