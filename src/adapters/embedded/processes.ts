// Processes that outlive the command that started them.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { PlanwrightError } from '../../plan/failure.js';

const START_TIMEOUT_MS = 120_000;

/** A pid alone proves nothing: after a crash or a reboot it may belong to another program. */
export interface ProcessId {
  pid: number;
  started: string;
}

export function identify(pid: number): ProcessId {
  return { pid, started: startOf(pid) ?? 'ended' };
}

export function isRunning(id: ProcessId | undefined): boolean {
  return id !== undefined && startOf(id.pid) === id.started;
}

function startOf(pid: number): string | undefined {
  try {
    if (process.platform === 'win32') return process.kill(pid, 0) && 'running';
    const [state, started] = process.platform === 'linux' ? fromProc(pid) : fromPs(pid);
    return state.startsWith('Z') ? undefined : started;
  } catch {
    return undefined;
  }
}

function fromProc(pid: number): [state: string, started: string] {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  // The first thread is a zombie at once, while the others may still hold the ports and the database.
  return [Number(fields[17]) > 1 ? 'R' : (fields[0] ?? ''), fields[19] ?? ''];
}

function fromPs(pid: number): [state: string, started: string] {
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
  const line = execFileSync('ps', ['-o', 'state=,lstart=', '-p', String(pid)], { encoding: 'utf8', env });
  const [state = '', ...started] = line.trim().split(/\W+/);
  return [state, started.join('')];
}

/** The command line that runs one of our own modules, compiled or not. `path` is relative to this file. */
export function nodeCommand(path: string): [string, ...string[]] {
  const extension = extname(import.meta.url);
  const file = fileURLToPath(new URL(path + extension, import.meta.url));
  if (extension === '.js') return [process.execPath, file];
  return [process.execPath, '--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href, file];
}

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
