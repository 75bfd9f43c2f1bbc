import { CommanderError } from 'commander';
import type { Code } from '../src/plan/codes.js';
import { type Diagnostic, messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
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

/** By its gRPC status, without loading Temporal's client to ask. */
function isUnavailable(thrown: unknown): boolean {
  return thrown instanceof Error && (('code' in thrown && thrown.code === 14) || isUnavailable(thrown.cause));
}

export function explain(thrown: unknown): PlanwrightError {
  if (thrown instanceof PlanwrightError) return thrown;
  if (thrown instanceof CommanderError) {
    const message = thrown.code === 'commander.help' ? 'A command is needed.' : thrown.message.replace(/^error: /, '');
    return usageError(message, 'Add --help to see the commands, their options and an example.');
  }
  if (thrown instanceof Error && thrown.name === 'NamespaceNotFoundError') {
    return new PlanwrightError('bad-connection-setting', thrown.message, {
      hint: 'Set TEMPORAL_NAMESPACE to one that the server has, or create it with `temporal operator namespace create`.',
    });
  }
  if (isUnavailable(thrown)) {
    return new PlanwrightError('no-server', `The Temporal server stopped answering: ${messageOf(thrown)}`, {
      hint: 'Runs are kept. Try again when it is back; `planwright doctor` checks the connection.',
    });
  }
  const cause = thrown instanceof Error && thrown.cause ? ` (${messageOf(thrown.cause)})` : '';
  return new PlanwrightError('unexpected', messageOf(thrown) + cause, {
    hint: '`planwright doctor` checks the set-up, and PLANWRIGHT_DEBUG=1 shows where this came from.',
  });
}
