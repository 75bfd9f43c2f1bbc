import type { Catalog } from '../engine/catalog.js';
import { isRepeatable, writes } from '../engine/traits.js';
import { DEFAULTS } from '../plan/defaults.js';
import { asText } from '../plan/json.js';
import type { Plan, Step, Task } from '../plan/schema.js';
import { definitionOf } from '../plan/task-types/index.js';
import {
  asPublished,
  describeContainment,
  describeDocuments,
  describeGate,
  describeOpenWrites,
  describeStep,
  subTasksOf,
} from './describe.js';
import { fit, painter, paragraphs, quoted, section, table, type ViewOptions, widthOf } from './style.js';
import { andMore, oneLine, plural, seconds, someOf, usd } from '../text/format.js';

export interface PlanOptions extends ViewOptions {
  /** The most lines in each list. Default 60. */
  maxTasks?: number;
}

export interface Write {
  id: string;
  step: Step;
  task: Task;
  /** Set when the writing is left to tasks that only the run will know. */
  open?: string;
}

const MOST_NOTES = 20;
const MOST_LINES_OF_A_WRITE = 200;
const MOST_LINES_OF_DOCUMENTS = 2000;

export function withSubTasks(tasks: Task[]): Task[] {
  if (!tasks.some((task) => definitionOf(task).text.subPlan)) return tasks;
  return tasks.flatMap((task) => {
    const inner = withSubTasks(subTasksOf(task));
    return [task, ...inner.map((sub) => ({ ...sub, taskId: `${task.taskId}/${sub.taskId}` }))];
  });
}

export function writesOf(task: Task, catalog: Catalog): Write[] {
  const open = describeOpenWrites(task, catalog);
  const found: Write[] = writes(task, catalog) || open ? [{ id: task.taskId, step: task, task, open }] : [];
  const undo = task.compensate;
  return undo && writes(undo, catalog) ? [...found, { id: `${task.taskId} (to undo)`, step: undo, task }] : found;
}

function heading({ goal, metadata = {} }: Plan, options: ViewOptions): string[] {
  const paint = painter(options);
  const { version, strategy, agentId, planId, reason } = metadata;
  const facts = [
    version && `version ${version}`,
    strategy && `strategy ${strategy}`,
    agentId && `from ${agentId}`,
    planId && `id ${planId.slice(0, 12)}`,
  ].filter(Boolean);
  return [
    paint.bold(goal ? `Plan: ${fit(goal, 300)}` : 'Plan'),
    ...(facts.length > 0 ? [paint.dim(oneLine(facts.join(' · ')))] : []),
    ...(reason ? [`Revised because: ${fit(reason, 500)}`] : []),
  ];
}

/** Its name, and as much as fits of what it really does. */
function summaryOf(task: Task, room: number, options: ViewOptions): string {
  const label = task.name ?? task.description;
  const does = describeDocuments(task) === undefined ? describeStep(task) : (task.tool ?? '');
  if (label === undefined || label === does) return fit(does, room);
  const shown = fit(label, room);
  const left = room - shown.length - 2;
  return left < 12 ? shown : `${shown}${painter(options).dim(`: ${fit(does, left)}`)}`;
}

function isChain(tasks: Task[]): boolean {
  return tasks.length > 3 && tasks.every((task, at) => (task.dependsOn ?? []).join() === (tasks[at - 1]?.taskId ?? ''));
}

function taskLines(tasks: Task[], mark: (task: Task) => string, options: ViewOptions): string[] {
  const paint = painter(options);
  const idWidth = tasks.reduce((most, task) => Math.max(most, Math.min(task.taskId.length, 40)), 0);
  const room = widthOf(options) - idWidth - 20;
  const chain = isChain(tasks);
  const rows = tasks.flatMap((task) => {
    const order = [
      !chain && task.dependsOn?.length && `after ${someOf(task.dependsOn, 6)}`,
      task.forEach !== undefined && `for each of ${asText(task.forEach)}`,
      task.when !== undefined && `when ${task.when}`,
    ].filter(Boolean);
    const row = [
      `${mark(task)} ${fit(task.taskId, 40)}`,
      paint.dim(oneLine(task.type)),
      summaryOf(task, room, options),
    ];
    return order.length === 0 ? [row] : [row, ['', '', paint.dim(fit(`↳ ${order.join('; ')}`, room))]];
  });
  return [...(chain ? [paint.dim('One after another:')] : []), ...table(rows)];
}

function subGoalLines({ subGoals = [], tasks }: Plan, options: ViewOptions): string[] {
  const depths = new Map<string | undefined, number>();
  const lines = subGoals.slice(0, MOST_NOTES).map(({ id, goal, parent }) => {
    const depth = (depths.get(parent) ?? 0) + 1;
    depths.set(id, depth);
    const own = tasks.filter((task) => task.parent === id).map((task) => task.taskId);
    return '  '.repeat(depth) + fit(own.length > 0 ? `${goal}: ${someOf(own, 6)}` : goal, widthOf(options) - 2 * depth);
  });
  return [...lines, ...andMore(subGoals.length - MOST_NOTES)];
}

