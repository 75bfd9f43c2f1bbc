import { wasRefused } from '../adapters/executions.js';
import type { RunMemo } from '../contract/status.js';
import { GRPC, grpcCode } from './answered.js';
import { type Execution, memoOf } from './ended.js';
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

export function summaryOf(info: Execution): RunSummary {
  return { id: info.workflowId, ...memoOf(info), endedAt: info.closeTime?.toISOString() };
}

/** Newest first. Requests that only published a plan are left out. */
export async function listRuns(session: Session, options: ListOptions): Promise<RunSummary[]> {
  const { waiting = false, limit = 50, offset = 0 } = options;
  await session.revive();
  const ours = runsOnQueue(session);
  const find = (filter: string): Promise<Execution[]> =>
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

/** A retried run has several executions under one id, and the last says how it stands. */
function newestFirst(executions: Execution[]): RunSummary[] {
  const inOrder = executions.toSorted((a, b) => a.startTime.getTime() - b.startTime.getTime());
  const latest = new Map(inOrder.map((info) => [info.workflowId, info]));
  return [...latest.values()].map(summaryOf).toSorted((a, b) => b.startedAt.localeCompare(a.startedAt));
}

async function search(session: Session, query: string, waiting: boolean, limit: number): Promise<Execution[]> {
  const found: Execution[] = [];
  let oldestWanted: string | undefined;
  for await (const info of session.temporal.workflow.list({ query, pageSize: 100 })) {
    // Closed runs come in the order in which they ended, and none that ended before this began after it.
    if (oldestWanted !== undefined && (info.closeTime ?? info.startTime).toISOString() < oldestWanted) break;
    if (info.memo?.['planOnly'] || wasRefused(info) || (waiting && memoOf(info).waiting === 0)) continue;
    found.push(info);
    if (found.length >= limit && found.length % 20 === 0) oldestWanted = newestFirst(found)[limit - 1]?.startedAt;
  }
  return found;
}
