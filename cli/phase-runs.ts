// The phase commands that go through Temporal.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { PhaseOptions } from '../src/phases/worker/index.js';
import type { Run } from '../client.js';
import { readBytes, toPosix, writeAtomically } from '../src/adapters/files.js';
import { createHome, homeOf } from '../src/adapters/home.js';
import { loadProject, locate, PLANNING_DIR } from '../src/phases/io/folder.js';
import { phaseRunId } from '../src/phases/io/runs.js';
import { jsonCopy } from '../src/plan/json.js';
import type { RunRequest } from '../src/contract/messages.js';
import type { RunStatus } from '../src/contract/status.js';
import { decodeText } from '../src/sources/document/index.js';
import { slugify } from '../src/phases/ids.js';
import { proposedFiles } from '../src/phases/planning/proposal.js';
import { type Phase, selectPhase } from '../src/phases/project.js';
import type { Findings } from '../src/phases/verification.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { renderFindings } from '../src/phases/view.js';
import { paragraphs, section, shellWord, type ViewOptions } from '../src/views/style.js';
import { oneLine, usd } from '../src/text/format.js';
import { checkFollowOptions, EXIT, type FollowOptions, usageError } from './command.js';
import { withClient } from './connect.js';
import { conclude, follow, stayWith } from './follow.js';
import { print, say } from './output.js';

export type PhaseCommandOptions = FollowOptions &
  Omit<PhaseOptions, 'discovery'> & { budget?: number; discovery?: string };

interface Outputs extends Partial<Findings> {
  notes?: string[];
  written?: string[];
  backup?: string | null;
  unresolved?: string[];
  blockers?: number;
}

const fromHere = (path: string): string => toPosix(relative(process.cwd(), path)) || '.';

/** Reading the folder here refuses a wrong number before any server is started. */
function find(verb: string, wanted: string | undefined, options: PhaseCommandOptions): { dir: string; phase?: Phase } {
  const isPath = wanted !== undefined && (/[/\\]/.test(wanted) || wanted === PLANNING_DIR);
  const given = isPath ? wanted : (options.dir ?? PLANNING_DIR);
  const isNew = options.goal !== undefined && !existsSync(given);
  const { root, within } = isNew || verb === 'roadmap' ? { root: given, within: undefined } : locate(given);
  const dir = fromHere(root);
  if (dir.startsWith('..'))
    throw usageError(`${given} is outside this project.`, 'Run the command in the folder that holds it.');
  return {
    dir,
    phase:
      verb === 'roadmap'
        ? undefined
        : selectPhase(loadProject(root), within ?? (isPath ? undefined : wanted), options.goal),
  };
}

async function requestFor(
  verb: string,
  dir: string,
  phase: Phase | undefined,
  given: PhaseCommandOptions,
): Promise<RunRequest> {
  const { json: _json, config: _config, id: _id, detach: _detach, wait: _wait, yes, budget, ...passed } = given;
  const options = {
    ...passed,
    dir,
    phase: phase && (existsSync(join(dir, phase.dir)) ? phase.dir : phase.number),
    discovery: given.discovery === undefined ? undefined : Number(given.discovery),
    report: given.report === undefined ? undefined : decodeText(await readBytes(given.report)),
  };
  return {
    // The user's own words stay in `options`: as the run's goal they would be searched for budgets and time limits.
    goal: phase ? `Phase ${phase.number}: ${verb}` : 'Roadmap',
    strategy: phase ? `phase-${verb}` : verb,
    options: jsonCopy(options),
    constraints: budget === undefined ? undefined : { budgetUsd: budget },
    acceptPlan: yes,
  };
}

/** Files are easier to review as files than as the inputs of a task. */
async function previewProposal(run: Run): Promise<void> {
  if (!(await run.wait()).waiting.some(({ reason }) => reason === 'review')) return;
  const home = homeOf(process.cwd(), process.env);
  const folder = join(home, 'proposed', slugify(run.id));
  await createHome(home);
  await rm(folder, { recursive: true, force: true });
  for (const [path, content] of proposedFiles(await run.plan())) await writeAtomically(join(folder, path), content);
  say(`To read the proposed files before you answer, see ${fromHere(folder)}`);
}

function nextStep(verb: string, outputs: Outputs, phase: string): string | undefined {
  const wrotePlans = outputs.written?.some((path) => path.includes('PLAN'));
  if (verb === 'run') return `verify ${phase}`;
  if (verb === 'verify') {
    if (outputs.status === 'passed') return `complete ${phase}`;
    if (outputs.status === 'human_needed')
      return `verify ${phase} --confirm YOUR-NAME   (once you have checked the items marked ?)`;
    return `${outputs.gaps?.every(({ pendingPlan }) => pendingPlan) ? 'run' : 'gaps'} ${phase}`;
  }
  return wrotePlans && !outputs.blockers ? `run ${phase}` : undefined;
}

function resultText(status: RunStatus, outputs: Outputs, view: ViewOptions): string {
  const { notes = [], written = [], unresolved = [], backup, checks, gaps = [] } = outputs;
  return paragraphs(
    status.diagnostics.length > 0 ? [renderDiagnostics(status.diagnostics, view)] : [],
    checks && outputs.status ? [renderFindings({ status: outputs.status, checks, gaps }, view)] : [],
    notes.map(oneLine),
    section(
      'Left for you, or for a model:',
      unresolved.map((issue) => `  ${oneLine(issue)}`),
    ),
    [
      ...written.map((path) => `Wrote ${oneLine(path)}`),
      ...(backup ? [`What was replaced is kept in ${oneLine(backup)}`] : []),
      ...(status.spentUsd > 0 ? [`Spent ${usd(status.spentUsd)}.`] : []),
    ],
  );
}

export async function startPhaseCommand(
  verb: string,
  wanted: string | undefined,
  options: PhaseCommandOptions,
): Promise<void> {
  checkFollowOptions(options);
  const { dir, phase } = find(verb, wanted, options);
  const request = await requestFor(verb, dir, phase, options);
  const suggest = (outputs: Outputs): void => {
    const step =
      phase && nextStep(verb, outputs, phase.number + (dir === PLANNING_DIR ? '' : ` --dir ${shellWord(dir)}`));
    if (step) say(`Next: planwright phase ${step}`);
  };
  await withClient(options, async (client) => {
    const id = options.id ?? (verb === 'run' && phase ? await phaseRunId(client.session, dir, phase) : undefined);
    const run = await client.start(request, { id });
    if (verb === 'run' || options.detach) {
      if ((await stayWith(run, client, options)).state === 'succeeded') suggest({});
      return;
    }
    say(`Started run ${oneLine(run.id)}`);
    if (!options.yes && verb !== 'verify') await previewProposal(run);
    const status = await follow(run, options);
    if (status.state !== 'succeeded') return void conclude(status, options);
    const all = await run.outputs();
    const outputs = all as Outputs;
    print(options, { ...status, outputs: all }, (_, view) => resultText(status, outputs, view));
    if (outputs.status === 'human_needed') process.exitCode = EXIT.waiting;
    else process.exitCode = outputs.status === 'gaps_found' || outputs.blockers ? EXIT.failed : EXIT.done;
    suggest(outputs);
  });
}
