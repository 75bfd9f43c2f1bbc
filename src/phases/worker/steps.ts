// What the steps around a coding agent share: their worktree, and the way back to the agent when a check fails.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { CallContext } from '../../adapters/define-tool.js';
import { exactly } from '../../adapters/git.js';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';
import type { Code } from '../../plan/codes.js';
import { PlanwrightError } from '../../plan/failure.js';
import { asText, clip } from '../../plan/json.js';
import { jsonObject, type Task } from '../../plan/schema.js';
import { plural } from '../../text/format.js';
import { repairPrompt } from '../briefing.js';
import { readText } from '../io/folder.js';
import { openGit, requireScripts, runCommands } from '../io/probe.js';
import { Worktree } from '../io/worktree.js';
import { isStateFile, isSummaryFile } from '../project.js';
import { readSummary } from '../summary.js';
import { excerpt } from '../test-output.js';

export const TRAITS = { idempotent: true, local: true, internal: true } as const;
export const REPAIRS = 2;

export const texts = z.array(z.string());

export const place = {
  dir: z.string(),
  branch: z.string(),
  name: z.string().regex(/^[A-Za-z\d][\w.-]*$/),
  /** The commit at which `branch` starts, when the work goes there and not to the checkout. */
  from: z.string().optional(),
};

export const repairing = {
  /** The agent's task, of which a repair is a copy. */
  author: z
    .object({
      agent: z.string().optional(),
      complexity: z.enum(['simple', 'medium', 'complex']).optional(),
      inputs: jsonObject,
    })
    .optional(),
  repairs: z.number().int().nonnegative().optional(),
  /** For one run of the commands. */
  seconds: z.number().positive().optional(),
};

export type Place = z.output<z.ZodObject<typeof place>>;
type Repairing = z.output<z.ZodObject<typeof repairing>>;
export type Fault = [code: Code, why: string];

export async function worktreeFor(services: Services, input: Place): Promise<{ tree: Worktree; root: string }> {
  requireScripts(services);
  const root = await resolveInside(services, input.dir, 'enter');
  return { root, tree: await Worktree.of(openGit(services, dirname(root)), services.config, input) };
}

export async function setUp(
  services: Services,
  cwd: string,
  given: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const setup = given ?? services.config.phases?.setup;
  const failure = await runCommands(services, cwd, setup === undefined ? [] : [setup], signal);
  if (failure !== undefined)
    throw new PlanwrightError('setup-failed', failure, { hint: 'Mend the setup command, and run the phase again.' });
}

/** Stages the work without what it did to state files. Gives what an agent's own summary says, if that is not "done". */
export async function stageWork(tree: Worktree, planning: string): Promise<string | undefined> {
  await tree.requireIntact();
  const isState = (path: string): boolean => path.startsWith(`${planning}/`) && isStateFile(path);
  const changed = [...(await tree.stage()).keys()].filter(isState);
  const ignored = (await tree.git.list('ls-files', '-z', '--others', '--', exactly(planning))).filter(isState);
  const summaries = [...changed, ...ignored].filter(
    (path) => isSummaryFile(path) && existsSync(join(tree.git.cwd, path)),
  );
  const stopped = summaries
    .map((path) => readSummary(readText(join(tree.git.cwd, path)), path, '0'))
    .find(({ complete }) => !complete);
  await tree.revert(changed);
  for (const path of ignored) await rm(join(tree.git.cwd, path));
  return stopped?.status;
}

/** What the agent said at the end of the repair that the tool has been waiting for. */
export function repairAnswer({ resumed }: CallContext): string | undefined {
  const [, result] = Object.entries(resumed?.results ?? {}).find(([id]) => id.startsWith('repair-')) ?? [];
  return result && asText(result.output ?? '');
}

/** The agent's next try, if it has one left after `made`. */
export function repairTask(
  services: Services,
  tree: Worktree,
  input: Repairing,
  made: number,
  why: string,
): Task | undefined {
  const { author, repairs = services.config.phases?.repairs ?? REPAIRS } = input;
  if (!author || made >= repairs) return undefined;
  const goal = repairPrompt(asText(author.inputs['goal']), why, made + 1, repairs);
  return {
    ...author,
    taskId: `repair-${made + 1}`,
    name: `Repair: ${clip(why.split('\n')[0] ?? '', 100)}`,
    type: 'agent',
    idempotent: true,
    inputs: { ...author.inputs, goal, cwd: tree.git.cwd },
  };
}

export function notDone(tree: Worktree, what: string, [code, why]: Fault, repairs: number): PlanwrightError {
  const after = repairs > 0 ? ` after ${plural(repairs, 'repair')}` : '';
  const [head = '', ...output] = why.replace(/\.$/, '').split('\n');
  const shown = [head, ...(output.length > 0 ? [excerpt(output.join('\n'), 1200)] : [])].join('\n');
  return new PlanwrightError(code, `${what} is not done${after}: ${shown}.`, {
    hint: `Nothing was merged. Run it again to give the agent another try, or mend it in ${tree.git.cwd} and retry this run.`,
  });
}
