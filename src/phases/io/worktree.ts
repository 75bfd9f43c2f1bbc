// One plan's worktree and branch. Git holds all of the state, so every step can be repeated after a crash.
import { existsSync } from 'node:fs';
import { mkdir, realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import { shellQuote } from '../commands.js';
import { exactly, type Git } from '../../adapters/git.js';
import { createHome } from '../../adapters/home.js';
import { withLock } from '../../adapters/lock.js';

const TRAILER = 'Planwright-Step';
/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = [2, 38] as const;

export interface StepWork {
  commits: string[];
  created: string[];
  modified: string[];
}

/** The branch that work will be merged into. Fails unless the repository can take it. */
export async function targetBranch(git: Git): Promise<string> {
  const [major = 0, minor = 0] = (await git.text('version')).match(/\d+/g)?.map(Number) ?? [];
  if ((major - OLDEST_GIT[0] || minor - OLDEST_GIT[1]) < 0) {
    throw new PlanwrightError(
      'git-too-old',
      `Running a phase needs git ${OLDEST_GIT.join('.')} or later, and this is ${major}.${minor}.`,
      { hint: 'Upgrade git.' },
    );
  }
  if (!(await git.succeeds('rev-parse', '--verify', '--quiet', 'HEAD'))) {
    throw new PlanwrightError('no-repository', `${git.cwd} is not in a git repository that has a commit.`, {
      hint: 'Run: git init && git add . && git commit -m Start',
    });
  }
  const branch = await git.branch();
  if (branch !== undefined) return branch;
  throw new PlanwrightError('no-branch', 'HEAD is detached, so there is no branch to merge the work into.', {
    hint: 'Run: git switch -c NAME',
  });
}

export class Worktree {
  /** In the worktree, at the folder that matches the project's. */
  readonly git: Git;
  private readonly ref: string;
  private readonly targetRef: string;

  private constructor(
    /** In the user's checkout. */
    readonly main: Git,
    readonly path: string,
    readonly branch: string,
    readonly target: string,
    prefix: string,
  ) {
    this.git = main.at(join(path, prefix));
    this.ref = `refs/heads/${branch}`;
    this.targetRef = `refs/heads/${target}`;
  }

  static async of(main: Git, home: string, name: string, target: string): Promise<Worktree> {
    await createHome(home);
    const prefix = (await main.text('rev-parse', '--show-prefix')).replace(/\/$/, '');
    return new Worktree(main, join(await realpath(home), 'worktrees', name), `planwright/${name}`, target, prefix);
  }

  /** Keeps two plans, in any process, from changing the repository's shared state at once. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    const common = await this.main.text('rev-parse', '--path-format=absolute', '--git-common-dir');
    return withLock(join(common, 'planwright-lock'), work);
  }

  exists(): boolean {
    return existsSync(join(this.path, '.git'));
  }

  hasBranch(): Promise<boolean> {
    return this.main.succeeds('show-ref', '--verify', '--quiet', this.ref);
  }

  /** Makes the worktree, or takes up the one that an earlier run left and brings it up to date if that is painless. */
  async open(): Promise<void> {
    await this.locked(async () => {
      if (this.exists()) return;
      await mkdir(dirname(this.path), { recursive: true });
      // Forgets a worktree whose folder was deleted. `prune` would forget the user's too.
      await this.main.attempt(['worktree', 'remove', this.path]);
      const start = (await this.hasBranch())
        ? [this.path, this.branch]
        : ['--no-track', '-b', this.branch, this.path, this.targetRef];
      await this.main.text('worktree', 'add', '--quiet', ...start);
    });
    await mkdir(this.git.cwd, { recursive: true });
    await this.requireIntact();
    const isBehind = !(await this.main.succeeds('merge-base', '--is-ancestor', this.targetRef, this.ref));
    if (!isBehind || (await this.git.text('status', '--porcelain')) !== '') return;
    const { commit } = await this.join(this.ref, this.targetRef, `Merge ${this.target} into ${this.branch}`);
    if (commit) await this.git.text('merge', '--quiet', '--ff-only', '--no-verify-signatures', commit);
  }

  /** Without its `.git` file, git would find the user's repository above the worktree and commit their edits. */
  async requireIntact(): Promise<void> {
    if (!this.exists() || (await this.git.branch()) !== this.branch) {
      throw new PlanwrightError('worktree-lost', `${this.path} is no longer a worktree on the branch ${this.branch}.`, {
        hint: 'Switch it back to that branch, or delete the folder and run the phase again.',
      });
    }
    if ((await this.git.text('ls-files', '--unmerged')) !== '') {
      throw new PlanwrightError('merge-conflict', `${this.path} has a conflict that is not resolved.`, {
        hint: 'Resolve and commit it there, then retry.',
      });
    }
  }

  /** Where the branch left the target. */
  base(): Promise<string> {
    return this.main.text('merge-base', this.targetRef, this.ref);
  }

  /** Stages everything. Gives the files that now differ from the base, with `A`, `M` or `D`. */
  async stage(): Promise<Map<string, string>> {
    await this.git.text('add', '--all');
    return parseChanges(
      await this.git.list('diff', '--cached', '--name-status', '--no-renames', '--relative', '-z', await this.base()),
    );
  }

  async revert(paths: string[]): Promise<void> {
    if (paths.length > 0)
      await this.git.text(
        'restore',
        `--source=${await this.base()}`,
        '--staged',
        '--worktree',
        '--',
        ...paths.map(exactly),
      );
  }

  /** Drops whatever was not staged, such as what a verify command left lying about. */
  async sweep(): Promise<void> {
    const top = this.git.at(this.path);
    await top.text('checkout-index', '--all', '--force', '--index');
    await top.text('clean', '-d', '--force', '--quiet');
  }

  /** The work of each verified step by its key, and under `''` any commits that no step has claimed yet. */
  async history(): Promise<Map<string, StepWork>> {
    const format = `--format=%H %(trailers:key=${TRAILER},valueonly,separator=%x20)`;
    const log = await this.git.text(
      'log',
      '--reverse',
      '--topo-order',
      '--no-merges',
      '--no-show-signature',
      format,
      `${this.targetRef}..${this.ref}`,
      '--',
    );
    const steps = new Map<string, StepWork>();
    let work: StepWork = { commits: [], created: [], modified: [] };
    for (const [commit = '', key] of log
      .split('\n')
      .filter(Boolean)
      .map((line) => line.split(' '))) {
      const changes = await this.git.list(
        'diff-tree',
        '-r',
        '--no-commit-id',
        '--name-status',
        '--no-renames',
        '--relative',
        '-z',
        commit,
      );
      work.commits.push(commit);
      for (const [path, status] of parseChanges(changes)) (status === 'A' ? work.created : work.modified).push(path);
      if (!key) continue;
      steps.set(key, work);
      work = { commits: [], created: [], modified: [] };
    }
    return work.commits.length > 0 ? steps.set('', work) : steps;
  }

  /** Whether anything is staged, or the agent committed by itself. */
  async hasNewWork(): Promise<boolean> {
    return !(await this.git.succeeds('diff', '--cached', '--quiet')) || (await this.history()).has('');
  }

  async commit(
    subject: string,
    key: string,
    { hooks, signal }: { hooks: boolean; signal: AbortSignal },
  ): Promise<void> {
    await this.git.authored(
      [
        'commit',
        '--quiet',
        '--allow-empty',
        ...(hooks ? [] : ['--no-verify']),
        '-m',
        subject,
        '-m',
        `${TRAILER}: ${key}`,
      ],
      signal,
    );
  }

  /** Merges without touching any working tree, so a conflict leaves nothing to undo. */
  private async join(
    first: string,
    second: string,
    message: string,
  ): Promise<{ commit?: string; conflicts: string[] }> {
    const [ours = '', theirs = ''] = (await this.main.text('rev-parse', first, second)).split('\n');
    if (await this.main.succeeds('merge-base', '--is-ancestor', ours, theirs)) return { commit: theirs, conflicts: [] };
    const { exitCode, stdout, stderr } = await this.main.attempt([
      'merge-tree',
      '--write-tree',
      '--name-only',
      '--no-messages',
      '-z',
      ours,
      theirs,
    ]);
    const [tree, ...conflicts] = stdout.split('\0').filter(Boolean);
    if (exitCode > 1 || tree === undefined)
      throw new PlanwrightError('git-failed', `git could not merge ${second}: ${stderr}`);
    // The exit code tells of a conflict; the list of files can be empty even so.
    if (exitCode === 1) return { conflicts };
    const signs = (await this.main.attempt(['config', '--type=bool', 'commit.gpgSign'])).stdout === 'true';
    return {
      commit: await this.main.authored([
        'commit-tree',
        ...(signs ? ['-S'] : []),
        '-p',
        ours,
        '-p',
        theirs,
        '-m',
        message,
        tree,
      ]),
      conflicts,
    };
  }

  /** Moves the user's branch forward. Git refuses, changing nothing, if that would touch an uncommitted edit. */
  async merge(message: string): Promise<void> {
    if ((await this.main.branch()) !== this.target) {
      throw new PlanwrightError(
        'branch-changed',
        `The phase was started on ${this.target}, and the project is now on another branch.`,
        {
          hint: `The work is safe on ${this.branch}. Switch back to ${this.target}, then retry.`,
        },
      );
    }
    if (await this.main.succeeds('merge-base', '--is-ancestor', this.ref, this.targetRef)) return;
    const { commit, conflicts } = await this.join(this.targetRef, this.ref, message);
    if (commit === undefined) {
      throw new PlanwrightError(
        'merge-conflict',
        `${this.branch} conflicts with ${this.target}${conflicts.length > 0 ? ` in ${conflicts.join(', ')}` : ''}. Both branches are as they were.`,
        {
          hint: `Resolve it with "git -C ${shellQuote(this.path)} merge ${shellQuote(this.target)}", commit there, then retry.`,
        },
      );
    }
    const { exitCode, stderr } = await this.main.attempt([
      'merge',
      '--quiet',
      '--ff-only',
      '--no-autostash',
      '--no-overwrite-ignore',
      '--no-verify-signatures',
      commit,
    ]);
    if (exitCode === 0) return;
    const isEdited = stderr.includes('would be overwritten');
    throw new PlanwrightError(
      isEdited ? 'uncommitted-edits' : 'git-failed',
      `${this.branch} was not merged. Git says: ${stderr}`,
      {
        hint: 'Your files are untouched. Commit or move what is in the way, then retry.',
        retryable: /\.lock'?: File exists|Not possible to fast-forward/.test(stderr),
      },
    );
  }

  /** Commits one file of the user's checkout, leaving whatever else they have staged. An ignored file stays out. */
  async record(path: string, message: string): Promise<void> {
    if (await this.main.succeeds('check-ignore', '--quiet', '--', path)) return;
    await this.main.text('add', '--', exactly(path));
    if (await this.main.succeeds('diff', '--cached', '--quiet', '--', exactly(path))) return;
    // Hooks such as lint-staged would stash and restore the user's own edits around this commit.
    await this.main.authored(['commit', '--quiet', '--no-verify', '--only', '-m', message, '--', exactly(path)]);
  }

  /** `branch -d` refuses unless the work is merged. */
  async close(): Promise<void> {
    if (this.exists()) await this.main.text('worktree', 'remove', '--force', this.path);
    if (await this.hasBranch()) await this.main.text('branch', '--quiet', '-d', this.branch);
  }
}

function parseChanges(fields: string[]): Map<string, string> {
  return new Map(
    fields.flatMap((status, index) => (index % 2 === 0 ? [[fields[index + 1] ?? '', status] as const] : [])),
  );
}
