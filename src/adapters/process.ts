import { isUtf8 } from 'node:buffer';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { tailOf } from '../plan/characters.js';
import { PlanwrightError } from '../plan/failure.js';
import { own } from '../plan/json.js';
import { LIMITS } from '../plan/limits.js';
import type { Env } from './config/index.js';
import { type Launch, startGroup } from './process-group.js';

/** What the MCP SDK gives a server. A coding agent needs `USER` to find its login on macOS. */
const POSIX_VARIABLES = ['PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'TERM'];
const WINDOWS_VARIABLES = [
  'PATH',
  'PATHEXT',
  'USERNAME',
  'USERPROFILE',
  'APPDATA',
  'LOCALAPPDATA',
  'SYSTEMROOT',
  'TEMP',
];
const ALWAYS = process.platform === 'win32' ? WINDOWS_VARIABLES : POSIX_VARIABLES;

/** The variables that any program expects, and those in `names`. The worker's keys stay behind. */
export function minimalEnv(env: Env, names: string[] = []): Record<string, string> {
  const chosen: Record<string, string> = {};
  for (const name of [...ALWAYS, ...names]) {
    const value = own(env, name) ?? (ALWAYS.includes(name) ? process.env[name] : undefined);
    if (value !== undefined) chosen[name] = value;
  }
  return chosen;
}

const KILLED: Record<number, NodeJS.Signals> = { 134: 'SIGABRT', 137: 'SIGKILL', 139: 'SIGSEGV', 143: 'SIGTERM' };
const READ_FOR_DENIALS = 20_000;

export interface ProcessOptions extends Launch {
  stdin?: string;
  signal?: AbortSignal;
  /** For stdout and stderr together. */
  maxOutputBytes?: number;
  /** In place of that limit: only about this many bytes from the end of each stream are kept. */
  keepLast?: number;
  onLine?(this: void, line: string, stream: 'stdout' | 'stderr'): void;
}

export type ProcessResult = {
  exitCode: number;
  stdout: string;
  stderr: string;
  /** The exact bytes, if they are not UTF-8. */
  stdoutBase64?: string;
  /** What the sandbox refused it, with the lines that would allow that. */
  denied?: string;
};

/** Gives the result whatever the exit code. When it returns or throws, nothing of the process's group is left running. */
export async function runProcess(options: ProcessOptions): Promise<ProcessResult> {
  const { command, signal, onLine, keepLast, maxOutputBytes = LIMITS.outputBytes } = options;
  signal?.throwIfAborted();
  const group = await startGroup(options);
  const stop = (): void => void group.end();
  let bytes = 0;
  const collect = (stream: Readable): Buffer[] => {
    const chunks: Buffer[] = [];
    let kept = 0;
    stream.on('data', (chunk: Buffer) => {
      if (keepLast === undefined) bytes += chunk.length;
      if (bytes > maxOutputBytes) return stop();
      chunks.push(chunk);
      kept += chunk.length;
      while (kept > (keepLast ?? Infinity) && chunks.length > 1) kept -= chunks.shift()?.length ?? 0;
    });
    return chunks;
  };
  const [stdout, stderr] = [collect(group.child.stdout), collect(group.child.stderr)];
  for (const name of onLine ? (['stdout', 'stderr'] as const) : [])
    createInterface({ input: group.child[name], crlfDelay: Infinity }).on('line', (line) => onLine?.(line, name));
  group.child.stdin.end(options.stdin);
  let interrupted = false;
  const interrupt = (): void => {
    interrupted = group.child.exitCode === null;
    stop();
  };
  signal?.addEventListener('abort', interrupt);
  if (signal?.aborted) interrupt();
  const ended = await group.ended;
  signal?.removeEventListener('abort', interrupt);

  const name = JSON.stringify(command[0]);
  if (bytes > maxOutputBytes) {
    throw new PlanwrightError(
      'output-too-large',
      `${name} printed more than the limit of ${maxOutputBytes / 2 ** 20} MiB.`,
      {
        hint: 'Have it write to a file, and print the path.',
        effect: 'unknown',
      },
    );
  }
  const breach = group.enclosure?.breach();
  if (breach) throw new PlanwrightError('path-not-allowed', breach, { effect: 'partial' });
  // The sandbox can only pass a signal on as a shell does.
  const killedBy = ended.signal ?? (group.enclosure && KILLED[ended.exitCode ?? 0]);
  // A program that tidies up on SIGTERM and exits with 0 has still not done its work.
  if (interrupted || killedBy || ended.exitCode === null) {
    const how = interrupted ? 'was stopped before it finished' : `was ended by ${killedBy}`;
    throw new PlanwrightError('interrupted', `${name} ${how}.`, { retryable: true, effect: 'unknown' });
  }
  const printed = Buffer.concat(stdout);
  const result: ProcessResult = {
    exitCode: ended.exitCode,
    stdout: printed.toString(),
    stderr: Buffer.concat(stderr).toString(),
  };
  const complaints = [ended.exitCode === 0 ? '' : result.stdout, result.stderr].map((text) =>
    tailOf(text, READ_FOR_DENIALS),
  );
  const denied = group.enclosure?.denials(complaints.join('\n')).join('\n');
  if (denied) result.denied = denied;
  return isUtf8(printed) ? result : { ...result, stdoutBase64: printed.toString('base64') };
}

const SHOWN_OUTPUT = 2000;
/** A shell's codes for "not executable" and "not found". */
const HOPELESS = new Set([126, 127]);

export function exitFailure(label: string, result: ProcessResult, redact: (text: string) => string): PlanwrightError {
  // Redacted before it is cut, or half of a secret could slip through.
  const said = tailOf(redact(result.stderr.trim() || result.stdout.trim()), SHOWN_OUTPUT);
  return new PlanwrightError('exit-code', `${label} exited with code ${result.exitCode}${said ? `: ${said}` : '.'}`, {
    hint: result.denied,
    retryable: !HOPELESS.has(result.exitCode),
    effect: 'partial',
  });
}
