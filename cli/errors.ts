import { CommanderError } from 'commander';
import { explainFailure } from '../operations/explain.js';
import type { Code } from '../src/plan/codes.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import type { PlanwrightError } from '../src/plan/failure.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { type CommonOptions, EXIT, usageError } from './command.js';
import { print, say, viewOf } from './output.js';

const USAGE_OR_CONFIGURATION = new Set<Code>([
  'usage',
  'file-not-found',
  'unreadable-file',
  'unwritable-file',
  'no-planning-folder',
  'bad-config',
  'bad-connection-setting',
  'no-server',
  'no-temporal',
  'no-worker',
  'not-started',
]);

/** The text of the files that this command has read, by name, so that a diagnostic can quote its line. */
export const sources: Record<string, string> = {};

/** Prints what went wrong and gives the exit code. */
export function report(thrown: unknown, options: CommonOptions): number {
  if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.done;
  if (thrown instanceof CommanderError && thrown.code === 'commander.help' && !options.json) return EXIT.usage;
  const { code, message, hint, diagnostics } = explain(thrown);
  say(renderDiagnostics(diagnostics, { ...viewOf(process.stderr), sources }));
  if (process.env['PLANWRIGHT_DEBUG']) console.error(thrown);
  if (options.json) print(options, { ok: false, error: { code, message, hint }, diagnostics }, () => '');
  return USAGE_OR_CONFIGURATION.has(code) ? EXIT.usage : EXIT.failed;
}

/** Prints problems that do not stop the command. */
export function warn(diagnostics: Diagnostic[]): void {
  if (diagnostics.length > 0) say(`${renderDiagnostics(diagnostics, { ...viewOf(process.stderr), sources })}\n`);
}

export function explain(thrown: unknown): PlanwrightError {
  if (thrown instanceof CommanderError) {
    const message = thrown.code === 'commander.help' ? 'A command is needed.' : thrown.message.replace(/^error: /, '');
    return usageError(message, 'Add --help to see the commands, their options and an example.');
  }
  return explainFailure(thrown);
}
