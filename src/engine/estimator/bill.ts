// The expected and the greatest cost of a plan, by factor.
import { DEFAULTS } from '../../plan/defaults.js';
import type { PlanEstimate } from '../../plan/published.js';
import type { Step } from '../../plan/schema.js';
import type { ModelInfo } from '../catalog.js';
import { asksPerson, callsModel, isUnmetered, needsApproval } from '../traits.js';
import type { AttemptEstimate, Factor } from './attempt.js';
import { ceilingOf } from '../cost.js';
import type { Forecast } from './forecast.js';
import { chanceOf, EVERY_WORLD, holdsIn, WORLDS } from './worlds.js';

export type CostRange = PlanEstimate['costUsd'];
type Amounts = Record<Factor, number>;

export interface Bill {
  expected: Amounts;
  max: Amounts;
  /** Less than the sum of `max` when different branches are the dearest in different factors. */
  most: number;
  tokens: number;
  unmetered: number;
  /** Models with no known price, each with the first task that calls it. */
  unpriced: Map<ModelInfo, string>;
}

const FACTORS = ['tokens', 'tools', 'compute', 'storage', 'network', 'approvals'] as const;
const HOUR = 3600;
const GB = 1024;

const nothing = (): Amounts => ({ tokens: 0, tools: 0, compute: 0, storage: 0, network: 0, approvals: 0 });

export function total({ tokens, tools, compute, storage, network, approvals }: Amounts): number {
  return tokens + tools + compute + storage + network + approvals;
}

function add(sum: Amounts, amounts: Amounts, times: number): void {
  sum.tokens += amounts.tokens * times;
  sum.tools += amounts.tools * times;
  sum.compute += amounts.compute * times;
  sum.storage += amounts.storage * times;
  sum.network += amounts.network * times;
  sum.approvals += amounts.approvals * times;
}

function multiplied(amounts: Amounts, times: number): Amounts {
  const product = nothing();
  add(product, amounts, times);
  return product;
}

/** Drops the noise that sums of decimal fractions leave, so that ten times $0.10 is not over a budget of $1. */
export function rounded(value: number): number {
  return Number(value.toPrecision(12));
}

function mostAttempts(step: Step, { plan }: Forecast): number {
  return step.retry?.maxAttempts ?? plan.retry?.maxAttempts ?? DEFAULTS.retry.maxAttempts;
}

function ratedCost(attempt: AttemptEstimate, seconds: number, { catalog: { rates } }: Forecast): Amounts {
  const amounts = nothing();
  amounts.compute = (seconds / HOUR) * (attempt.cpu * rates.cpuHour + (attempt.memory / GB) * rates.memoryGbHour);
  amounts.storage = (attempt.storage / GB) * rates.storageGb;
  amounts.network = (attempt.network / GB) * rates.networkGb;
  return amounts;
}

/** What one item of a task costs if it runs. A declared cost stands for all of it, so no rate is added to one. */
function itemCost(forecast: Forecast, node: number, attempt: AttemptEstimate): { expected: Amounts; max: Amounts } {
  const task = forecast.task(node);
  const declared = task.estimate?.costUsd !== undefined;
  const longest = attempt.basis === 'declared' ? attempt.seconds : (task.timeout ?? DEFAULTS.timeoutSeconds);
  const expected = declared ? nothing() : ratedCost(attempt, attempt.seconds, forecast);
  const once = declared ? nothing() : ratedCost(attempt, Math.max(longest, attempt.seconds), forecast);
  expected[attempt.factor] += attempt.costUsd;
  once[attempt.factor] += attempt.ceilingUsd;
  const max = multiplied(once, asksPerson(task) ? 1 : mostAttempts(task, forecast));

  const quorum = task.inputs?.['quorum'];
  const people = typeof quorum === 'number' ? quorum : 1;
  const asked = asksPerson(task) && !declared ? people : 0;
  expected.approvals += asked * forecast.catalog.rates.approval;
  max.approvals += asked * forecast.catalog.rates.approval;
  if (task.compensate) {
    const ceiling = ceilingOf(task.compensate, forecast.plan, forecast.catalog);
    max[callsModel(task.compensate) ? 'tokens' : 'tools'] += ceiling * mostAttempts(task.compensate, forecast);
  }
  return { expected, max };
}

export interface TaskBill {
  attempt: AttemptEstimate;
  items: number;
  tokens: number;
  expected: Amounts;
  max: Amounts;
  inner?: Bill;
}

/** What a task costs if it runs, with all its items and all that it expands into. */
export function taskBill(forecast: Forecast, node: number): TaskBill {
  const task = forecast.task(node);
  const attempt = forecast.attempt(node);
  const items = forecast.items(node, attempt);
  const item = itemCost(forecast, node, attempt);
  const subPlan = forecast.subPlan(node);
  const inner = subPlan && planBill(subPlan);
  if (inner) {
    if (task.estimate?.costUsd === undefined) add(item.expected, inner.expected, 1);
    add(item.max, inner.max, 1);
  }
  const expected = multiplied(item.expected, items.expected);
  const max = multiplied(item.max, items.max);
  if (needsApproval(task, forecast.plan.constraints, forecast.catalog)) {
    expected.approvals += forecast.catalog.rates.approval;
    max.approvals += forecast.catalog.rates.approval;
  }
  const tokens = (attempt.tokens + (inner?.tokens ?? 0)) * items.expected;
  return { attempt, items: items.expected, tokens, expected, max, inner };
}

export function planBill(forecast: Forecast): Bill {
  const { runs, exhaustive, tosses } = forecast.worlds;
  const bill: Bill = { expected: nothing(), max: nothing(), most: 0, tokens: 0, unmetered: 0, unpriced: new Map() };
  const byWorld = Array.from({ length: tosses > 0 ? WORLDS : 1 }, nothing);
  for (let node = 0; node < runs.length; node++) {
    const worlds = runs[node]!;
    if (worlds === 0 && exhaustive) continue;
    const task = forecast.task(node);
    const { attempt, tokens, expected, max, inner } = taskBill(forecast, node);
    add(bill.expected, expected, chanceOf(worlds));
    bill.tokens += tokens * chanceOf(worlds);
    if (worlds === EVERY_WORLD || !exhaustive) add(bill.max, max, 1);
    else byWorld.forEach((sum, world) => add(sum, max, holdsIn(worlds, world) ? 1 : 0));
    bill.unmetered += inner?.unmetered ?? Number(isUnmetered(task, forecast.catalog));
    for (const model of inner?.unpriced.keys() ?? [attempt.unpriced]) {
      if (model && !bill.unpriced.has(model)) bill.unpriced.set(model, task.taskId);
    }
  }
  bill.most = total(bill.max) + Math.max(...byWorld.map(total));
  for (const factor of FACTORS) bill.max[factor] += Math.max(...byWorld.map((sum) => sum[factor]));
  return bill;
}

export function costsOf(bill: Bill): Omit<PlanEstimate, 'seconds'> {
  const range = (expected: number, max: number): CostRange => ({ expected: rounded(expected), max: rounded(max) });
  const factors = FACTORS.map((factor) => [factor, range(bill.expected[factor], bill.max[factor])]);
  return {
    costUsd: range(total(bill.expected), bill.most),
    byFactor: Object.fromEntries(factors) as PlanEstimate['byFactor'],
    unmetered: bill.unmetered,
  };
}
