// A retry is a new execution under the run's id. One that a worker refused must not hide the execution before it.
import type { WorkflowClient, WorkflowExecutionInfo } from '@temporalio/client';
import { MEMO } from '../contract/identity.js';

export function wasRefused({ memo }: Pick<WorkflowExecutionInfo, 'memo'>): boolean {
  return memo?.[MEMO.refused] === true;
}

/** Newest first. The list can lag a moment behind the executions. */
export async function executionsOf(client: WorkflowClient, id: string): Promise<WorkflowExecutionInfo[]> {
  const found: WorkflowExecutionInfo[] = [];
  for await (const info of client.list({ query: `WorkflowId = ${JSON.stringify(id)}` })) found.push(info);
  return found.toSorted((a, b) => b.startTime.getTime() - a.startTime.getTime());
}
