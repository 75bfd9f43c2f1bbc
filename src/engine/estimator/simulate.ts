import { PlanwrightError } from '../../plan/failure.js';
import { LIMITS } from '../../plan/limits.js';
import type { Plan } from '../../plan/schema.js';
import { didYouMean } from '../../plan/suggest.js';
import type { RunStatus } from '../../contract/status.js';
import { plural } from '../../text/format.js';
import type { Catalog } from '../catalog.js';
import { report } from '../scheduler/index.js';
import { rounded } from './bill.js';
import { limitsOf } from './checks.js';
import { sizeOf } from './duration.js';
import { Forecast } from './forecast.js';
import type { Learned } from './learned.js';
import { MOST_TRIALS, NOMINAL, trialsOf } from './trials.js';
import { Simulation } from './simulation.js';

export interface SimulateOptions {
  /** Tasks that fail at every attempt, such as `deploy`, `deploy/build` or `review[3]`. A gate is rejected. */
  fail?: string | string[];
  /** Draws durations, failures and open conditions at random. Without it, each task takes its expected time. */
  seed?: number;
  learned?: Learned;
}

function checkExists(id: string, top: Forecast): void {
  let forecast: Forecast | undefined = top;
  for (const part of id.split('/')) {
    const name = part.replace(/\[\d+\]$/, '');
    const node: number = forecast?.graph.indexOf(name) ?? -1;
    if (!forecast || node < 0 || (name !== part && forecast.task(node).forEach === undefined)) {
      const hint = didYouMean(name, forecast?.graph.ids ?? []) ?? 'Name a task that `planwright estimate` lists.';
      throw new PlanwrightError('unknown-task', `The plan has no task "${id}" to fail.`, { hint });
    }
    forecast = forecast.subPlan(node);
  }
}

/** Runs the scheduler on a virtual clock. Nothing is executed, and every gate is approved. */
export function simulate(plan: Plan, catalog: Catalog, options: SimulateOptions = {}): RunStatus & { seconds: number } {
  const forecast = new Forecast(plan, catalog, options.learned);
  const fail = new Set([options.fail ?? []].flat());
  for (const id of fail) checkExists(id, forecast);
  if (sizeOf(forecast, LIMITS.tasks).size > LIMITS.tasks) {
    const message = `The plan expands to more than ${plural(LIMITS.tasks, 'task')}, which is too many to simulate.`;
    throw new PlanwrightError('too-many-tasks', message, {
      hint: '`planwright estimate` gives its cost and duration.',
    });
  }
  const trial = options.seed === undefined ? NOMINAL : trialsOf(MOST_TRIALS, options.seed)[0]!;
  const { budgetUsd } = limitsOf(plan, catalog);
  const { scheduler, now } = new Simulation(forecast, { trial, budgetUsd, fail, timed: true }).run();
  return {
    id: 'simulation',
    goal: plan.goal ?? '',
    version: 1,
    ...report(scheduler),
    answers: [],
    outputs: {},
    plans: [],
    diagnostics: [],
    seconds: rounded(now / 1000),
  };
}
