// Starts the program of a task.
import { exitFailure, minimalEnv, type ProcessResult, runProcess } from '../../src/adapters/process.js';
import { sandboxFor } from '../../src/adapters/sandbox/index.js';
import { resolveInside } from '../../src/adapters/workspace.js';
import { referencesIn } from '../../src/plan/expressions/index.js';
import type { TaskContext } from './handler.js';

export interface Command {
  /** What to call it in an error. */
  label: string;
  command: string[];
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
  okExitCodes?: number[];
}

export function taskVariables(context: TaskContext): Record<string, string> {
  return {
    PLANWRIGHT_IDEMPOTENCY_KEY: context.idempotencyKey,
    PLANWRIGHT_RUN_ID: context.runId,
    PLANWRIGHT_TASK_ID: context.id,
    PLANWRIGHT_ATTEMPT: String(context.attempt),
  };
}

export async function runCommand(
  context: TaskContext,
  { label, command, stdin, okExitCodes = [0], ...given }: Command,
): Promise<ProcessResult> {
  const { services, signal } = context;
  const cwd = await resolveInside(services, given.cwd ?? '.', 'enter');
  const env = { ...minimalEnv(services.env, services.config.allow.env), ...given.env, ...taskVariables(context) };
  const sandbox = sandboxFor(services, { secrets: referencesIn(context.task.inputs).secrets });
  const ended = await runProcess({ command, cwd, env, stdin, signal, sandbox });
  if (!okExitCodes.includes(ended.exitCode)) throw exitFailure(label, ended, services.redact);
  const { denied, ...result } = ended;
  return denied ? { ...result, stderr: `${result.stderr}${denied}\n` } : result;
}
