// What each plan must be, taken alone: complete tasks, real checks, a small scope.
import { estimateTokenCount } from 'tokenx';
import { info, warning } from '../../plan/diagnostics.js';
import { clip } from '../../plan/json.js';
import { readSections } from '../../text/markdown.js';
import { singleLine } from '../../text/format.js';
import { cannotFail, readVerify } from '../commands.js';
import { findEntry } from '../frontmatter.js';
import { covers, leavesProject } from '../paths.js';
import { decisionOptions, verifyCommands } from '../plan-reader.js';
import { isCheckpoint, type PhasePlan, type PhaseTask, SCOPE, TOKENS, touchedFiles, workTasks } from '../types.js';
import { vocabulary } from '../words.js';
import { withoutAgreed } from '../agreed.js';
import { atKey, atTask, type Finding, type Subject } from './finding.js';

const REQUIRED_KEYS = ['phase', 'plan', 'depends_on', 'files_modified'];
const JUDGEMENT =
  /\b(?:manually (?:verify|check|test|confirm|inspect)|(?:verify|check|test|confirm) (?:it )?(?:manually|by eye)|manual (?:verification|check|test)|visually|looks? (?:good|right|correct|nice)|feels? (?:good|right)|ask the user|user (?:approves|confirms))\b/i;
const VAGUE_DONE =
  /^(?:it |the |all )?(?:task |code |feature |everything )?(?:is )?(?:done|completed?|finished|implemented|works?|working|good)(?: correctly| properly| as expected| well)?\.?$/i;

export function* checkPlan(plan: PhasePlan, { project, phase }: Subject): Generator<Finding> {
  const { text = '', frontmatter, tail = '', diagnostics = [] } = plan.source ?? {};
  yield* diagnostics;
  const missing = REQUIRED_KEYS.filter((key) => frontmatter && !findEntry(frontmatter, key));
  if (missing.length > 0) {
    yield warning(
      'missing-field',
      `Plan ${plan.id} has no ${missing.join(', ')}.`,
      atKey(plan, 'plan', 'Add them to its frontmatter.'),
    );
  }
  if (workTasks(plan).length === 0) {
    yield warning(
      'no-tasks',
      `Plan ${plan.id} has no task.`,
      atKey(plan, 'plan', 'Start each one with a task tag on a line of its own.'),
    );
  }
  for (const task of workTasks(plan)) yield* isCheckpoint(task) ? checkCheckpoint(plan, task) : checkTask(plan, task);
  for (const task of plan.tasks.filter(({ id }, index) => plan.tasks.findIndex((other) => other.id === id) < index)) {
    yield warning(
      'duplicate-id',
      `Plan ${plan.id} has two tasks with the id ${task.id}.`,
      atTask(plan, task, 'Renumber one.'),
    );
  }
  for (const path of touchedFiles(plan).filter(leavesProject)) {
    yield warning(
      'outside-project',
      `Plan ${plan.id} changes ${path}, which is outside the project.`,
      atKey(plan, 'files_modified', 'Give paths from the root of the project.'),
    );
  }
  const researched =
    phase.researchFiles.length > 0 || [...project.files.keys()].some((path) => path.startsWith('research/'));
  if ((plan.discovery ?? 0) >= 2 && !researched) {
    const place = atKey(plan, 'discovery', 'Add RESEARCH.md to the phase, or lower the level.');
    yield warning(
      'research-missing',
      `Plan ${plan.id} has discovery level ${plan.discovery}, and there is no research.`,
      place,
    );
  }
  yield* checkScope(plan);
  yield* checkSize(`Plan ${plan.id}`, plan.file, text, TOKENS.plan);
  const summary = readSections(tail).find(({ title }) => title === 'Summary');
  if (summary) yield* checkSize(`The Summary section of plan ${plan.id}`, plan.file, summary.content, TOKENS.summary);
}

export function* checkSize(
  what: string,
  file: string,
  text: string,
  budget: { target: number; limit: number },
): Generator<Finding> {
  const tokens = text.length <= budget.target ? 0 : estimateTokenCount(withoutAgreed(text));
  const place = { file, hint: 'Cut background and rationale, or split it.' };
  if (tokens > budget.limit)
    yield warning('size-budget', `${what} is about ${tokens} tokens; the limit is ${budget.limit}.`, place);
  else if (tokens > budget.target)
    yield info('size-budget', `${what} is about ${tokens} tokens; the target is ${budget.target}.`, place);
}

function* checkScope(plan: PhasePlan): Generator<Finding> {
  const counts = [
    ['tasks', plan.tasks.length, SCOPE.tasks, 'plan'],
    ['files', plan.files.length, SCOPE.files, 'files_modified'],
  ] as const;
  for (const [what, count, limit, key] of counts) {
    const place = atKey(plan, key, 'Split it. "planwright phase revise" does that.');
    if (count > limit)
      yield warning('scope-limit', `Plan ${plan.id} has ${count} ${what}; the limit is ${limit}.`, place);
  }
  if (plan.dependsOn.length > SCOPE.dependencies) {
    const place = atKey(plan, 'depends_on', 'Leave out those that it already has through another.');
    yield info(
      'scope-limit',
      `Plan ${plan.id} has ${plan.dependsOn.length} dependencies; ${SCOPE.dependencies} are enough for most.`,
      place,
    );
  }
}

