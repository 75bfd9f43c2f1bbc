// Fits a proposed revision to what has already happened, whoever proposed it.
import { type Diagnostic, warning } from '../../plan/diagnostics.js';
import { referencesIn, renameReferences, taskReference } from '../../plan/expressions/index.js';
import { own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';
import { tighten } from '../constraints.js';
import { buildGraph, linkPlan, readsOf } from '../graph/index.js';
import type { PlanState } from '../planner/planner.js';
import { toolOf, writes } from '../traits.js';
import { constraintsInForce, inheritedApprovals } from './constraints.js';
import { byId, contentOf, novelTasks, renamed, sameCall } from './content.js';
import { behindDoubts, repeatedFailures, secondWrites } from './guards.js';
import { mayWrite } from './review.js';

export interface Reconciled {
  plan: Plan;
  /** Finished tasks that it changes. */
  redo: string[];
  /** Tasks that it left out, and that are put back because they have run. */
  dropped: string[];
  diagnostics: Diagnostic[];
}

/** A domain's ids are stable, and it plans only what is left. */
export function isFromDomain({ goal }: PlanState): boolean {
  return goal.domain !== undefined || goal.options?.['hddl'] !== undefined;
}

function inOrder(tasks: Task[]): Task[] {
  const { graph } = buildGraph({ tasks });
  return graph ? Array.from(graph.order).flatMap((node) => tasks[node] ?? []) : tasks;
}

/** Finds old tasks under new ids. A copy of a finished task that follows new work is a task of its own. */
function recognise(tasks: Task[], old: Map<string, Task>, state: PlanState): Map<string, string> {
  const names = new Map<string, string>();
  if (isFromDomain(state) || tasks.every((task) => old.has(task.taskId))) return names;

  const present = new Set(tasks.map((task) => task.taskId));
  const active = new Set(state.active);
  const hasBegun = (id: string): boolean => active.has(id) || own(state.finished, id)?.status === 'succeeded';
  const originals = new Map<string, string[]>();
  for (const task of old.values()) {
    // Asking the same question again is a new question: new work must not ride on the old answer.
    if (hasBegun(task.taskId) ? task.type === 'approval' : present.has(task.taskId)) continue;
    const content = contentOf(task);
    if (!originals.get(content)?.push(task.taskId)) originals.set(content, [task.taskId]);
  }
  for (const given of inOrder(tasks)) {
    if (old.has(given.taskId)) continue;
    const task = renamed(given, names);
    const alike = originals.get(contentOf(task)) ?? [];
    const original = alike.find((id) => !present.has(id)) ?? alike.find(hasBegun);
    if (original === undefined) continue;
    if (hasBegun(original) && task.dependsOn?.some((id) => !Object.hasOwn(state.finished, id))) continue;
    names.set(given.taskId, original);
    present.add(original);
  }
  return names;
}

/** The optimizer may have given the published task a cheaper model or tool than its author did. */
function isSameWork(published: Task, proposed: Task, catalog: Catalog): boolean {
  if (sameCall(published, proposed)) return true;
  const swapped = toolOf(proposed, catalog)?.alternatives?.includes(published.tool ?? '');
  const model = published.type === 'llm' ? published.inputs?.['model'] : undefined;
  return sameCall(published, {
    ...proposed,
    ...(swapped && { tool: published.tool }),
    ...(model !== undefined && { inputs: { ...proposed.inputs, model } }),
  });
}

/** A write under way that a revision replaces is let finish, and does not go on beside its replacement. */
function isReplaced(task: Task, state: PlanState, proposed: Plan, catalog: Catalog, by: Reviser): boolean {
  const isInDoubt = state.unknown?.includes(task.taskId) && writes(task, catalog);
  if (by === 'planner' || !state.active.includes(task.taskId) || isInDoubt || !mayWrite(task, catalog)) return false;
  const old = byId(state.plan.tasks);
  const needed = [
    ...referencesIn(proposed.outputs).tasks,
    ...proposed.tasks.flatMap((each) => [...readsOf(each), ...(each.dependsOn ?? [])]),
  ];
  // A person need not write out a task to build on it. A model has asked for it to go.
  const isBuiltOn = by === 'person' && needed.includes(task.taskId);
  return !isBuiltOn && novelTasks(proposed.tasks, old).some((each) => mayWrite(each, catalog));
}

/** A person and a model write out all that they want. A planner may leave out, or restate, what is under way. */
export type Reviser = 'person' | 'model' | 'planner';

export function reconcile(state: PlanState, proposed: Plan, catalog: Catalog, by: Reviser = 'planner'): Reconciled {
  const old = byId(state.plan.tasks);
  const active = new Set(state.active);
  const isFixed = (id: string): boolean => active.has(id) || Object.hasOwn(state.finished, id);
  const present = new Set(proposed.tasks.map((task) => task.taskId));
  const dropped = state.plan.tasks.filter(
    (task) => isFixed(task.taskId) && !present.has(task.taskId) && !isReplaced(task, state, proposed, catalog, by),
  );
  const {
    schedule: _order,
    estimate: _estimate,
    ...linked
  } = linkPlan({ ...proposed, tasks: [...dropped, ...proposed.tasks] });
  const names = recognise(linked.tasks, old, state);
  const putBack = new Set(dropped.map(({ taskId }) => taskId));

  const redo: string[] = [];
  const diagnostics: Diagnostic[] = [];
  const fitted = linked.tasks.flatMap((given) => {
    const task = renamed(given, names);
    const { taskId } = task;
    const original = isFixed(taskId) ? old.get(taskId) : undefined;
    if (!original) return task;
    if (names.has(given.taskId) && (putBack.has(taskId) || present.has(taskId))) return [];
    if (by === 'person' && active.has(taskId)) return task;
    if (isSameWork(original, task, catalog)) return original;
    if (by === 'model' && active.has(taskId)) return task;
    // A conditional's answer stands when only the tasks in its branches change, as when one of them has failed.
    const asksTheSame = task.type === 'conditional' && task.inputs?.['if'] === original.inputs?.['if'];
    if (asksTheSame && original.type === 'conditional') return { ...original, inputs: task.inputs };
    if (active.has(taskId)) {
      diagnostics.push(
        warning('task-under-way', `"${taskId}" is under way, so the change to it is left out.`, { taskId }),
      );
      return original;
    }
    redo.push(taskId);
    return task;
  });
  // A person's plan may have been accepted before the doubt arose, and nobody is there to repair it.
  const tasks = by === 'person' ? behindDoubts(state, fitted, old, catalog) : fitted;

  const inForce = tighten(constraintsInForce(state, catalog), proposed.constraints);
  const plan: Plan = {
    ...linked,
    constraints: tighten(inForce, inheritedApprovals(state.plan.tasks, tasks, inForce, catalog)),
    tasks,
  };
  if (plan.outputs && names.size > 0) {
    plan.outputs = renameReferences(plan.outputs, (root, id) =>
      root === 'tasks' ? taskReference(names.get(id) ?? id) : undefined,
    );
  }
  // A person's plan was accepted before it had its turn, and what failed meanwhile is no fault of it.
  if (by !== 'person') diagnostics.push(...repeatedFailures(state, tasks, old));
  diagnostics.push(...secondWrites(state, tasks, old, catalog));
  for (const id of names.values()) putBack.delete(id);
  return { plan, redo, dropped: isFromDomain(state) ? [] : [...putBack], diagnostics };
}
