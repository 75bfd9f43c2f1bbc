import { wasRefused } from '../adapters/executions.js';
import type { RunMemo } from '../contract/status.js';
import { GRPC, grpcCode } from './answered.js';
import { memoOf } from './ended.js';
import type { Session } from './session.js';

export interface RunSummary extends RunMemo {
  id: string;
  /** ISO times. */
  startedAt: string;
  endedAt?: string;
}

export interface ListOptions {
  /** Only runs in which something waits for a person. */
  waiting?: boolean;
  /** Default 50. */
  limit?: number;
  /** How many to pass over first. */
  offset?: number;
}

export function runsOnQueue({ taskQueue }: Session): string {
  return `WorkflowType = "planWorkflow" AND TaskQueue = ${JSON.stringify(taskQueue)}`;
}

/** Newest first. Requests that only published a plan are left out. */
export async function listRuns(session: Session, options: ListOptions): Promise<RunSummary[]> {
  const { waiting = false, limit = 50, offset = 0 } = options;
  await session.revive();
  const ours = runsOnQueue(session);
  const find = (filter: string): Promise<RunSummary[]> =>
    search(session, `${ours} AND ${filter}`, waiting, offset + limit);
  const running = 'ExecutionStatus = "Running"';
  const open = find(waiting ? `${running} AND PlanwrightWaiting > 0` : running).catch((thrown: unknown) => {
    // On a server where the attribute is not registered, the memo tells the same more slowly.
    if (waiting && grpcCode(thrown) === GRPC.invalidArgument) return find(running);
    throw thrown;
  });
  // Asked for apart, because the server lists every open run before any closed one, however old.
  const closed = waiting ? [] : find('ExecutionStatus != "Running" AND ExecutionStatus != "ContinuedAsNew"');
  return newestFirst((await Promise.all([open, closed])).flat()).slice(offset, offset + limit);
}

/** A retried run has several executions under one id. */
function newestFirst(executions: RunSummary[]): RunSummary[] {
  const latest = new Map<string, RunSummary>();
  for (const run of executions.toSorted((a, b) => b.startedAt.localeCompare(a.startedAt)))
    if (!latest.has(run.id)) latest.set(run.id, run);
  return [...latest.values()];
}

async function search(session: Session, query: string, waiting: boolean, limit: number): Promise<RunSummary[]> {
  const found: RunSummary[] = [];
  let oldestWanted: string | undefined;
  for await (const info of session.temporal.workflow.list({ query, pageSize: 100 })) {
    // Closed runs come in the order in which they ended, and none that ended before this began after it.
    if (oldestWanted !== undefined && (info.closeTime ?? info.startTime).toISOString() < oldestWanted) break;
    const memo = memoOf(info);
    if (info.memo?.['planOnly'] || wasRefused(info) || (waiting && memo.waiting === 0)) continue;
    found.push({
      id: info.workflowId,
      ...memo,
      startedAt: info.startTime.toISOString(),
      endedAt: info.closeTime?.toISOString(),
    });
    if (found.length >= limit && found.length % 20 === 0) oldestWanted = newestFirst(found)[limit - 1]?.startedAt;
  }
  return found;
}