function* checkTask(plan: PhasePlan, task: PhaseTask): Generator<Finding> {
  const at = (hint: string): ReturnType<typeof atTask> => atTask(plan, task, hint);
  const changesNothing = plan.files.length === 0 && task.source?.text.includes('<files');
  const present = {
    name: task.name,
    files: task.files.length > 0 || changesNothing,
    action: task.action,
    verify: task.verify,
    done: task.done,
  };
  const missing = Object.entries(present).flatMap(([tag, value]) => (value ? [] : [`<${tag}>`]));
  if (missing.length > 0) {
    yield warning(
      'incomplete-task',
      `Task ${task.id} has no ${missing.join(', ')}.`,
      at('Every task has a name, files, action, verify and done.'),
    );
  }
  if (task.action && vocabulary(task.action).size < 3) {
    yield warning(
      'vague-task',
      `The action of task ${task.id} says too little to follow.`,
      at('Write numbered steps that name files and functions.'),
    );
  }
  if (VAGUE_DONE.test(task.done)) {
    yield warning(
      'vague-task',
      `"${task.done}" cannot be observed, in task ${task.id}.`,
      at('Say what someone would see when it is done.'),
    );
  }
  yield* checkVerify(plan, task);
  const judgement = JUDGEMENT.exec([task.action, readVerify(task.verify).prose.join('\n'), task.done].join('\n'))?.[0];
  if (judgement && plan.autonomous !== false) {
    const hint = 'Check it with a command, or make it a checkpoint and set "autonomous: false".';
    yield warning(
      'human-judgement',
      `Task ${task.id} needs a person ("${judgement}") in an autonomous plan.`,
      at(hint),
    );
  }
  const unlisted = task.files.filter((file) => !plan.files.some((entry) => covers(entry, file) || entry === file));
  if (unlisted.length > 0) {
    yield warning(
      'unlisted-file',
      `Task ${task.id} changes ${unlisted.join(', ')}, which files_modified leaves out.`,
      at('Add it there.'),
    );
  }
  if (task.files.length > SCOPE.idealTaskFiles) {
    const report = task.files.length > SCOPE.taskFiles ? warning : info;
    const message = `Task ${task.id} has ${task.files.length} files; ${SCOPE.idealTaskFiles} are ideal and ${SCOPE.taskFiles} the limit.`;
    yield report('scope-limit', message, at('Split the task.'));
  }
}

function* checkVerify(plan: PhasePlan, task: PhaseTask): Generator<Finding> {
  const commands = verifyCommands(task);
  const at = (hint: string): ReturnType<typeof atTask> => atTask(plan, task, hint);
  if (task.verify && commands.length === 0) {
    const message = `The verify of task ${task.id} is not a command: "${clip(singleLine(task.verify), 60)}".`;
    yield warning('verify-not-runnable', message, at('Give a shell command that exits 0 only when the task is done.'));
  } else if (commands.length > 0 && commands.every(cannotFail)) {
    const hint = 'Only the exit code counts: remove "| tail", "|| true" or "|| echo".';
    yield warning('verify-cannot-fail', `The verify of task ${task.id} exits 0 whatever happens.`, at(hint));
  }
  const folder = commands
    .map((command) => /(?:^|&& )cd ["']?((?:\/|~|[A-Za-z]:)[^\s"']*)/.exec(command)?.[1])
    .find(Boolean);
  if (folder !== undefined) {
    const hint = "Remove it: commands start in the root of the plan's worktree.";
    yield warning(
      'outside-project',
      `The verify of task ${task.id} moves to ${folder}, away from the work that it should check.`,
      at(hint),
    );
  }
}

function* checkCheckpoint(plan: PhasePlan, task: PhaseTask): Generator<Finding> {
  if (plan.autonomous === true) {
    yield warning(
      'human-judgement',
      `Plan ${plan.id} is marked autonomous but task ${task.id} is a checkpoint.`,
      atTask(plan, task, 'Set "autonomous: false".'),
    );
  }
  if (task.kind === 'checkpoint:decision' && decisionOptions(task).length < 2) {
    yield warning(
      'incomplete-task',
      `Decision ${task.id} has fewer than two options.`,
      atTask(plan, task, 'List them under "options".'),
    );
  } else if (!task.action && !task.verify && Object.keys(task.details).length === 0) {
    yield warning(
      'incomplete-task',
      `Checkpoint ${task.id} does not say what the person should do.`,
      atTask(plan, task, 'Add the steps.'),
    );
  }
}
