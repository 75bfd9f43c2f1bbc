// A branch that nobody has checked out: reading it, committing to it and looking at it, with the checkout left alone.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, posix } from 'node:path';
import { exactly, type Git } from '../../adapters/git.js';
import type { Services } from '../../adapters/services.js';
import { PlanwrightError } from '../../plan/failure.js';
import { type Files, isPlanFile, isResultFile, type Project, withFiles } from '../project.js';
import { openGit, requireScripts } from './probe.js';

export const refOf = (branch: string): string => `refs/heads/${branch}`;

export const hasBranch = (git: Git, branch: string): Promise<boolean> =>
  git.succeeds('show-ref', '--verify', '--quiet', refOf(branch));

/** Moving a branch under a checkout would show there as uncommitted edits that undo the work. */
export async function requireFree(git: Git, branch: string): Promise<void> {
  if (
    branch.startsWith('-') ||
    !(await git.succeeds('check-ref-format', refOf(branch))) ||
    /^(?:HEAD|planwright)$/.test(branch)
  )
    throw new PlanwrightError('bad-input', `${JSON.stringify(branch)} cannot be the name of the branch.`, {
      hint: 'Choose a name such as feature/search.',
    });
  const holder = await git.text('for-each-ref', '--format=%(refname) %(worktreepath)', refOf(branch));
  const path = holder.startsWith(`${refOf(branch)} `) ? holder.slice(refOf(branch).length + 1) : '';
  if (path === '') return;
  throw new PlanwrightError('branch-changed', `The branch ${branch} is checked out in ${path}.`, {
    hint: 'Run the command there, or switch that checkout to another branch.',
  });
}

/** Paths are from the folder of `git`. Adds no commit if the files are as they should be. */
export async function commitFiles(git: Git, branch: string, files: Files, message: string): Promise<void> {
  await requireFree(git, branch);
  const folder = await mkdtemp(join(tmpdir(), 'planwright-index-'));
  try {
    const prefix = await git.text('rev-parse', '--show-prefix');
    const top = git.at(await git.text('rev-parse', '--show-toplevel')).withIndexIn(folder);
    const tip = await top.text('rev-parse', refOf(branch));
    await top.text('read-tree', tip);
    for (const [path, content] of files) {
      await writeFile(join(folder, 'file'), content);
      const blob = await top.text('hash-object', '-w', `--path=${prefix}${path}`, join(folder, 'file'));
      await top.text('update-index', '--add', '--cacheinfo', '100644', blob, prefix + path);
    }
    const tree = await top.text('write-tree');
    if (tree === (await top.text('rev-parse', `${tip}^{tree}`))) return;
    await top.text('update-ref', refOf(branch), await top.commitTree(tree, [tip], message), tip);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The plans, summaries and reports on a branch, by their path from the planning folder `root`. */
export async function deliveredFiles(services: Services, root: string, branch: string | undefined): Promise<Files> {
  const files = new Map<string, string>();
  if (branch === undefined) return files;
  requireScripts(services);
  const git = openGit(services, dirname(root));
  if (branch === (await git.branch()) || !(await hasBranch(git, branch))) return files;
  const planning = basename(root);
  const paths = await git.list('ls-tree', '-r', '-z', '--name-only', refOf(branch), '--', exactly(planning));
  for (const path of paths.filter((it) => isResultFile(it) || isPlanFile(it)))
    files.set(posix.relative(planning, path), `${await git.text('cat-file', 'blob', `${refOf(branch)}:./${path}`)}\n`);
  return files;
}

/** The branch says what has been done. The checkout says what is to be done, since that is where plans are edited. */
export function withDelivered(project: Project, delivered: Files = new Map()): Project {
  const taken = [...delivered].filter(([path]) => isResultFile(path) || !project.files.has(path));
  return taken.length === 0 ? project : withFiles(project, taken);
}
