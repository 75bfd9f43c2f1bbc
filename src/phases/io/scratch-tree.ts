import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../../adapters/git.js';
import { type Folders, locked, prefixOf, worktreesFolder } from './repository.js';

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
