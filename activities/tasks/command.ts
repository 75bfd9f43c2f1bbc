// Starts the program of a task.
import { exitFailure, minimalEnv, type ProcessResult, runProcess } from '../../src/adapters/process.js';
import { resolveInside } from '../../src/adapters/workspace.js';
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
  const result = await runProcess({ command, cwd, env, stdin, signal });
  if (okExitCodes.includes(result.exitCode)) return result;
  throw exitFailure(label, result, services.redact);
}
