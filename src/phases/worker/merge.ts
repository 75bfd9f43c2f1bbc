// The last step of a plan or a todo. It is called again after each repair, judgement and approval that it asks for.
import { existsSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { z } from 'zod';
import { type CallContext, defineTool, type Tool } from '../../adapters/define-tool.js';
import type { Services } from '../../adapters/services.js';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import { asText, clip, isObject, jsonCopy } from '../../plan/json.js';
import type { Task } from '../../plan/schema.js';
import { admissionsIn, givesUp } from '../admissions.js';
import { judgeTasks, readRuling, type Ruling } from '../diff-judge.js';
import { commitFiles, deliveredFiles } from '../io/branch.js';
import { commitStep } from '../io/commit.js';
import { readText } from '../io/folder.js';
import { projectCheck } from '../io/project-check.js';
import type { Worktree } from '../io/worktree.js';
import { writeChanges } from '../io/write.js';
import { covers } from '../paths.js';
import { readPhasePlan, verifyCommands } from '../plan-reader.js';
import { innerPath } from '../planning/proposal.js';
import { isStateFile } from '../project.js';
import { type PlanReport, readSummary, writeSummary } from '../summary.js';
import { isCheckpoint, touchedFiles, workTasks } from '../types.js';
import { isTest, type Mandate } from '../yardsticks.js';
import { changedYardsticks, diffOf } from './diff.js';
import { type Examination, examine, type Examined } from './proof.js';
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

const MERGE_REPAIR = 'after the merge';
const work = z.object({ commits: texts, created: texts, modified: texts });

const common = {
  ...place,
  ...repairing,
  check: z.string().optional(),
  setup: z.string().optional(),
  /** The locked decisions, constraints and deferrals, and the model that reads the diff against them. */
  agreed: z.array(z.object({ id: z.string(), text: z.string() })).default([]),
  judge: z.string().optional(),
};

const planInput = z.object({
  ...common,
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

const todoInput = z.object({ ...common, title: z.string(), text: z.string(), files: texts });

/** Each finding is tied to what it was made of, and is void once that changes. */
interface Memo {
  steps: number;
  repairs: number;
  checked?: { tree: string; result: Examined };
  judged?: { diff: string; ruling?: Ruling };
  approval?: { of: string; by?: string };
}

interface Job extends Pick<Examination, 'claims' | 'artifacts'> {
  services: Services;
  context: CallContext;
  input: z.output<z.ZodObject<typeof common>>;
  tree: Worktree;
  root: string;
  id: string;
  /** Such as "Plan 02-01". */
  label: string;
  title: string;
  mandate: Mandate;
  /** What else a person must accept, by the file that it is about, if any. */
  doubts(examined: Examined): Promise<[path: string, sentence: string][]>;
}

type Proof = Pick<PlanReport, 'check' | 'idle' | 'ruling' | 'accepted' | 'repairs'> & { changed: string[] };

/** Gives the proof, or else the tasks that must run first. */
async function prove(job: Job, memo: Memo): Promise<Proof | { tasks: Task[]; tolerateFailures?: true }> {
  const { services, context, input, tree, root, id, label } = job;
  const { signal, resumed } = context;
  const repair = (why: string): Task | undefined => {
    const task = repairTask(services, tree, input, memo.repairs, why);
    if (task) memo.repairs++;
    return task;
  };
  const repairOrFail = (fault: Fault): { tasks: Task[] } => {
    const task = repair(fault[1]);
    if (!task) throw notDone(tree, label, fault, memo.repairs);
    return { tasks: [task] };
  };

  await stageWork(tree, basename(root));
  if (await tree.hasNewWork()) {
    const [subject, key] =
      memo.repairs > 0
        ? [`fix(${id}): repair what the checks found`, `repair-${(await tree.history()).size}`]
        : [`chore(${id}): changes made by hand`, 'by-hand'];
    const refusal = await commitStep(services, tree, subject, key, { hooks: true, signal });
    if (refusal !== undefined) return repairOrFail(['git-failed', refusal]);
  }
  if (await tree.takeIn(`Merge ${label.toLowerCase()}: ${job.title}`))
    await setUp(services, tree.git.cwd, input.setup, signal);

  // The checkout is asked first, so that the agent cannot do away with the check.
  const command =
    projectCheck(services, dirname(root), input.check) ?? projectCheck(services, tree.git.cwd, input.check);
  const merged = await tree.git.text('rev-parse', 'HEAD^{tree}');
  if (memo.checked?.tree !== merged) {
    const result = await examine({ ...input, ...job, command, signal });
    if (typeof result === 'string') return repairOrFail(['check-failed', result]);
    memo.checked = { tree: merged, result };
  }
  const { check, undone, idle, lost } = memo.checked.result;
  const mending = (faults: string[]): Task | undefined =>
    faults.length > 0 && memo.approval === undefined ? repair(faults.join('\n')) : undefined;
  const redo = mending(undone);
  if (redo) return { tasks: [redo] };

  const { agreed, judge } = input;
  const diff = agreed.length > 0 && judge !== undefined ? await diffOf(tree) : '';
  if (diff !== '' && judge !== undefined) {
    if (memo.judged?.diff !== sha256(diff)) {
      memo.judged = { diff: sha256(diff) };
      return { tasks: judgeTasks(`judge-${memo.steps + 1}`, judge, agreed, diff), tolerateFailures: true };
    }
    memo.judged.ruling ??= readRuling(
      agreed,
      diff,
      Object.values(resumed?.results ?? {}).map(({ output }) => output),
    );
  }
  const ruling = diff === '' ? undefined : memo.judged?.ruling;
  const broken = (ruling?.broken ?? []).map(
    (item) => `A model finds that the change goes against ${item.id} (${item.text}): ${item.reason}`,
  );
  const task = mending(broken);
  if (task) return { tasks: [task] };

  const commands = [...job.mandate.commands, ...(command === undefined ? [] : [command])];
  const doubts = [
    ...undone.map((why) => ['', why.split('\n')[0] ?? ''] as const),
    ...(lost === undefined ? [] : [['', lost] as const]),
    ...(await changedYardsticks(tree, { ...job.mandate, commands })),
    ...(await job.doubts(memo.checked.result)),
  ];
  const reasons = [...doubts.map(([, sentence]) => sentence), ...broken];
  const changed = [...(await tree.changes()).keys()];
  const lacksJudge = agreed.length > 0 && judge === undefined;
  const repairs = [...(await tree.history()).keys()].filter((key) => key.startsWith('repair-')).length;
  const proof: Proof = { check, idle, changed, repairs, ruling: lacksJudge ? 'no model' : ruling };
  if (reasons.length === 0) return proof;
  const paths = doubts.map(([path]) => path);
  const shown = await diffOf(tree, broken.length > 0 || paths.includes('') ? undefined : paths);
  const of = sha256(JSON.stringify([reasons, shown]));
  if (memo.approval?.of === of && memo.approval.by !== undefined)
    return { ...proof, accepted: { by: memo.approval.by, reasons } };
  const refusal = (await tree.notes()).failures[of];
  const undo = refusal && repair(`a person refused to merge it. ${refusal}\nThey were told: ${reasons.join(' ')}`);
  if (undo) return { tasks: [undo] };
  memo.approval = { of };
  const inputs = {
    prompt: clip(`${label} needs your approval to be merged. ${reasons.join(' ')}`, 1900),
    data: [`The work is in ${tree.git.cwd}`, ...undone, clip(shown, 200_000)].join('\n\n'),
  };
  return { tasks: [{ taskId: `approve-${memo.steps + 1}`, type: 'approval', inputs }], tolerateFailures: true };
}

/** One merge at a time, so that what was checked is exactly what the branch becomes. */
function merge<T>(job: Job, conclude: (proof: Proof) => Promise<T>): Promise<T | null> {
  const { tree, context } = job;
  const { resumed, handOver, signal } = context;
  const memo: Memo = { steps: 0, repairs: 0, ...structuredClone(resumed?.memo) };
  const { output: answer, status, reason = 'Rejected.' } = resumed?.results[`approve-${memo.steps}`] ?? {};
  if (memo.approval && isObject(answer)) memo.approval.by = asText(answer['by'] ?? '') || 'a person';
  return tree.merging(async () => {
    if (memo.approval && status === 'failed') {
      await tree.noteFailure(memo.approval.of, reason);
      throw new PlanwrightError('rejected', reason, {
        hint: `Nothing was merged. Start a new run to have the agent mend this, or mend it in ${tree.git.cwd} and retry this run.`,
      });
    }
    await tree.noteSaid(MERGE_REPAIR, [repairAnswer(context)]);
    // A worker may have been lost between the merge and its report.
    let proof = await tree.landed<Proof>();
    while (proof === undefined) {
      signal.throwIfAborted();
      await tree.requireTarget();
      const outcome = await prove(job, memo);
      if ('tasks' in outcome) {
        if (!handOver) throw new PlanwrightError('bad-input', 'This tool works only as a task of a plan.');
        return handOver({ ...outcome, memo: jsonCopy({ ...memo, steps: memo.steps + 1 }) });
      }
      if (await tree.land(outcome)) proof = outcome;
    }
    const result = await conclude(proof);
    await tree.close();
    return result;
  });
}

async function mergePlan(
  services: Services,
  input: z.output<typeof planInput>,
  context: CallContext,
): Promise<object | null> {
  const { tree, root } = await worktreeFor(services, input);
  const plan = readPhasePlan(input.text, input.file, input.phase);
  const planning = basename(root);
  const files = touchedFiles(plan);
  const unnamed = (paths: Iterable<string>): string[] =>
    [...new Set(paths)].filter(
      (file) => !files.some((entry) => covers(entry, file)) && !(file.startsWith(`${planning}/`) && isStateFile(file)),
    );
  const tasks = input.tasks.map(({ steps, approvedBy, ...task }) => ({
    ...task,
    approvedBy: approvedBy === null ? '' : approvedBy,
    commits: steps.flatMap(({ commits }) => commits),
    created: steps.flatMap(({ created }) => created),
    modified: steps.flatMap(({ modified }) => modified),
  }));
  const summary = posix.join(input.dir, input.summary);
  if (!tree.exists()) {
    const path = join(root, input.summary);
    const text =
      (await deliveredFiles(services, root, input.branch)).get(input.summary) ??
      (existsSync(path) ? readText(path) : '');
    const { complete, issues } = readSummary(text, input.summary, input.phase);
    if (complete) {
      await tree.close();
      return { summary, undeclared: unnamed((await tree.landed<Proof>())?.changed ?? []), issues };
    }
  }

  async function changedAfterRed(): Promise<[string, string][]> {
    // The plan names the tests of a test-driven task, but only so that they are written, and seen to fail.
    const reds = input.tasks.flatMap(({ steps: [red, green] }) => (red && green ? [red] : []));
    const repaired = [...(await tree.history())].flatMap(([key, { modified }]) =>
      key.startsWith('repair-') ? modified : [],
    );
    return reds.flatMap((red) => {
      const green = input.tasks.find(({ steps }) => steps[0] === red)?.steps[1]?.modified ?? [];
      return [...red.created, ...red.modified]
        .filter((path) => isTest(path) && [...green, ...repaired].includes(path))
        .map((path): [string, string] => [path, `The agent changed the test ${path} after it was seen to fail.`]);
    });
  }
  async function doubts({ idle }: Examined): Promise<[string, string][]> {
    const isUntouched = (id: string): boolean => tasks.some((task) => task.id === id && task.commits.length === 0);
    const sentences = [
      ...workTasks(plan)
        .filter(({ id, files: named }) => idle.includes(id) && named.length > 0 && isUntouched(id))
        .map(({ id }) => `The agent changed nothing for task ${id}, whose commands passed already.`),
      ...Object.entries((await tree.notes()).said)
        .filter(([, answers]) => givesUp(answers.at(-1) ?? ''))
        .map(([task]) => `The agent says that it could not finish (${task}).`),
    ];
    return [...sentences.map((sentence): [string, string] => ['', sentence]), ...(await changedAfterRed())];
  }
  const claims = workTasks(plan)
    .filter((task) => !isCheckpoint(task) && verifyCommands(task).length > 0)
    .map((task) => ({
      id: task.id,
      commands: verifyCommands(task),
      // A test-driven task was seen to fail, and a plan of tests alone has no code to take away.
      needsRed:
        task.kind !== 'tdd' &&
        !(files.length > 0 && files.every(isTest) && tasks.some(({ commits }) => commits.length > 0)),
    }));
  const mandate = {
    files,
    text:
      workTasks(plan)
        .flatMap(({ name, action, done }) => [name, action, done])
        .join('\n') || input.text,
    commands: workTasks(plan).flatMap(verifyCommands),
  };
  const job = { services, context, input, tree, root, mandate, doubts, claims, artifacts: plan.artifacts };
  return merge({ ...job, id: plan.id, label: `Plan ${plan.id}`, title: plan.objective }, async (proof) => {
    const undeclared = unnamed(proof.changed);
    const times = { startedAt: input.startedAt, endedAt: new Date().toISOString() };
    const { said } = await tree.notes();
    const content = writeSummary(plan, { tasks, undeclared, said, ...proof, ...times }, input.dialect);
    const [summaryFile = '', planFile = ''] = [input.summary, input.file].map((path) => posix.join(planning, path));
    const message = `docs(${plan.id}): summary`;
    if ((await tree.isCheckedOut()) || (await tree.main.ignores(summaryFile))) {
      await writeChanges(services, input.dir, [{ path: input.summary, content }]);
      await tree.record(summaryFile, planFile, message);
    } else {
      await commitFiles(
        tree.main,
        input.branch,
        new Map([
          [summaryFile, content],
          [planFile, input.text],
        ]),
        message,
      );
    }
    const issues = readSummary(content, input.summary, input.phase).issues;
    return { summary, undeclared, issues };
  });
}

async function mergeTodo(
  services: Services,
  input: z.output<typeof todoInput>,
  context: CallContext,
): Promise<object | null> {
  const { tree, root } = await worktreeFor(services, input);
  const admitted = async (): Promise<string[]> =>
    Object.values((await tree.notes()).said)
      .flat()
      .flatMap(admissionsIn);
  async function doubts({ check }: Examined): Promise<[string, string][]> {
    const reasons = [
      (await tree.changes()).size === 0 && 'The agent changed nothing.',
      !check && 'The project has no test command that could check the work.',
      check?.isBlind &&
        `\`${check.command}\` failed before and shows no test that passes, so it cannot check the work.`,
    ];
    return reasons.flatMap((reason): [string, string][] => (reason ? [['', reason]] : []));
  }
  const mandate = { files: input.files, text: input.text, commands: [] };
  const job = { services, context, input, tree, root, mandate, doubts, claims: [], artifacts: [] };
  return merge({ ...job, id: 'todo', label: 'Todo', title: input.title }, async ({ check }) => ({
    check: check?.command ?? null,
    issues: [
      ...(await admitted()),
      ...(check?.failedBefore ?? []).map((name) => `It failed before this todo: ${name}`),
    ],
  }));
}

export function mergeTools(services: Services): Tool[] {
  return [
    defineTool({
      ...TRAITS,
      name: 'phase_merge',
      description:
        "Checks a plan's work as it would be merged, merges it, writes its summary and removes its worktree.",
      input: planInput,
      run: (input, context) => mergePlan(services, input, context),
    }),
    defineTool({
      ...TRAITS,
      name: 'todo_merge',
      description: "Checks a todo's work as it would be merged, merges it and removes its worktree.",
      input: todoInput,
      run: (input, context) => mergeTodo(services, input, context),
    }),
  ];
}
