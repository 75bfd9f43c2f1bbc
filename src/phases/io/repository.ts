// The user's repository: whether it can take work, and what its worktrees share.
import { existsSync } from 'node:fs';
import { mkdir, realpath, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import type { Git } from '../../adapters/git.js';
import type { Config } from '../../adapters/config/index.js';
import { withLock } from '../../adapters/lock.js';
import { codeOf } from '../../adapters/system-error.js';
import { worktreesIn } from '../../adapters/workspace.js';

/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = [2, 38] as const;

export type Folders = Pick<Config, 'home' | 'worktrees'>;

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

export const prefixOf = async (git: Git): Promise<string> =>
  (await git.text('rev-parse', '--show-prefix')).replace(/\/$/, '');
export const sharedFolder = (git: Git): Promise<string> =>
  git.text('rev-parse', '--path-format=absolute', '--git-common-dir');

/** Keeps two plans, in any process, from changing the list of worktrees at once. */
export async function locked<T>(git: Git, work: () => Promise<T>): Promise<T> {
  return withLock(join(await sharedFolder(git), 'planwright-lock'), work);
}

/** Node looks for packages in the folders above, so a link there lends the checkout's to a worktree that has none. */
export async function worktreesFolder(main: Git, folders: Folders): Promise<string> {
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

/** Merges without touching any working tree, so a conflict leaves nothing to undo. */
export async function joinCommits(
  git: Git,
  first: string,
  second: string,
  message: string,
): Promise<{ commit?: string; conflicts: string[] }> {
  const [ours = '', theirs = ''] = (await git.text('rev-parse', first, second)).split('\n');
  if (await git.succeeds('merge-base', '--is-ancestor', ours, theirs)) return { commit: theirs, conflicts: [] };
  const { exitCode, stdout, stderr } = await git.attempt([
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
  return { commit: await git.commitTree(tree, [ours, theirs], message), conflicts };
}
