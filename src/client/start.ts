import { WorkflowExecutionAlreadyStartedError, type WorkflowIdReusePolicy } from '@temporalio/client';
import { clip } from '../plan/json.js';
import type { RetryRequest, RunRequest, StoredRequest } from '../contract/messages.js';
import type { RunMemo } from '../contract/status.js';
import { escapeMarkdown } from '../text/escape-markdown.js';
import type { Session } from './session.js';

interface Execution {
  id: string;
  goal: string;
  input: RunRequest | StoredRequest | RetryRequest;
  reuse: WorkflowIdReusePolicy;
  planOnly?: boolean;
}

/** Gives false when the id is taken. */
export async function startExecution(
  session: Session,
  { id, goal, input, reuse, planOnly }: Execution,
): Promise<boolean> {
  const planwright: RunMemo = { goal: clip(goal, 200), state: 'planning', spentUsd: 0, waiting: 0 };
  try {
    await session.temporal.workflow.start('planWorkflow', {
      taskQueue: session.taskQueue,
      workflowId: id,
      workflowIdReusePolicy: reuse,
      args: [input],
      memo: planOnly ? { planwright, planOnly } : { planwright },
      staticSummary: escapeMarkdown(clip(goal, 120)) || undefined,
    });
    return true;
  } catch (thrown) {
    if (thrown instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw thrown;
  }
}
