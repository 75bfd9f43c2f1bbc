import { existsSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { z } from 'zod';
import type { CallContext } from '../../../adapters/define-tool.js';
import type { Services } from '../../../adapters/services.js';
import { givesUp } from '../../admissions.js';
import { commitFiles, deliveredFiles } from '../../io/branch.js';
import { readText } from '../../io/folder.js';
import { commitSummary, landed } from '../../io/landing.js';
import { writeChanges } from '../../io/write.js';
import { covers } from '../../paths.js';
import { readPhasePlan, verifyCommands } from '../../plan-reader.js';
import { innerPath } from '../../planning/proposal.js';
import { isStateFile } from '../../project.js';
import { readSummary, writeSummary } from '../../summary.js';
import { isCheckpoint, touchedFiles, workTasks } from '../../types.js';
import { isTest } from '../../yardsticks.js';
import type { Examined } from '../proof.js';
import { texts, worktreeFor } from '../steps.js';
import { common, type Proof } from './job.js';
import { merge } from './merge.js';

const work = z.object({ commits: texts, created: texts, modified: texts });

export const planInput = z.object({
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

export async function mergePlan(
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
      return { summary, undeclared: unnamed((await landed<Proof>(tree))?.changed ?? []), issues };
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
      ...Object.entries((await tree.notes.read()).said)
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
    const { said } = await tree.notes.read();
    const content = writeSummary(plan, { tasks, undeclared, said, ...proof, ...times }, input.dialect);
    const [summaryFile = '', planFile = ''] = [input.summary, input.file].map((path) => posix.join(planning, path));
    const message = `docs(${plan.id}): summary`;
    if ((await tree.isCheckedOut()) || (await tree.main.ignores(summaryFile))) {
      await writeChanges(services, input.dir, [{ path: input.summary, content }]);
      await commitSummary(tree, summaryFile, planFile, message);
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
