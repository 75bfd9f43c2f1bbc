import pLimit from 'p-limit';
import type { Waiting } from '../contract/status.js';
import { runsOnQueue } from './list.js';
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

/** Each open run is asked, because what the server lists of a run can lag behind a gate that has just opened. */
export async function readInbox(session: Session, { limit = Infinity, offset = 0 }: InboxOptions): Promise<Inbox> {
  await session.revive();
  const started = new Map<string, number>();
  const query = `${runsOnQueue(session)} AND ExecutionStatus = "Running"`;
  for await (const { workflowId, startTime } of session.temporal.workflow.list({ query })) {
    started.set(workflowId, startTime.getTime());
  }
  const runs = [...started].toSorted((a, b) => a[1] - b[1]).map(([id]) => new Run(session, id));
  const totals = await pLimit(RUNS_AT_ONCE).map(runs, async (run) => (await run.questions({ limit: 0 })).total);
  const inbox: Inbox = { items: [], total: 0 };
  for (const [at, run] of runs.entries()) {
    const page = { offset: Math.max(0, offset - inbox.total), limit: limit - inbox.items.length };
    const total = totals[at] ?? 0;
    inbox.total += total;
    if (page.limit <= 0 || page.offset >= total) continue;
    for (const waiting of (await run.questions(page)).items) inbox.items.push({ runId: run.id, ...waiting });
  }
  return inbox;
}
