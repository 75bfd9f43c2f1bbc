// What a run asks of a person, and the commands that answer.
import { GROUP_PREFIX } from '../plan/groups.js';
import { canonical, type Json } from '../plan/json.js';
import type { AnswerReceipt, Waiting, Work } from '../contract/status.js';
import type { Stored } from '../contract/stored.js';
import { commandLine, fit, painter, quoted, table, type ViewOptions } from './style.js';
import { andMore, oneLine, plural, thousands, usd } from '../text/format.js';

export interface WaitingOptions extends ViewOptions {
  /** Of the data at a gate. Default 60. */
  maxDataLines?: number;
}

export const WAITS: Record<Waiting['reason'], string> = {
  review: 'waits for review',
  approval: 'waits for approval',
  decision: 'waits for a decision',
  'unknown-outcome': 'has an unknown outcome',
  'manual-retry': 'failed, and waits to be retried',
  budget: 'does not fit in the budget',
  'retry-at': 'will be tried again',
};
const MOST_ROWS = 20;

const isGroup = (approver: string): boolean => approver.startsWith(GROUP_PREFIX);
const capitalized = (text: string): string => text.replace(/^\w/, (letter) => letter.toUpperCase());

export function describeReceipt({ verdict, taskId, message }: AnswerReceipt): string {
  const about = taskId ? ` (${taskId})` : '';
  return oneLine(`${capitalized(verdict.replace('-', ' '))}${about}${message ? `: ${message}` : '.'}`);
}

/** In whole cents, so that it can be typed. */
export function suggestedBudget({ budgetUsd = 0, likelyUsd = 0 }: Waiting): number {
  // 9.9 * 100 is a little over 990.
  return Math.ceil(Math.max(budgetUsd, likelyUsd) * 100 - 1e-7) / 100;
}

export function canRedo({ work = [] }: Waiting): boolean {
  return work.some(({ again }) => again > 0);
}

/** The commands with which a person ends the wait. */
export function answerCommands(runId: string, waiting: Waiting): string[] {
  const { taskId, reason, gate, options, approvers, barred, quorum = 1, votes = [] } = waiting;
  const command = (verb: string, ...rest: string[]): string => commandLine(verb, runId, ...rest);
  const named = approvers?.find((name) => !isGroup(name) && !votes.includes(name) && name !== barred);
  const voter = named ?? ((quorum > 1 || barred) && !approvers?.some(isGroup) ? 'NAME' : undefined);
  const target = [
    taskId,
    ...(gate === undefined ? [] : ['--gate', gate]),
    ...(voter === undefined ? [] : ['--by', voter]),
  ];
  switch (reason) {
    case 'review':
    case 'approval': {
      const redo = canRedo(waiting) ? [command('approve', ...target, '--redo')] : [];
      return [command('approve', ...target), ...redo, command('reject', ...target)];
    }
    case 'decision':
      return (options ?? []).map((option) => command('approve', ...target, '--data', JSON.stringify(option)));
    case 'unknown-outcome':
    case 'manual-retry':
      return ['--retry', '--done', '--skip'].map((action) => command('resolve', taskId, action));
    case 'budget':
      return [command('budget', '--set', suggestedBudget(waiting).toFixed(2))];
    case 'retry-at':
      return [];
  }
}

/** A list of short items takes a line for each, so that an approver can read a hundred rows. */
function dataText(value: Json): string {
  if (typeof value === 'string') return value;
  const rows = Array.isArray(value) ? value.map((row) => JSON.stringify(row)) : [];
  return rows.length > 0 && rows.every((row) => row.length <= 200)
    ? rows.join('\n')
    : JSON.stringify(value, undefined, 2);
}

function dataLines(stored: Stored, showAll: string, maxLines = 60): string[] {
  if (!('value' in stored)) return [`  Its data has ${plural(stored.bytes, 'byte')}: ${showAll}`];
  if (stored.value === null) return [];
  const lines = quoted(dataText(stored.value), '  ', maxLines);
  return lines.length > maxLines ? [...lines, `  To see it all: ${showAll}`] : lines;
}

/** A list's entries, a map's fields, or the value itself. */
function partsOf(value: Json): string[] {
  if (Array.isArray(value)) return value.map(canonical);
  if (typeof value !== 'object' || value === null) return [canonical(value)];
  return Object.entries(value).map(([key, field]) => `${key}: ${canonical(field)}`);
}

