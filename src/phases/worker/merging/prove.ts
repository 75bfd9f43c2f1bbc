// The checks, the judge and the approval that work must pass before it is merged.
import { basename, dirname } from 'node:path';
import { sha256 } from '../../../plan/hash.js';
import { clip } from '../../../plan/json.js';
import type { Task } from '../../../plan/schema.js';
import { judgeTasks, readRuling } from '../../diff-judge.js';
import { commitStep } from '../../io/commit.js';
import { takeIn } from '../../io/landing.js';
import { projectCheck } from '../../io/project-check.js';
import { changedYardsticks, diffOf } from '../diff.js';
import { examine } from '../proof.js';
import { type Fault, notDone, repairTask, setUp, stageWork } from '../steps.js';
import type { Job, Memo, Proof } from './job.js';

/** Gives the proof, or else the tasks that must run first. */
export async function prove(job: Job, memo: Memo): Promise<Proof | { tasks: Task[]; tolerateFailures?: true }> {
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
  if (await takeIn(tree, `Merge ${label.toLowerCase()}: ${job.title}`))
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
  const refusal = (await tree.notes.read()).failures[of];
  const undo = refusal && repair(`a person refused to merge it. ${refusal}\nThey were told: ${reasons.join(' ')}`);
  if (undo) return { tasks: [undo] };
  memo.approval = { of };
  const inputs = {
    prompt: clip(`${label} needs your approval to be merged. ${reasons.join(' ')}`, 1900),
    data: [`The work is in ${tree.git.cwd}`, ...undone, clip(shown, 200_000)].join('\n\n'),
  };
  return { tasks: [{ taskId: `approve-${memo.steps + 1}`, type: 'approval', inputs }], tolerateFailures: true };
}
