// What a coding agent is told about one task, and what a person is asked at a checkpoint.
import { bullets, paragraphs } from './markdown.js';
import { verifyCommands } from './plan-reader.js';
import { contextBlocks } from './planning/prompt.js';
import type { Target } from './planning/proposal.js';
import { isCheckpoint, type PhasePlan, type PhaseTask, workTasks } from './types.js';

/** A test-driven task is done in two halves. */
export type Stage = 'whole' | 'red' | 'green';

const STAGES: Record<Stage, string> = {
  whole: 'Do this task, and no other task of the plan. It counts as done only when the commands below exit 0.',
  red: 'RED: write only the tests for this task, and none of the code that they test. The commands below must then fail.',
  green:
    'GREEN: the failing tests for this task are committed. Write the code that makes the commands below exit 0, and do not weaken the tests.',
};

export const RULES = `You are in a git worktree of your own. Change only the files that the task needs.
Do not commit, switch branches, or write SUMMARY, STATE or ROADMAP files: Planwright does that after it has checked your work.
An earlier attempt may have left part of the work here. The project's own tests must still pass afterwards.
Do not change an existing test, or the command that runs the tests, unless the task names it: such work waits for a person.
End with a short report. Begin a line with "Issue:" for each thing that you left out or did otherwise than asked, or with "Blocked:" if you could not finish.`;

const titled = (title: string, text: string | undefined): string | undefined =>
  text?.trim() ? `# ${title}\n${text.trim()}` : undefined;

export function agentPrompt({ phase }: Target, plan: PhasePlan, task: PhaseTask, stage: Stage): string {
  const { head = '' } = plan.source ?? {};
  const commands = verifyCommands(task);
  const isWholePlan = plan.tasks.length === 0;
  return paragraphs(
    `Task ${task.id}: ${task.name}`,
    STAGES[stage],
    titled('Files', bullets(task.files, '')),
    titled('Action', task.action),
    ...Object.entries(task.details).map(([tag, text]) => titled(tag.replaceAll(/[-_]/g, ' '), text)),
    titled('Commands that Planwright will run', commands.join('\n')),
    titled('Done when', task.done),
    ...contextBlocks(phase.context),
    titled(
      `Plan ${plan.id}, of which this is part`,
      isWholePlan ? plan.objective : head.replace(/<execution_context>[^]*?<\/execution_context>|<tasks>/g, ''),
    ),
    titled(
      'What must be true after the whole plan',
      bullets([...plan.truths, ...plan.keyLinks.map(({ text }) => text)], ''),
    ),
    titled(
      'Files that the whole plan must leave',
      bullets(
        plan.artifacts.map(({ text, exports, contains, minLines, path }) => {
          const facts = [
            exports.length > 0 && `exports ${exports.join(', ')}`,
            contains.length > 0 && `contains ${contains.join(', ')}`,
            minLines && `at least ${minLines} lines`,
          ];
          return text === path ? [text, ...facts.filter(Boolean)].join('; ') : text;
        }),
        '',
      ),
    ),
    titled('Rules', RULES),
  );
}

/** For a repair of the plan's work as a whole. */
export function planPrompt({ phase }: Target, plan: PhasePlan): string {
  return paragraphs(
    `Plan ${plan.id}: ${plan.objective}`,
    'Its tasks are done and committed, and the latest work of the project is merged in. Keep what they achieved.',
    titled(
      'Its tasks',
      workTasks(plan)
        .map(({ id, name, action }) => `${id}: ${name}\n${action}`)
        .join('\n\n'),
    ),
    ...contextBlocks(phase.context),
    titled('What must stay true', bullets(plan.truths, '')),
    titled('Rules', RULES),
  );
}

export const FAILED_CHECK = '# The work that is here failed its check';

export function repairPrompt(prompt: string, why: string, count: number, most: number): string {
  return paragraphs(
    prompt,
    `${FAILED_CHECK}\n${why}`,
    `Mend the cause, and not the check. This is repair ${count} of ${most}.`,
  );
}

/** One line to ask, and the particulars to show below it. */
export function checkpointText(task: PhaseTask): { question: string; particulars: string } {
  const { details } = task;
  if (!isCheckpoint(task)) {
    const question = `Task ${task.id} (${task.name}) has no command that could verify it. Is it done?`;
    return { question, particulars: paragraphs(task.verify, details['acceptance_criteria'], task.done) };
  }
  const fields = ['what-built', 'what-needed', 'context', 'how-to-verify', 'how-to-do', 'instructions'].map(
    (key) => details[key],
  );
  const stated = fields.some(Boolean) ? fields : [task.action, task.verify, task.done];
  return {
    question: details['decision'] || task.name || `Checkpoint ${task.id}`,
    particulars: paragraphs(...new Set(stated)),
  };
}
