import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { startOf } from '../plan/characters.js';
import { PlanwrightError } from '../plan/failure.js';
import type { Env } from './config/index.js';
import { minimalEnv, runProcess } from './process.js';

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
    private readonly added: Record<string, string> = {},
  ) {}

  at(cwd: string): Git {
    return new Git(cwd, this.env, this.passed, this.added);
  }

  with(variables: Record<string, string>): Git {
    return new Git(this.cwd, this.env, this.passed, { ...this.added, ...variables });
  }

  private variables(): Record<string, string> {
    return {
      ...minimalEnv(this.env, [...SETTINGS, ...this.passed]),
      LC_ALL: 'C',
      GIT_TERMINAL_PROMPT: '0',
      GIT_OPTIONAL_LOCKS: '0',
      ...this.added,
    };
  }

  async attempt(args: string[]): Promise<GitResult> {
    const options = {
      cwd: this.cwd,
      env: this.variables(),
      extendEnv: false,
      reject: false,
      stdin: 'ignore',
      cleanup: false,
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

  /** Where git knows no name, Planwright's stands in. */
  private async identity(): Promise<string[]> {
    return (await this.succeeds('var', 'GIT_COMMITTER_IDENT')) ? [] : STAND_IN;
  }

  /** For commands that make a commit. */
  async authored(args: string[]): Promise<string> {
    return this.outputOf(args, await this.attempt([...(await this.identity()), ...args]));
  }

  async commitTree(tree: string, parents: string[], message: string): Promise<string> {
    const signs = (await this.attempt(['config', '--type=bool', 'commit.gpgSign'])).stdout === 'true';
    const options = [...(signs ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent])];
    return this.authored(['commit-tree', ...options, '-m', message, tree]);
  }

  /**
   * Commits with the hooks of `checkout`. A worktree lacks those that git ignores, as Husky's are, and the programs that
   * they call. Hooks are the project's code, and so are started like any script.
   */
  async commitWithHooks(args: string[], checkout: Git, signal: AbortSignal): Promise<GitResult> {
    const hooks = await checkout.text('rev-parse', '--path-format=absolute', '--git-path', 'hooks');
    const folders = [checkout.cwd, await checkout.text('rev-parse', '--show-toplevel')];
    const env = this.variables();
    env['PATH'] = [env['PATH'], ...folders.map((folder) => join(folder, 'node_modules', '.bin'))].join(delimiter);
    const command = ['git', ...(await this.identity()), '-c', `core.hooksPath=${hooks}`, 'commit', ...args];
    const result = await runProcess({ command, cwd: this.cwd, env, signal });
    // Git itself dies with 128.
    if (result.exitCode > 1) this.outputOf(['commit'], result);
    return result;
  }

  ignores(path: string): Promise<boolean> {
    return this.succeeds('check-ignore', '--quiet', '--', path);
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
