import { type Command, Option } from 'commander';
import type { RunSummary, TaskDetails } from '../client.js';
import { findRun } from '../operations/operation.js';
import { withData } from '../operations/record.js';
import type { Json } from '../src/plan/json.js';
import { renderTaskLine } from '../src/views/status.js';
import { fit, paragraphs, quoted, section, table, type ViewOptions, widthOf } from '../src/views/style.js';
import { oneLine, plural, seconds, usd } from '../src/text/format.js';
import { renderWaiting } from '../src/views/waiting.js';
import { conclude, follow, printStatus } from './follow.js';
import { type Invocation, operationCommand } from './operation.js';
import { jsonText, print, viewOf } from './output.js';

export function registerInspect(program: Command): void {
  operationCommand<'status', { watch?: boolean; wait?: boolean }>(
    program,
    'status',
    {
      usage: '[run]',
      examples: ['status', 'status refunds --watch'],
      options: [
        new Option('--watch', 'follow it to its end'),
        new Option('--wait', 'return when it has ended, or when nothing more can happen without a person'),
      ],
    },
    async ({ input, options, context, perform }) => {
      const { json, watch, wait } = options;
      if (!watch && !wait) return printStatus((await perform()).result, options);
      conclude(await follow(await findRun(context, input.run), { json, wait: !wait, ask: !wait }), options);
    },
  );

  operationCommand(
    program,
    'list',
    { usage: '', examples: ['list --waiting'], flags: { offset: '--offset <n>' } },
    async ({ input, options, perform }) => {
      const { result: runs } = await perform();
      const none = input.waiting ? 'No run waits for a person.' : 'No runs yet. Start one with `planwright run`.';
      print(options, runs, (_, view) => (runs.length > 0 ? renderRuns(runs, view) : none));
    },
  );

  operationCommand(
    program,
    'result',
    { usage: '[run]', examples: ['result refunds'] },
    async ({ input, options, context, perform }) => {
      const status = await (await findRun(context, input.run)).wait();
      if (status.state !== 'succeeded') return conclude(status, options);
      return print({ json: true }, (await perform({ run: status.id })).json, () => '');
    },
  ).description("Wait for a run and print its plan's outputs");

  operationCommand(
    program,
    'show',
    {
      usage: '<task> [task]',
      examples: ['show refunds review', 'show review', 'show refunds plan'],
      flags: { run: null, version: null },
    },
    show,
  ).usage('[options] [run] <task>');
}

async function show({ args, options, context, perform }: Invocation<'show', object>): Promise<void> {
  const [id, taskId] = [args.at(-2), args.at(-1)];
  const { result: shown } = await perform({ run: id, task: taskId });
  if (options.json) return print(options, shown, () => '');
  const run = await findRun(context, id);
  const [question] = (await run.questions({ taskId })).items;
  const view = viewOf(process.stdout);
  const asked = question
    ? [renderWaiting(run.id, await withData(run, question), { ...view, maxDataLines: Infinity })]
    : [];
  if ('taskId' in shown) return print(options, shown, () => paragraphs([renderTask(shown, view)], asked));
  const [catalog, { renderPlan }] = await Promise.all([run.catalog(), import('../src/views/plan.js')]);
  print(options, shown, () => paragraphs([renderPlan(shown, catalog, { ...view, maxTasks: 5000 })], asked));
}

function renderRuns(runs: RunSummary[], view: ViewOptions): string {
  const rows = runs.map(({ id, state, waiting, startedAt, spentUsd, goal }) => [
    oneLine(id),
    waiting > 0 ? `${state} (${plural(waiting, 'question')})` : state,
    `${seconds(Math.max(1, Math.round((Date.now() - Date.parse(startedAt)) / 1000)))} ago`,
    usd(spentUsd),
    fit(goal, widthOf(view) - 60),
  ]);
  return table([['RUN', 'STATE', 'STARTED', 'SPENT', 'GOAL'], ...rows], '').join('\n');
}

function renderTask(task: TaskDetails, view: ViewOptions): string {
  const { attempts, costUsd, startedAt, endedAt, inputs, output, errors = [] } = task;
  const facts = [
    plural(attempts, 'attempt'),
    startedAt !== undefined && `started ${new Date(startedAt).toISOString()}`,
    startedAt !== undefined && endedAt !== undefined && `took ${seconds((endedAt - startedAt) / 1000)}`,
    costUsd !== undefined && `cost ${usd(costUsd)}`,
  ];
  const value = (shown: Json | undefined): string[] =>
    shown === undefined ? [] : [jsonText(shown).replace(/^/gm, '  ')];
  const problems = errors.flatMap(({ code, message, hint }) =>
    quoted(`${message} [${code}]${hint ? `\nhint: ${hint}` : ''}`, '  ', 200),
  );
  return paragraphs(
    [renderTaskLine(task, view), `${facts.filter(Boolean).join(', ')}.`],
    // Those of an open gate hold its first prompt and data, which an edit may have replaced.
    section('Inputs', value(task.data === undefined ? inputs : undefined)),
    section('Output', value(output)),
    section('Errors', problems),
  );
}
