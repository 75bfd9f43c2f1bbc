// The order in which tasks start. One is published only if the real scheduler finishes sooner with it than without.
import type { Schedule } from '../../plan/published.js';
import type { Plan, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { seconds } from '../../text/format.js';
import type { Catalog } from '../catalog.js';
import { MOST_SIMULATED, nominalRun, sizeOf } from '../estimator/duration.js';
import { Forecast } from '../estimator/forecast.js';
import { toolOf } from '../traits.js';
import type { Pass } from './pass.js';
import { listBy, lowerBound, tailLengths, toProject } from './project.js';
import { searchOrder } from './search.js';

const MOST_GUESSED = 2000;
const MOST_SEARCHED = 5000;
/** A smaller gain is not worth a search, and not worth leaving the order in which the plan was written. */
const TOLERANCE = 1.0001;

/**
 * About 0.3 s at 30 tasks and 3 s at 120. A smaller plan has few orders to try. In a larger one a schedule costs more,
 * by up to the square of its size, so fewer are made.
 */
function schedulesFor(jobs: number): number {
  const [most, fullSize] = [60_000, 125];
  return Math.ceil(Math.min(2 * jobs ** 3, most, most * (fullSize / jobs) ** 2));
}

const isDeclared = (task: Task): boolean => task.estimate?.duration !== undefined;

/** A strict order is for plans that will go as written, and it would overrule the author's priorities. */
function isExact({ tasks }: Plan, catalog: Catalog): boolean {
  const priority = tasks[0]?.priority ?? 0;
  const isInstant = (task: Task): boolean =>
    !task.uses && (definitionOf(task).branches || toolOf(task, catalog)?.pure === true);
  const undeclared = tasks.filter((task) => !isDeclared(task));
  return (
    undeclared.length < tasks.length / 2 &&
    undeclared.every(isInstant) &&
    tasks.every((task) => task.forEach === undefined && (task.priority ?? 0) === priority)
  );
}

/** Finished work takes no more time and holds nothing. */
function remaining(plan: Plan, fixed: ReadonlySet<string>): Plan {
  if (fixed.size === 0) return plan;
  const finished = ({ taskId, dependsOn }: Task): Task => ({
    taskId,
    dependsOn,
    type: 'tool',
    tool: 'echo',
    estimate: { duration: 0 },
  });
  return { ...plan, tasks: plan.tasks.map((task) => (fixed.has(task.taskId) ? finished(task) : task)) };
}

export const orderTasks: Pass = (given, { catalog, fixed, notes }) => {
  const { schedule: _stale, ...unordered } = given;
  const { tasks } = unordered;
  if (tasks.length < 3 || tasks.length > (tasks.some(isDeclared) ? MOST_SIMULATED : MOST_GUESSED)) return unordered;
  const plan = remaining(unordered, fixed);
  const forecast = new Forecast(plan, catalog);
  const project = toProject(forecast);
  const contended = project.names.length > 0 || tasks.some((task) => task.files ?? task.forEach ?? task.agent);
  if (!contended || sizeOf(forecast).size > MOST_SIMULATED) return unordered;

  const goodEnough = lowerBound(project) * TOLERANCE;
  const asWritten = nominalRun(forecast).now / 1000;
  let best: { schedule?: Schedule; seconds: number } = { seconds: asWritten };
  const isImprovable = (): boolean => best.seconds * 1e6 > goodEnough;
  const consider = (list: Int32Array, lanes?: string[]): void => {
    const schedule = { order: Array.from(list, (job) => tasks[job]!.taskId), ...(lanes && { lanes }) };
    const taken = nominalRun(new Forecast({ ...plan, schedule }, catalog)).now / 1000;
    if (taken * TOLERANCE < best.seconds) best = { schedule, seconds: taken };
  };
  if (isImprovable()) consider(listBy(project, tailLengths(project)));
  if (isImprovable() && project.names.length > 0 && tasks.length <= MOST_SEARCHED && isExact(plan, catalog)) {
    consider(searchOrder(project, { schedules: schedulesFor(tasks.length), goodEnough }), project.names);
  }
  if (!best.schedule) return unordered;
  notes.push(`Ordered the tasks to finish in ${seconds(best.seconds)} rather than ${seconds(asWritten)}.`);
  return { ...unordered, schedule: best.schedule };
};
