import {
  WorkflowExecutionAlreadyStartedError,
  type WorkflowIdReusePolicy,
  type WorkflowOptions,
} from '@temporalio/client';
import { clip } from '../plan/json.js';
import { MEMO } from '../contract/identity.js';
import type { RetryRequest, RunRequest, StoredRequest } from '../contract/messages.js';
import type { RunMemo } from '../contract/status.js';
import { escapeMarkdown } from '../text/escape-markdown.js';
import type { Session } from './session.js';

type StartOptions = Pick<WorkflowOptions, 'taskQueue' | 'workflowId' | 'memo' | 'staticSummary'> & { args: [unknown] };

interface Execution {
  id: string;
  goal: string;
  input: RunRequest | StoredRequest | RetryRequest;
  reuse: WorkflowIdReusePolicy;
  planOnly?: boolean;
  starter?: { by: string; signature?: string };
}

/** What a run is started with, by a client or by a schedule. */
export function startOptions(
  { taskQueue }: Session,
  { id, goal, input, planOnly, starter }: Omit<Execution, 'reuse'>,
): StartOptions {
  const planwright: RunMemo = { goal: clip(goal, 200), state: 'planning', spentUsd: 0, waiting: 0 };
  return {
    taskQueue,
    workflowId: id,
    args: [input],
    memo: { planwright, ...(planOnly && { planOnly }), ...(starter && { [MEMO.starter]: starter }) },
    staticSummary: escapeMarkdown(clip(goal, 120)) || undefined,
  };
}

/** Gives false when the id is taken. */
export async function startExecution(session: Session, execution: Execution): Promise<boolean> {
  try {
    await session.temporal.workflow.start('planWorkflow', {
      ...startOptions(session, execution),
      workflowIdReusePolicy: execution.reuse,
    });
    return true;
  } catch (thrown) {
    if (thrown instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw thrown;
  }
}
