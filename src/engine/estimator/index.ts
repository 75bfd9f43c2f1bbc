// Every function here takes a plan that is linked and valid.
import type { Diagnostic } from '../../plan/diagnostics.js';
import type { PlanEstimate } from '../../plan/published.js';
import type { Plan } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';
import type { AttemptEstimate } from './attempt.js';
import { type CostRange, costsOf, planBill, taskBill, rounded, total } from './bill.js';
import { checkCost, checkTime } from './checks.js';
import { durationsOf, type Slot } from './duration.js';
import { Forecast } from './forecast.js';
import type { Learned } from './learned.js';
import { once } from './once.js';
import { chanceOf } from './worlds.js';

export { ceilingOf, usageCost } from '../cost.js';
export type { Slot } from './duration.js';
export type { Learned } from './learned.js';
export { simulate } from './simulate.js';

export interface EstimateOptions {
  learned?: Learned;
}

/** What a task takes if it runs. `cpu` and `memory` are those of one item; the rest covers all its items. */
export interface TaskEstimate extends Pick<
  AttemptEstimate,
  'cpu' | 'memory' | 'network' | 'storage' | 'tokens' | 'basis'
> {
  taskId: string;
  seconds: number;
  costUsd: CostRange;
  /** That it runs, from 0 to 1. */
  chance: number;
  /** The expected length of its for-each list. */
  items?: number;
}

export interface CostEstimation extends Omit<PlanEstimate, 'seconds'> {
  diagnostics: Diagnostic[];
}

export interface Estimation {
  estimate: PlanEstimate;
  criticalPath: string[];
  diagnostics: Diagnostic[];
  /** In seconds, by start, for a run in which every task takes its expected time. Worked out when it is first read. */
  readonly schedule: Slot[];
  /** In the plan's order. Worked out when it is first read. */
  readonly tasks: TaskEstimate[];
}

function taskEstimate(forecast: Forecast, node: number): TaskEstimate {
  const { taskId, forEach } = forecast.task(node);
  const { attempt, items, tokens, expected, max } = taskBill(forecast, node);
  return {
    taskId,
    seconds: rounded(forecast.seconds[node]!),
    costUsd: { expected: rounded(total(expected)), max: rounded(total(max)) },
    tokens: Math.round(tokens),
    cpu: attempt.cpu,
    memory: attempt.memory,
    network: rounded(attempt.network * items),
    storage: rounded(attempt.storage * items),
    chance: chanceOf(forecast.worlds.runs[node]!),
    ...(forEach !== undefined && { items }),
    basis: attempt.basis,
  };
}

/** The costs and the checks that need no simulation. */
export function estimateCost(plan: Plan, catalog: Catalog, { learned }: EstimateOptions = {}): CostEstimation {
  const forecast = new Forecast(plan, catalog, learned);
  const bill = planBill(forecast);
  const diagnostics = [...checkCost(forecast, bill), ...checkTime(forecast)];
  return { ...costsOf(bill), diagnostics };
}

export function estimatePlan(plan: Plan, catalog: Catalog, { learned }: EstimateOptions = {}): Estimation {
  const forecast = new Forecast(plan, catalog, learned);
  const bill = planBill(forecast);
  const path = forecast.longestPath();
  const durations = durationsOf(forecast, path);
  const seconds = {
    expected: rounded(durations.expected),
    p90: rounded(durations.p90),
    criticalPath: rounded(path.seconds),
  };
  const schedule = once(() => durations.schedule());
  const tasks = once(() => plan.tasks.map((_, node) => taskEstimate(forecast, node)));
  return {
    estimate: { ...costsOf(bill), seconds },
    criticalPath: path.nodes.map((node) => forecast.graph.ids[node]!),
    diagnostics: [...checkCost(forecast, bill), ...checkTime(forecast, seconds.p90)],
    get schedule(): Slot[] {
      return schedule();
    },
    get tasks(): TaskEstimate[] {
      return tasks();
    },
  };
}
