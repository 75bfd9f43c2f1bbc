// Starting a run, staying with it, and turning how it stands into output and an exit code.
import type { Context } from '../operations/operation.js';
import type { Run } from '../operations/runs.js';
import { startRun } from '../operations/start.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import type { RunRequest } from '../src/contract/messages.js';
import { ENDED_STATES, needsPerson, type RunStatus } from '../src/contract/status.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { nextSteps, renderStatus } from '../src/views/status.js';
import { paragraphs, shellWord } from '../src/views/style.js';
import { oneLine } from '../src/text/format.js';
import { checkFollowOptions, type CommonOptions, EXIT, type FollowOptions } from './command.js';
import { withContext } from './connect.js';
import { sources } from './errors.js';
import { interactive, print, say } from './output.js';

export interface Following extends FollowOptions {
  /** Default: on a terminal. */
  ask?: boolean;
  /** Adds files and lines to the diagnostics that the worker gave. */
  locate?: (diagnostics: Diagnostic[]) => Diagnostic[];
}

/** Starts the request, follows it, prints its status and sets the exit code. */
export function runAndFollow(request: RunRequest, options: Following): Promise<RunStatus> {
  checkFollowOptions(options);
  return withContext(options, async (context) => {
    const run = await startRun({ ...request, acceptPlan: options.yes }, options.id, context);
    return stayWith(run, context, options);
  });
}

/** `runAndFollow` for a run that has been started. */
export async function stayWith(
  run: Run,
  context: Pick<Context, 'client' | 'remote'>,
  options: Following,
): Promise<RunStatus> {
  say(
    `${run.attached ? 'Attached to the existing run' : 'Started run'} ${oneLine(run.id)}${run.url ? `: ${run.url}` : ''}`,
  );
  if (!options.detach) return conclude(await follow(run, options), options);
  const session = context.remote ? undefined : (await context.client()).session;
  const polled = (await session?.expectsWorker()) ?? true;
  if (session && !polled) say(`No worker is polling task queue "${session.taskQueue}". ${session.howToGetWorker()}`);
  const status = polled ? await run.status().catch(() => run.outline()) : await run.outline();
  print(options, status, () => `${oneLine(run.id)}`);
  say(`Follow it: planwright status ${shellWord(run.id)} --watch`);
  return status;
}

/** Shows progress and asks questions on stderr, until the run ends, needs someone else, or Ctrl-C is pressed. */
export async function follow(run: Run, options: Following): Promise<RunStatus> {
  const onTerminal = interactive(options);
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort();
  process.once('SIGINT', interrupt);
  const { createProgress } = await import('./progress.js');
  const progress = await createProgress(run, { live: onTerminal, showGates: options.wait === true });
  const questions =
    onTerminal && options.ask !== false ? new (await import('./questions.js')).Questions(run, interrupt) : undefined;
  let latest: RunStatus | undefined;
  try {
    for await (latest of run.watch(interrupted.signal)) {
      if (ENDED_STATES.has(latest.state)) break;
      await progress.show(latest);
      if (await questions?.askNext(latest)) continue;
      if (!options.wait && needsPerson(latest)) break;
    }
    if (latest) await progress.show(latest);
  } catch (thrown) {
    if (!interrupted.signal.aborted) throw thrown;
  } finally {
    progress.end();
    process.off('SIGINT', interrupt);
  }
  if (interrupted.signal.aborted) {
    const id = shellWord(run.id);
    say(
      `\nDetached. The run goes on.\n  Come back: planwright status ${id} --watch\n  Stop it:   planwright cancel ${id}`,
    );
  }
  return latest ?? run.outline();
}

/** Prints the status and sets the exit code by it. */
export function conclude(status: RunStatus, options: Following): RunStatus {
  const located = { ...status, diagnostics: options.locate?.(status.diagnostics) ?? status.diagnostics };
  process.exitCode = exitCodeOf(status);
  if (options.json || process.exitCode !== EXIT.interrupted) printStatus(located, options);
  if (options.json && process.exitCode === EXIT.waiting)
    say(paragraphs([renderStatus(status, { maxTasks: 0 })], hintLines(status)));
  return located;
}

export function exitCodeOf(status: RunStatus): number {
  if (ENDED_STATES.has(status.state)) return status.state === 'succeeded' ? EXIT.done : EXIT.failed;
  return needsPerson(status) ? EXIT.waiting : EXIT.interrupted;
}

export function printStatus(status: RunStatus, options: CommonOptions): void {
  const { state, error } = status;
  // A forecast is no news once the run has succeeded.
  const diagnostics = status.diagnostics.filter(({ code }) => state !== 'succeeded' || !code.startsWith('may-exceed-'));
  // An invalid plan's error is the first of its diagnostics.
  const repeated = diagnostics.some(({ severity, code }) => severity === 'error' && code === error?.code);
  print(options, status, (_, view) =>
    paragraphs(
      diagnostics.length > 0 ? [renderDiagnostics(diagnostics, { ...view, sources })] : [],
      [renderStatus(repeated ? { ...status, error: undefined } : status, view)],
      hintLines(status),
    ),
  );
}

function hintLines(status: RunStatus): string[] {
  return nextSteps(status).map(({ purpose, command }) => `${purpose}: ${command}`);
}
