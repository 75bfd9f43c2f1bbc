// Waiting for a run, however it is reached.
import { ENDED_STATES, needsPerson, type RunStatus } from '../contract/status.js';
import type { Code } from '../plan/codes.js';
import { hasErrors } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';

export interface WaitOptions {
  /** Go on until the run has ended, however long it waits for people. */
  throughGates?: boolean;
  /** Stops the waiting, not the run. */
  signal?: AbortSignal;
}

export async function settled(
  run: { watch(signal?: AbortSignal): AsyncIterable<RunStatus>; status(): Promise<RunStatus> },
  { throughGates = false, signal }: WaitOptions,
): Promise<RunStatus> {
  for await (const status of run.watch(signal)) {
    if (ENDED_STATES.has(status.state) || (!throughGates && needsPerson(status))) return status;
  }
  return run.status();
}

export function failureOf({ id, state, error, diagnostics }: RunStatus): PlanwrightError {
  const errors = hasErrors(diagnostics) ? diagnostics : undefined;
  return new PlanwrightError(error?.code ?? (state as Code), error?.message ?? `Run ${id} was ${state}.`, {
    hint: error?.hint ?? `See \`planwright status ${id}\`.`,
    diagnostics: errors,
  });
}
