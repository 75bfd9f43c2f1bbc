// Two things that the SDK does not do for us. It drops the details of the failure that ends a cancelled workflow, and
// it fails every workflow task from then on if a signal cannot be decoded or has a reserved name.
import { defaultPayloadConverter, type Payload, type WorkflowInterceptors, workflowInfo } from '@temporalio/workflow';

let installed = false;
let details: unknown;

/** Says whether the details will arrive, which needs this module among the bundle's interceptors. */
export function setCancellationDetails(value: unknown): boolean {
  details = value;
  return installed;
}

const OURS = new Set(['planWorkflow', 'taskWorkflow', 'interviewWorkflow']);

function decodable(payload: Payload): Payload {
  try {
    defaultPayloadConverter.fromPayload(payload);
    return payload;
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
          for (const { signalWorkflow: signal } of OURS.has(workflowInfo().workflowType)
            ? (input.activation.jobs ?? [])
            : []) {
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
