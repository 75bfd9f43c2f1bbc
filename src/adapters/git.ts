import { execa } from 'execa';
import { startOf } from '../plan/characters.js';
import { PlanwrightError } from '../plan/failure.js';
import type { Env } from './config/index.js';
import { minimalEnv } from './process.js';

/** Who commits and how it is signed. GIT_DIR and its kin are left out, since they would point at another repository. */
const SETTINGS = [
  ...['AUTHOR', 'COMMITTER'].flatMap((role) => [`GIT_${role}_NAME`, `GIT_${role}_EMAIL`]),
  'GIT_CONFIG_GLOBAL',
  'GIT_CONFIG_NOSYSTEM',
  'XDG_CONFIG_HOME',
  'SSH_AUTH_SOCK',
  'GNUPGHOME',
];
const STAND_IN = ['-c', 'user.name=Planwright', '-c', 'user.email=planwright@localhost'];

export interface GitResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Git in one folder. A command is left to finish even if the worker dies, since half a merge would damage the user's tree. */
export class Git {
  constructor(
    readonly cwd: string,
    private readonly env: Env,
    private readonly passed: string[] = [],
  ) {}

  at(cwd: string): Git {
    return new Git(cwd, this.env, this.passed);
  }

  async attempt(args: string[], cancelSignal?: AbortSignal): Promise<GitResult> {
    const env = {
      ...minimalEnv(this.env, [...SETTINGS, ...this.passed]),
      LC_ALL: 'C',
      GIT_TERMINAL_PROMPT: '0',
      GIT_OPTIONAL_LOCKS: '0',
    };
    const options = {
      cwd: this.cwd,
      env,
      extendEnv: false,
      reject: false,
      stdin: 'ignore',
      cleanup: false,
      cancelSignal,
    } as const;
    const { exitCode, stdout, stderr, shortMessage } = await execa('git', args, options);
    if (exitCode !== undefined) return { exitCode, stdout, stderr };
    throw new PlanwrightError('git-failed', `git did not run to its end in ${this.cwd}: ${shortMessage}`, {
      hint: 'Check that git is installed and the folder exists.',
    });
  }

  async text(...args: string[]): Promise<string> {
    return this.outputOf(args, await this.attempt(args));
  }

  async succeeds(...args: string[]): Promise<boolean> {
    return (await this.attempt(args)).exitCode === 0;
  }

  /** For commands that were given `-z`. */
  async list(...args: string[]): Promise<string[]> {
    return (await this.text(...args)).split('\0').filter(Boolean);
  }

  /** For commands that make a commit: where git knows no name, Planwright's stands in. */
  async authored(args: string[], signal?: AbortSignal): Promise<string> {
    const identity = (await this.succeeds('var', 'GIT_COMMITTER_IDENT')) ? [] : STAND_IN;
    return this.outputOf(args, await this.attempt([...identity, ...args], signal));
  }

  /** Undefined while HEAD is detached. */
  async branch(): Promise<string | undefined> {
    const { exitCode, stdout } = await this.attempt(['symbolic-ref', '--quiet', 'HEAD']);
    return exitCode === 0 ? stdout.replace(/^refs\/heads\//, '') : undefined;
  }

  /** Every file under this folder that git does not ignore; none outside a repository. */
  async files(): Promise<string[]> {
    const { exitCode, stdout } = await this.attempt(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
    return exitCode === 0 ? [...new Set(stdout.split('\0'))].filter(Boolean) : [];
  }

  private outputOf(args: string[], { exitCode, stdout, stderr }: GitResult): string {
    if (exitCode === 0) return stdout;
    const said = startOf(`${stderr}\n${stdout}`.trim(), 2000);
    // An editor or a prompt may hold the index for a moment.
    throw new PlanwrightError('git-failed', `git ${args[0]} failed in ${this.cwd}: ${said}`, {
      retryable: /\.lock'?: File exists/.test(said),
    });
  }
}

/** A pathspec that is never read as a pattern, as `app/[id].tsx` would be. */
export function exactly(path: string): string {
  return `:(literal)${path}`;
}
