// Runs the checks on fresh checkouts, where nothing that an agent left uncommitted can make them pass.
import { existsSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { exactly } from '../../adapters/git.js';
import type { Services } from '../../adapters/services.js';
import { PlanwrightError } from '../../plan/failure.js';
import { someOf } from '../../text/format.js';
import { checkArtifact } from '../artifacts.js';
import { describeFailure, ifFailed, openProbe, type ShellResult, shellResult } from '../io/probe.js';
import { inScratchTree } from '../io/scratch-tree.js';
import type { Worktree } from '../io/worktree.js';
import type { ProjectCheck } from '../summary.js';
import { failuresIn, lostTests, newFailures, showsPasses } from '../test-output.js';
import type { Artifact } from '../types.js';
import { isTest } from '../yardsticks.js';
import { changedYardsticks } from './diff.js';
import { setUp } from './steps.js';

const NOT_FOUND = 127;
const INSTALLED = new Set(['node_modules', '.venv', 'venv', 'vendor']);

/** A task's verify commands. */
export interface Claim {
  id: string;
  commands: string[];
  /** They must be seen to fail without the work. */
  needsRed: boolean;
}

export interface Examination {
  services: Services;
  tree: Worktree;
  /** The project's check. */
  command?: string;
  claims: Claim[];
  artifacts: Artifact[];
  setup?: string;
  seconds?: number;
  signal: AbortSignal;
}

export interface Examined {
  check?: ProjectCheck;
  /** Why a task or an artifact that held no longer does. */
  undone: string[];
  /** Which of the tests that passed without the work no longer run. */
  lost?: string;
  /** The tasks whose commands pass without the work too. */
  idle: string[];
}

type Run = (commands: string[]) => Promise<ShellResult>;

export const namesIn = ({ output, exitCode }: ShellResult): string[] => failuresIn(output, exitCode);

/** Lends the packages that the agent installed, unless a setup command says how to get them. */
async function lendInstalled({ tree, setup }: Examination, cwd: string): Promise<void> {
  if (setup !== undefined) return;
  for (const path of await tree.ignored()) {
    const link = join(cwd, path);
    if (INSTALLED.has(posix.basename(path)) && existsSync(dirname(link)) && !existsSync(link))
      await symlink(join(tree.git.cwd, path), link, 'junction');
  }
}

function checkedOut<T>(exam: Examination, commit: string, work: (cwd: string, run: Run) => Promise<T>): Promise<T> {
  const { services, tree, seconds, signal } = exam;
  const results = new Map<string, ShellResult>();
  return inScratchTree(tree.main, services.config, { name: `${tree.name}.check`, commit }, (cwd) =>
    work(cwd, async (commands) => {
      const key = commands.join('\n');
      if (!results.has(key)) results.set(key, await shellResult(services, cwd, commands, signal, seconds));
      return results.get(key)!;
    }),
  );
}

/** Gives why the check fails, if the work is the cause. */
function comparedWith(before: ShellResult | undefined, after: ShellResult): ProjectCheck | string {
  const { command } = after;
  const cannotRun = before && (before.timedOut ?? before.exitCode === NOT_FOUND) && before.exitCode === after.exitCode;
  if (cannotRun) {
    throw new PlanwrightError('check-cannot-run', `With or without this work, ${describeFailure(after)}`, {
      hint: 'A worktree has only committed files. Prepare it with --setup, raise --timeout, or name another command with --check.',
    });
  }
  const added = newFailures(namesIn(after), before ? namesIn(before) : []);
  if (added.length === 0) return { command, failedBefore: namesIn(after), isBlind: !showsPasses(after.output) };
  const excused = before ? ` Only this is new, and the rest failed before: ${someOf(added, 10)}.` : '';
  return `the project's check fails on the merged result.${excused} ${describeFailure(after, 'agent')}`;
}

/** A check can be made to pass by running less, as a module that ends the process when it is loaded does. */
async function checkOutcome(exam: Examination, after: ShellResult): Promise<Pick<Examined, 'check' | 'lost'> | string> {
  const { services, tree, command, setup, signal } = exam;
  if (command === undefined) return {};
  const passed = { command, failedBefore: [] };
  // Such a change has the plan's leave or a person's, and may well remove a test.
  const editsTests = (await changedYardsticks(tree, { files: [], text: '', commands: [command] })).size > 0;
  if (after.exitCode === 0 && editsTests) return { check: passed };
  const before = await checkedOut(exam, await tree.base(), async (cwd, run) => {
    await setUp(services, cwd, setup, signal);
    return run([command]);
  });
  const check = after.exitCode === 0 ? passed : comparedWith(ifFailed(before), after);
  if (typeof check === 'string') return check;
  const lost = editsTests ? undefined : lostTests(before.output, after.output);
  return { check, lost: lost && `\`${command}\` no longer runs all that passed before: ${lost}.` };
}

/** Tries the commands on the code as it was, with the tests as they are now. */
async function idleClaims(exam: Examination, merged: string): Promise<string[]> {
  const { services, tree, setup, signal } = exam;
  const claims = exam.claims.filter(({ needsRed }) => needsRed);
  if (claims.length === 0) return [];
  const tests = [...(await tree.changes()).keys()].filter(isTest).map(exactly);
  return checkedOut(exam, await tree.base(), async (cwd, run) => {
    await lendInstalled(exam, cwd);
    await setUp(services, cwd, setup, signal);
    if (tests.length > 0) await tree.main.at(cwd).text('restore', `--source=${merged}`, '--', ...tests);
    const idle: string[] = [];
    for (const { id, commands } of claims) if ((await run(commands)).exitCode === 0) idle.push(id);
    return idle;
  });
}

/** Gives why the work cannot be merged, or else what was found. */
export async function examine(given: Examination): Promise<Examined | string> {
  const exam = { ...given, setup: given.setup ?? given.services.config.phases?.setup };
  const { services, tree, command, setup, signal } = exam;
  const merged = await tree.git.text('rev-parse', 'HEAD');
  const leftOut = (await tree.ignored()).filter((path) => !INSTALLED.has(posix.basename(path)));
  const remark = leftOut.length > 0 ? `\nIt ran on committed files only, and git ignores ${someOf(leftOut, 10)}.` : '';
  const undone: string[] = [];
  const after = await checkedOut(exam, merged, async (cwd, run) => {
    await lendInstalled(exam, cwd);
    const unprepared = ifFailed(await run(setup === undefined ? [] : [setup]));
    if (unprepared) return `the setup fails on the merged result. ${describeFailure(unprepared, 'agent')}`;
    const checked = await run(command === undefined ? [] : [command]);
    for (const { id, commands } of exam.claims) {
      const broken = ifFailed(await run(commands));
      if (broken) undone.push(`Task ${id} fails on the merged result.\n${describeFailure(broken, 'agent')}${remark}`);
    }
    const probe = await openProbe(services, cwd, signal);
    for (const artifact of exam.artifacts) {
      const { fault } = await checkArtifact(artifact, probe);
      if (fault) undone.push(`In the merged result, ${fault.evidence}${remark}`);
    }
    return checked;
  });
  const outcome = typeof after === 'string' ? after : await checkOutcome(exam, after);
  return typeof outcome === 'string' ? outcome + remark : { ...outcome, undone, idle: await idleClaims(exam, merged) };
}
