// The steps around each task of a coding agent: open a worktree, then check and commit what the agent did.
import { basename, dirname, join, posix } from 'node:path';
import { existsSync } from 'node:fs';
import { z } from 'zod';
import { type CallContext, defineTool, type Tool } from '../../adapters/define-tool.js';
import { exactly } from '../../adapters/git.js';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';
import { clip } from '../../plan/json.js';
import { givesUp } from '../admissions.js';
import { checkArtifact } from '../artifacts.js';
import { deliveredFiles } from '../io/branch.js';
import { commitStep } from '../io/commit.js';
import { readText } from '../io/folder.js';
import { describeFailure, openGit, openProbe, requireScripts, runShell } from '../io/probe.js';
import type { StepWork } from '../io/history.js';
import { targetBranch } from '../io/repository.js';
import type { Worktree } from '../io/worktree.js';
import { innerPath } from '../planning/proposal.js';
import { readSummary } from '../summary.js';
import {
  type Fault,
  notDone,
  place,
  repairAnswer,
  repairing,
  repairTask,
  setUp,
  stageWork,
  texts,
  TRAITS,
  worktreeFor,
} from './steps.js';

const NO_WORK: StepWork = { commits: [], created: [], modified: [] };

const openInput = z.object({
  ...place,
  branch: z.string().optional(),
  setup: z.string().optional(),
  summaries: z.array(innerPath),
});

const checkInput = z.object({
  ...place,
  ...repairing,
  cwd: z.string(),
  task: z.string(),
  key: z.string().regex(/^\S+$/),
  resumable: z.boolean(),
  red: z.boolean(),
  subject: z.string(),
  /** The agent's answer. Null if an earlier run had done the task. */
  said: z.string().nullish(),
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
type CheckInput = z.output<typeof checkInput>;

async function openWorktree(
  services: Services,
  input: z.output<typeof openInput>,
  signal: AbortSignal,
): Promise<object> {
  requireScripts(services);
  const project = dirname(await resolveInside(services, input.dir, 'enter'));
  const branch = input.branch ?? (await targetBranch(openGit(services, project)));
  const { tree, root } = await worktreeFor(services, { ...input, branch });
  await tree.open();
  await setUp(services, tree.git.cwd, input.setup, signal);
  const delivered = await deliveredFiles(services, root, branch);
  const earlier = input.summaries.flatMap((path) => {
    const text = delivered.get(path) ?? (existsSync(join(root, path)) ? readText(join(root, path)) : undefined);
    if (text === undefined) return [];
    const { provides, keyDecisions: decisions } = readSummary(text, path, '0');
    return { summary: posix.basename(path), provides, decisions };
  });
  return {
    cwd: tree.git.cwd,
    branch,
    done: [...(await tree.history()).keys()],
    earlier,
    failures: (await tree.notes.read()).failures,
    startedAt: new Date().toISOString(),
  };
}

async function findFault(
  services: Services,
  tree: Worktree,
  input: CheckInput,
  said: string,
  signal: AbortSignal,
): Promise<Fault | undefined> {
  const probe = await openProbe(services, tree.git.cwd, signal);
  const run = (): ReturnType<typeof runShell> =>
    runShell(services, tree.git.cwd, input.commands, signal, input.seconds);
  if (input.red) {
    if (!(await tree.hasNewWork())) return ['not-red', 'no test was written'];
    return (await run()) ? undefined : ['not-red', 'its tests pass before any code was written, so they prove nothing'];
  }
  // Work that passes its commands all the same goes to a person, at the merge.
  if (givesUp(said) && (input.commands.length === 0 || !(await tree.hasNewWork())))
    return ['agent-halted', `the agent says:\n${said}`];
  for (const file of input.files) {
    // A file that was there and is gone was deleted on purpose.
    const isKnown =
      (await probe.exists(file)) || (await tree.git.text('log', '-1', '--format=%H', '--', exactly(file))) !== '';
    if (!isKnown) return ['missing-artifact', `${file} was never created`];
  }
  const failure = await run();
  if (failure) return ['verify-failed', describeFailure(failure, 'agent')];
  for (const artifact of input.artifacts) {
    const { fault } = await checkArtifact(artifact, probe);
    if (fault) return [fault.kind === 'missing' ? 'missing-artifact' : 'verify-failed', fault.evidence];
  }
  return undefined;
}

async function checkTask(services: Services, input: CheckInput, context: CallContext): Promise<StepWork | null> {
  const { signal, runId, resumed } = context;
  const { tree, root } = await worktreeFor(services, input);
  await tree.requireIntact();
  const key = input.resumable ? input.key : `${input.key}:${encodeURIComponent(runId)}`;
  const earlier = (await tree.history()).get(key);
  if (earlier) return earlier;
  const answer = repairAnswer(context);
  await tree.notes.addSaid(input.task, [input.said, answer]);
  const stopped = await stageWork(tree, basename(root));
  let fault: Fault | undefined;
  try {
    fault = stopped
      ? ['agent-halted', `the agent's own summary says "${stopped}"`]
      : await findFault(services, tree, input, answer ?? input.said ?? '', signal);
    if (!fault && (await tree.hasNewWork())) {
      // A hook that runs the tests would refuse the very commit that is meant to fail them.
      const refusal = await commitStep(services, tree, input.subject, key, { hooks: !input.red, signal });
      if (refusal !== undefined) fault = ['git-failed', refusal];
    }
  } finally {
    await tree.sweep();
  }
  await tree.notes.setFailure(input.key, fault && clip(fault[1], 8000));
  if (!fault) return (await tree.history()).get(key) ?? NO_WORK;
  const repairs = Number(resumed?.memo['repairs'] ?? 0);
  const repair = repairTask(services, tree, input, repairs, fault[1]);
  if (!repair || !context.handOver) throw notDone(tree, `Task ${input.task}`, fault, repairs);
  return context.handOver({ tasks: [repair], memo: { repairs: repairs + 1 } });
}

export function runTools(services: Services): Tool[] {
  return [
    defineTool({
      ...TRAITS,
      name: 'phase_open',
      description: 'Opens the git worktree of one plan of a phase, or of one todo.',
      input: openInput,
      run: (input, { signal }) => openWorktree(services, input, signal),
    }),
    defineTool({
      ...TRAITS,
      name: 'phase_check',
      description: "Runs a task's checks in its worktree. Commits the work if they pass, or has the agent repair it.",
      input: checkInput,
      run: (input, context) => checkTask(services, input, context),
    }),
  ];
}
