// What a task will do, as far as the results that the run already has can tell.
import { setImmediate } from 'node:timers/promises';
import type { Catalog } from '../../src/engine/catalog.js';
import { readsOf } from '../../src/engine/graph/index.js';
import type { Candidate } from '../../src/engine/replanner/deeds.js';
import { describeWrite, identifyItems } from '../../src/engine/replanner/identity.js';
import { mayWrite } from '../../src/engine/replanner/review.js';
import { writes } from '../../src/engine/traits.js';
import { evaluateList, type Scope } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { JsonObject } from '../../src/plan/json.js';
import type { Plan, Task } from '../../src/plan/schema.js';
import type { TaskRecord } from '../../src/contract/status.js';
import { inputValues } from '../../src/sources/plan-file.js';
import type { Activity } from '../runtime.js';
import { kindOfItem } from '../steps/earlier.js';
import { shownInputs } from '../steps/inputs.js';
import { keysOf } from '../steps/items.js';
import { tasksScope } from '../steps/scope.js';

export interface Known {
  catalog: Catalog;
  inputs: Plan['inputs'];
  run?: Scope['run'];
  /** The result that this task will still have. */
  result(taskId: string): TaskRecord | undefined;
}

async function candidatesIn(activity: Activity, task: Task, scope: Scope, catalog: Catalog): Promise<Candidate[]> {
  const subject = { task, catalog, constraints: {}, services: activity.services };
  const isWrite = writes(task, catalog);
  if (task.forEach === undefined) return [{ taskId: task.taskId, ...describeWrite(task, shownInputs(subject, scope)) }];
  const list = evaluateList(task.forEach, scope);
  const items = identifyItems(list, keysOf(task, list, scope), task.itemKey);
  const candidates: Candidate[] = [];
  for (const [index, item] of list.entries()) {
    // Promises alone would never let a heartbeat have the thread.
    if (index % 100 === 99) await setImmediate();
    const listed = items.at(index);
    const { identity } = listed;
    const shown = (): JsonObject => shownInputs(subject, { ...scope, item, index });
    const traits = isWrite
      ? describeWrite(task, shown(), identity)
      : { likeness: { item: identity }, kind: kindOfItem(task, shown) };
    candidates.push({
      ...traits,
      taskId: `${task.taskId}[${index}]`,
      item: listed,
    });
  }
  return candidates;
}

/** Its items, or its one write. Nothing, if they depend on what has not run yet. */
export async function foresee(activity: Activity, task: Task, known: Known): Promise<Candidate[] | undefined> {
  const { catalog, result } = known;
  if (task.forEach === undefined && !writes(task, catalog)) return mayWrite(task, catalog) ? undefined : [];
  const records = readsOf(task).map((id) => [id, result(id)] as const);
  if (!records.every((pair): pair is [string, TaskRecord] => pair[1] !== undefined)) return undefined;
  const tasks = await tasksScope(activity.store, new Map(records));
  const scope = { run: known.run, inputs: inputValues(known), tasks };
  return candidatesIn(activity, task, scope, catalog).catch((thrown: unknown) => {
    // The task will report it, when it runs.
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    return undefined;
  });
}
