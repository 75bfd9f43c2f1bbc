// Every child is the leader of a process group of its own, so that it can be ended with all that it started.
import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';
import { codeOf } from './system-error.js';

const HAS_GROUPS = process.platform !== 'win32';
const GRACE_MS = 2000;
const RESTART_SPREAD_MS = 500;

// A process that gets SIGKILL cannot clean up, but the kernel closes its pipes. This shell reads the list of live groups
// from one, and ends those on the last list when the pipe closes.
const WATCHDOG = `
while read -r line; do groups=$line; done
[ -z "$groups" ] && exit
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done`;

const live = new Set<number>();
let watchdog: Socket | undefined;

function startWatchdog(): Socket {
  const child = spawn('/bin/sh', ['-c', WATCHDOG, 'planwright-watchdog'], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
    env: { PATH: process.env['PATH'] },
  });
  const forget = (): void => {
    watchdog = undefined;
  };
  child.on('error', forget).on('exit', forget).unref();
  return (child.stdin as Socket).on('error', forget).unref();
}

function tellWatchdog(): void {
  if (HAS_GROUPS) watchdog ??= startWatchdog();
  watchdog?.write(`${[...live].join(' ')}\n`);
}

/** Has the group that `pid` leads ended when this process ends, in whatever way, until `untie`. */
export function tieToThisProcess(pid: number): void {
  live.add(pid);
  tellWatchdog();
}

export function untie(pid: number): void {
  live.delete(pid);
  tellWatchdog();
}

function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(HAS_GROUPS ? -pid : pid, signal);
  } catch {
    return false;
  }
}

/** A dead process stays in its group until a parent collects it, and in a container with no init none ever does. */
async function isAlive(pid: number): Promise<boolean> {
  if (!signalGroup(pid, 0)) return false;
  const names = process.platform === 'linux' ? await readdir('/proc').catch(() => undefined) : undefined;
  for (const name of names?.filter((entry) => /^\d+$/.test(entry)).toReversed() ?? []) {
    const stat = await readFile(`/proc/${name}/stat`, 'utf8').catch(() => '');
    const [state, , group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (group === String(pid) && state !== 'Z') return true;
  }
  return names === undefined;
}

async function endGroup(pid: number): Promise<void> {
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    const deadline = Date.now() + GRACE_MS;
    if (!signalGroup(pid, signal)) break;
    do await sleep(25);
    while (Date.now() < deadline && (await isAlive(pid)));
  }
  untie(pid);
}

export interface Launch {
  command: string[];
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: Record<string, string>;
  /** It is left to finish if this process dies. */
  outlives?: boolean;
  /** It must be given, so that no caller forgets it. Undefined starts the program bare. */
  sandbox: Sandbox | undefined;
}

export type Sandbox = (launch: Launch) => Promise<Enclosure>;

export interface Enclosure {
  /** Started in place of the program, with no environment and with two more pipes. */
  command: string[];
  /** Passed to it after those. */
  descriptors: (number | 'ignore')[];
  /** Settles once the program itself is starting, and fails if it will not. */
  enter(child: ChildProcess): Promise<void>;
  close(): Promise<void>;
  /** Once closed: what the program did that had to be taken back. */
  breach(): string | undefined;
  /** What was refused, as far as the proxy and this output tell, each with the line that would allow it. */
  denials(output: string): string[];
}

export interface ProcessGroup {
  child: ChildProcessWithoutNullStreams;
  /** Settles once the leader has exited, the rest of its group has been ended and its output has been read. */
  ended: Promise<{ exitCode: number | null; signal: NodeJS.Signals | null }>;
  /** SIGTERM, and SIGKILL for whatever ignores it. */
  end(): Promise<void>;
  enclosure?: Enclosure;
}

function cannotStart({ command: [program], cwd }: Launch, cause: unknown): PlanwrightError {
  const code = codeOf(cause);
  const causes: Record<string, [why: string, hint: string]> = {
    ENOENT: [
      'it was not found',
      'Install it on the worker, or give its path. `command` is a list: the program, then each argument.',
    ],
    EACCES: ['it is not executable', 'Give it the execute permission, or name its interpreter first.'],
    E2BIG: ['its arguments and environment are too large', 'Pass large values through `stdin`.'],
    ERR_INVALID_ARG_VALUE: [
      'its name is empty, or an argument or variable has a NUL character',
      'Pass binary values through `stdin`.',
    ],
  };
  const noFolder = ['ENOENT', 'ENOTDIR'].includes(code) && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory();
  const [why, hint] = noFolder ? [`${cwd} is not a folder`, 'Check `cwd`.'] : (causes[code] ?? [messageOf(cause)]);
  const retryable = ['EAGAIN', 'EMFILE', 'ENFILE', 'ENOMEM', 'ETXTBSY'].includes(code);
  return new PlanwrightError('cannot-start', `Cannot start ${JSON.stringify(program)}: ${why}.`, { hint, retryable });
}

export async function startGroup(launch: Launch, triesLeft = 5): Promise<ProcessGroup> {
  let enclosure: Enclosure | undefined;
  let group: ProcessGroup | undefined;
  try {
    enclosure = await launch.sandbox?.(launch);
    const [program = '', ...args] = (enclosure ?? launch).command;
    if (HAS_GROUPS) watchdog ??= startWatchdog();
    const child = spawn(program, args, {
      cwd: launch.cwd,
      env: enclosure ? {} : launch.env,
      stdio: enclosure ? ['pipe', 'pipe', 'pipe', 'pipe', 'pipe', ...enclosure.descriptors] : 'pipe',
      detached: HAS_GROUPS,
      windowsHide: true,
    }) as ChildProcessWithoutNullStreams;
    const { pid } = child;
    if (pid === undefined) throw (await once(child, 'error'))[0];
    if (!launch.outlives) tieToThisProcess(pid);
    // A program need not read its input.
    child.stdin.on('error', () => undefined);
    group = supervise(child, pid, enclosure);
    await enclosure?.enter(child);
    return group;
  } catch (cause) {
    await (group ? group.end() : enclosure?.close());
    if (!(cause instanceof PlanwrightError)) throw cannotStart(launch, cause);
    // A file changed while the sandbox was being set up. The program itself has not begun.
    if (!cause.retryable || triesLeft <= 1) throw cause;
    // Apart from the others that the same change has stopped, or they would slow each other again.
    await sleep(Math.random() * RESTART_SPREAD_MS);
    return startGroup(launch, triesLeft - 1);
  }
}

function supervise(child: ChildProcessWithoutNullStreams, pid: number, enclosure: Enclosure | undefined): ProcessGroup {
  let ending: Promise<void> | undefined;
  function endOnce(): Promise<void> {
    ending ??= endGroup(pid);
    return ending;
  }
  const closed = once(child, 'close');
  const ended = once(child, 'exit').then(async () => {
    await endOnce();
    // Only a process that has left the group can still hold the pipes open.
    const giveUp = setTimeout(() => setImmediate(() => child.stdio.forEach((stream) => stream?.destroy())), GRACE_MS);
    await closed;
    clearTimeout(giveUp);
    await enclosure?.close();
    return { exitCode: child.exitCode, signal: child.signalCode };
  });
  async function end(): Promise<void> {
    await Promise.all([endOnce(), ended]);
  }
  return { child, ended, end, enclosure };
}
