import type { Command } from 'commander';
import { hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { shellWord } from '../src/views/style.js';
import {
  budgetOption,
  command,
  type FollowOptions,
  followOptions,
  requestOptions,
  type RequestOptions,
} from './command.js';
import { withClient, withRun } from './connect.js';
import { warn } from './errors.js';
import { conclude, follow, runAndFollow, stayWith } from './follow.js';
import { print, savePlan, say } from './output.js';

export function registerRun(program: Command): void {
  const planning = command(
    program,
    'plan [goal|file...]',
    'Plan and publish; run nothing',
    'plan "Prepare a release report" --domain release.domain.yaml --out report.plan.json',
    'plan --domain transport.hddl --problem p01.hddl --json',
  );
  requestOptions(planning).option('--out <file>', 'save the plan; `run FILE` runs exactly that').action(publish);

  const running = command(
    program,
    'run [goal|file...]',
    'Plan and carry out',
    'run refund.plan.yaml --id refunds --input since=2026-03-01',
    'run "Summarise the README" --budget 0.50',
  );
  followOptions(requestOptions(running)).action(async (words: string[], options: RequestOptions & FollowOptions) => {
    const { request, locate } = await (await import('./request.js')).prepare(words.join(' '), options);
    await runAndFollow(request, { ...options, locate });
  });

  command(program, 'retry <run> [task]', 'Continue a failed run, keeping its finished work', 'retry refunds')
    .addOption(budgetOption('a new budget, with what is already spent'))
    .option('--detach', 'start it and return')
    .option('--wait', 'stay until it ends, through approvals')
    .action(async (id: string, taskId: string | undefined, options: FollowOptions & { budget?: number }) => {
      await withRun(id, options, async (run, client) =>
        stayWith(await run.retry({ taskId, budgetUsd: options.budget }), client, options),
      );
    });
}

async function publish(words: string[], options: RequestOptions & { out?: string }): Promise<void> {
  const { request, locate = (diagnostics) => diagnostics } = await (
    await import('./request.js')
  ).prepare(words.join(' '), options);
  const { renderPlan } = await import('../src/views/plan.js');
  await withClient(options, async (client) => {
    const run = await client.start({ ...request, planOnly: true });
    const status = await follow(run, options);
    const diagnostics = locate(status.diagnostics);
    if (status.state === 'failed' && hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
    if (status.state !== 'succeeded') return void conclude(status, options);
    const plan = await run.plan();
    warn(diagnostics);
    if (options.out) await savePlan(plan, options.out, /\.ya?ml$/i.test(options.out) ? 'yaml' : 'json');
    const catalog = options.json ? undefined : await run.catalog();
    print(options, plan, (_, view) => (catalog ? renderPlan(plan, catalog, view) : ''));
    say(
      options.out
        ? `\nSaved. To run exactly this: planwright run ${shellWord(options.out)}`
        : '\nNothing was run. Add --out FILE to save the plan for `planwright run FILE`.',
    );
  });
}
