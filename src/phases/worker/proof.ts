// What is asked of a plan's work as a whole before it is merged: the project's check, and yardsticks left as they were.
import { posix } from 'node:path';
import { exactly } from '../../adapters/git.js';
import type { Services } from '../../adapters/services.js';
import { PlanwrightError } from '../../plan/failure.js';
import { someOf } from '../../text/format.js';
import { describeFailure, runShell, type ShellFailure } from '../io/probe.js';
import { inScratchTree, type Worktree } from '../io/worktree.js';
import type { ProjectCheck } from '../summary.js';
import { failuresIn, newFailures } from '../test-output.js';
import { type Change, type Mandate, unnamedChanges } from '../yardsticks.js';
import { setUp } from './steps.js';

const NOT_FOUND = 127;
const LOCK_FILES = ['*.lock', '*-lock.json', '*-lock.yaml', 'go.sum'].map((name) => `:(top,exclude,glob)**/${name}`);

export interface CheckSettings {
  command: string;
  setup?: string;
  seconds?: number;
  signal: AbortSignal;
}

export const namesIn = ({ output, exitCode }: ShellFailure): string[] => failuresIn(output, exitCode);

/** Gives why the check fails, if the work is the cause. It is run without the work only when it fails with it. */
export async function checkMerged(
  services: Services,
  tree: Worktree,
  settings: CheckSettings,
): Promise<ProjectCheck | string> {
  const { command, setup, seconds, signal } = settings;
  const after = await runShell(services, tree.git.cwd, [command], signal, seconds).finally(() => tree.sweep());
  if (!after) return { command, failedBefore: [] };
  const scratch = { name: `${tree.name}.before`, commit: await tree.base() };
  const before = await inScratchTree(tree.main, services.config, scratch, async (cwd) => {
    await setUp(services, cwd, setup, signal);
    return runShell(services, cwd, [command], signal, seconds);
  });
  const cannotRun = before && (before.timedOut ?? before.exitCode === NOT_FOUND) && before.exitCode === after.exitCode;
  if (cannotRun) {
    throw new PlanwrightError('check-cannot-run', `With or without this work, ${describeFailure(after)}`, {
      hint: 'A worktree has only committed files. Prepare it with --setup, raise --timeout, or name another command with --check.',
    });
  }
  const old = before ? namesIn(before) : [];
  const added = newFailures(namesIn(after), old);
  if (added.length === 0) return { command, failedBefore: namesIn(after) };
  const excused = before ? ` Only this is new, and the rest failed before: ${someOf(added, 10)}.` : '';
  return `the project's check fails on the merged result.${excused} ${describeFailure(after, 'agent')}`;
}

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
    const isManifest = posix.basename(path) === 'package.json';
    changes.push({
      path,
      status,
      ...(isManifest && { before: await textAt(base, path), after: await textAt('HEAD', path) }),
    });
  }
  return unnamedChanges(changes, mandate, await textAt(base, 'package.json'));
}
