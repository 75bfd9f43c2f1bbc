import type { Command } from 'commander';
import type { Run, RunSummary, TaskDetails } from '../client.js';
import type { Json } from '../src/plan/json.js';
import { REVIEW_ID } from '../src/plan/statuses.js';
import { renderTaskLine } from '../src/views/status.js';
import { fit, paragraphs, quoted, section, table, type ViewOptions, widthOf } from '../src/views/style.js';
import { oneLine, plural, seconds, usd } from '../src/views/text.js';
import { asCount, command, type CommonOptions } from './command.js';
import { hasNoRuns, withClient, withRun } from './connect.js';
import { conclude, follow, printStatus } from './follow.js';
import { jsonText, print } from './output.js';

export function registerInspect(program: Command): void {
  command(program, 'status [run]', 'Show a run (default: the latest)', 'status', 'status refunds --watch')
    .option('--watch', 'follow it to its end')
    .option('--wait', 'return when it has ended, or when nothing more can happen without a person')
    .action((id: string | undefined, options: CommonOptions & { watch?: boolean; wait?: boolean }) =>
      withRun(id, options, async (run) => {
        const { json, watch, wait } = options;
        if (!watch && !wait) return printStatus(await run.status(), options);
        conclude(await follow(run, { json, wait: !wait, ask: !wait }), options);
      }),
    );

  command(program, 'list', 'List runs, newest first', 'list --waiting')
    .option('--waiting', 'only runs that wait for a person')
    .option('--limit <count>', 'how many (default: 50)', asCount)
    .action(async (options: CommonOptions & { waiting?: boolean; limit?: number }) => {
      const runs = (await hasNoRuns()) ? [] : await withClient(options, (client) => client.list(options));
      const none = options.waiting ? 'No run waits for a person.' : 'No runs yet. Start one with `planwright run`.';
      print(options, runs, (_, view) => (runs.length > 0 ? renderRuns(runs, view) : none));
    });

  command(program, 'result [run]', "Wait for a run and print its plan's outputs", 'result refunds').action(
    (id: string | undefined, options: CommonOptions) =>
      withRun(id, options, async (run) => {
        const status = await run.wait();
        if (status.state !== 'succeeded') return void conclude(status, options);
        print({ json: true }, await run.outputs(), () => '');
      }),
  );

  command(
    program,
    'show <task> [task]',
    "Show a task's inputs, output, errors and attempts",
    'show refunds review',
    'show review',
    'show refunds plan',
  )
    .usage('[options] [run] <task>')
    .action((first: string, second: string | undefined, options: CommonOptions) =>
      withRun(second === undefined ? undefined : first, options, async (run) => {
        if ((second ?? first) === REVIEW_ID) return showPlan(run, options);
        const task = await run.task(second ?? first);
        print(options, task, (_, view) => renderTask(task, view));
      }),
    );
}

async function showPlan(run: Run, options: CommonOptions): Promise<void> {
  const [plan, catalog, { renderPlan }] = await Promise.all([
    run.plan(),
    run.catalog(),
    import('../src/views/plan.js'),
  ]);
  print(options, plan, (_, view) => renderPlan(plan, catalog, { ...view, maxTasks: 5000 }));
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
  const { attempts, costUsd, startedAt, endedAt, inputs, output, data, errors = [] } = task;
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
    section('Inputs', value(inputs)),
    section('To be approved', value(data)),
    section('Output', value(output)),
    section('Errors', problems),
  );
}
