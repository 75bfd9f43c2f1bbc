// `audit`, `watch` and `inbox`.
import { type Command, Option } from 'commander';
import type { Result } from '../operations/index.js';
import type { RunEvent } from '../src/contract/record.js';
import { AUDIT_COLUMNS, auditRow, renderAudit, renderEvent } from '../src/views/record.js';
import { commandLine, fit, paragraphs, table, type ViewOptions, widthOf } from '../src/views/style.js';
import { oneLine, plural, thousands } from '../src/text/format.js';
import { EXIT } from './command.js';
import { exitCodeOf } from './follow.js';
import { type Invocation, operationCommand } from './operation.js';
import { jsonText, print, say, viewOf } from './output.js';

type Formatted = { format?: 'text' | 'jsonl' | 'csv' };

export function registerRecord(program: Command): void {
  const format = (...formats: string[]): Option =>
    new Option('--format <format>', 'default: text').choices(['text', ...formats]).conflicts('json');
  operationCommand(
    program,
    'inbox',
    {
      usage: '[run]',
      examples: ['inbox', 'inbox refunds --limit 500 --json'],
      flags: { offset: '--offset <n>', task: null },
    },
    async ({ input, options, perform }) => {
      const { result } = await perform();
      print(options, result, (_, view) => renderInbox(result, input, view));
    },
  );
  operationCommand(
    program,
    'audit',
    {
      usage: '[run]',
      examples: ['audit refunds', 'audit refunds --format csv > refunds.csv'],
      flags: { after: '--after <seq>' },
      options: [format('jsonl', 'csv')],
    },
    audit,
  );
  operationCommand(
    program,
    'watch',
    {
      usage: '[run]',
      examples: ['watch refunds', 'watch refunds --format jsonl --after 120'],
      flags: { after: '--after <seq>' },
      options: [format('jsonl')],
    },
    watch,
  );
}

const jsonLine = (event: RunEvent): string => `${jsonText(event, 0)}\n`;

async function audit({ options, perform }: Invocation<'audit', Formatted>): Promise<void> {
  const { result } = await perform();
  const { events } = result;
  if (options.format === 'jsonl') {
    for (const event of events) process.stdout.write(jsonLine(event));
  } else if (options.format === 'csv') {
    const { writeCsv } = await import('../src/plan/csv.js');
    process.stdout.write(writeCsv(events.map(auditRow), { columns: AUDIT_COLUMNS }));
  } else {
    print(options, result, (_, view) => renderAudit(events, view));
  }
}

async function watch({ input, options, perform }: Invocation<'watch', Formatted>): Promise<void> {
  const { run, events } = (await perform()).result;
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort();
  const seen: RunEvent[] = [];
  let after = input.after ?? 0;
  process.once('SIGINT', interrupt);
  // A reader such as `head` may have had enough.
  process.stdout.once('error', interrupt);
  try {
    for await (const event of events(interrupted.signal)) {
      after = event.seq;
      if (options.json) seen.push(event);
      const stream = options.json ? process.stderr : process.stdout;
      stream.write(options.format === 'jsonl' ? jsonLine(event) : `${renderEvent(event, viewOf(stream))}\n`);
    }
  } catch (thrown) {
    if (!interrupted.signal.aborted) throw thrown;
  } finally {
    process.off('SIGINT', interrupt);
    process.stdout.off('error', interrupt);
  }
  if (options.json) print(options, { events: seen }, () => '');
  if (interrupted.signal.aborted) say(`\nDetached. Go on: ${commandLine('watch', run.id, '--after', String(after))}`);
  process.exitCode = interrupted.signal.aborted ? EXIT.interrupted : exitCodeOf(await run.wait());
}

function renderInbox(
  { items, total }: Result<'inbox'>,
  { run, limit, offset = 0 }: Invocation<'inbox', object>['input'],
  view: ViewOptions,
): string {
  const [first] = items;
  if (!first) return total === 0 ? 'Nothing waits for a person.' : `There are only ${plural(total, 'question')}.`;
  const rows = items.map(({ runId, taskId, reason, message = '', earlier = [] }) => [
    oneLine(runId),
    oneLine(taskId),
    earlier.some(({ type }) => type === 'rejected') ? `${reason}, rejected before` : reason,
    fit(message, widthOf(view) - 45),
  ]);
  const end = offset + items.length;
  const sameList = [...(run === undefined ? [] : [run]), ...(limit === undefined ? [] : ['--limit', String(limit)])];
  const more = end < total ? ` Next: ${commandLine('inbox', ...sameList, '--offset', String(end))}` : '';
  return paragraphs(table([['RUN', 'TASK', 'WAITS FOR', 'QUESTION'], ...rows], ''), [
    items.length === total
      ? `${plural(total, 'question')}.`
      : `${thousands(offset + 1)} to ${thousands(end)} of ${thousands(total)}.${more}`,
    `To read one, with the commands that answer it: ${commandLine('show', first.runId, first.taskId)}`,
  ]);
}
