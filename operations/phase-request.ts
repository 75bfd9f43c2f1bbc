// From a phase operation's input to the run that carries it out.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { toPosix } from '../src/adapters/files.js';
import type { RunRequest } from '../src/contract/messages.js';
import { loadProject, locate } from '../src/phases/io/folder.js';
import { phaseRunId } from '../src/phases/io/runs.js';
import { type PhaseOptions, PLANNING_DIR } from '../src/phases/options.js';
import { type Phase, selectPhase } from '../src/phases/project.js';
import { jsonCopy } from '../src/plan/json.js';
import { decodeText } from '../src/sources/document/index.js';
import { type Context, usageError } from './operation.js';
import type { StartedPhase } from './phases.js';

type PhaseInput = PhaseOptions & { id?: string; budgetUsd?: number; acceptPlan?: boolean };

/** Reading the folder here refuses a wrong number before any server is started. */
function find(strategy: string, { phase: wanted, ...input }: PhaseInput): { dir: string; phase?: Phase } {
  const isRoadmap = strategy === 'roadmap';
  const isPath = wanted !== undefined && (/[/\\]/.test(wanted) || wanted === PLANNING_DIR);
  const given = isPath ? wanted : (input.dir ?? PLANNING_DIR);
  const isNew = input.goal !== undefined && !existsSync(given);
  const { root, within } = isNew || isRoadmap ? { root: given, within: undefined } : locate(given);
  const dir = toPosix(relative(process.cwd(), root)) || '.';
  if (dir.startsWith('..'))
    throw usageError(`${given} is outside this project.`, 'Run the command in the folder that holds it.');
  if (isRoadmap) return { dir };
  return { dir, phase: selectPhase(loadProject(root), within ?? (isPath ? undefined : wanted), input.goal) };
}

export async function startPhaseRun(strategy: string, input: PhaseInput, context: Context): Promise<StartedPhase> {
  const { id: named, budgetUsd, acceptPlan, report, ...passed } = input;
  const { dir, phase } = find(strategy, input);
  const options = {
    ...passed,
    dir,
    phase: phase && (existsSync(join(dir, phase.dir)) ? phase.dir : phase.number),
    report: report === undefined ? undefined : decodeText(await context.readFile(report)),
  };
  const request: RunRequest = {
    // The user's own words stay in `options`: as the run's goal they would be searched for budgets and time limits.
    goal: phase ? `Phase ${phase.number}: ${strategy.replace('phase-', '')}` : 'Roadmap',
    strategy,
    options: jsonCopy(options),
    constraints: budgetUsd === undefined ? undefined : { budgetUsd },
    acceptPlan,
  };
  const client = await context.client();
  const { branch, dryRun } = input;
  const usesWorktrees = ['phase-run', 'phase-auto'].includes(strategy) && !dryRun;
  const id = named ?? (usesWorktrees && phase ? await phaseRunId(client.session, dir, phase, branch) : undefined);
  return { run: await client.start(request, { id }), dir, phase: phase?.number, branch, dryRun };
}
