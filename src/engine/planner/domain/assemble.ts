// Turns the search's choices into a plan.
import { type Rename, renameInTask, renameReferences, taskReference } from '../../../plan/expressions/index.js';
import { type JsonObject, own, put } from '../../../plan/json.js';
import type { Plan, Task } from '../../../plan/schema.js';
import { actionTask, mayHaveExpressions } from '../../../sources/domain/actions.js';
import type { Action, DomainGoal } from '../../../sources/domain/schema.js';
import { buildGraph } from '../../graph/index.js';
import { BRANCHES, branchOf } from '../../graph/link.js';
import { distinct, type Encoded } from './encode.js';
import type { Progress } from './progress.js';
import { NONE, type Problem } from './search/problem.js';

export interface Choices {
  actions: Action[];
  encoded: Encoded;
  problem: Problem;
  /** By fact, its provider. */
  choice: Int32Array;
  used: Set<number>;
}

/** The options that the goal leads to. */
export function optionsInUse({ options, goal }: Problem, choice: Int32Array): Set<number> {
  const used = new Set(goal.map((fact) => choice[fact]!));
  for (const option of used) {
    for (const fact of options[option]!.needs) used.add(choice[fact]!);
    for (const fact of options[option]!.brings) if (choice[fact] !== NONE) used.add(choice[fact]!);
  }
  return used;
}

/** The output of whichever of the tasks ran. */
function outputExpression(ids: string[]): string {
  if (ids.length === 1) return `${taskReference(ids[0]!)}.output`;
  const cases = ids.map((id) => `${taskReference(id)}.status == 'succeeded' ? ${taskReference(id)}.output : `);
  return `(${cases.join('')}null)`;
}

export function keepPlannedBranches(task: Task, inPlan: (id: string) => boolean): Task {
  const branches = BRANCHES.filter((branch) => !branchOf(task, branch).every(inPlan));
  const pruned = branches.map((branch) => [branch, branchOf(task, branch).filter(inPlan)]);
  return pruned.length === 0 ? task : { ...task, inputs: { ...task.inputs, ...Object.fromEntries(pruned) } };
}

export function assemble(choices: Choices, wanted: DomainGoal, { settled }: Progress): Pick<Plan, 'tasks' | 'outputs'> {
  const { actions, encoded, problem, choice, used } = choices;
  const taskIdFor = (option: number): string => actions[option]!.taskId;

  const exclusive = (a: number, b: number): boolean =>
    Object.entries(encoded.branches.get(taskIdFor(a)) ?? {}).some(
      ([conditional, result]) => own(encoded.branches.get(taskIdFor(b)), conditional) === !result,
    );
  /** When both branches of a conditional provide a fact, it comes from the one that runs. */
  const providingTasks = (fact: number): string[] => {
    const chosen = choice[fact]!;
    if (!encoded.branches.has(taskIdFor(chosen))) return [taskIdFor(chosen)];
    return problem.providers[fact]!.filter((way) => way === chosen || (used.has(way) && exclusive(chosen, way))).map(
      taskIdFor,
    );
  };
  const resolve: Rename = (root, name) => {
    if (root !== 'facts') return undefined;
    const fact = encoded.facts.get(name);
    return fact === undefined ? 'true' : outputExpression(providingTasks(fact));
  };

  let tasks = [...settled.values()];
  actions.forEach((action, option) => {
    if (!used.has(option) || settled.has(action.taskId)) return;
    const task = mayHaveExpressions(action) ? renameInTask(actionTask(action), resolve) : actionTask(action);
    const dependsOn: string[] = [];
    for (const fact of problem.options[option]!.needs) dependsOn.push(...providingTasks(fact));
    if (dependsOn.length > 0) task.dependsOn = distinct(dependsOn);
    tasks.push(task);
  });
  if (encoded.branches.size > 0) {
    const ids = new Set(tasks.map((task) => task.taskId));
    tasks = tasks.map((task) => keepPlannedBranches(task, (id) => ids.has(id)));
  }
  const outputs: JsonObject = wanted.outputs ? renameReferences(wanted.outputs, resolve) : {};
  if (!wanted.outputs) for (const fact of wanted.needs ?? []) put(outputs, fact, `\${{ ${resolve('facts', fact)} }}`);
  const order = buildGraph({ tasks }).graph?.order;
  return { tasks: order ? Array.from(order, (node) => tasks[node]!) : tasks, outputs };
}
