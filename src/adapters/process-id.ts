import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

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
