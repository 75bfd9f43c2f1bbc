// Follows a phase command's run, and says what came of it.
import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Planwright, Run } from '../client.js';
import type { StartedPhase } from '../operations/phases.js';
import { toPosix, writeAtomically } from '../src/adapters/files.js';
import { createHome, homeOf } from '../src/adapters/home.js';
import type { RunStatus } from '../src/contract/status.js';
import { slugify } from '../src/phases/ids.js';
import { PLANNING_DIR } from '../src/phases/options.js';
import { proposedFiles } from '../src/phases/planning/proposal.js';
import type { Findings } from '../src/phases/verification.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { unseenSpendLines } from '../src/views/status.js';
import { renderFindings } from '../src/phases/view.js';
import { paragraphs, section, shellWord, type ViewOptions } from '../src/views/style.js';
import { oneLine, usd } from '../src/text/format.js';
import { EXIT, type FollowOptions } from './command.js';
import { conclude, follow, stayWith } from './follow.js';
import { print, say } from './output.js';

interface Outputs extends Partial<Findings> {
  notes?: string[];
  written?: string[];
  backup?: string | null;
  unresolved?: string[];
  blockers?: number;
  pullRequest?: { branch: string; file: string } | null;
}

const fromHere = (path: string): string => toPosix(relative(process.cwd(), path)) || '.';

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
  if (verb === 'verify' || verb === 'auto') {
    if (outputs.status === 'passed') return outputs.pullRequest ? undefined : `complete ${phase}`;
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
    notes.map((note) => /^ */.exec(note)?.[0] + oneLine(note)),
    section(
      'Left for you, or for a model:',
      unresolved.map((issue) => `  ${oneLine(issue)}`),
    ),
    [
      ...written.map((path) => `Wrote ${oneLine(path)}`),
      ...(backup ? [`What was replaced is kept in ${oneLine(backup)}`] : []),
      ...(status.spentUsd > 0 || status.unseenSpend ? [`Spent ${usd(status.spentUsd)}.`] : []),
      ...unseenSpendLines(status),
    ],
  );
}

export async function followPhaseRun(
  verb: string,
  { run, dir, phase, branch, dryRun }: StartedPhase,
  client: Planwright,
  options: FollowOptions,
): Promise<void> {
  const suggest = (outputs: Outputs): void => {
    const { pullRequest } = outputs;
    if (pullRequest)
      say(
        `The work is on ${oneLine(pullRequest.branch)}. A description for its pull request is in ${pullRequest.file}`,
      );
    const flags = [dir !== PLANNING_DIR && `--dir ${shellWord(dir)}`, branch && `--branch ${shellWord(branch)}`];
    const step = phase && nextStep(verb, outputs, [phase, ...flags].filter(Boolean).join(' '));
    if (step && !dryRun) say(`Next: planwright phase ${step}`);
  };
  if ((verb === 'run' && !dryRun) || options.detach) {
    if ((await stayWith(run, { client: async () => client }, options)).state !== 'succeeded') return;
    const outputs = await run.outputs();
    for (const [plan, result] of Object.entries(outputs)) {
      const { issues = [] } = result as { issues?: string[] };
      for (const issue of issues) say(`${oneLine(plan)}: ${oneLine(issue)}`);
    }
    return suggest(outputs);
  }
  say(`${run.attached ? 'Attached to the existing run' : 'Started run'} ${oneLine(run.id)}`);
  if (!options.yes && !['run', 'verify', 'auto'].includes(verb)) await previewProposal(run);
  const status = await follow(run, options);
  if (status.state !== 'succeeded') return void conclude(status, options);
  const all = await run.outputs();
  const outputs = all as Outputs;
  print(options, { ...status, outputs: all }, (_, view) => resultText(status, outputs, view));
  if (outputs.status === 'human_needed') process.exitCode = EXIT.waiting;
  else process.exitCode = outputs.status === 'gaps_found' || outputs.blockers ? EXIT.failed : EXIT.done;
  suggest(outputs);
}
