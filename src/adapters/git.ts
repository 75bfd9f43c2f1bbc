import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { startOf } from '../plan/characters.js';
import { PlanwrightError } from '../plan/failure.js';
import { minimalEnv, runProcess } from './process.js';
import { type Project, sandboxFor, trustedPath } from './sandbox/index.js';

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
/**
 * A repository can name programs for git to run: hooks, filters and more. These commands run none, given `INERT_SETTINGS`,
 * so they stay outside the sandbox, where they are quicker and where the keys for signing are.
 */
const INERT = new Set([
  'check-ref-format',
  'commit-tree',
  'config',
  'for-each-ref',
  'ls-files',
  'ls-tree',
  'merge-base',
  'rev-parse',
  'show-ref',
  'symbolic-ref',
  'var',
  'version',
]);
const INERT_SETTINGS = ['-c', 'core.fsmonitor=false'];
const SIGNERS = [
  'gpg.program=gpg',
  'gpg.x509.program=gpgsm',
  'gpg.ssh.program=ssh-keygen',
  'gpg.ssh.defaultKeyCommand=',
];

export interface GitResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Git in one folder. A command is left to finish even if the worker dies, since half a merge would damage the user's tree. */
export class Git {
  constructor(
    readonly cwd: string,
    readonly project: Project,
    private readonly indexFolder?: string,
  ) {}

  at(cwd: string): Git {
    return new Git(cwd, this.project, this.indexFolder);
  }

  /** With an index of its own, in a folder where it may also be given files. */
  withIndexIn(folder: string): Git {
    return new Git(this.cwd, this.project, folder);
  }

  private variables(): Record<string, string> {
    return {
      ...minimalEnv(this.project.env, [...SETTINGS, ...this.project.config.allow.env]),
      LC_ALL: 'C',
      GIT_TERMINAL_PROMPT: '0',
      GIT_OPTIONAL_LOCKS: '0',
      ...(this.indexFolder && { GIT_INDEX_FILE: join(this.indexFolder, 'index') }),
    };
  }

  /** `settings` are options such as `-c`, which go before the command. */
  async attempt(args: string[], settings: string[] = []): Promise<GitResult> {
    const { cwd, project } = this;
    const env = this.variables();
    const sandbox = sandboxFor(project, { managesCheckout: true, folder: this.indexFolder });
    if (!sandbox) return this.bare([...settings, ...args], env);
    if (INERT.has(args[0] ?? '')) {
      // A partial clone would fetch what it lacks, with whatever program it names.
      const offline = { ...env, PATH: trustedPath(project), GIT_ALLOW_PROTOCOL: '' };
      return this.bare([...INERT_SETTINGS, ...settings, ...args], offline);
    }
    const command = ['git', ...settings, ...args];
    const { exitCode, stdout, stderr, denied } = await runProcess({ command, cwd, env, sandbox, outlives: true });
    const said = exitCode !== 0 && denied ? `${stderr}${denied}` : stderr;
    return { exitCode, stdout: stdout.replace(/\n$/, ''), stderr: said.trimEnd() };
  }

  private async bare(args: string[], env: Record<string, string>): Promise<GitResult> {
    const options = { cwd: this.cwd, env, extendEnv: false, reject: false, stdin: 'ignore', cleanup: false } as const;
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

  private async signs(): Promise<boolean> {
    return (await this.attempt(['config', '--type=bool', 'commit.gpgSign'])).stdout === 'true';
  }

  /** The repository's own choice of program is overruled, since a contained program may have made the repository. */
  private async signers(): Promise<string[]> {
    if (!this.project.config.sandbox) return [];
    const { stdout } = await this.attempt(['config', '--global', '--includes', '-z', '--get-regexp', '^gpg\\.']);
    const chosen = stdout.split('\0').filter((setting) => /^\S+(?:program|command)\n/.test(setting));
    return [...SIGNERS, ...chosen.map((setting) => setting.replace('\n', '='))].flatMap((setting) => ['-c', setting]);
  }

  async commitTree(tree: string, parents: string[], message: string): Promise<string> {
    const signs = await this.signs();
    const options = [...(signs ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent])];
    const args = ['commit-tree', ...options, '-m', message, tree];
    const settings = [...(await this.identity()), ...(signs ? await this.signers() : [])];
    return this.outputOf(args, await this.attempt(args, settings));
  }

  private commitCommand(args: string[]): string[] {
    return ['commit', ...(this.project.config.sandbox ? ['--no-gpg-sign'] : []), ...args];
  }

  async commit(args: string[]): Promise<void> {
    this.outputOf(['commit'], await this.attempt(this.commitCommand(args), await this.identity()));
    await this.signFrom(this);
  }

  /**
   * Commits with the hooks of `checkout`. A worktree lacks those that git ignores, as Husky's are, and the programs that
   * they call. Hooks are the project's code, and so are started like any script.
   */
  async commitWithHooks(args: string[], checkout: Git, signal: AbortSignal): Promise<GitResult> {
    const sandbox = sandboxFor(this.project);
    const hooks = await checkout.text('rev-parse', '--path-format=absolute', '--git-path', 'hooks');
    const folders = [checkout.cwd, await checkout.text('rev-parse', '--show-toplevel')];
    const env = this.variables();
    env['PATH'] = [env['PATH'], ...folders.map((folder) => join(folder, 'node_modules', '.bin'))].join(delimiter);
    const settings = [...(await this.identity()), '-c', `core.hooksPath=${hooks}`];
    const command = ['git', ...settings, ...this.commitCommand(args)];
    const { denied, ...result } = await runProcess({ command, cwd: this.cwd, env, signal, sandbox });
    // Git itself dies with 128.
    if (result.exitCode > 1) this.outputOf(['commit'], result);
    if (result.exitCode === 0) await this.signFrom(checkout);
    return denied ? { ...result, stdout: `${result.stdout}\n${denied}` } : result;
  }

  /** The keys are outside the sandbox, so the last commit is made again there. */
  private async signFrom(checkout: Git): Promise<void> {
    if (!this.project.config.sandbox || !(await checkout.signs())) return;
    const described = await this.text('show', '--no-patch', '--no-show-signature', '--format=%H %T %P%n%B');
    const [objects = '', ...message] = described.split('\n');
    const [unsigned = '', tree = '', ...parents] = objects.trim().split(' ');
    const signed = await checkout.commitTree(tree, parents, message.join('\n').trim());
    await this.text('update-ref', 'HEAD', signed, unsigned);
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