/** Equal entries are counted, so that a row which was doubled shows as added. */
export function without<T>(parts: T[], others: T[]): T[] {
  const counts = new Map<string, number>();
  for (const text of others.map(canonical)) counts.set(text, (counts.get(text) ?? 0) + 1);
  return parts.filter((part) => {
    const text = canonical(part);
    const count = counts.get(text) ?? 0;
    counts.set(text, count - 1);
    return count <= 0;
  });
}

/** What an edit took out and put in. Nothing, unless both values are at hand. */
export function editLines(before: Stored | undefined, after: Stored | undefined, options: WaitingOptions): string[] {
  if (!before || !after || !('value' in before && 'value' in after)) return [];
  const { red, green } = painter(options);
  const { maxDataLines = MOST_ROWS } = options;
  const [old, now] = [partsOf(before.value), partsOf(after.value)];
  const list = (parts: string[], mark: string): string[] => [
    ...parts.slice(0, maxDataLines).map((part) => `  ${mark} ${fit(part, 2000)}`),
    ...andMore(parts.length - maxDataLines),
  ];
  return [...list(without(old, now), '-').map(red), ...list(without(now, old), '+').map(green)];
}

function editSection({ edit, data }: Waiting, options: WaitingOptions): string[] {
  if (!edit) return [];
  const changes = editLines(edit.before, data, options);
  return [
    ...(changes.length > 0 ? ['  The edit:', ...changes] : []),
    ...(edit.prompt ? [`  Before the edit, about the old data, it asked: "${fit(edit.prompt, 500)}"`] : []),
  ];
}

function earlierLines({ earlier = [] }: Waiting, options: ViewOptions): string[] {
  const paint = painter(options);
  return earlier.map(({ type, by = 'someone', comment, time }) => {
    const line = `  Earlier: ${type} by ${fit(by, 100)} at ${time}${comment ? `: "${fit(comment, 2000)}"` : '.'}`;
    return type === 'rejected' ? paint.red(line) : line;
  });
}

function workLines(work: Work[]): string[] {
  if (work.length === 0) return [];
  const rows = work
    .slice(0, MOST_ROWS)
    .map(({ taskId, done, unsure, left, again }) => [
      fit(taskId, 60),
      ...[done, unsure, left, again].map((count) => (count === undefined ? 'not known yet' : thousands(count))),
    ]);
  const header = ['TASK', 'DONE', 'PERHAPS DONE', 'LEFT', 'AGAIN WITH --redo'];
  const hasUnsure = work.some(({ unsure }) => unsure > 0);
  const shown = [header, ...rows].map((row) => (hasUnsure ? row : row.toSpliced(2, 1)));
  return [...table(shown), ...andMore(work.length - MOST_ROWS)];
}

function termsOf(waiting: Waiting): string {
  const { reason, approvers = [], quorum = 1, votes = [], until, budgetUsd = 0, likelyUsd = 0 } = waiting;
  const voters = votes.length > 0 ? `: ${votes.join(', ')}` : '';
  const event = reason === 'retry-at' ? 'Next attempt' : 'Expires';
  const terms = [
    approvers.length > 0 && `Approvers: ${approvers.join(', ')}.`,
    approvers.some(isGroup) && "A group's members answer in the console, or after `planwright login`.",
    waiting.barred && `Not ${waiting.barred}, who started the run.`,
    quorum > 1 && `Approved by ${votes.length} of ${quorum}${voters}.`,
    until && `${event} at ${until}.`,
    likelyUsd > budgetUsd &&
      `The run is likely to cost ${usd(suggestedBudget(waiting))} in all; ${usd(budgetUsd)} would only let this start.`,
  ];
  return oneLine(terms.filter(Boolean).join(' '));
}

/** The question, the data that it is about, what was said of it before, and how to answer. */
export function renderWaiting(runId: string, waiting: Waiting, options: WaitingOptions = {}): string {
  const paint = painter(options);
  const { taskId, reason, message, data, work = [] } = waiting;
  const subject = reason === 'review' ? 'The plan' : oneLine(taskId);
  const terms = termsOf(waiting);
  return [
    paint.yellow(`${paint.bold(subject)} ${WAITS[reason]}`) + (message ? `: ${fit(message, 2000)}` : '.'),
    ...(data ? dataLines(data, commandLine('show', runId, taskId), options.maxDataLines) : []),
    ...editSection(waiting, options),
    ...workLines(work),
    ...earlierLines(waiting, options),
    ...(terms ? [`  ${terms}`] : []),
    ...answerCommands(runId, waiting).map((command) => `  ${paint.cyan(command)}`),
  ].join('\n');
}
