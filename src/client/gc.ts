// Mark and sweep over the store. The roots are the blobs that the namespace's histories and schedules name.
import type { Payload } from '@temporalio/common';
import { PlanwrightError } from '../plan/failure.js';
import { reachableBlobs } from '../run/archive.js';
import { connectionSettings, serverName } from '../adapters/connection.js';
import { serversOf } from '../adapters/home.js';
import { GRPC, grpcCode } from './answered.js';
import { type Execution, isOpen } from './ended.js';
import { scheduleIds } from './schedules.js';
import type { Session } from './session.js';
import { DELIVERY_MEMORY_MS, isDelivery } from './trigger-ids.js';

export interface GcOptions {
  /** Seconds. Runs that ended longer ago are deleted from Temporal. Default: none are. */
  closedBefore?: number;
  /** Seconds. A younger blob may belong to a task whose result is not in any history yet. Default: a day. */
  minAge?: number;
  dryRun?: boolean;
}

export interface GcResult {
  runs: number;
  blobs: number;
  bytes: number;
  kept: number;
}

const OURS = 'WorkflowType IN ("planWorkflow", "taskWorkflow", "interviewWorkflow", "noticeWorkflow")';
const BLOB_NAME = /\b[\da-f]{64}\b/g;

export async function collectGarbage(session: Session, options: GcOptions = {}): Promise<GcResult> {
  const { closedBefore = Infinity, minAge = 86_400, dryRun = false } = options;
  await refuseSharedStore(session);
  const { store } = session.services;
  const startedAt = Date.now();
  const result = { runs: 0, blobs: 0, bytes: 0, kept: 0 };
  const roots = new Set(await blobsOfSchedules(session));
  let youngerThan = startedAt - minAge * 1000;
  for (const [id, runIds] of await executionsById(session)) {
    // Asked afresh, since the list lags and a failed run may have been retried.
    const latest = await session.temporal.workflow.getHandle(id).describe();
    if (isExpired(session, latest, startedAt - closedBefore * 1000)) {
      if (latest.type === 'planWorkflow') result.runs++;
      if (!dryRun) await deleteExecutions(session, id, runIds);
      continue;
    }
    // Whatever an open run has written since it began is spared, whether or not its history names it yet.
    if (isOpen(latest)) youngerThan = Math.min(youngerThan, latest.startTime.getTime() - 1000);
    for (const blob of await blobsNamedBy(session, id)) roots.add(blob);
  }
  const needed = await reachableBlobs(store, [...roots]);
  for await (const { blob, bytes, modifiedAt } of store.list()) {
    if (needed.has(blob) || modifiedAt >= youngerThan) {
      result.kept++;
      continue;
    }
    if (!dryRun) await store.delete(blob);
    result.blobs++;
    result.bytes += bytes;
  }
  return result;
}

/** One server knows nothing of the values that another's runs need. */
async function refuseSharedStore({ services }: Session): Promise<void> {
  const server = serverName(connectionSettings(services.env));
  const { file, names } = await serversOf(services.home);
  const others = names.filter((name) => name !== server);
  if (others.length === 0) return;
  throw new PlanwrightError(
    'shared-store',
    `This project has also run on ${others.join(', ')}, whose runs gc cannot see from ${server}.`,
    {
      hint: `If those runs are no longer needed, delete their lines from ${file}.`,
    },
  );
}

function isExpired({ taskQueue }: Session, info: Execution, before: number): boolean {
  // Its run is the only record that a delivery has been taken, and the sender may yet repeat it.
  if (isDelivery(info.workflowId) && Date.now() - info.startTime.getTime() < DELIVERY_MEMORY_MS) return false;
  return !isOpen(info) && info.taskQueue === taskQueue && (info.closeTime?.getTime() ?? Infinity) < before;
}

async function executionsById({ temporal }: Session): Promise<Map<string, string[]>> {
  const byId = new Map<string, string[]>();
  for await (const { workflowId, runId } of temporal.workflow.list({ query: OURS })) {
    byId.set(workflowId, [...(byId.get(workflowId) ?? []), runId]);
  }
  return byId;
}

async function deleteExecutions({ temporal }: Session, workflowId: string, runIds: string[]): Promise<void> {
  for (const runId of runIds) {
    const { namespace } = temporal.options;
    await temporal.workflowService.deleteWorkflowExecution({ namespace, workflowExecution: { workflowId, runId } });
  }
}

/** The latest execution is enough: its input carries all that it took over from earlier ones. */
async function blobsNamedBy(session: Session, workflowId: string): Promise<string[]> {
  const history = await session.temporal.workflow.getHandle(workflowId).fetchHistory();
  return blobsIn(session, history, `The history of ${workflowId}`);
}

/** Whoever made a schedule, the request that it starts runs with may be in the store. */
async function blobsOfSchedules(session: Session): Promise<string[]> {
  const { workflowService, options } = session.temporal;
  const blobs: string[] = [];
  for await (const scheduleId of scheduleIds(session)) {
    const found = await workflowService
      .describeSchedule({ namespace: options.namespace, scheduleId })
      .catch((thrown: unknown) => {
        if (grpcCode(thrown) !== GRPC.notFound) throw thrown;
      });
    const start = found?.schedule?.action?.startWorkflow;
    if (start?.workflowType?.name === 'planWorkflow')
      blobs.push(...(await blobsIn(session, start.input, `The schedule ${scheduleId}`)));
  }
  return blobs;
}

async function blobsIn({ temporal }: Session, message: unknown, what: string): Promise<string[]> {
  let payloads = [...payloadsIn(message)];
  for (const codec of temporal.options.loadedDataConverter.payloadCodecs.toReversed())
    payloads = await codec.decode(payloads);
  return payloads.flatMap(({ data, metadata }) => {
    const encoding = Buffer.from(metadata?.['encoding'] ?? []).toString();
    if (/^(json\/|binary\/(null|plain|protobuf)$)/.test(encoding))
      return (
        Buffer.from(data ?? [])
          .toString()
          .match(BLOB_NAME) ?? []
      );
    throw new PlanwrightError(
      'unreadable-history',
      `${what} is encoded as ${encoding}, so gc cannot tell what it needs.`,
      {
        hint: "Run gc with the workers' configuration and encryption key.",
      },
    );
  });
}

function* payloadsIn(value: unknown): Generator<Payload> {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return;
  if ('data' in value && value.data instanceof Uint8Array && 'metadata' in value) yield value as Payload;
  else for (const member of Object.values(value)) yield* payloadsIn(member);
}
