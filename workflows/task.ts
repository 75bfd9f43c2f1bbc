import {
  CancellationScope,
  ChildWorkflowCancellationType,
  executeChild,
  getExternalWorkflowHandle,
  isCancellation,
  patched,
  rootCause,
  TerminatedFailure,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { Outcome } from '../src/engine/scheduler/index.js';
import { clip, type Json } from '../src/plan/json.js';
import type { ExternalWorkflow } from '../src/run/protocol.js';
import type { TaskError } from '../src/contract/status.js';
import { fits } from '../src/contract/stored.js';
import { causeOf, millisecondsIn, PAYLOAD_BYTES } from './calls.js';
import { type StepCall, takeStep } from './call-step.js';

export const STEP_ENDED = '__stepEnded';

export interface StepEnded {
  id: string;
  ticket: number;
  outcome: Outcome;
}

function externalFailure(thrown: unknown, { workflowType }: ExternalWorkflow): Outcome {
  if (CancellationScope.current().consideredCancelled) return { kind: 'aborted' };
  const cause = causeOf(thrown);
  const cutOff = cause instanceof TimeoutFailure || cause instanceof TerminatedFailure || isCancellation(thrown);
  const message = clip(`The workflow ${workflowType} failed: ${rootCause(thrown) ?? 'it gave no reason'}`, 2000);
  const error: TaskError = { code: cause instanceof TimeoutFailure ? 'timeout' : 'workflow-failed', message };
  return { kind: 'failed', error, retryable: true, effect: cutOff ? 'unknown' : 'partial' };
}

async function runExternal(call: StepCall, workflow: ExternalWorkflow): Promise<Outcome> {
  const { workflowType, taskQueue, args } = workflow;
  const { timeout } = call.request;
  let value: Json;
  try {
    value = await executeChild<(...args: Json[]) => Promise<Json>>(workflowType, {
      workflowId: `${workflowInfo().workflowId}/${clip(workflowType, 50)}`,
      taskQueue,
      args,
      workflowExecutionTimeout: timeout === undefined ? undefined : millisecondsIn(timeout),
      cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_COMPLETED,
    });
  } catch (thrown) {
    return externalFailure(thrown, workflow);
  }
  // The workflow has finished, so its result is recorded whatever happens to the worker or the run.
  const request = { ...call.request, returned: { value: value ?? null } };
  if (!fits(request, PAYLOAD_BYTES)) {
    const error: TaskError = {
      code: 'unrecorded',
      message: 'It took effect, but its result is over the limit of 1.9 MB.',
    };
    return { kind: 'failed', error, retryable: false, effect: 'unknown' };
  }
  return CancellationScope.nonCancellable(async () => {
    for (;;) {
      const result = await takeStep({ ...call, request }, (each) => each);
      if (result.kind !== 'interrupted' && result.kind !== 'external') return result;
    }
  });
}

/** Runs a step that may outlast a roll-over of its run, and signals the outcome to whichever execution is current. */
export async function taskWorkflow({ ticket, ...call }: StepCall & { ticket: number }): Promise<void> {
  // During an upgrade, a worker of 0.1.0 may have begun this workflow, and taken the write for any other step.
  if (call.request.writes && !patched('record')) call.request.writes = undefined;
  const result = await takeStep(call, (each) => each);
  const outcome =
    result.kind === 'external'
      ? {
          ...(await runExternal(call, result.workflow)),
          costUsd: result.costUsd,
          inputs: result.inputs,
          write: result.write,
        }
      : result;
  const ended: StepEnded = { id: call.request.id, ticket, outcome };
  await CancellationScope.nonCancellable(() =>
    getExternalWorkflowHandle(call.request.run.id).signal(STEP_ENDED, ended),
  );
}
