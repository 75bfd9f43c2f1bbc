import { type Command, Option } from 'commander';
import type { PHASE_RUNS } from '../operations/phases.js';
import { checkFollowOptions, EXIT, type FollowOptions, stayOptions } from './command.js';
import { operationCommand } from './operation.js';
import { print } from './output.js';

const FLAGS = {
  dir: '--dir <folder>',
  id: '--id <id>',
  dialect: '--dialect <name>',
  discovery: '--discovery <level>',
  research: '--research <file>',
  report: '--report <file>',
  agent: '--agent <name>',
  setup: '--setup <command>',
  check: '--check <command>',
  repairs: '--repairs <n>',
  branch: '--branch <name>',
  rounds: '--rounds <n>',
  dryRun: '--dry-run',
  maxParallel: '--max-parallel <count>',
  timeout: '--timeout <duration>',
  confirm: '--confirm <name>',
};

function addRun(
  parent: Command,
  name: keyof typeof PHASE_RUNS,
  usage: string,
  ...examples: [string, ...string[]]
): void {
  operationCommand<typeof name, FollowOptions>(
    parent,
    name,
    { usage, examples, flags: FLAGS, options: stayOptions() },
    async ({ options, context, perform }) => {
      checkFollowOptions(options);
      const [{ followPhaseRun }, { result }] = await Promise.all([import('./phase-runs.js'), perform()]);
      await followPhaseRun(name.replace('phase_', ''), result, await context.client(), options);
    },
  );
}

export function registerPhase(program: Command): void {
  const phase = program.command('phase').description('Plan, check, run and verify the phases of a .planning folder');
  operationCommand<'phase_check', { all?: boolean }>(
    phase,
    'phase_check',
    {
      usage: '[dir]',
      examples: ['phase check', 'phase check .planning/phases/02-search --strict'],
      options: [new Option('--all', 'show every warning and remark')],
    },
    async ({ options, perform }) => {
      const [{ renderPhaseReport }, { result }] = await Promise.all([import('../src/phases/view.js'), perform()]);
      print(options, result, (_, view) => renderPhaseReport(result, { ...view, all: options.all }));
      process.exitCode = result.ok ? EXIT.done : EXIT.failed;
    },
  );
  addRun(phase, 'phase_plan', '[phase]', 'phase plan 2', 'phase plan 3 --goal "Users can export notes"');
  addRun(phase, 'phase_revise', '[phase]', 'phase revise 2', 'phase revise 2 --report check.md');
  addRun(phase, 'phase_run', '[phase]', 'phase run 2', 'phase run 2 --setup "npm ci" --branch search');
  addRun(phase, 'phase_auto', '[phase]', 'phase auto 2 --yes --budget 20');
  addRun(phase, 'phase_verify', '[phase]', 'phase verify 2');
  addRun(phase, 'phase_gaps', '[phase]', 'phase gaps 2');
  addRun(phase, 'phase_complete', '<phase>', 'phase complete 2');
  addRun(program, 'roadmap', '[goal]', 'roadmap "A notes app with search"', 'roadmap');
}
