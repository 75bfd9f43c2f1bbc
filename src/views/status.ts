import { type TaskStatus, totalOf } from '../plan/statuses.js';
import { ENDED_STATES, type RunState, type RunStatus, type TaskSummary } from '../contract/status.js';
import {
  commandLine,
  fit,
  painter,
  paragraphs,
  section,
  table,
  type Tone,
  type ViewOptions,
  widthOf,
} from './style.js';
import { andMore, oneLine, plural, seconds, thousands, usd } from '../text/format.js';
import { renderWaiting, type WaitingOptions } from './waiting.js';

export interface StatusOptions extends WaitingOptions {
  /** Default 30. Those that need attention are kept first. */
  maxTasks?: number;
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

/** Such as `2 running, 198 pending`, with items counted as items where the run can. */
export function describeProgress({ counts, progress = counts }: RunStatus): string {
  const present = BY_URGENCY.filter((name) => progress[name] > 0);
  return present.map((name) => `${thousands(progress[name])} ${name}`).join(', ');
}

function totals(status: RunStatus): string[] {
  const { counts, progress = counts, tasks, spentUsd, budgetUsd, estimated, seconds: took } = status;
  const total = totalOf(progress);
  const hasItems = status.progress && tasks.some(({ taskId }) => /^[^/]*\[/.test(taskId));
  const counted = hasItems ? plural(total, 'task or item', 'tasks and items') : plural(total, 'task');
  const time = took === undefined ? '' : ` in ${seconds(took)}`;
  const compared = estimated && ENDED_STATES.has(status.state);
  const estimate = compared ? ` The estimate was ${usd(estimated.costUsd)} and ${seconds(estimated.seconds)}.` : '';
  return [
    ...(total > 0 ? [`${counted}: ${describeProgress(status)}.`] : []),
    `Spent ${usd(spentUsd)} of ${usd(budgetUsd)}${time}.${estimate}`,
    ...unseenSpendLines(status),
  ];
}

export function unseenSpendLines({ unseenSpend = [] }: RunStatus): string[] {
  return unseenSpend.map(
    (agent) =>
      `The agent "${oneLine(agent)}" is unmetered: what it spent cannot be seen, so the budget does not limit it.`,
  );
}

function outputLines({ id, outputs, outputsRef }: RunStatus, options: ViewOptions): string[] {
  if (outputsRef) return [`  ${plural(outputsRef.bytes, 'byte')}: ${commandLine('result', id)}`];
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
  const unshown = Math.max(waits.length, status.waitingTotal ?? 0) - Math.min(waits.length, MOST_WAITS);
  return paragraphs(
    [
      `${paint.bold(`Run ${oneLine(id)}`)}: ${paint[STATE_TONES[state]](state)}${activity ? ` (${fit(activity, 200)})` : ''}`,
      ...(goal ? [paint.dim(fit(goal, widthOf(options)))] : []),
      ...(revision ? [paint.dim(fit(`Plan version ${version}: ${revision}`, widthOf(options)))] : []),
    ],
    taskLines(status, total, options),
    ...waits.slice(0, MOST_WAITS).map((one) => [renderWaiting(id, one, options)]),
    unshown > 0 ? [`… and ${thousands(unshown)} more wait. To list the questions: ${commandLine('inbox', id)}`] : [],
    section(paint.bold('Outputs'), outputLines(status, options)),
    errorLines(status, options),
    totals(status),
  );
}

/** The ways on from where a run stands, besides the answers to its questions. */
export function nextSteps(status: RunStatus): { purpose: string; command: string }[] {
  const { id, state, counts, progress = counts, waiting, error } = status;
  const steps: { purpose: string; command: string }[] = [];
  const offer = (purpose: string, verb: string, ...rest: string[]): void =>
    void steps.push({ purpose, command: commandLine(verb, id, ...rest) });
  if (waiting.some(({ reason }) => reason === 'review')) offer('To read the plan', 'show', 'plan');
  if (state === 'paused') offer('To go on', 'resume');
  if (state === 'failed' && counts.failed > 0) {
    const isRejected = error?.code === 'rejected';
    offer(isRejected ? 'To ask again, with the rejection shown' : 'To continue, keeping what has finished', 'retry');
    offer('To continue with a mended plan', 'retry', '--plan', 'FILE');
  }
  if (state === 'succeeded' && progress.failed > 0) offer('To try the failed items again', 'retry', '--failed');
  return steps;
}
