// One plan's worktree and branch. Git holds all of the state, so every step can be repeated after a crash.
import { existsSync } from 'node:fs';
import { mkdir, readFile, realpath, rm, symlink } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { tailOf } from '../../plan/characters.js';
import { PlanwrightError } from '../../plan/failure.js';
import { shellQuote } from '../commands.js';
import { exactly, type Git } from '../../adapters/git.js';
import { type Config, configurationFiles } from '../../adapters/config/index.js';
import { writeAtomically } from '../../adapters/files.js';
import { withLock } from '../../adapters/lock.js';
import { codeOf } from '../../adapters/system-error.js';
import { worktreesIn } from '../../adapters/workspace.js';
import { hasBranch, refOf, requireFree } from './branch.js';

const LONGEST_ANSWER = 20_000;
export const TRAILER = 'Planwright-Step';
/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = [2, 38] as const;

export interface StepWork {
  commits: string[];
  created: string[];
  modified: string[];
}

/** What commits cannot hold, since a hook may refuse a long message. */
interface Notes {
  /** The agent's answers, by task. */
  said: Record<string, string[]>;
  /** Why a step last failed its check, by its key. */
  failures: Record<string, string>;
  /** The commit that was to become the target's, and what had been found about it. */
  landing?: { commit: string; proof: unknown };
}

type Folders = Pick<Config, 'home' | 'worktrees'>;

/** Gives the commit of HEAD. Fails unless the repository can take work. */
export async function requireRepository(git: Git): Promise<string> {
  const [major = 0, minor = 0] = (await git.text('version')).match(/\d+/g)?.map(Number) ?? [];
  if ((major - OLDEST_GIT[0] || minor - OLDEST_GIT[1]) < 0) {
    throw new PlanwrightError(
      'git-too-old',
      `Running a phase needs git ${OLDEST_GIT.join('.')} or later, and this is ${major}.${minor}.`,
      { hint: 'Upgrade git.' },
    );
  }
  const { exitCode, stdout, stderr } = await git.attempt(['rev-parse', '--verify', '--quiet', 'HEAD']);
  if (exitCode === 0) return stdout;
  if (stderr !== '' && !stderr.includes('not a git repository'))
    throw new PlanwrightError('git-failed', `Git refuses to work in ${git.cwd}: ${stderr}`);
  throw new PlanwrightError('no-repository', `${git.cwd} is not in a git repository that has a commit.`, {
    hint: 'Run: git init && git add . && git commit -m Start',
  });
}

/** The branch that is checked out. */
export async function targetBranch(git: Git): Promise<string> {
  await requireRepository(git);
  const branch = await git.branch();
  if (branch !== undefined) return branch;
  throw new PlanwrightError('no-branch', 'HEAD is detached, so there is no branch to merge the work into.', {
    hint: 'Run: git switch -c NAME, or give --branch NAME.',
  });
}

const prefixOf = async (git: Git): Promise<string> => (await git.text('rev-parse', '--show-prefix')).replace(/\/$/, '');
const sharedFolder = (git: Git): Promise<string> => git.text('rev-parse', '--path-format=absolute', '--git-common-dir');

/** Keeps two plans, in any process, from changing the list of worktrees at once. */
async function locked<T>(git: Git, work: () => Promise<T>): Promise<T> {
  return withLock(join(await sharedFolder(git), 'planwright-lock'), work);
}

/** Node looks for packages in the folders above, so a link there lends the checkout's to a worktree that has none. */
async function worktreesFolder(main: Git, folders: Folders): Promise<string> {
  const worktrees = worktreesIn(folders);
  await mkdir(worktrees, { recursive: true, mode: 0o700 });
  const packages = [main.cwd, await main.text('rev-parse', '--show-toplevel')]
    .map((folder) => join(folder, 'node_modules'))
    .find((folder) => existsSync(folder));
  if (packages !== undefined) {
    await symlink(packages, join(worktrees, 'node_modules'), 'junction').catch((thrown: unknown) => {
      if (codeOf(thrown) !== 'EEXIST') throw thrown;
    });
  }
  return realpath(worktrees);
}

/** Does some work in a worktree of one commit, at the folder that matches the project's, and then removes it. */
export async function inScratchTree<T>(
  main: Git,
  folders: Folders,
  { name, commit }: { name: string; commit: string },
  work: (cwd: string) => Promise<T>,
): Promise<T> {
  const path = join(await worktreesFolder(main, folders), name);
  const remove = async (): Promise<void> => {
    await rm(path, { recursive: true, force: true });
    await main.attempt(['worktree', 'remove', '--force', path]);
  };
  await locked(main, async () => {
    await remove();
    await main.text('worktree', 'add', '--quiet', '--detach', path, commit);
  });
  try {
    const cwd = join(path, await prefixOf(main));
    await mkdir(cwd, { recursive: true });
    return await work(cwd);
  } finally {
    await locked(main, remove);
  }
}

export class Worktree {
  /** In the worktree, at the folder that matches the project's. */
  readonly git: Git;
  readonly name: string;
  readonly branch: string;
  readonly target: string;
  private readonly from: string | undefined;
  private readonly ref: string;
  private readonly targetRef: string;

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

  private notesFile(): string {
    return join(this.shared, 'planwright', `${this.name}.json`);
  }

  async notes(): Promise<Notes> {
    const file = this.notesFile();
    return existsSync(file) ? (JSON.parse(await readFile(file, 'utf8')) as Notes) : { said: {}, failures: {} };
  }

  private async note(change: (notes: Notes) => Partial<Notes>): Promise<void> {
    const notes = await this.notes();
    await writeAtomically(this.notesFile(), JSON.stringify({ ...notes, ...change(notes) }));
  }

