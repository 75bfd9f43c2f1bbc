import { basename, dirname, join, posix, relative } from 'node:path';
import { z } from 'zod';
import { defineTool, type Tool } from '../../adapters/define-tool.js';
import { toPosix, writeAtomically } from '../../adapters/files.js';
import { createHome } from '../../adapters/home.js';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';
import { sha256 } from '../../plan/hash.js';
import { slugify } from '../ids.js';
import { commitFiles, deliveredFiles, refOf } from '../io/branch.js';
import { describeFailure, openGit, openProbe, requireScripts, runShell } from '../io/probe.js';
import { projectCheck } from '../io/project-check.js';
import { inScratchTree } from '../io/scratch-tree.js';
import { writeChanges } from '../io/write.js';
import { innerPath, type Target } from '../planning/proposal.js';
import { phaseFilePath } from '../project.js';
import { describeBranch } from '../pull-request.js';
import { showsPasses } from '../test-output.js';
import { type Findings, readVerification, writeVerification } from '../verification.js';
import { verifyPhase } from '../verify.js';
import { autoTool } from './auto.js';
import { mergeTools } from './merging/index.js';
import { namesIn } from './proof.js';
import { findTarget } from './request.js';
import { runTools } from './run-tools.js';
import { setUp, TRAITS } from './steps.js';

const where = z.object({ dir: z.string(), phase: z.string(), branch: z.string().optional() });
const verifyInput = where.extend({
  confirmedBy: z.string().optional(),
  check: z.string().optional(),
  setup: z.string().optional(),
});

async function load(services: Services, options: z.output<typeof where>): Promise<Target & { root: string }> {
  requireScripts(services);
  const root = await resolveInside(services, options.dir, 'enter');
  return { root, ...findTarget({ options, root, delivered: await deliveredFiles(services, root, options.branch) }) };
}

/** Gives the file that holds it, and its text. */
async function describe(services: Services, input: z.output<typeof where> & { branch: string }): Promise<object> {
  const { root, project, phase } = await load(services, input);
  const range = `HEAD...${refOf(input.branch)}`;
  const stat = await openGit(services, dirname(root)).attempt([
    'diff',
    '--stat=100',
    '--no-color',
    range,
    '--',
    ':/',
    `:!${basename(root)}`,
  ]);
  const text = describeBranch(project, phase, stat.stdout);
  const file = join(services.home, 'pull-requests', `${slugify(input.branch)}.md`);
  await createHome(services.home);
  await writeAtomically(file, text);
  return { branch: input.branch, file: toPosix(relative(services.workspace, file)), text };
}

async function verify(
  services: Services,
  input: z.output<typeof verifyInput>,
  runId: string,
  signal: AbortSignal,
): Promise<object> {
  const { dir, branch, confirmedBy } = input;
  const { root, project, phase, dialect } = await load(services, input);
  const git = openGit(services, dirname(root));
  const path = phaseFilePath(phase, 'VERIFICATION', dialect);
  const earlier = project.files.get(path);
  const previous = earlier === undefined ? undefined : readVerification(earlier);
  async function inspect(cwd: string): Promise<Findings> {
    if (branch !== undefined) await setUp(services, cwd, input.setup, signal);
    const recorded = phase.summaries.findLast(({ check }) => check)?.check?.command;
    const command = projectCheck(
      services,
      cwd,
      input.check ?? (services.config.phases?.check === undefined ? recorded : undefined),
    );
    const failure = command === undefined ? undefined : await runShell(services, cwd, [command], signal);
    const failed = failure && {
      names: namesIn(failure),
      evidence: describeFailure(failure),
      isBlind: !showsPasses(failure.output),
    };
    return verifyPhase(project, phase, await openProbe(services, cwd, signal), {
      confirmedBy,
      overrides: previous?.overrides,
      check: command === undefined ? undefined : { command, failed },
    });
  }
  const findings = await (branch === undefined
    ? inspect(git.cwd)
    : inScratchTree(
        git,
        services.config,
        { name: `verify.${sha256(runId).slice(0, 8)}`, commit: refOf(branch) },
        inspect,
      ));
  const content = writeVerification(phase, findings, dialect, { at: new Date().toISOString(), previous });
  const file = posix.join(basename(root), path);
  let written = { written: [`${file} on ${branch}`], backup: null as string | null };
  if (branch === undefined || (await git.ignores(file)))
    written = await writeChanges(services, dir, [{ path, content }]);
  else await commitFiles(git, branch, new Map([[file, content]]), `docs(${phase.number}): verification`);
  const pullRequest = branch === undefined ? null : await describe(services, { ...input, branch });
  const known = phase.summaries.flatMap(({ id, issues }) => issues.map((issue) => `${id ?? phase.number}: ${issue}`));
  return { phase: phase.number, ...findings, notes: [...(findings.notes ?? []), ...known], ...written, pullRequest };
}

export function phaseTools(services: Services): Tool[] {
  return [
    defineTool({
      ...TRAITS,
      name: 'phase_write',
      description: 'Writes files of a planning folder, unless one was edited since it was read.',
      input: z.object({
        dir: z.string(),
        files: z.array(
          z.object({ path: innerPath.regex(/\.(?:md|json)$/), content: z.string(), replaces: z.string().nullable() }),
        ),
      }),
      run: ({ dir, files }) => writeChanges(services, dir, files),
    }),
    defineTool({
      ...TRAITS,
      name: 'phase_verify',
      description: "Checks a phase's must-haves against the code, and writes its VERIFICATION file.",
      input: verifyInput,
      run: (input, { runId, signal }) => verify(services, input, runId, signal),
    }),
    defineTool({
      ...TRAITS,
      name: 'phase_describe',
      description: "Describes a phase's branch for a pull request.",
      input: where.required(),
      run: (input) => describe(services, input),
    }),
    autoTool(services),
    ...runTools(services),
    ...mergeTools(services),
  ];
}
