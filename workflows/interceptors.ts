// Three things that the SDK does not do for us. It drops the details of the failure that ends a cancelled workflow, it
// fails every workflow task from then on if a signal cannot be decoded or has a reserved name, and it rounds the long
// integers that other languages and the Temporal CLI send.
import { defaultPayloadConverter, type Payload, type WorkflowInterceptors, workflowInfo } from '@temporalio/workflow';
import { replaceLongs } from '../src/plan/json-text.js';

let installed = false;
let details: unknown;

/** Says whether the details will arrive, which needs this module among the bundle's interceptors. */
export function setCancellationDetails(value: unknown): boolean {
  details = value;
  return installed;
}

const OURS = new Set(['planWorkflow', 'taskWorkflow', 'interviewWorkflow']);

/** Turns each integer that would lose a digit into text. What JavaScript wrote has none, and stays as it is. */
function unrounded(payload: Payload): Payload {
  const textOf = (bytes?: Uint8Array | null): string => (bytes ? new TextDecoder().decode(bytes) : '');
  if (textOf(payload.metadata?.['encoding']) !== 'json/plain') return payload;
  const given = textOf(payload.data);
  const exact = replaceLongs(given, (digits) => (String(Number(digits)) === digits ? digits : `"${digits}"`));
  return exact === given ? payload : { ...payload, data: new TextEncoder().encode(exact) };
}

function decodable(payload: Payload): Payload {
  try {
    defaultPayloadConverter.fromPayload(payload);
    return unrounded(payload);
  } catch {
    return defaultPayloadConverter.toPayload('not JSON');
  }
}

export function interceptors(): WorkflowInterceptors {
  installed = true;
  return {
    internals: [
      {
        activate(input, next) {
          for (const job of OURS.has(workflowInfo().workflowType) ? (input.activation.jobs ?? []) : []) {
            const { initializeWorkflow: start, signalWorkflow: signal } = job;
            const child = job.resolveChildWorkflowExecution?.result?.completed;
            if (start) start.arguments = start.arguments?.map(unrounded);
            if (child?.result) child.result = unrounded(child.result);
            if (!signal) continue;
            signal.input = signal.input?.map(decodable);
            if (signal.signalName?.startsWith('__temporal_')) signal.signalName = 'reserved';
          }
          next(input);
        },
        concludeActivation(input, next) {
          for (const { cancelWorkflowExecution: command } of input.commands) {
            if (command && details !== undefined)
              command.details = { payloads: [defaultPayloadConverter.toPayload(details)] };
          }
          return next(input);
        },
      },
    ],
  };
}
