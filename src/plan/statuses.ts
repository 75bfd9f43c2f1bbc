// Apart from the schema so that workflow code can use them without loading zod.

/** The plan review is the gate of this reserved task id. */
export const REVIEW_ID = 'plan';

export const TASK_STATUSES = [
  'pending',
  'running',
  'waiting',
  'succeeded',
  'failed',
  'skipped',
  'unknown',
  'cancelled',
] as const;

export type TaskStatus = (typeof TASK_STATUSES)[number];

export function totalOf(counts: Record<TaskStatus, number>): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}
