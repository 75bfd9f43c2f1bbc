import { messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';

/** By its gRPC status, without loading Temporal's client to ask. */
function isUnavailable(thrown: unknown): boolean {
  return thrown instanceof Error && (('code' in thrown && thrown.code === 14) || isUnavailable(thrown.cause));
}

/** Whatever an operation threw, with a code and a hint. */
export function explainFailure(thrown: unknown): PlanwrightError {
  if (thrown instanceof PlanwrightError) return thrown;
  if (thrown instanceof Error && thrown.name === 'NamespaceNotFoundError') {
    return new PlanwrightError('bad-connection-setting', thrown.message, {
      hint: 'Set TEMPORAL_NAMESPACE to one that the server has, or create it with `temporal operator namespace create`.',
    });
  }
  if (isUnavailable(thrown)) {
    return new PlanwrightError('no-server', `The Temporal server stopped answering: ${messageOf(thrown)}`, {
      hint: 'Runs are kept. Try again when it is back; `planwright doctor` checks the connection.',
    });
  }
  const cause = thrown instanceof Error && thrown.cause ? ` (${messageOf(thrown.cause)})` : '';
  return new PlanwrightError('unexpected', messageOf(thrown) + cause, {
    hint: '`planwright doctor` checks the set-up, and PLANWRIGHT_DEBUG=1 shows where this came from.',
  });
}
