import type { Command } from 'commander';
import { errorsIn, hasErrors } from '../src/plan/diagnostics.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { renderStatus } from '../src/views/status.js';
import { paragraphs } from '../src/views/style.js';
import { oneLine, plural } from '../src/text/format.js';
import { EXIT } from './command.js';
import { sources, warn } from './errors.js';
import { exitCodeOf } from './follow.js';
import { operationCommand } from './operation.js';
import { print } from './output.js';

export function registerCheck(program: Command): void {
  operationCommand(
    program,
    'validate',
    { usage: '<file>', examples: ['validate refund.plan.yaml'] },
    async ({ input, options, perform }) => {
      const { ok, diagnostics } = (await perform()).result;
      const file = oneLine(input.file ?? '');
      print(options, { ok, diagnostics }, (paint, view) =>
        paragraphs(diagnostics.length > 0 ? [renderDiagnostics(diagnostics, { ...view, sources })] : [], [
          ok
            ? paint.green(`${file} is valid.`)
            : paint.red(`${file} has ${plural(errorsIn(diagnostics).length, 'error')}.`),
        ]),
      );
      process.exitCode = ok ? EXIT.done : EXIT.failed;
    },
  );

  operationCommand(
    program,
    'estimate',
    { usage: '<file>', examples: ['estimate refund.plan.yaml --json'] },
    async ({ options, perform }) => {
      const [{ result, json }, { renderEstimate }] = await Promise.all([perform(), import('../src/views/estimate.js')]);
      warn(result.diagnostics);
      print(options, json, (_, view) => renderEstimate(result.plan, result.estimate, view));
      process.exitCode = hasErrors(result.diagnostics) ? EXIT.failed : EXIT.done;
    },
  );

  operationCommand(
    program,
    'simulate',
    {
      usage: '<file>',
      examples: ['simulate refund.plan.yaml --fail review'],
      flags: { fail: '--fail <task>', seed: '--seed <number>' },
    },
    async ({ options, perform }) => {
      const { status, diagnostics } = (await perform()).result;
      warn(diagnostics);
      print(options, status, (_, view) => renderStatus(status, view));
      process.exitCode = hasErrors(diagnostics) ? EXIT.failed : exitCodeOf(status);
    },
  );
}
