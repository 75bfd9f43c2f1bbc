import type { Json } from '../plan/json.js';
import { type TaskStatus, totalOf } from '../plan/statuses.js';
import {
  type AnswerReceipt,
  ENDED_STATES,
  type RunState,
  type RunStatus,
  type TaskSummary,
  type Waiting,
} from '../run/status.js';
import type { Stored } from '../run/stored.js';
import {
  fit,
  painter,
  paragraphs,
  quoted,
  section,
  shellWord,
  table,
  type Tone,
  type ViewOptions,
  widthOf,
} from './style.js';
import { andMore, oneLine, plural, seconds, thousands, usd } from './text.js';

export interface StatusOptions extends ViewOptions {
  /** Default 30. Those that need attention are kept first. */
  maxTasks?: number;
  /** Of the data at a gate. Default 60. */
  maxDataLines?: number;
}

/** In the order in which they deserve a line. */
export const STATUS_MARKS: Record<TaskStatus, { mark: string; tone: Tone }> = {
  failed: { mark: '✗', tone: 'red' },
  unknown: { mark: '!', tone: 'red' },
  waiting: { mark: '?', tone: 'yellow' },
  running: { mark: '▸', tone: 'cyan' },
  succeeded: { mark: '✓', tone: 'green' },
  skipped: { mark: '–', tone: 'dim' },
  cancelled: { mark: '×', tone: 'dim' },
  pending: { mark: '·', tone: 'dim' },
};
const BY_URGENCY = Object.keys(STATUS_MARKS) as TaskStatus[];

const STATE_TONES: Record<RunState, Tone> = {
  planning: 'cyan',
  running: 'cyan',
  waiting: 'yellow',
  paused: 'yellow',
  cancelling: 'yellow',
  succeeded: 'green',
  failed: 'red',
  cancelled: 'red',
};

export const WAITS: Record<Waiting['reason'], string> = {
  review: 'waits for review',
  approval: 'waits for approval',
  decision: 'waits for a decision',
  'unknown-outcome': 'has an unknown outcome',
  'manual-retry': 'failed, and waits to be retried',
  budget: 'does not fit in the budget',
  'retry-at': 'will be tried again',
};
const MOST_WAITS = 10;

function taskRow({ taskId, status, attempts, reason }: TaskSummary, options: ViewOptions): string[] {
  const paint = painter(options);
  const { mark, tone } = STATUS_MARKS[status];
  const detail = [attempts > 1 && `${attempts} attempts`, reason].filter(Boolean).join(': ');
  return [
    `${paint[tone](mark)} ${fit(taskId, 60)}`,
    paint[tone](status),
    paint.dim(fit(detail, widthOf(options) - 36)),
  ];
}

/** One change of status, for a log. */
export function renderTaskLine(task: TaskSummary, options: ViewOptions = {}): string {
  return table([taskRow(task, { width: 400, ...options })], '').join('');
}

export function describeReceipt({ verdict, taskId, message }: AnswerReceipt): string {
  const words = verdict.replace('-', ' ').replace(/^\w/, (letter) => letter.toUpperCase());
  return oneLine(`${words}${taskId ? ` (${taskId})` : ''}${message ? `: ${message}` : '.'}`);
}