/** A reviewer approves these, so they are shown in full and never by the name that the plan gives them. */
function writeLines({ id, step, task, open }: Write, catalog: Catalog, options: ViewOptions): string[] {
  const paint = painter(options);
  const { denial, payload = [] } = definitionOf(step);
  const notes = [
    denial.runsProgram && 'any script may write',
    open ?? (isRepeatable(step, catalog) ? 'safe to repeat' : 'never repeated without asking'),
    task.forEach !== undefined && 'once for each item',
    describeContainment(step, catalog),
  ].filter(Boolean);
  const documents = describeDocuments(step);
  const given = payload.filter((key) => step.inputs?.[key] !== undefined);
  const text = [describeStep(step), ...given.map((key) => `${key}: ${asText(step.inputs?.[key])}`)].join('\n');
  return [
    `  ${paint.yellow('!')} ${oneLine(id)}  ${paint.dim(fit(notes.join(', '), 200))}`,
    ...(documents === undefined
      ? quoted(text, '    ', MOST_LINES_OF_A_WRITE)
      : quoted(documents, '    ', MOST_LINES_OF_DOCUMENTS)),
  ];
}

/** What a plan is expected to cost and take, against its limits. */
export function totalLines({ estimate, constraints }: Pick<Plan, 'estimate' | 'constraints'>): string[] {
  if (!estimate) return [];
  const { costUsd, seconds: time, unmetered } = estimate;
  const declared =
    unmetered > 0 ? ` ${plural(unmetered, 'task is', 'tasks are')} unmetered (charged as declared).` : '';
  const limit = constraints?.timeLimit === undefined ? '' : `; the limit is ${seconds(constraints.timeLimit)}`;
  const budget = usd(constraints?.budgetUsd ?? DEFAULTS.budgetUsd);
  return [
    `Cost: ${usd(costUsd.expected)} expected, ${usd(costUsd.max)} at most; the budget is ${budget}.${declared}`,
    `Time: ${seconds(time.expected)} expected, ${seconds(time.p90)} at the 90th percentile${limit}.`,
  ];
}

/** What the planner and the optimizer chose, and why. */
export function noteLines({ metadata }: Plan, options: ViewOptions): string[] {
  const notes = metadata?.notes ?? [];
  const lines = notes.slice(0, MOST_NOTES).map((note) => `  ${fit(note, 400)}`);
  return section(painter(options).bold('Notes'), [...lines, ...andMore(notes.length - MOST_NOTES)]);
}

function alternativeLines({ metadata }: Plan, options: ViewOptions): string[] {
  const rows = (metadata?.alternatives ?? []).map((other) => [
    fit(other.summary, widthOf(options) - 40),
    plural(other.tasks, 'task'),
    usd(other.costUsd),
    seconds(other.seconds),
    other.errors > 0 ? plural(other.errors, 'error') : '',
  ]);
  return section(painter(options).bold('Not chosen'), table(rows));
}

/** The plan as a reviewer needs it: tasks, what writes outside, gates, cost and time. */
export function renderPlan(plan: Plan, catalog: Catalog, options: PlanOptions = {}): string {
  const { maxTasks = 60 } = options;
  const paint = painter(options);
  const tasks = withSubTasks(plan.tasks);
  const written = tasks.flatMap((task) => writesOf(task, catalog));
  const gates = tasks.filter((task) => describeGate(task, plan, catalog) !== undefined);
  const mark = (task: Task): string => {
    if (writesOf(task, catalog).length > 0) return paint.yellow('!');
    return describeGate(task, plan, catalog) === undefined ? paint.green('+') : paint.cyan('?');
  };
  const gateRow = (task: Task): string[] => [
    `${paint.cyan('?')} ${oneLine(task.taskId)}`,
    fit(describeStep(task), widthOf(options) - 45),
    paint.dim(fit(describeGate(task, plan, catalog) ?? '', 200)),
  ];
  const firstFew = <T>(items: T[], lines: (shown: T[]) => string[]): string[] => [
    ...lines(items.slice(0, maxTasks)),
    ...andMore(items.length - maxTasks),
  ];
  const counts = [
    plural(tasks.length, 'task'),
    written.length === 0 ? 'no writes outside' : `${plural(written.length, 'write')} outside`,
    gates.length === 0 ? 'no gates' : plural(gates.length, 'gate'),
  ];
  return paragraphs(
    heading(plan, options),
    firstFew(tasks, (shown) => taskLines(shown, mark, options)),
    section(paint.bold('Sub-goals'), subGoalLines(plan, options)),
    section(
      paint.bold('Writes outside'),
      firstFew(written, (shown) => shown.flatMap((write) => writeLines(write, asPublished(catalog, plan), options))),
    ),
    section(
      paint.bold('Gates'),
      firstFew(gates, (shown) => table(shown.map(gateRow))),
    ),
    noteLines(plan, options),
    alternativeLines(plan, options),
    [paint.bold(`${counts.join(', ')}.`), ...totalLines(plan)],
  );
}
