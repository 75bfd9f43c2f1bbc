// Bringing a worktree's work onto its target branch.
import { join } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import { shellQuote } from '../commands.js';
import { exactly } from '../../adapters/git.js';
import { configurationFiles } from '../../adapters/config/index.js';
import { hasBranch, requireFree } from './branch.js';
import { joinCommits } from './repository.js';
import type { Worktree } from './worktree.js';

export async function requireTarget(tree: Worktree): Promise<void> {
  if (await tree.isCheckedOut()) return;
  if (tree.from !== undefined) return requireFree(tree.main, tree.target);
  throw new PlanwrightError(
    'branch-changed',
    `The work was started on ${tree.target}, and the project is now on another branch.`,
    { hint: `The work is safe on ${tree.branch}. Switch back to ${tree.target}, then retry.` },
  );
}

/** Makes the worktree what the target would become. Gives whether the target had moved. */
export async function takeIn(tree: Worktree, message: string): Promise<boolean> {
  if (!(await tree.isBehind())) return false;
  const isEmpty = await tree.main.succeeds('merge-base', '--is-ancestor', tree.ref, tree.targetRef);
  const { commit, conflicts } = isEmpty
    ? { commit: tree.targetRef, conflicts: [] }
    : await joinCommits(tree.main, tree.targetRef, tree.ref, message);
  if (commit === undefined) {
    throw new PlanwrightError(
      'merge-conflict',
      `${tree.branch} conflicts with ${tree.target}${conflicts.length > 0 ? ` in ${conflicts.join(', ')}` : ''}. Both branches are as they were.`,
      {
        hint: `Resolve it with "git -C ${shellQuote(tree.path)} merge ${shellQuote(tree.target)}", commit there, then retry.`,
      },
    );
  }
  await tree.git.text('merge', '--quiet', '--ff-only', '--no-verify-signatures', commit);
  return true;
}

/** What was given to `land`, if the work has reached the target. */
export async function landed<Proof>(tree: Worktree): Promise<Proof | undefined> {
  const { landing } = await tree.notes.read();
  if (!landing) return undefined;
  // A later run may have added to a branch that was merged and never closed.
  const tips = [landing.commit, ...((await hasBranch(tree.main, tree.branch)) ? [tree.ref] : [])];
  for (const tip of tips)
    if (!(await tree.main.succeeds('merge-base', '--is-ancestor', tip, tree.targetRef))) return undefined;
  return landing.proof as Proof;
}

/**
 * Moves the target forward to the very commit that was checked, or gives false if it has moved since. Git refuses,
 * changing nothing, if that would touch an uncommitted edit.
 */
export async function land(tree: Worktree, proof: unknown): Promise<boolean> {
  await requireTarget(tree);
  const [tip = '', commit = ''] = (await tree.main.text('rev-parse', tree.targetRef, tree.ref)).split('\n');
  if (await tree.isBehind()) return false;
  await requireConfigurationKept(tree);
  await tree.notes.setLanding(commit, proof);
  if (!(await tree.isCheckedOut())) {
    await tree.main.text('update-ref', tree.targetRef, commit, tip);
    return true;
  }
  const { exitCode, stderr } = await tree.main.attempt([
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
    `${tree.branch} was not merged. Git says: ${stderr}`,
    {
      hint: 'Your files are untouched. Commit or move what is in the way, then retry.',
      retryable: /\.lock'?: File exists|Not possible to fast-forward/.test(stderr),
    },
  );
}

/** A merge must not do for a contained agent what it may not do itself. */
async function requireConfigurationKept(tree: Worktree): Promise<void> {
  const { workspace, config } = tree.main.project;
  if (!config.sandbox) return;
  const guarded = configurationFiles(config, workspace);
  const changed = [...(await tree.changes()).keys()].find((path) => guarded.includes(join(tree.main.cwd, path)));
  if (changed === undefined) return;
  throw new PlanwrightError(
    'path-not-allowed',
    `${tree.branch} changes ${changed}, which is part of the worker's configuration.`,
    {
      hint: `If you want that change, merge the branch yourself: git merge ${tree.branch}`,
    },
  );
}

/** Commits a summary, and its plan if git does not have that yet, leaving whatever else the user has staged. */
export async function commitSummary(tree: Worktree, summary: string, plan: string, message: string): Promise<void> {
  if (await tree.main.ignores(summary)) return;
  const untracked = await tree.main.list('ls-files', '-z', '--others', '--exclude-standard', '--', exactly(plan));
  const paths = [summary, ...untracked].map(exactly);
  await tree.main.text('add', '--', ...paths);
  if (await tree.main.succeeds('diff', '--cached', '--quiet', '--', ...paths)) return;
  // Hooks such as lint-staged would stash and restore the user's own edits around this commit.
  await tree.main.commit(['--quiet', '--no-verify', '--only', '-m', message, '--', ...paths]);
}