  async noteSaid(task: string, answers: (string | null | undefined)[]): Promise<void> {
    const given = answers.flatMap((answer) => (answer ? tailOf(answer, LONGEST_ANSWER) : []));
    if (given.length === 0) return;
    await this.note(({ said }) => ({ said: { ...said, [task]: [...new Set([...(said[task] ?? []), ...given])] } }));
  }

  noteFailure(key: string, why: string | undefined): Promise<void> {
    return this.note(({ failures: { [key]: _, ...others } }) => ({
      failures: why === undefined ? others : { ...others, [key]: why },
    }));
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
      if (isNew) await rm(this.notesFile(), { force: true });
      const start = isNew ? ['--no-track', '-b', this.branch, this.path, this.targetRef] : [this.path, this.branch];
      await this.main.text('worktree', 'add', '--quiet', ...start);
    });
    await mkdir(this.git.cwd, { recursive: true });
    await this.requireIntact();
    if (!(await this.isBehind()) || (await this.git.text('status', '--porcelain')) !== '') return;
    const { commit } = await this.join(this.ref, this.targetRef, `Merge ${this.target} into ${this.branch}`);
    if (commit) await this.git.text('merge', '--quiet', '--ff-only', '--no-verify-signatures', commit);
  }

  private async isBehind(): Promise<boolean> {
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
    return { commit: await this.main.commitTree(tree, [ours, theirs], message), conflicts };
  }

  async isCheckedOut(): Promise<boolean> {
    return (await this.main.branch()) === this.target;
  }

  async requireTarget(): Promise<void> {
    if (await this.isCheckedOut()) return;
    if (this.from !== undefined) return requireFree(this.main, this.target);
    throw new PlanwrightError(
      'branch-changed',
      `The work was started on ${this.target}, and the project is now on another branch.`,
      { hint: `The work is safe on ${this.branch}. Switch back to ${this.target}, then retry.` },
    );
  }

  /** Makes the worktree what the target would become. Gives whether the target had moved. */
  async takeIn(message: string): Promise<boolean> {
    if (!(await this.isBehind())) return false;
    const isEmpty = await this.main.succeeds('merge-base', '--is-ancestor', this.ref, this.targetRef);
    const { commit, conflicts } = isEmpty
      ? { commit: this.targetRef, conflicts: [] }
      : await this.join(this.targetRef, this.ref, message);
    if (commit === undefined) {
      throw new PlanwrightError(
        'merge-conflict',
        `${this.branch} conflicts with ${this.target}${conflicts.length > 0 ? ` in ${conflicts.join(', ')}` : ''}. Both branches are as they were.`,
        {
          hint: `Resolve it with "git -C ${shellQuote(this.path)} merge ${shellQuote(this.target)}", commit there, then retry.`,
        },
      );
    }
    await this.git.text('merge', '--quiet', '--ff-only', '--no-verify-signatures', commit);
    return true;
  }

  /** What was given to `land`, if the work has reached the target. */
  async landed<Proof>(): Promise<Proof | undefined> {
    const { landing } = await this.notes();
    if (!landing) return undefined;
    // A later run may have added to a branch that was merged and never closed.
    const tips = [landing.commit, ...((await hasBranch(this.main, this.branch)) ? [this.ref] : [])];
    for (const tip of tips)
      if (!(await this.main.succeeds('merge-base', '--is-ancestor', tip, this.targetRef))) return undefined;
    return landing.proof as Proof;
  }

  /**
   * Moves the target forward to the very commit that was checked, or gives false if it has moved since. Git refuses,
   * changing nothing, if that would touch an uncommitted edit.
   */
  async land(proof: unknown): Promise<boolean> {
    await this.requireTarget();
    const [tip = '', commit = ''] = (await this.main.text('rev-parse', this.targetRef, this.ref)).split('\n');
    if (await this.isBehind()) return false;
    await this.requireConfigurationKept();
    await this.note(() => ({ landing: { commit, proof } }));
    if (!(await this.isCheckedOut())) {
      await this.main.text('update-ref', this.targetRef, commit, tip);
      return true;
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
    if (exitCode === 0) return true;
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

  /** A merge must not do for a contained agent what it may not do itself. */
  private async requireConfigurationKept(): Promise<void> {
    const { workspace, config } = this.main.project;
    if (!config.sandbox) return;
    const guarded = configurationFiles(config, workspace);
    const changed = [...(await this.changes()).keys()].find((path) => guarded.includes(join(this.main.cwd, path)));
    if (changed === undefined) return;
    throw new PlanwrightError(
      'path-not-allowed',
      `${this.branch} changes ${changed}, which is part of the worker's configuration.`,
      {
        hint: `If you want that change, merge the branch yourself: git merge ${this.branch}`,
      },
    );
  }

  /** Commits a summary, and its plan if git does not have that yet, leaving whatever else the user has staged. */
  async record(summary: string, plan: string, message: string): Promise<void> {
    if (await this.main.ignores(summary)) return;
    const untracked = await this.main.list('ls-files', '-z', '--others', '--exclude-standard', '--', exactly(plan));
    const paths = [summary, ...untracked].map(exactly);
    await this.main.text('add', '--', ...paths);
    if (await this.main.succeeds('diff', '--cached', '--quiet', '--', ...paths)) return;
    // Hooks such as lint-staged would stash and restore the user's own edits around this commit.
    await this.main.commit(['--quiet', '--no-verify', '--only', '-m', message, '--', ...paths]);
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

function parseChanges(fields: string[]): Map<string, string> {
  return new Map(
    fields.flatMap((status, index) => (index % 2 === 0 ? [[fields[index + 1] ?? '', status] as const] : [])),
  );
}
