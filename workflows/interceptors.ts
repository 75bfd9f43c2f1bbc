// The SDK drops the details of the failure that ends a cancelled workflow, though Temporal can carry them.
import { defaultPayloadConverter, type WorkflowInterceptors } from '@temporalio/workflow';

let installed = false;
let details: unknown;

/** Says whether the details will arrive, which needs this module among the bundle's interceptors. */
export function setCancellationDetails(value: unknown): boolean {
  details = value;
  return installed;
}

export function interceptors(): WorkflowInterceptors {
  installed = true;
  return {
    internals: [
      {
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
