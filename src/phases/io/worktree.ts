// One plan's worktree and branch. Git holds all of the state, so every step can be repeated after a crash.
import { existsSync } from 'node:fs';
import { mkdir, realpath } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import { exactly, type Git } from '../../adapters/git.js';
import { withLock } from '../../adapters/lock.js';
import { hasBranch, refOf } from './branch.js';
import { historyOf, parseChanges, type StepWork } from './history.js';
import { Notebook } from './notes.js';
import { type Folders, joinCommits, locked, prefixOf, sharedFolder, worktreesFolder } from './repository.js';

export class Worktree {
  /** In the worktree, at the folder that matches the project's. */
  readonly git: Git;
  readonly name: string;
  readonly branch: string;
  readonly target: string;
  readonly from: string | undefined;
  readonly ref: string;
  readonly targetRef: string;
  readonly notes: Notebook;

  private constructor(
    /** In the user's checkout. */
    readonly main: Git,
    readonly path: string,
    private readonly shared: string,
    private readonly prefix: string,
    place: { name: string; branch: string; from?: string },
  ) {
    this.git = main.at(join(path, prefix));
    this.name = place.name;
    this.branch = `planwright/${place.name}`;
    this.target = place.branch;
    this.from = place.from;
    this.ref = refOf(this.branch);
    this.targetRef = refOf(this.target);
    this.notes = new Notebook(join(shared, 'planwright', `${place.name}.json`));
  }

  /** With `from`, the target is a branch that need not be checked out, and that starts at that commit if it is new. */
  static async of(
    main: Git,
    folders: Folders,
    place: { name: string; branch: string; from?: string },
  ): Promise<Worktree> {
    // Where 0.1.0 kept it.
    const former = join(folders.home, 'worktrees', place.name);
    const path = existsSync(former) ? await realpath(former) : join(await worktreesFolder(main, folders), place.name);
    return new Worktree(main, path, await sharedFolder(main), await prefixOf(main), place);
  }

  merging<T>(work: () => Promise<T>): Promise<T> {
    return withLock(join(this.shared, 'planwright-merge-lock'), work);
  }

  exists(): boolean {
    return existsSync(join(this.path, '.git'));
  }

  /** Makes the worktree, or takes up the one that an earlier run left and brings it up to date if that is painless. */
  async open(): Promise<void> {
    await locked(this.main, async () => {
      if (this.from !== undefined && !(await hasBranch(this.main, this.target)))
        await this.main.text('branch', '--no-track', this.target, this.from);
      if (this.exists()) return;
      await mkdir(dirname(this.path), { recursive: true });
      // Forgets a worktree whose folder was deleted. `prune` would forget the user's too.
      const former = await this.main.text('for-each-ref', '--format=%(worktreepath)', this.ref);
      await this.main.attempt(['worktree', 'remove', former !== '' && !existsSync(former) ? former : this.path]);
      const isNew = !(await hasBranch(this.main, this.branch));
      if (isNew) await this.notes.clear();
      const start = isNew ? ['--no-track', '-b', this.branch, this.path, this.targetRef] : [this.path, this.branch];
      await this.main.text('worktree', 'add', '--quiet', ...start);
    });
    await mkdir(this.git.cwd, { recursive: true });
    await this.requireIntact();
    if (!(await this.isBehind()) || (await this.git.text('status', '--porcelain')) !== '') return;
    const { commit } = await joinCommits(
      this.main,
      this.ref,
      this.targetRef,
      `Merge ${this.target} into ${this.branch}`,
    );
    if (commit) await this.git.text('merge', '--quiet', '--ff-only', '--no-verify-signatures', commit);
  }

  async isBehind(): Promise<boolean> {
    return !(await this.main.succeeds('merge-base', '--is-ancestor', this.targetRef, this.ref));
  }

  /** Without its `.git` file, git would find any repository above the worktree and commit there. */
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

  /** What the branch has changed, by path from the project's folder, even outside it. */
  async changes(): Promise<Map<string, string>> {
    const fields = await this.git
      .at(this.path)
      .list('diff', '--name-status', '--no-renames', '-z', await this.base(), this.ref, '--');
    return new Map(
      [...parseChanges(fields)].map(([path, status]) => [posix.relative(`/${this.prefix}`, `/${path}`), status]),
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

  /** The files and folders here that git ignores, and that a merge therefore leaves behind. */
  async ignored(): Promise<string[]> {
    const paths = await this.git.list('ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory');
    return paths.map((path) => path.replace(/\/$/, ''));
  }

  history(): Promise<Map<string, StepWork>> {
    return historyOf(this.git, `${this.targetRef}..${this.ref}`);
  }

  /** Whether anything is staged, or the agent committed by itself. */
  async hasNewWork(): Promise<boolean> {
    return !(await this.git.succeeds('diff', '--cached', '--quiet')) || (await this.history()).has('');
  }

  async isCheckedOut(): Promise<boolean> {
    return (await this.main.branch()) === this.target;
  }

  /** A branch that is not merged stays. */
  close(): Promise<void> {
    return locked(this.main, async () => {
      if (this.exists()) await this.main.text('worktree', 'remove', '--force', this.path);
      if (await this.main.succeeds('merge-base', '--is-ancestor', this.ref, this.targetRef))
        await this.main.text('branch', '--quiet', '-D', this.branch);
    });
  }
}
