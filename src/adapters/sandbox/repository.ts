// A git repository in the sandbox. It is found without asking git, whose answer a contained program could have prepared.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { contains, realOf } from '../workspace.js';
import { foldersAbove, isFile, isFolder, madeFolder, type Mounts } from './mounts.js';

export interface Repository {
  top: string;
  /** The `.git` folder that all of its worktrees share. */
  shared: string;
}

/** What makes git run a program, or look for its settings elsewhere. */
const STEERING = ['config', 'config.worktree', 'commondir', 'gitdir', 'hooks'];

function pathIn(file: string): string | undefined {
  if (!isFile(file)) return undefined;
  return realOf(
    resolve(
      dirname(file),
      readFileSync(file, 'utf8')
        .replace(/^gitdir: /, '')
        .trim(),
    ),
  );
}

/** The folder that git keeps for a linked worktree. It counts only if it names the worktree in turn. */
function recordOf(top: string): string | undefined {
  const record = pathIn(join(top, '.git'));
  const isMutual = record !== undefined && pathIn(join(record, 'gitdir')) === join(top, '.git');
  return isMutual && basename(dirname(record)) === 'worktrees' && !record.startsWith(`${top}/`) ? record : undefined;
}

function sharedFolderOf(top: string): string | undefined {
  const entry = join(top, '.git');
  if (realOf(entry) !== entry) return undefined;
  if (isFolder(entry)) return entry;
  const record = recordOf(top);
  if (record !== undefined) return dirname(dirname(record));
  const submodule = pathIn(entry);
  return foldersAbove(top).some((folder) => submodule?.startsWith(`${folder}/.git/modules/`)) ? submodule : undefined;
}

export function repositoryOf(start: string): Repository | undefined {
  const top = [start, ...foldersAbove(start)].find((folder) => realOf(join(folder, '.git')) !== undefined);
  const shared = top && sharedFolderOf(top);
  return top && shared ? { top, shared } : undefined;
}

function foldersIn(parent: string): string[] {
  if (!isFolder(parent)) return [];
  return readdirSync(parent, { withFileTypes: true }).flatMap((it) => (it.isDirectory() ? join(parent, it.name) : []));
}

/** A submodule's name may have slashes in it. */
function modulesIn(parent: string): string[] {
  return foldersIn(parent).flatMap((child) => (isFile(join(child, 'HEAD')) ? child : modulesIn(child)));
}

/** In a `.git` folder, and in those that it keeps for submodules. Some may not exist. */
function steeringFiles(folder: string): string[] {
  return [...STEERING.map((name) => join(folder, name)), ...modulesIn(join(folder, 'modules')).flatMap(steeringFiles)];
}

/**
 * Lets a program commit, but not change what git runs, and gives the paths that would. With `managed`, it may add and
 * remove the worktrees in those folders.
 */
export function openRepository(mounts: Mounts, { top, shared }: Repository, managed?: string[]): string[] {
  mounts.set(shared, 'write');
  madeFolder(join(shared, 'hooks'));
  mounts.restrict(madeFolder(join(shared, 'planwright')), 'read', "is Planwright's own state");
  const records = madeFolder(join(shared, 'worktrees'));
  const isManaged = (record: string): boolean => {
    const pointer = pathIn(join(record, 'gitdir'));
    return pointer === undefined || (managed ?? []).some((folder) => contains(folder, pointer));
  };
  for (const folder of managed ? foldersIn(records).filter((it) => !isManaged(it)) : [records])
    mounts.restrict(folder, 'read', 'holds the settings of other worktrees');
  const own = recordOf(top);
  if (own !== undefined) mounts.reopen(own, 'write');
  const steering = [
    ...(own ? steeringFiles(own) : []),
    ...steeringFiles(shared),
    ...[join(top, '.git')].filter(isFile),
  ];
  const open = steering.filter((path) => mounts.over(path).access === 'write');
  for (const path of open) mounts.restrict(path, 'read', 'tells git what to run');
  return open;
}

/** From a worktree, only Planwright's own branches are to be moved. */
export function guardCheckout(mounts: Mounts, { shared }: Repository): void {
  for (const name of ['HEAD', 'index', 'packed-refs', 'refs/heads'])
    mounts.restrict(join(shared, name), 'read', "belongs to the user's checkout");
  mounts.reopen(madeFolder(join(shared, 'refs/heads/planwright')), 'write');
}
