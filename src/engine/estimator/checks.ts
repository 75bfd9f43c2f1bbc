// What an estimate says about the plan's constraints.
import { DEFAULTS } from '../../plan/defaults.js';
import { type Diagnostic, error, warning } from '../../plan/diagnostics.js';
import type { Constraints, Plan } from '../../plan/schema.js';
import { seconds, usd } from '../../text/format.js';
import type { Catalog } from '../catalog.js';
import { tighten } from '../constraints.js';
import { type Bill, rounded, total } from './bill.js';
import { unknownPriceHint, unknownPriceMessage } from '../cost.js';
import type { Forecast } from './forecast.js';
import { EVERY_WORLD } from './worlds.js';

export function limitsOf(plan: Plan, catalog: Catalog): Constraints & { budgetUsd: number } {
  const constraints = tighten(catalog.constraints, plan.constraints);
  return { ...constraints, budgetUsd: constraints.budgetUsd ?? DEFAULTS.budgetUsd };
}

export function checkCost({ plan, catalog, graph }: Forecast, bill: Bill): Diagnostic[] {
  const diagnostics = Array.from(bill.unpriced, ([model, taskId]) =>
    error('unknown-price', unknownPriceMessage(model), {
      taskId,
      path: ['tasks', graph.indexOf(taskId)],
      hint: unknownPriceHint(model),
    }),
  );
  const { budgetUsd } = limitsOf(plan, catalog);
  const expected = rounded(total(bill.expected));
  const path = ['constraints', 'budgetUsd'];
  if (expected > budgetUsd) {
    const message = `The plan is expected to cost ${usd(expected)}, which is over its budget of ${usd(budgetUsd)}.`;
    const raise =
      budgetUsd === catalog.constraints.budgetUsd
        ? "Raise constraints.budgetUsd in the worker's configuration"
        : 'Raise constraints.budgetUsd or pass --budget';
    diagnostics.push(error('over-budget', message, { path, hint: `${raise}, or use fewer or cheaper calls.` }));
  } else if (rounded(bill.most) > budgetUsd) {
    const message = `At worst the plan costs ${usd(bill.most)}, which is over its budget of ${usd(budgetUsd)}.`;
    const hint =
      'The run waits for a top-up before it would overspend. maxItems, maxTokens and retry.maxAttempts lower the worst case.';
    diagnostics.push(warning('may-exceed-budget', message, { path, hint }));
  }
  return diagnostics;
}

/** Only declared durations of tasks that surely run can prove that a limit will be missed. A guess merely warns. */
export function checkTime(forecast: Forecast, p90?: number): Diagnostic[] {
  const { timeLimit = Infinity } = limitsOf(forecast.plan, forecast.catalog);
  if (timeLimit === Infinity) return [];
  const isCertain = (node: number): boolean =>
    forecast.worlds.runs[node] === EVERY_WORLD &&
    forecast.task(node).estimate?.duration !== undefined &&
    (forecast.task(node).forEach === undefined || forecast.worlds.items.has(node));
  const least = rounded(
    forecast.longestPath(forecast.seconds.map((time, node) => (isCertain(node) ? time : 0))).seconds,
  );
  const details = {
    path: ['constraints', 'timeLimit'],
    hint: 'Raise constraints.timeLimit, or let more of the work run side by side.',
  };
  const limit = `its time limit of ${seconds(timeLimit)}`;
  if (least > timeLimit) {
    const message = `By its declared durations the plan takes at least ${seconds(least)}, which is over ${limit}.`;
    return [error('over-time-limit', message, details)];
  }
  const likelySeconds = p90 ?? forecast.longestPath().seconds;
  if (rounded(likelySeconds) <= timeLimit) return [];
  const message = `The plan may take ${seconds(likelySeconds)}, which is over ${limit}.`;
  return [warning('may-exceed-time-limit', message, details)];
}
