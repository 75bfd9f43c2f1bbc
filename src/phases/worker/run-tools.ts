// The steps around a coding agent: open a worktree, check and commit each task, merge.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join, posix } from 'node:path';
import { z } from 'zod';
import { exactly } from '../../adapters/git.js';
import { readText } from '../io/folder.js';
import { openGit, openProbe, requireScripts, runCommands } from '../io/probe.js';
import { type StepWork, Worktree } from '../io/worktree.js';
import { writeChanges } from '../io/write.js';
import type { Services } from '../../adapters/services.js';
import { defineTool, type Tool } from '../../adapters/define-tool.js';
import { resolveInside } from '../../adapters/workspace.js';
import type { Code } from '../../plan/codes.js';
import { PlanwrightError } from '../../plan/failure.js';
import { checkArtifact } from '../artifacts.js';
import { covers } from '../paths.js';
import { readPhasePlan } from '../plan-reader.js';
import { innerPath } from '../planning/proposal.js';
import { isStateFile, isSummaryFile } from '../project.js';
import { readSummary, writeSummary } from '../summary.js';
import { touchedFiles } from '../types.js';

export const TRAITS = { idempotent: true, local: true, internal: true } as const;

const texts = z.array(z.string());
const place = { dir: z.string(), branch: z.string(), name: z.string().regex(/^[A-Za-z\d][\w.-]*$/) };
const work = z.object({ commits: texts, created: texts, modified: texts });
const NO_WORK: StepWork = { commits: [], created: [], modified: [] };

const checkInput = z.object({
  ...place,
  cwd: z.string(),
  task: z.string(),
  key: z.string().regex(/^\S+$/),
  resumable: z.boolean(),
  red: z.boolean(),
  subject: z.string(),
  commands: texts,
  files: z.array(innerPath),
  artifacts: z.array(
    z.object({
      text: z.string(),
      path: z.string().optional(),
      provides: z.string().optional(),
      minLines: z.number().optional(),
      exports: texts,
      contains: texts,
      absent: z.boolean().optional(),
    }),
  ),
});

const mergeInput = z.object({
  ...place,
  phase: z.string(),
  file: z.string(),
  text: z.string(),
  dialect: z.enum(['pbr', 'gsd']),
  summary: innerPath,
  startedAt: z.string(),
  tasks: z.array(
    z.object({
      id: z.string(),
      steps: z.array(work),
      commands: z.number(),
      approvedBy: z.string().nullish(),
      choice: z.string().optional(),
    }),
  ),
});

type Fault = [code: Code, why: string];
type Place = z.output<z.ZodObject<typeof place>>;

async function worktreeFor(
  services: Services,
  { dir, name, branch }: Place,
): Promise<{ tree: Worktree; root: string }> {
  requireScripts(services);
  const root = await resolveInside(services, dir, 'enter');
  return { root, tree: await Worktree.of(openGit(services, dirname(root)), services.home, name, branch) };
}

