// A plan's work as a diff, and what it does to the yardsticks.
import { exactly } from '../../adapters/git.js';
import type { Worktree } from '../io/worktree.js';
import { type Change, commandsReached, isReadWhole, type Mandate, unnamedChanges } from '../yardsticks.js';

const LOCK_FILES = ['*.lock', '*-lock.json', '*-lock.yaml', 'go.sum'].map((name) => `:(top,exclude,glob)**/${name}`);

/** Without lock files, unless `paths` names them. */
export async function diffOf(tree: Worktree, paths?: string[]): Promise<string> {
  const which = paths?.map(exactly) ?? [':/', ...LOCK_FILES];
  const plainly = ['--no-ext-diff', '--no-textconv', '--no-color', '--no-renames'];
  return tree.git.text('diff', ...plainly, await tree.base(), 'HEAD', '--', ...which);
}

/** By path from the project's folder. The rest of a larger repository counts too. */
export async function changedYardsticks(tree: Worktree, mandate: Mandate): Promise<Map<string, string>> {
  const base = await tree.base();
  const textAt = async (commit: string, path: string): Promise<string> =>
    (await tree.git.attempt(['cat-file', 'blob', `${commit}:./${path}`])).stdout;
  const changes: Change[] = [];
  for (const [path, status] of await tree.changes()) {
    const texts = isReadWhole(path) && { before: await textAt(base, path), after: await textAt('HEAD', path) };
    changes.push({ path, status, ...texts });
  }
  const files = new Set(await tree.git.list('ls-tree', '-r', '-z', '--name-only', base));
  const read = async (path: string): Promise<string | undefined> => (files.has(path) ? textAt(base, path) : undefined);
  return unnamedChanges(changes, { ...mandate, commands: await commandsReached(mandate.commands, read) });
}
