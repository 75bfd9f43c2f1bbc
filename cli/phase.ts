import { type Command, Option } from 'commander';
import {
  asCount,
  asSeconds,
  budgetOption,
  collect,
  command,
  type CommonOptions,
  EXIT,
  followOptions,
} from './command.js';
import { print } from './output.js';
import type { PhaseCommandOptions } from './phase-runs.js';

const THE_PHASE = "the phase's number or folder";

function throughEngine(target: Command): Command {
  return followOptions(target).option('--dir <folder>', 'the planning folder (default: .planning)');
}

function mayUseModel(target: Command): Command {
  return target
    .addOption(budgetOption())
    .addOption(new Option('--dialect <name>', "the file format (default: the folder's own)").choices(['pbr', 'gsd']));
}

async function check(dir: string, options: CommonOptions & { strict?: boolean; all?: boolean }): Promise<void> {
  const [{ checkFolder }, { renderPhaseReport }] = await Promise.all([
    import('../src/phases/io/folder.js'),
    import('../src/phases/view.js'),
  ]);
  const report = checkFolder(dir, options);
  print(options, report, (_, view) => renderPhaseReport(report, { ...view, all: options.all }));
  process.exitCode = report.ok ? EXIT.done : EXIT.failed;
}

export function registerPhase(program: Command): void {
  const phase = program.command('phase').description('plan, check, run and verify the phases of a .planning folder');
  const verb = (name: string, description: string, ...examples: [string, ...string[]]): Command =>
    throughEngine(command(phase, name, description, ...examples))
      .argument(
        name === 'complete' ? '<phase>' : '[phase]',
        name === 'complete' ? THE_PHASE : `${THE_PHASE} (default: the first open one)`,
      )
      .action(async (wanted: string | undefined, options: PhaseCommandOptions) => {
        await (await import('./phase-runs.js')).startPhaseCommand(name, wanted, options);
      });

  command(
    phase,
    'check',
    'check plans by rule, with no server and no model',
    'phase check',
    'phase check .planning/phases/02-search --strict',
  )
    .argument('[dir]', 'a .planning folder or one phase', '.planning')
    .option('--strict', 'make house rules and repairable syntax errors')
    .option('--all', 'show every warning and remark')
    .action(check);

  mayUseModel(
    verb(
      'plan',
      "write a phase's plans from its goal, CONTEXT and research",
      'phase plan 2',
      'phase plan 3 --goal "Users can export notes"',
    ),
  )
    .option('--goal <text>', "in place of the roadmap's")
    .addOption(
      new Option('--discovery <level>', '0 skips research, 1 reads it, 2 requires it, 3 reads all of it').choices([
        '0',
        '1',
        '2',
        '3',
      ]),
    )
    .option('--research <file>', 'one more research document; repeatable', collect);

  mayUseModel(
    verb(
      'revise',
      "mend a phase's plans from a checker's findings",
      'phase revise 2',
      'phase revise 2 --report check.md',
    ),
  )
    .option('--report <file>', "another checker's report")
    .option('--mechanical', 'make only the fixes that need no model');

  verb(
    'run',
    "carry out a phase's plans with a coding agent, each in a git worktree",
    'phase run 2',
    'phase run 2 --setup "npm ci" --wait',
  )
    .option('--agent <name>', 'a configured command agent (default: the only one, or "developer")')
    .option('--setup <command>', 'run this in each worktree first')
    .option('--max-parallel <count>', 'the most steps at once', asCount)
    .option('--timeout <duration>', "the limit on a task's verify commands (default: 10m)", asSeconds)
    .addOption(budgetOption());

  verb('verify', "check a phase's must-haves against the code, and write its VERIFICATION file", 'phase verify 2')
    .option('--confirm <name>', 'record that this person has checked what no rule can')
    .option('--timeout <duration>', 'the limit on all of the checks (default: 10m)', asSeconds);

  mayUseModel(verb('gaps', 'write plans that close the gaps in the VERIFICATION file', 'phase gaps 2'));

  verb('complete', 'mark a phase complete in ROADMAP and STATE', 'phase complete 2').option(
    '--force',
    'even if it has unfinished plans or did not pass verification',
  );

  mayUseModel(
    throughEngine(
      command(
        program,
        'roadmap',
        'divide a goal into phases, or record the dependencies between them',
        'roadmap "A notes app with search"',
        'roadmap',
      ),
    ),
  )
    .argument('[goal]', 'what to build; its phases are added to those that exist')
    .action(async (goal: string | undefined, options: PhaseCommandOptions) => {
      await (await import('./phase-runs.js')).startPhaseCommand('roadmap', undefined, { ...options, goal });
    });
}
