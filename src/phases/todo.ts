// One piece of work with no plan file, taken through the same steps as a plan of a phase.
import { literal, outputTemplate } from '../plan/expressions/index.js';
import { jsonCopy, type JsonObject } from '../plan/json.js';
import { DEFAULTS } from '../plan/defaults.js';
import { RULES } from './briefing.js';
import { paragraphs } from './markdown.js';
import { PLANNING_DIR } from './options.js';
import { earlierFailure, mergeTimeout } from './running/sub-plan.js';

export interface Todo {
  id: string;
  title: string;
  body: string;
  files: string[];
}

/** `worker` is a configured agent, or the tools of a model. Gives a sub-plan. */
export function todoInWorktree(
  { id, title, body, files }: Todo,
  worker: { agent?: string; tools?: string[] },
): JsonObject {
  const { agent, tools } = worker;
  const cwd = outputTemplate('open', '.cwd');
  const name = `todo-${id}`;
  const place = { dir: PLANNING_DIR, name, branch: outputTemplate('open', '.branch') };
  const inputs = { goal: literal(paragraphs(`# ${title}`, body, `## Rules\n${RULES}`)), tools };
  const author = { agent, inputs };
  const commit = { task: name, key: 'work', resumable: true, red: false, subject: literal(`feat: ${title}`) };
  const step = (taskId: string, after: string | undefined, task: object): object => ({
    taskId,
    dependsOn: after && [after],
    type: 'tool',
    ...task,
  });
  return jsonCopy({
    tasks: [
      step('open', undefined, { tool: 'phase_open', inputs: { dir: PLANNING_DIR, name, summaries: [] } }),
      step('work', 'open', {
        type: 'agent',
        agent,
        idempotent: true,
        when: '${{ !("work" in tasks.open.output.done) }}',
        inputs: { ...inputs, goal: inputs.goal + earlierFailure('work'), cwd },
      }),
      step('commit', 'work', {
        tool: 'phase_check',
        inputs: {
          ...place,
          ...commit,
          cwd,
          author,
          said: outputTemplate('work', '.orValue("")'),
          commands: [],
          files: [],
          artifacts: [],
        },
      }),
      step('merge', 'commit', {
        tool: 'todo_merge',
        timeout: mergeTimeout(DEFAULTS.timeoutSeconds, 1),
        inputs: { ...place, author, title: literal(title), text: literal(title), files: literal(files) },
      }),
    ],
    outputs: { check: outputTemplate('merge', '.check'), issues: outputTemplate('merge', '.issues') },
  });
}
