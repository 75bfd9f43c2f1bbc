import { basename } from 'node:path';
import type { Command } from 'commander';
import { type Diagnostic, errorsIn, hasErrors } from '../src/plan/diagnostics.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { renderStatus } from '../src/views/status.js';
import { paragraphs } from '../src/views/style.js';
import { oneLine, plural } from '../src/views/text.js';
import { asCount, collect, command, EXIT, inputOptions, type InputOptions } from './command.js';
import { sources, warn } from './errors.js';
import { exitCodeOf } from './follow.js';
import { print } from './output.js';

export function registerCheck(program: Command): void {
  inputOptions(
    command(
      program,
      'validate <file>',
      'Report every problem in a plan, domain or configuration file',
      'validate refund.plan.yaml',
    ),
  ).action(validate);
  inputOptions(
    command(program, 'estimate <file>', 'Estimate cost and time', 'estimate refund.plan.yaml --json'),
  ).action(estimate);
  inputOptions(
    command(
      program,
      'simulate <file>',
      'Run the scheduler on a virtual clock',
      'simulate refund.plan.yaml --fail review',
    ),
  )
    .option('--fail <task>', 'make this task fail; repeatable', collect)
    .option('--seed <number>', 'another draw of durations and branches', asCount)
    .action(dryRun);
}

async function validate(file: string, options: InputOptions): Promise<void> {
  const diagnostics = await problemsIn(file, options);
  const ok = !hasErrors(diagnostics);
  const errors = errorsIn(diagnostics).length;
  print(options, { ok, diagnostics }, (paint, view) =>
    paragraphs(diagnostics.length > 0 ? [renderDiagnostics(diagnostics, { ...view, sources })] : [], [
      ok ? paint.green(`${oneLine(file)} is valid.`) : paint.red(`${oneLine(file)} has ${plural(errors, 'error')}.`),
    ]),
  );
  process.exitCode = ok ? EXIT.done : EXIT.failed;
}

async function problemsIn(file: string, options: InputOptions): Promise<Diagnostic[]> {
  const { checkFile, readSource } = await import('./plan-files.js');
  if (/(^|\.)domain\.\w+$/i.test(basename(file))) {
    return (await import('../src/sources/domain/index.js')).readDomainFile(await readSource(file), file).diagnostics;
  }
  if (/^planwright\.config\.\w+$/i.test(basename(file))) {
    const [{ readDocument }, { configSchema }] = await Promise.all([
      import('../src/sources/document/index.js'),
      import('../src/adapters/config/index.js'),
    ]);
    return readDocument(await readSource(file), configSchema, file).diagnostics;
  }
  return (await checkFile(file, { ...options, quick: true })).diagnostics;
}

async function estimate(file: string, options: InputOptions): Promise<void> {
  const [{ checkFile, priced }, { renderEstimate }] = await Promise.all([
    import('./plan-files.js'),
    import('../src/views/estimate.js'),
  ]);
  const { plan, estimate: estimation, diagnostics } = priced(await checkFile(file, options));
  process.exitCode = hasErrors(diagnostics) ? EXIT.failed : EXIT.done;
  warn(diagnostics);
  const { schedule, criticalPath, tasks } = estimation;
  print(options, { ...estimation.estimate, schedule, criticalPath, tasks, diagnostics }, (_, view) =>
    renderEstimate(plan, estimation, view),
  );
}

async function dryRun(file: string, options: InputOptions & { fail?: string[]; seed?: number }): Promise<void> {
  const [{ checkFile, priced }, { simulate }] = await Promise.all([
    import('./plan-files.js'),
    import('../src/engine/estimator/index.js'),
  ]);
  const { plan, catalog, learned, diagnostics } = priced(await checkFile(file, options));
  const status = simulate(plan, catalog, { fail: options.fail, seed: options.seed, learned });
  warn(diagnostics);
  print(options, status, (_, view) => renderStatus(status, view));
  process.exitCode = hasErrors(diagnostics) ? EXIT.failed : exitCodeOf(status);
}
