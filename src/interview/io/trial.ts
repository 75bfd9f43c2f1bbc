// Runs a throwaway script, which the user has seen, in a copy of the project.
import { minimalEnv, runProcess } from '../../adapters/process.js';
import { withThrowawayCopy } from '../../adapters/project-files.js';
import { sandboxFor } from '../../adapters/sandbox/index.js';
import type { Services } from '../../adapters/services.js';
import type { Catalog } from '../../engine/catalog.js';
import { violations } from '../../engine/constraints.js';
import { needsApproval } from '../../engine/traits.js';
import { tailOf } from '../../plan/characters.js';
import { errorsIn } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { plain } from '../../text/format.js';
import type { Finding, Trial } from '../state.js';

const SECONDS = 120;
const SHOWN_OUTPUT = 1500;

/** Why this worker may not run one, if it may not. */
export function trialRefusal(catalog: Catalog): string | undefined {
  const task = { taskId: 'trial', type: 'script' } as const;
  if (!catalog.allow.scripts) return 'The worker does not allow scripts.';
  if (needsApproval(task, undefined, catalog))
    return 'Policy holds scripts for an approval, and an interview cannot tell who answers it.';
  return errorsIn(violations(task, undefined, catalog))[0]?.message;
}

export async function runTrial(
  { services, catalog, signal }: { services: Services; catalog: Catalog; signal: AbortSignal },
  { assumption, script }: Trial,
): Promise<Finding> {
  const refusal = trialRefusal(catalog);
  if (refusal) throw new PlanwrightError('scripts-not-allowed', refusal);
  const env = { ...minimalEnv(services.env, services.config.allow.env), CI: 'true' };
  const timeout = AbortSignal.timeout(SECONDS * 1000);
  const {
    exitCode,
    stdout,
    stderr,
    denied = '',
  } = await withThrowawayCopy(services, (cwd) =>
    runProcess({
      command: ['sh', '-ec', script],
      cwd,
      env,
      sandbox: sandboxFor(services, { inCopy: true }),
      signal: AbortSignal.any([signal, timeout]),
    }),
  ).catch((thrown: unknown) => {
    if (!timeout.aborted) throw thrown;
    throw new PlanwrightError('timeout', `The script was stopped after ${SECONDS} seconds.`);
  });
  const printed = tailOf(plain(services.redact(`${stdout.trim()}\n${stderr.trim()}\n${denied}`)).trim(), SHOWN_OUTPUT);
  const ending = exitCode === 0 ? 'The script passed' : `The script failed with code ${exitCode}`;
  const answer = `${ending}${printed ? `, and printed:\n${printed.replace(/^/gm, '    ')}` : '.'}`;
  return { from: 'trial', question: assumption, answer, settles: true };
}
