import type { Estimation } from '../engine/estimator/index.js';
import type { Plan } from '../plan/schema.js';
import { noteLines, totalLines } from './plan.js';
import { fit, painter, paragraphs, section, table, type ViewOptions, widthOf } from './style.js';
import { seconds, thousands, usd } from '../text/format.js';

const MOST_TASKS = 30;

function bar(start: number, end: number, total: number, room: number): string {
  const from = total > 0 ? Math.min(room - 1, Math.round((start / total) * room)) : 0;
  const to = total > 0 ? Math.round((end / total) * room) : 0;
  return ' '.repeat(from) + (to > from ? '█'.repeat(to - from) : '▏');
}

/** In a large plan, the dearest and then the slowest tasks stand for the rest. */
function taskLines({ tasks, schedule, criticalPath }: Estimation, options: ViewOptions): string[] {
  const paint = painter(options);
  const critical = new Set(criticalPath);
  const slots = new Map(schedule.map((slot) => [slot.taskId, slot]));
  const total = schedule.reduce((latest, slot) => Math.max(latest, slot.end), 0);
  const heaviest = new Set(
    tasks.toSorted((a, b) => b.costUsd.expected - a.costUsd.expected || b.seconds - a.seconds).slice(0, MOST_TASKS),
  );
  const shown = tasks
    .filter((task) => heaviest.has(task))
    .toSorted((a, b) => (slots.get(a.taskId)?.start ?? total) - (slots.get(b.taskId)?.start ?? total));
  const rows = shown.map(({ taskId, costUsd, seconds: time, basis, chance }) => {
    const slot = slots.get(taskId);
    const drawn =
      slot && (slot.end > slot.start || time === 0)
        ? bar(slot.start, slot.end, total, Math.max(10, widthOf(options) - 76))
        : '';
    return [
      `${critical.has(taskId) ? '*' : ' '} ${fit(taskId, 28)}`,
      usd(costUsd.expected),
      usd(costUsd.max),
      seconds(time),
      paint.dim(basis + (chance < 1 ? `, ${Math.round(chance * 100)}%` : '')),
      critical.has(taskId) ? paint.yellow(drawn) : paint.cyan(drawn),
    ];
  });
  if (rows.length === 0) return [];
  const header = ['  Task', 'Expected', 'At most', 'Time', 'Basis', 'Schedule'].map(paint.bold);
  const rest = tasks.length - shown.length;
  return [...table([header, ...rows], ''), ...(rest > 0 ? [`  … and ${thousands(rest)} cheaper or quicker`] : [])];
}

export function renderEstimate(plan: Plan, estimation: Estimation, options: ViewOptions = {}): string {
  const paint = painter(options);
  const { estimate } = estimation;
  const factors = Object.entries(estimate.byFactor)
    .filter(([, cost]) => cost.max > 0)
    .map(([factor, cost]) => [factor, `${usd(cost.expected)} expected`, `${usd(cost.max)} at most`]);
  return paragraphs(
    [paint.bold(plan.goal ? `Estimate: ${fit(plan.goal, 300)}` : 'Estimate')],
    taskLines(estimation, options),
    section(paint.bold('Cost by factor'), table(factors)),
    noteLines(plan, options),
    [
      ...totalLines({ estimate, constraints: plan.constraints }),
      `The critical path (*) takes ${seconds(estimate.seconds.criticalPath)}.`,
    ],
  );
}
