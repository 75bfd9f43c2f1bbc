// Processes that outlive the command that started them.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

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
  return [fields[0] ?? '', fields[19] ?? ''];
}

function fromPs(pid: number): [state: string, started: string] {
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
  const line = execFileSync('ps', ['-o', 'state=,lstart=', '-p', String(pid)], { encoding: 'utf8', env });
  const [state = '', ...started] = line.trim().split(/\W+/);
  return [state, started.join('')];
}

export async function startDetached(
  [program, ...args]: [string, ...string[]],
  options: { cwd: string; env: NodeJS.ProcessEnv; log: string },
): Promise<ProcessId> {
  const log = openSync(options.log, 'a', 0o600);
  try {
    const { cwd, env } = options;
    const child = spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', log, log], windowsHide: true });
    await once(child, 'spawn');
    child.unref();
    return identify(child.pid ?? 0);
  } finally {
    closeSync(log);
  }
}

export function signal(id: ProcessId, name: NodeJS.Signals): void {
  try {
    if (isRunning(id)) process.kill(id.pid, name);
  } catch (thrown) {
    if (isRunning(id)) throw thrown;
  }
}

/** Asks the process to end, and kills it if it has not after `graceMs`. */
export async function stop(id: ProcessId, graceMs: number): Promise<void> {
  const deadline = Date.now() + graceMs;
  signal(id, 'SIGTERM');
  while (isRunning(id)) {
    if (Date.now() >= deadline) signal(id, 'SIGKILL');
    await sleep(20);
  }
}
