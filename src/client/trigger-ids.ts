// The ids of triggers' runs and schedules, which are all that Temporal needs to remember of them.
import { randomBytes } from 'node:crypto';
import { sha256 } from '../plan/hash.js';
import { TASK_QUEUE } from '../contract/messages.js';

interface Project {
  taskQueue: string;
}

/** Longer than senders go on repeating a delivery. */
export const DELIVERY_MEMORY_MS = 7 * 86_400_000;

/** Projects that share a namespace share its ids, and may give their triggers the same names. */
export function runIdPrefix({ taskQueue }: Project, trigger: string): string {
  return taskQueue === TASK_QUEUE ? `${trigger}.` : `${trigger}.${sha256(taskQueue).slice(0, 8)}.`;
}

/** Temporal adds the time. */
export function scheduledRunId(project: Project, trigger: string): string {
  return `${runIdPrefix(project, trigger)}at`;
}

export function firedRunId(project: Project, trigger: string): string {
  return `${runIdPrefix(project, trigger)}fired-${randomBytes(5).toString('hex')}`;
}

export function deliveryRunId(project: Project, trigger: string, delivery: string): string {
  const part = /^[\w-]{1,64}$/.test(delivery) ? delivery : `.${sha256(delivery).slice(0, 32)}`;
  return `${runIdPrefix(project, trigger)}hook-${part}`;
}

export function isDelivery(runId: string): boolean {
  return /^[\w-]+\.([\da-f]{8}\.)?hook-/.test(runId);
}

export function scheduleIdOf({ taskQueue }: Project, trigger: string): string {
  return `planwright/${encodeURIComponent(taskQueue)}/${trigger}`;
}
