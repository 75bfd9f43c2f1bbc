// Keeps the paths that plans name inside the workspace.
import { realpathSync } from 'node:fs';
import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { PlanwrightError } from '../plan/failure.js';
import type { Config } from './config/index.js';

const MOST_LINKS = 40;
export const ENV_FILE = /^\.env(\.(?!example$|sample$|template$).*)?$/i;
const CONFIG_FILE = /^planwright\.config\.(ya?ml|json)$/i;

/** `enter` is for a working folder, which may also be one that Planwright made, such as a git worktree. */
export type Access = 'read' | 'write' | 'enter';

export interface Place {
  workspace: string;
  config: Pick<Config, 'home' | 'worktrees' | 'files' | 'store'>;
}

export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export function realOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** The folder of the project's git worktrees. Release 0.1.0 kept them in the home. */
export const worktreesIn = ({ home, worktrees }: Pick<Config, 'home' | 'worktrees'>): string =>
  worktrees ?? join(home, 'worktrees');

export function worktreeFolders(config: Pick<Config, 'home' | 'worktrees'>): string[] {
  const [home, worktrees] = [config.home, worktreesIn(config)];
  return [realOf(worktrees) ?? worktrees, join(realOf(home) ?? home, 'worktrees')];
}

/** The worktree of Planwright's that holds a folder with no link in its path, if one does. */
export function worktreeOf(config: Pick<Config, 'home' | 'worktrees'>, folder: string): string | undefined {
  const parent = worktreeFolders(config).find((it) => it !== folder && contains(it, folder));
  return parent && join(parent, relative(parent, folder).split(sep)[0] ?? '');
}

/** Where a path leads, even if its end does not exist yet or is a link to something that does not. */
async function destination(path: string, links = 0): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const parent = await destination(dirname(path), links);
  const target = await readlink(join(parent, basename(path))).catch(() => undefined);
  if (target === undefined) return join(parent, basename(path));
  if (links < MOST_LINKS) return destination(resolve(parent, target), links + 1);
  throw new PlanwrightError('path-not-allowed', `The links at ${path} go round in a circle.`);
}

export interface Fence {
  root: string;
  /** Why a path with no link in it is out of bounds, if it is. */
  refusal(path: string, access: Access): string | undefined;
}

export async function fenceOf({ workspace, config }: Place): Promise<Fence> {
  const places = [workspace, config.home, config.store.location, worktreesIn(config), ...config.files];
  const [root = workspace, home = config.home, store = home, worktrees = home, ...files] = await Promise.all(
    places.map((path) => destination(path)),
  );
  return {
    root,
    refusal(path, access) {
      if (access === 'enter' && (contains(home, path) || contains(worktrees, path))) return undefined;
      if (!contains(root, path)) return 'leads out of the workspace';
      if (access === 'enter') return undefined;
      const parts = relative(root, path).toLowerCase().split(sep);
      const isState = [home, store].some((folder) => !contains(folder, root) && contains(folder, path));
      if (isState) return "is Planwright's own state";
      if (parts.includes('.git') || ENV_FILE.test(basename(path))) return 'may hold credentials';
      // Writing one of these would let a plan widen what the worker allows.
      const steers = files.includes(path) || CONFIG_FILE.test(relative(root, path)) || parts.includes('node_modules');
      return access === 'write' && steers ? "is part of the worker's configuration or code" : undefined;
    },
  };
}

/** The real path of `path`, which is taken from the workspace. */
export async function resolveInside(place: Place, path: string, access: Access): Promise<string> {
  const fence = await fenceOf(place);
  const real = await destination(resolve(fence.root, path));
  const refusal = path.includes('\0') ? 'has a NUL character' : fence.refusal(real, access);
  if (refusal === undefined) return real;
  throw new PlanwrightError('path-not-allowed', `The path ${JSON.stringify(path)} ${refusal}.`, {
    hint: `Name an ordinary ${access === 'enter' ? 'folder' : 'file'} under ${fence.root}.`,
  });
}
