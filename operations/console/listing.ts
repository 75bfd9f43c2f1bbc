// Runs as Temporal lists them, which needs no worker and does not slow down with their number.
import type { RunSummary } from '../../client.js';
import { wasRefused } from '../../src/adapters/executions.js';
import { GRPC, grpcCode } from '../../src/client/answered.js';
import { type Execution, isOpen, memoOf } from '../../src/client/ended.js';
import { runsOnQueue, summaryOf } from '../../src/client/list.js';
import type { Session } from '../../src/client/session.js';
import { runsMatching, textOf } from './run-index.js';

export const RUN_FILTERS = ['open', 'waiting', 'paused', 'succeeded', 'failed', 'cancelled'] as const;

export interface Search {
  state?: (typeof RUN_FILTERS)[number];
  /** Words that the id or the goal must hold. */
  search?: string;
  /** Only runs that started within this many hours. */
  hours?: number;
}

export interface Total {
  count: number;
  /** There are more, which were not counted. */
  atLeast?: boolean;
}

const OPEN = 'ExecutionStatus = "Running"';
const MOST_SUMMED = 500;

/** `attribute` only makes it quicker: a server may not have ours, and `holds` tells the same from the memo. */
const FILTERS: Record<string, { query: string; attribute?: string; holds?(run: RunSummary): boolean }> = {
  all: { query: 'ExecutionStatus != "ContinuedAsNew"' },
  open: { query: OPEN },
  waiting: { query: OPEN, attribute: 'PlanwrightWaiting > 0', holds: (run) => run.waiting > 0 },
  paused: { query: OPEN, attribute: 'PlanwrightState = "paused"', holds: (run) => run.state === 'paused' },
  succeeded: { query: 'ExecutionStatus = "Completed"' },
  failed: { query: 'ExecutionStatus IN ("Failed", "Terminated", "TimedOut")' },
  cancelled: { query: 'ExecutionStatus = "Canceled"' },
};

const attributesKnown = new WeakSet<Session>();

async function countOf(session: Session, query: string): Promise<number> {
  return (await session.temporal.workflow.count(`${runsOnQueue(session)} AND ${query}`)).count;
}

async function hasAttributes(session: Session): Promise<boolean> {
  if (attributesKnown.has(session)) return true;
  try {
    await countOf(session, 'WorkflowId = "-" AND PlanwrightWaiting > 0 AND PlanwrightState = "paused"');
    attributesKnown.add(session);
    return true;
  } catch (thrown) {
    if (grpcCode(thrown) === GRPC.invalidArgument) return false;
    throw thrown;
  }
}

const among = (ids: string[]): string => `WorkflowId IN (${ids.map((id) => JSON.stringify(id)).join()})`;

function executions(session: Session, query: string, pageSize: number): AsyncIterable<Execution> {
  return session.temporal.workflow.list({ query: `${runsOnQueue(session)} AND ${query}`, pageSize });
}

/** Open runs first, the newest first; then the rest, the latest to end first. `wanted` is about how many will be read. */
export async function* findRuns(
  session: Session,
  { state, search = '', hours }: Search,
  wanted: number,
): AsyncGenerator<Execution> {
  await session.revive();
  const { query, attribute, holds } = FILTERS[state ?? 'all']!;
  const earliest = hours ? new Date(Date.now() - hours * 3_600_000).toISOString() : '';
  const since = earliest && `StartTime > "${earliest}"`;
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const ids = words.length > 0 ? await runsMatching(session, words) : undefined;
  if (ids?.length === 0) return;
  const clauses = [query, since, attribute && (await hasAttributes(session)) && attribute, ids && among(ids)].filter(
    Boolean,
  );
  const pageSize = words.length > 0 ? 1000 : Math.min(1000, wanted);
  const seen = new Set<string>();
  for await (const info of executions(session, clauses.join(' AND '), pageSize)) {
    const run = summaryOf(info);
    const text = textOf(info);
    const isWanted = run.startedAt > earliest && (holds?.(run) ?? true) && words.every((word) => text.includes(word));
    if (!isWanted || wasRefused(info) || seen.has(run.id) || (info.memo?.['planOnly'] && !run.waiting)) continue;
    seen.add(run.id);
    yield info;
  }
}

/** A run that was retried has several executions under one id, and only the last says how it stands. */
export async function withoutRetried(session: Session, found: Execution[]): Promise<Execution[]> {
  const ids = found.filter((info) => !isOpen(info)).map(({ workflowId }) => workflowId);
  if (ids.length === 0) return found;
  const latest = new Map<string, string>();
  for await (const info of executions(session, `${among(ids)} AND ${FILTERS['all']!.query}`, 1000)) {
    if (!latest.has(info.workflowId) && !wasRefused(info)) latest.set(info.workflowId, info.runId);
  }
  return found.filter(({ workflowId, runId }) => (latest.get(workflowId) ?? runId) === runId);
}

export function countOpenRuns(session: Session): Promise<number> {
  return countOf(session, OPEN);
}

/** Temporal counts runs but cannot add, so only those with more than one question are read. */
export async function countQuestions(session: Session): Promise<Total> {
  const isIndexed = await hasAttributes(session);
  const ones = isIndexed ? await countOf(session, `${OPEN} AND PlanwrightWaiting = 1`) : 0;
  const total: Total = { count: ones };
  let read = 0;
  for await (const info of executions(
    session,
    isIndexed ? `${OPEN} AND PlanwrightWaiting > 1` : OPEN,
    MOST_SUMMED + 1,
  )) {
    if (++read > MOST_SUMMED) return { ...total, atLeast: true };
    total.count += memoOf(info).waiting;
  }
  return total;
}
