// The files and the shell through which a project, or a worktree of it, is checked.
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { PlanwrightError } from '../../plan/failure.js';
import type { Constraints } from '../../plan/schema.js';
import { decodeBytes } from '../../sources/document/decode.js';
import type { Probe } from '../artifacts.js';
import { excerpt } from '../test-output.js';
import { plain, seconds } from '../../text/format.js';
import { Git } from '../../adapters/git.js';
import { minimalEnv, runProcess } from '../../adapters/process.js';
import { sandboxFor } from '../../adapters/sandbox/index.js';
import type { Services } from '../../adapters/services.js';

const SHOWN_OUTPUT = { person: 1200, agent: 8000 };
/** As `timeout` exits. */
const TIMED_OUT = 124;
const MAX_READ_BYTES = 8 * 1024 * 1024;
const PATTERN_MS = 2000;
const FAILED = 'planwright: failed command ';
/**
 * Plans are written for bash; where there is none, most of them work in sh. Node's pipes are sockets, which bash takes
 * for a remote login, so it would read ~/.bashrc and hand the command whatever that exports.
 */
const SHELL = 'if command -v bash >/dev/null; then exec bash --norc -c "$1"; else exec sh -c "$1"; fi';

/** Git runs hooks and filters, so it counts as a script as much as a verify command does. */
export function requireScripts({ config }: Services, constraints?: Constraints): void {
  const isBarred = [config.constraints, constraints].some((it) => it?.security?.includes('no-scripts'));
  if (config.allow.scripts && !isBarred) return;
  throw new PlanwrightError(
    'scripts-not-allowed',
    'Running or verifying a phase runs commands, and this worker may not run scripts.',
    {
      hint: isBarred
        ? 'Remove the constraint "no-scripts".'
        : 'Add "allow: { scripts: true }" to planwright.config.yaml.',
    },
  );
}

export function openGit(services: Services, cwd: string): Git {
  return new Git(cwd, services);
}

export interface ShellResult {
  command: string;
  exitCode: number;
  /** Redacted, and with paths taken from the folder that it ran in. */
  output: string;
  /** What the sandbox refused it. */
  denied?: string;
  /** The limit, in seconds. */
  timedOut?: number;
}

/** One shell runs them all, so that a `cd` or a variable carries over. The first that does not exit 0 ends it. */
export async function shellResult(
  services: Services,
  cwd: string,
  commands: string[],
  signal: AbortSignal,
  limitSeconds?: number,
): Promise<ShellResult> {
  requireScripts(services);
  if (commands.length === 0) return { command: '', exitCode: 0, output: '' };
  const script = commands
    .map((command, index) => `{ ${command}\n} || { code=$?; echo "${FAILED}${index}" >&2; exit $code; }`)
    .join('\n');
  const env = { ...minimalEnv(services.env, services.config.allow.env), CI: 'true' };
  const limit = new AbortController();
  const timer = limitSeconds === undefined ? undefined : setTimeout(() => limit.abort(), limitSeconds * 1000);
  try {
    const { exitCode, stdout, stderr, denied } = await runProcess({
      command: ['sh', '-c', SHELL, 'sh', script],
      cwd,
      env,
      sandbox: sandboxFor(services),
      signal: AbortSignal.any([signal, limit.signal]),
    });
    const marker = new RegExp(String.raw`${FAILED}(\d+)\n?$`);
    const command = commands[Number(marker.exec(stderr)?.[1])] ?? commands.join('; ');
    const said = plain(services.redact(`${stdout}\n${stderr.replace(marker, '')}`));
    return {
      command,
      exitCode,
      output: said.replaceAll(`${cwd}/`, '').replaceAll(cwd, '.').trim(),
      denied: services.redact(denied),
    };
  } catch (thrown) {
    if (signal.aborted || !limit.signal.aborted) throw thrown;
    return { command: commands.join('; '), exitCode: TIMED_OUT, output: '', timedOut: limitSeconds };
  } finally {
    clearTimeout(timer);
  }
}

export const ifFailed = (result: ShellResult): ShellResult | undefined => (result.exitCode === 0 ? undefined : result);

export const runShell = async (...args: Parameters<typeof shellResult>): Promise<ShellResult | undefined> =>
  ifFailed(await shellResult(...args));

export function describeFailure(failure: ShellResult, reader: keyof typeof SHOWN_OUTPUT = 'person'): string {
  const { command, exitCode, output, timedOut, denied } = failure;
  if (timedOut !== undefined) return `\`${command}\` did not finish in ${seconds(timedOut)}.`;
  const said = output ? `: ${excerpt(output, SHOWN_OUTPUT[reader])}` : '.';
  return `\`${command}\` exited with code ${exitCode}${said}${denied ? `\n${denied}` : ''}`;
}

export async function runCommands(
  services: Services,
  cwd: string,
  commands: string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const failure = await runShell(services, cwd, commands, signal);
  return failure && describeFailure(failure);
}

export async function openProbe(services: Services, cwd: string, signal: AbortSignal): Promise<Probe> {
  const git = openGit(services, cwd);
  const statIfThere = (path: string): Promise<Awaited<ReturnType<typeof stat>> | undefined> =>
    stat(join(cwd, path)).catch(() => undefined);
  const deleted = new Set((await git.attempt(['ls-files', '-z', '--deleted'])).stdout.split('\0'));
  return {
    files: (await git.files()).filter((file) => !deleted.has(file)),
    exists: async (path) => (await statIfThere(path)) !== undefined,
    async read(path) {
      const found = await statIfThere(path);
      if (!found?.isFile() || found.size > MAX_READ_BYTES) return undefined;
      return decodeBytes(await readFile(join(cwd, path)))?.text;
    },
    matches(pattern, text) {
      try {
        // A pattern comes from a plan, and may backtrack for ever.
        return (
          runInNewContext('new RegExp(pattern, "m").test(text)', { pattern, text }, { timeout: PATTERN_MS }) === true
        );
      } catch {
        return false;
      }
    },
    async filesMentioning(words) {
      const where = (await git.succeeds('rev-parse', '--git-dir')) ? '--untracked' : '--no-index';
      const { stdout } = await git.attempt(['grep', where, '-zlIwF', ...words.flatMap((word) => ['-e', word])]);
      return stdout.split('\0').filter(Boolean);
    },
    run: (commands) => runCommands(services, cwd, commands, signal),
  };
}