/** Stages the work without what it did to state files. Gives what an agent's own summary says, if that is not "done". */
async function stageWork(tree: Worktree, planning: string): Promise<string | undefined> {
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

async function findFault(
  services: Services,
  tree: Worktree,
  input: z.output<typeof checkInput>,
  signal: AbortSignal,
): Promise<Fault | undefined> {
  const probe = await openProbe(services, tree.git.cwd, signal);
  if (input.red) {
    if (!(await tree.hasNewWork())) return ['not-red', 'no test was written'];
    return (await probe.run(input.commands)) === undefined
      ? ['not-red', 'its tests pass before any code was written, so they prove nothing']
      : undefined;
  }
  for (const file of input.files) {
    // A file that was there and is gone was deleted on purpose.
    const isKnown =
      (await probe.exists(file)) || (await tree.git.text('log', '-1', '--format=%H', '--', exactly(file))) !== '';
    if (!isKnown) return ['missing-artifact', `${file} was never created`];
  }
  const failure = await probe.run(input.commands);
  if (failure !== undefined) return ['verify-failed', failure.replace(/\.$/, '')];
  for (const artifact of input.artifacts) {
    const { fault } = await checkArtifact(artifact, probe);
    if (fault)
      return [fault.kind === 'missing' ? 'missing-artifact' : 'verify-failed', fault.evidence.replace(/\.$/, '')];
  }
  return undefined;
}

async function checkTask(
  services: Services,
  input: z.output<typeof checkInput>,
  runId: string,
  signal: AbortSignal,
): Promise<StepWork> {
  const { tree, root } = await worktreeFor(services, input);
  await tree.requireIntact();
  const key = input.resumable ? input.key : `${input.key}:${encodeURIComponent(runId)}`;
  const earlier = (await tree.history()).get(key);
  if (earlier) return earlier;
  const stopped = await stageWork(tree, basename(root));
  try {
    const fault: Fault | undefined = stopped
      ? ['agent-halted', `the agent's own summary says "${stopped}"`]
      : await findFault(services, tree, input, signal);
    if (fault) {
      throw new PlanwrightError(fault[0], `Task ${input.task} is not done: ${fault[1]}.`, {
        hint: `Nothing was merged. Run the phase again to give the agent another try, or mend it in ${tree.git.cwd} and retry this run.`,
      });
    }
    // A hook that runs the tests would refuse the very commit that is meant to fail them.
    if (await tree.hasNewWork()) await tree.commit(input.subject, key, { hooks: !input.red, signal });
  } finally {
    await tree.sweep();
  }
  return (await tree.history()).get(key) ?? NO_WORK;
}

async function mergePlan(
  services: Services,
  input: z.output<typeof mergeInput>,
  signal: AbortSignal,
): Promise<{ summary: string; undeclared: string[] }> {
  const { tree, root } = await worktreeFor(services, input);
  const plan = readPhasePlan(input.text, input.file, input.phase);
  const tasks = input.tasks.map(({ steps, approvedBy, ...task }) => ({
    ...task,
    approvedBy: approvedBy === null ? '' : approvedBy,
    commits: steps.flatMap(({ commits }) => commits),
    created: steps.flatMap(({ created }) => created),
    modified: steps.flatMap(({ modified }) => modified),
  }));
  const changed = new Set(tasks.flatMap(({ created, modified }) => [...created, ...modified]));
  const undeclared = [...changed].filter(
    (file) =>
      !touchedFiles(plan).some((entry) => covers(entry, file)) &&
      !(file.startsWith(`${basename(root)}/`) && isStateFile(file)),
  );
  const summary = join(root, input.summary);
  const isRecorded = (): boolean =>
    existsSync(summary) && readSummary(readText(summary), input.summary, input.phase).complete;
  const result = { summary: posix.join(input.dir, input.summary), undeclared };
  if (!tree.exists() && isRecorded()) {
    await tree.locked(() => tree.close());
    return result;
  }

  await stageWork(tree, basename(root));
  if (await tree.hasNewWork())
    await tree.commit(`chore(${plan.id}): changes made by hand`, 'by-hand', { hooks: true, signal });
  await tree.locked(async () => {
    await tree.merge(`Merge plan ${plan.id}: ${plan.objective}`);
    const content = writeSummary(
      plan,
      { tasks, undeclared, startedAt: input.startedAt, endedAt: new Date().toISOString() },
      input.dialect,
    );
    await writeChanges(services, input.dir, [{ path: input.summary, content }]);
    await tree.record(posix.join(basename(root), input.summary), `docs(${plan.id}): summary`);
    await tree.close();
  });
  return result;
}

export function runTools(services: Services): Tool[] {
  return [
    defineTool({
      ...TRAITS,
      name: 'phase_open',
      description: 'Opens the git worktree of one plan of a phase.',
      input: z.object({ ...place, setup: z.string().optional(), summaries: z.array(innerPath) }),
      async run(input, { signal }) {
        const { tree, root } = await worktreeFor(services, input);
        await tree.open();
        const failure = await runCommands(
          services,
          tree.git.cwd,
          input.setup === undefined ? [] : [input.setup],
          signal,
        );
        if (failure !== undefined)
          throw new PlanwrightError('setup-failed', failure, {
            hint: 'Mend the --setup command, and run the phase again.',
          });
        const earlier = input.summaries
          .filter((path) => existsSync(join(root, path)))
          .map((path) => readSummary(readText(join(root, path)), path, '0'))
          .map(({ file, provides, keyDecisions }) => ({
            summary: posix.basename(file),
            provides,
            decisions: keyDecisions,
          }));
        return {
          cwd: tree.git.cwd,
          done: [...(await tree.history()).keys()],
          earlier,
          startedAt: new Date().toISOString(),
        };
      },
    }),
    defineTool({
      ...TRAITS,
      name: 'phase_check',
      description:
        "Runs a task's verify commands and artifact checks in its worktree, and commits the work if they pass.",
      input: checkInput,
      run: (input, { runId, signal }) => checkTask(services, input, runId, signal),
    }),
    defineTool({
      ...TRAITS,
      name: 'phase_merge',
      description: "Merges a plan's branch, writes its summary and removes its worktree.",
      input: mergeInput,
      run: (input, { signal }) => mergePlan(services, input, signal),
    }),
  ];
}
