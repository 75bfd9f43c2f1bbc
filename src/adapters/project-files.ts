// The project's own files, and a copy of them that may be spoilt.
import { constants, existsSync } from 'node:fs';
import { copyFile, lstat, mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Git } from './git.js';
import type { Project } from './sandbox/index.js';
import { searchFiles } from './tools/search.js';
import { fenceOf } from './workspace.js';

const MOST_FILES = 50_000;
const LARGEST_COPIED = 8 * 2 ** 20;

export const KEY_FILE = /\.(?:pem|key|p12|pfx)$|(?:^|\/)(?:id_(?:rsa|ed25519|ecdsa)|\.npmrc|\.netrc|\.pgpass)$/;

/** Without what git ignores, and without what may hold a credential. */
export async function projectFiles(
  project: Project,
  signal: AbortSignal = new AbortController().signal,
): Promise<string[]> {
  if (!existsSync(project.workspace)) return [];
  const fence = await fenceOf(project);
  const tracked = await new Git(project.workspace, project).files().catch(() => []);
  const all = tracked.length > 0 ? tracked : (await searchFiles(project, { limit: MOST_FILES }, signal)).files;
  return all.filter((path) => !KEY_FILE.test(path) && !fence.refusal(join(fence.root, path), 'read'));
}

/** The copy has uncommitted edits too. Links are left out, since writing through one would reach the original. */
export async function withThrowawayCopy<T>(project: Project, work: (folder: string) => Promise<T>): Promise<T> {
  const outer = await mkdtemp(join(tmpdir(), 'planwright-copy-'));
  const folder = join(outer, 'project');
  try {
    await mkdir(folder);
    // Node finds the packages one folder up, and an install goes into the copy.
    await symlink(join(project.workspace, 'node_modules'), join(outer, 'node_modules'), 'junction');
    for (const path of await projectFiles(project)) {
      const original = join(project.workspace, path);
      const found = await lstat(original).catch(() => undefined);
      if (!found?.isFile() || found.size > LARGEST_COPIED) continue;
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await copyFile(original, join(folder, path), constants.COPYFILE_FICLONE);
    }
    return await work(folder);
  } finally {
    await rm(outer, { recursive: true, force: true, maxRetries: 3 });
  }
}
