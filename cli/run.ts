import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { type Input, perform } from '../operations/index.js';
import type { Context } from '../operations/operation.js';
import { namesFile } from '../operations/paths.js';
import { hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { nearest } from '../src/plan/suggest.js';
import { shellWord } from '../src/views/style.js';
import { checkFollowOptions, type FollowOptions, stayOptions, usageError } from './command.js';
import { warn } from './errors.js';
import { conclude, follow, stayWith } from './follow.js';
import { type Invocation, operationCommand } from './operation.js';
import { print, savePlan, say } from './output.js';

const REQUEST_FLAGS = {
  goal: null,
  domain: '--domain <file>',
  problem: '--problem <file>',
  strategy: '--strategy <name>',
};

export function registerRun(program: Command): void {
  operationCommand(
    program,
    'plan',
    {
      usage: '[goal|file...]',
      examples: [
        'plan "Prepare a release report" --domain release.domain.yaml --out report.plan.json',
        'plan --domain transport.hddl --problem p01.hddl --json',
      ],
      flags: REQUEST_FLAGS,
      options: [new Option('--out <file>', 'save the plan; `run FILE` runs exactly that')],
    },
    publish,
  );

  operationCommand<'run', FollowOptions>(
    program,
    'run',
    {
      usage: '[goal|file...]',
      examples: [
        'run refund.plan.yaml --id refunds --input since=2026-03-01',
        'run "Summarise the README" --budget 0.50',
      ],
      flags: { ...REQUEST_FLAGS, id: '--id <id>', planOnly: null },
      options: stayOptions(),
    },
    async ({ args, input, options, context, perform: start }) => {
      checkFollowOptions(options);
      const { run, locate } = (await start(await subjectOf(args, input, context))).result;
      await stayWith(run, context, { ...options, locate });
    },
  );

  operationCommand<'retry', FollowOptions>(
    program,
    'retry',
    {
      usage: '<run> [task]',
      examples: ['retry refunds', 'retry refunds --plan mended.plan.yaml', 'retry refunds --failed'],
      flags: { file: '--plan <file>' },
      options: stayOptions(),
    },
    async ({ options, context, perform: retry }) => stayWith((await retry()).result.run, context, options),
  );
}

/** A word that is nearly a plan's name must not go to a model as a goal, any more than a mistyped file name. */
async function subjectOf(
  words: string[],
  input: Input<'plan'>,
  context: Context,
): Promise<Pick<Input<'plan'>, 'goal' | 'file' | 'plan'>> {
  const word = words.join(' ');
  const mayBeName =
    /^[\w-]+$/.test(word) && !namesFile(word) && (input.domain ?? input.strategy ?? input.problem) === undefined;
  const known = async (): Promise<string[]> =>
    context.remote?.planNames() ?? Object.keys((await context.services()).config.plans ?? {});
  const names = mayBeName ? await known() : [];
  return names.includes(word) || nearest(word, names) !== undefined ? { plan: word } : goalOrFile(words, input);
}

function goalOrFile(words: string[], { domain, problem, strategy }: Input<'plan'>): { goal?: string; file?: string } {
  const target = words.join(' ');
  if (problem !== undefined || (typeof domain === 'string' && /\.[hp]ddl$/i.test(domain))) return { goal: target };
  if (!target.trim())
    throw usageError(
      'A goal or a plan file is needed.',
      'Give a goal in quotes, or try `planwright init` for a starter.',
    );
  // A folder is no goal either, and must not be sent to a model as one.
  const isPath = namesFile(target) || (domain === undefined && existsSync(target));
  if (!isPath) return { goal: target };
  if (domain === undefined && strategy === undefined) return { file: target };
  throw usageError(
    `${target} is a plan already, so there is nothing for --domain or --strategy to plan.`,
    'Give a goal, or leave them out.',
  );
}

/** It goes by way of `run`, since planning too has progress to show and may ask for a larger budget. */
async function publish({ args, input, options, context }: Invocation<'plan', { out?: string }>): Promise<void> {
  const subject = await subjectOf(args, input, context);
  const { result } = await perform('run', { ...input, ...subject, planOnly: true }, context);
  const { run, locate } = result;
  const status = await follow(run, options);
  const diagnostics = locate?.(status.diagnostics) ?? status.diagnostics;
  if (status.state === 'failed' && hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
  if (status.state !== 'succeeded') return void conclude(status, options);
  const [plan, { renderPlan }] = await Promise.all([run.plan(), import('../src/views/plan.js')]);
  warn(diagnostics);
  if (options.out) await savePlan(plan, options.out, /\.ya?ml$/i.test(options.out) ? 'yaml' : 'json');
  const catalog = options.json ? undefined : await run.catalog();
  print(options, plan, (_, view) => (catalog ? renderPlan(plan, catalog, view) : ''));
  say(
    options.out
      ? `\nSaved. To run exactly this: planwright run ${shellWord(options.out)}`
      : '\nNothing was run. Add --out FILE to save the plan for `planwright run FILE`.',
  );
}