/** The commands with which a person ends the wait. */
export function answerCommands(runId: string, waiting: Waiting): string[] {
  const { taskId, reason, gate, options, approvers, quorum = 1, votes = [], budgetUsd = 0 } = waiting;
  const command = (verb: string, ...rest: string[]): string =>
    ['planwright', verb, runId, ...rest].map(shellWord).join(' ');
  const voter = approvers?.find((name) => !votes.includes(name)) ?? (quorum > 1 ? 'NAME' : undefined);
  const target = [
    taskId,
    ...(gate === undefined ? [] : ['--gate', gate]),
    ...(voter === undefined ? [] : ['--by', voter]),
  ];
  switch (reason) {
    case 'review':
    case 'approval':
      return [command('approve', ...target), command('reject', ...target)];
    case 'decision':
      return (options ?? []).map((option) => command('approve', ...target, '--data', JSON.stringify(option)));
    case 'unknown-outcome':
    case 'manual-retry':
      return ['--retry', '--done', '--skip'].map((action) => command('resolve', taskId, action));
    case 'budget':
      return [command('budget', '--set', (Math.ceil(budgetUsd * 100) / 100).toFixed(2))];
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

function valueLines(stored: Stored, showAll: string, maxLines = 60): string[] {
  if (!('value' in stored)) return [`  Its data has ${plural(stored.bytes, 'byte')}: ${showAll}`];
  if (stored.value === null) return [];
  const text = dataText(stored.value);
  const lines = quoted(text, '  ', maxLines);
  return lines.length > maxLines ? [...lines, `  To see it all: ${showAll}`] : lines;
}

/** The question, the data that it is about, and how to answer. */
export function renderWaiting(runId: string, waiting: Waiting, options: StatusOptions = {}): string {
  const paint = painter(options);
  const { taskId, reason, message, data, approvers = [], quorum = 1, votes = [], until } = waiting;
  const terms = [
    approvers.length > 0 && `Approvers: ${approvers.join(', ')}.`,
    quorum > 1 && `Approved by ${votes.length} of ${quorum}${votes.length > 0 ? `: ${votes.join(', ')}` : ''}.`,
    until && `${reason === 'retry-at' ? 'Next attempt' : 'Expires'} at ${until}.`,
  ].filter(Boolean);
  const subject = reason === 'review' ? 'The plan' : oneLine(taskId);
  return [
    paint.yellow(`${paint.bold(subject)} ${WAITS[reason]}`) + (message ? `: ${fit(message, 2000)}` : '.'),
    ...(data ? valueLines(data, `planwright show ${shellWord(runId)} ${shellWord(taskId)}`, options.maxDataLines) : []),
    ...(terms.length > 0 ? [`  ${oneLine(terms.join(' '))}`] : []),
    ...answerCommands(runId, waiting).map((command) => `  ${paint.cyan(command)}`),
  ].join('\n');
}

function taskLines({ tasks }: RunStatus, total: number, options: StatusOptions): string[] {
  const { maxTasks = 30 } = options;
  // A few items that succeeded, out of very many, tell nothing.
  const telling =
    total > maxTasks ? tasks.filter(({ taskId, status }) => status !== 'succeeded' || !taskId.endsWith(']')) : tasks;
  const urgent = telling.toReversed().toSorted((a, b) => BY_URGENCY.indexOf(a.status) - BY_URGENCY.indexOf(b.status));
  const shown = new Set(urgent.slice(0, maxTasks));
  const lines = table(tasks.filter((task) => shown.has(task)).map((task) => taskRow(task, options)));
  return shown.size > 0 ? [...lines, ...andMore(total - shown.size)] : lines;
}

function totals(status: RunStatus, total: number): string[] {
  const { counts, spentUsd, budgetUsd, estimated, seconds: took } = status;
  const byStatus = BY_URGENCY.filter((name) => counts[name] > 0).map((name) => `${thousands(counts[name])} ${name}`);
  const time = took === undefined ? '' : ` in ${seconds(took)}`;
  const compared = estimated && ENDED_STATES.has(status.state);
  const estimate = compared ? ` The estimate was ${usd(estimated.costUsd)} and ${seconds(estimated.seconds)}.` : '';
  return [
    ...(total > 0 ? [`${plural(total, 'task')}: ${byStatus.join(', ')}.`] : []),
    `Spent ${usd(spentUsd)} of ${usd(budgetUsd)}${time}.${estimate}`,
  ];
}

function outputLines({ id, outputs, outputsRef }: RunStatus, options: ViewOptions): string[] {
  if (outputsRef) return [`  ${plural(outputsRef.bytes, 'byte')}: planwright result ${shellWord(id)}`];
  const rows = Object.entries(outputs).map(([name, value]) => [
    fit(name, 40),
    fit(JSON.stringify(value), widthOf(options) - 24),
  ]);
  return [...table(rows.slice(0, 20)), ...andMore(rows.length - 20)];
}

function errorLines({ error }: RunStatus, options: ViewOptions): string[] {
  if (!error) return [];
  const paint = painter(options);
  const where = error.taskId === undefined ? '' : ` in ${oneLine(error.taskId)}`;
  return [
    `${paint.red(paint.bold(`error${where}`))}: ${fit(error.message, 2000)} ${paint.dim(`[${oneLine(error.code)}]`)}`,
    ...(error.hint ? [`  ${paint.cyan('hint')}: ${fit(error.hint, 2000)}`] : []),
  ];
}

/** Leaves `status.diagnostics` to `renderDiagnostics`, since a live view would repeat them. */
export function renderStatus(status: RunStatus, options: StatusOptions = {}): string {
  const paint = painter(options);
  const { id, state, goal, version, activity, waiting, plans } = status;
  const total = totalOf(status.counts);
  const revision = version > 1 ? plans.find((plan) => plan.version === version)?.reason : undefined;
  // Every task that waits for money is freed by the same command.
  const waits = waiting.filter((one, at) => one.reason !== 'budget' || waiting[at - 1]?.reason !== 'budget');
  return paragraphs(
    [
      `${paint.bold(`Run ${oneLine(id)}`)}: ${paint[STATE_TONES[state]](state)}${activity ? ` (${fit(activity, 200)})` : ''}`,
      ...(goal ? [paint.dim(fit(goal, widthOf(options)))] : []),
      ...(revision ? [paint.dim(fit(`Plan version ${version}: ${revision}`, widthOf(options)))] : []),
    ],
    taskLines(status, total, options),
    ...waits.slice(0, MOST_WAITS).map((one) => [renderWaiting(id, one, options)]),
    waits.length > MOST_WAITS ? [`… and ${thousands(waits.length - MOST_WAITS)} more wait. --json lists them.`] : [],
    section(paint.bold('Outputs'), outputLines(status, options)),
    errorLines(status, options),
    totals(status, total),
  );
}
