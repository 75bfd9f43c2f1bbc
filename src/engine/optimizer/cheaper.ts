// Tools that the configuration calls alternatives are equal, so the cheapest is always taken. Models are not equal, so
// a cheaper one is taken only where the plan left the choice open and would otherwise be over its budget.
import { own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { someOf, usd } from '../../text/format.js';
import type { Catalog, ModelInfo } from '../catalog.js';
import { modelAllowed, toolAllowed } from '../constraints.js';
import { attemptOf } from '../estimator/attempt.js';
import { planBill, taskBill, rounded, total } from '../estimator/bill.js';
import { limitsOf } from '../estimator/checks.js';
import { declaredCost, maxTokensOf, modelOf, promptSize } from '../cost.js';
import { Forecast } from '../estimator/forecast.js';
import { chanceOf } from '../estimator/worlds.js';
import { callsModel, isRepeatable, needsApproval, toolOf } from '../traits.js';
import type { Pass } from './pass.js';

function withCheapestTool(task: Task, plan: Plan, catalog: Catalog): Task {
  const tool = toolOf(task, catalog);
  if (!tool?.alternatives) return task;
  const limits = limitsOf(plan, catalog);
  const expectedSeconds = (call: Task): number => attemptOf(call, { plan, catalog }).seconds;
  let cheapest = task;
  for (const name of tool.alternatives) {
    const other = own(catalog.tools, name);
    const call = { ...task, tool: name };
    if (!other || !toolAllowed(other, limits) || declaredCost(call, catalog) >= declaredCost(cheapest, catalog))
      continue;
    const isAsSafe =
      (tool.writes || !other.writes) &&
      (isRepeatable(call, catalog) || !isRepeatable(task, catalog)) &&
      needsApproval(call, limits, catalog) === needsApproval(task, limits, catalog);
    const isInTime = (limits.timeLimit ?? task.timeout) === undefined || expectedSeconds(call) <= expectedSeconds(task);
    if (isAsSafe && isInTime) cheapest = call;
  }
  return cheapest;
}

function noteChanges(before: Task[], after: Task[], describe: (from: Task, to: Task) => string): string[] {
  const byChange = new Map<string, string[]>();
  after.forEach((task, node) => {
    if (task === before[node]) return;
    const change = describe(before[node]!, task);
    if (!byChange.get(change)?.push(task.taskId)) byChange.set(change, [task.taskId]);
  });
  return Array.from(byChange, ([change, ids]) => `${change}: ${someOf(ids)}.`);
}

export const chooseCheaperTools: Pass = (plan, { catalog, notes }) => {
  if (!Object.values(catalog.tools).some((tool) => tool.alternatives?.length)) return plan;
  const tasks = plan.tasks.map((task) => withCheapestTool(task, plan, catalog));
  const price = (task: Task): string => `${task.tool} (${usd(declaredCost(task, catalog))} a call)`;
  const changes = noteChanges(plan.tasks, tasks, (from, to) => `Chose the tool ${price(to)} over ${price(from)}`);
  notes.push(...changes);
  return changes.length === 0 ? plan : { ...plan, tasks };
};

const leavesModelOpen = (task: Task): boolean =>
  callsModel(task) && task.inputs?.['model'] === undefined && task.complexity !== 'complex';

const dearness = ({ price }: ModelInfo): number => (price ? price.input + price.output : Infinity);

/** Goes down the price list one model at a time, moving the tasks that save most, and stops as soon as the plan fits. */
export const chooseCheaperModels: Pass = (plan, { catalog, fixed, notes }) => {
  const limits = limitsOf(plan, catalog);
  const models = Object.values(catalog.models).filter(
    (model) => model.price && !model.agent && modelAllowed(model, limits),
  );
  if (models.length < 2) return plan;
  const open = plan.tasks.flatMap((task, node) => (leavesModelOpen(task) && !fixed.has(task.taskId) ? [node] : []));
  if (open.length === 0) return plan;
  const forecast = new Forecast(plan, catalog);
  let expected = total(planBill(forecast).expected);
  const fits = (): boolean => rounded(expected) <= limits.budgetUsd;
  if (fits()) return plan;

  const expectedUsd = (task: Task): number => attemptOf(task, forecast).costUsd;
  const tasks = [...plan.tasks];
  for (const model of models.toSorted((a, b) => dearness(b) - dearness(a))) {
    const moves = open.map((node) => {
      const task = tasks[node]!;
      const moved = { ...task, inputs: { ...task.inputs, model: model.name } };
      const hasRoom = promptSize(task, plan, catalog).most + maxTokensOf(task) <= (model.contextWindow ?? Infinity);
      const calls = taskBill(forecast, node).items * chanceOf(forecast.worlds.runs[node]!);
      return { node, moved, saving: hasRoom ? calls * (expectedUsd(task) - expectedUsd(moved)) : 0 };
    });
    for (const { node, moved, saving } of moves.toSorted((a, b) => b.saving - a.saving)) {
      if (saving <= 0 || fits()) break;
      tasks[node] = moved;
      expected -= saving;
    }
  }
  if (!fits()) return plan;
  const id = (task: Task): string | undefined => modelOf(task, catalog)?.id;
  const reason = `to fit the budget of ${usd(limits.budgetUsd)}`;
  notes.push(...noteChanges(plan.tasks, tasks, (from, to) => `Chose the model ${id(to)} over ${id(from)} ${reason}`));
  return { ...plan, tasks };
};
