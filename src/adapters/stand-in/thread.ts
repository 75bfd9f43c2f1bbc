import { parentPort, workerData } from 'node:worker_threads';
import type { Connection } from '@temporalio/client';
import type { Covered, StandInMessage, StandInSettings } from './index.js';

const CHECK_MS = 250;
/** The worker heartbeats at least every second. */
const SILENCE_MS = 2000;
/** A thread that is busy for longer is stuck, and its tasks are better off with another worker. */
const LONGEST_SILENCE_MS = 10 * 60_000;
/** The list `[]`. A heartbeat with no details would erase those that say that a write has begun. */
const DETAILS = { payloads: [{ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('[]') }] };

const { address, transport, warm } = workerData as StandInSettings;
const covered = new Map<string, Covered & { heardAt: number; sentAt: number }>();
let connecting: Promise<Connection> | undefined;

function connection(): Promise<Connection> {
  connecting ??= import('@temporalio/client').then(({ Connection }) => Connection.lazy({ address, ...transport }));
  return connecting;
}

async function heartbeat({ token, namespace }: Covered): Promise<void> {
  const { workflowService } = await connection();
  const taskToken = Buffer.from(token, 'base64');
  await workflowService.recordActivityTaskHeartbeat({ namespace, taskToken, details: DETAILS });
}

function stepIn(): void {
  const now = performance.now();
  for (const activity of covered.values()) {
    const { heardAt, sentAt, timeoutMs } = activity;
    const isDue = now - sentAt >= Math.min(SILENCE_MS, timeoutMs / 3);
    if (!isDue || now - heardAt > LONGEST_SILENCE_MS) continue;
    activity.sentAt = now;
    // The worker learns for itself, once it is free, that an activity was cancelled or lost.
    heartbeat(activity).catch(() => {});
  }
}

parentPort?.on('message', (message: StandInMessage) => {
  const now = performance.now();
  if ('release' in message) covered.delete(message.release);
  else covered.set(message.cover.token, { ...message.cover, heardAt: now, sentAt: now });
});
setInterval(stepIn, CHECK_MS);
if (warm) await connection().then(() => parentPort?.postMessage('ready', []));
