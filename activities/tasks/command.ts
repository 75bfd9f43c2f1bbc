// What scripts and command agents have in common.
import { tailOf } from '../../src/plan/characters.js';
import { minimalEnv, type ProcessResult, runProcess } from '../../src/adapters/process.js';
import { resolveInside } from '../../src/adapters/workspace.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { TaskContext } from './handler.js';

const SHOWN_OUTPUT = 2000;
/** A shell's codes for "not executable" and "not found". */
const HOPELESS = new Set([126, 127]);

export interface Command {
  /** What to call it in an error. */
  label: string;
  command: string[];
  cwd?: string;
  /** The worker's variables that it gets besides those of `allow.env`. */
  inherit?: string[];
  env?: Record<string, string>;
  stdin?: string;
  okExitCodes?: number[];
}

export async function runCommand(
  context: TaskContext,
  { label, command, stdin, okExitCodes = [0], ...given }: Command,
): Promise<ProcessResult> {
  const { services, signal } = context;
  const cwd = await resolveInside(services, given.cwd ?? '.', 'enter');
  const env = {
    ...minimalEnv(services.env, [...services.config.allow.env, ...(given.inherit ?? [])]),
    ...given.env,
    PLANWRIGHT_IDEMPOTENCY_KEY: context.idempotencyKey,
    PLANWRIGHT_RUN_ID: context.runId,
    PLANWRIGHT_TASK_ID: context.id,
    PLANWRIGHT_ATTEMPT: String(context.attempt),
  };
  const result = await runProcess({ command, cwd, env, stdin, signal });
  if (okExitCodes.includes(result.exitCode)) return result;
  // Redacted before it is cut, or half of a secret could slip through.
  const said = tailOf(services.redact(result.stderr.trim() || result.stdout.trim()), SHOWN_OUTPUT);
  throw new PlanwrightError('exit-code', `${label} exited with code ${result.exitCode}${said ? `: ${said}` : '.'}`, {
    retryable: !HOPELESS.has(result.exitCode),
    effect: 'partial',
  });
}
