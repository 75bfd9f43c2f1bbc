// Processes that outlive the command that started them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PlanwrightError } from '../../plan/failure.js';
import { identify, isRunning, type ProcessId } from '../process-id.js';

const START_TIMEOUT_MS = 120_000;

/** Starts a new log, and keeps the one before it as `NAME.old`. */
export async function startDetached(
  [program, ...args]: [string, ...string[]],
  { cwd, env, log }: { cwd: string; env: NodeJS.ProcessEnv; log?: string },
): Promise<ProcessId> {
  if (log && existsSync(log)) renameSync(log, `${log}.old`);
  const output = log ? openSync(log, 'a', 0o600) : 'ignore';
  try {
    const child = spawn(program, args, {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', output, output],
      windowsHide: true,
    });
    await once(child, 'spawn');
    child.unref();
    return identify(child.pid ?? 0);
  } finally {
    if (output !== 'ignore') closeSync(output);
  }
}

/** Waits for a process to say that it is ready. One that ends or hangs instead is reported with its last words. */
export async function untilLogged(id: ProcessId, log: string, ready: RegExp, name: string): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (isRunning(id) && Date.now() < deadline) {
    if (ready.test(readFileSync(log, 'utf8'))) return;
    await sleep(15);
  }
  await stop(id, 0);
  const lastWords = readFileSync(log, 'utf8').trim().split('\n').slice(-12).join('\n');
  throw new PlanwrightError('not-started', `${name} did not start.\n${lastWords}`, {
    hint: `Its log is ${log}. \`planwright doctor\` checks the usual causes.`,
  });
}

export function signal(id: ProcessId, name: NodeJS.Signals): void {
  try {
    if (isRunning(id)) process.kill(id.pid, name);
  } catch (thrown) {
    if (isRunning(id)) throw thrown;
  }
}

/** Asks the process to end, and kills it if it has not after `graceMs`. */
export async function stop(id: ProcessId | undefined, graceMs: number): Promise<void> {
  if (!id) return;
  const deadline = Date.now() + graceMs;
  signal(id, 'SIGTERM');
  while (isRunning(id)) {
    if (Date.now() >= deadline) signal(id, 'SIGKILL');
    await sleep(20);
  }
}
