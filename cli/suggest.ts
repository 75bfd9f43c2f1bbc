import type { Command } from 'commander';
import type { Suggestion } from '../src/engine/memory/index.js';
import { own } from '../src/plan/json.js';
import { fit, table } from '../src/views/style.js';
import { command, type CommonOptions, usageError } from './command.js';
import { readQuotable, withServices } from './connect.js';
import { openMemory, reported } from './memory.js';
import { print } from './output.js';

interface Suggested {
  confidence: number;
  tasks: { taskId: string; tool: string; dependsOn: string[] }[];
  from: { id: string; goal: string; likeness: number }[];
}

export function registerSuggest(program: Command): void {
  command(
    program,
    'suggest [goal]',
    'Suggest tools and their order from remembered plans, with no model',
    'suggest "Email the sales of May to finance"',
    'suggest --goals goals.json --json',
  )
    .option('--goals <file>', 'a JSON list of goals')
    .action(suggest);
}

const rounded = (share: number): number => Math.round(share * 1000) / 1000;

function documentOf({ confidence, calls, parents, from }: Suggestion): Suggested {
  const idAt = (place: number): string => `t${place + 1}`;
  return {
    confidence: rounded(confidence),
    tasks: calls.map((tool, at) => ({ taskId: idAt(at), tool, dependsOn: parents[at]!.map(idAt) })),
    from: from.map(({ plan: { id, goal }, likeness }) => ({ id, goal, likeness: rounded(likeness) })),
  };
}

function render({ confidence, tasks, from }: Suggested): string {
  if (tasks.length === 0) return 'No remembered plan and no tool is like this goal.';
  return [
    `Confidence ${Math.round(confidence * 100)}%`,
    ...table(
      tasks.map(({ taskId, tool, dependsOn }) => [
        taskId,
        fit(tool, 60),
        dependsOn.length > 0 ? `after ${dependsOn.join(', ')}` : '',
      ]),
    ),
    from.length > 0 ? 'Drawn from:' : "Drawn from the tools' descriptions alone.",
    ...table(from.map(({ id, goal }) => [id, fit(goal, 80)])),
  ].join('\n');
}

async function suggest(goal: string | undefined, options: CommonOptions & { goals?: string }): Promise<void> {
  const [{ goalSchema, readGoalsFile }, { toolAllowed }, { readValue }, { matchesAny }] = await Promise.all([
    import('../src/engine/memory/files.js'),
    import('../src/engine/constraints.js'),
    import('../src/sources/document/index.js'),
    import('../src/engine/catalog.js'),
  ]);
  const { goals: file } = options;
  if ((goal === undefined) === (file === undefined))
    throw usageError('Give a goal or --goals, and not both.', 'planwright suggest "GOAL"');
  if (goal?.trim() === '') throw usageError('The goal is empty.', 'Say what you want done.');
  const goals =
    file === undefined
      ? [reported(readValue(goal, goalSchema))]
      : reported(readGoalsFile(await readQuotable(file), file));
  const suggestions = await withServices(options, async (services) => {
    const catalog = await services.catalog();
    const memory = reported(await (await openMemory(services)).indexed(catalog));
    // A remembered tool may be one that only the workers have.
    const allowed = (name: string): boolean => {
      const tool = own(catalog.tools, name);
      return tool
        ? !tool.internal && toolAllowed(tool, catalog.constraints)
        : !matchesAny(catalog.constraints.denyTools, name);
    };
    const found: Suggested[] = [];
    for (const one of goals) found.push(documentOf(await memory.suggest(one, allowed)));
    return found;
  });
  const texts = (): string[] =>
    suggestions.map((one, at) => (file ? `${fit(goals[at]!, 100)}\n${render(one)}` : render(one)));
  print(options, file === undefined ? suggestions[0] : { suggestions }, () => texts().join('\n\n'));
}
