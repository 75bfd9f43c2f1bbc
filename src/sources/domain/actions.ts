// What both domain planners need to know of an action, and how a domain becomes a plan.
import { hasExpression, referencesIn, referencesOf } from '../../plan/expressions/index.js';
import type { Plan, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { Action, Domain, DomainGoal } from './schema.js';

export interface Requirements {
  facts: string[];
  /** Named by id, so no other action can stand in. */
  actions: string[];
}

/** A quick test that spares most actions of a large domain the parser. */
export function mayHaveExpressions({ type, inputs, when, forEach, outputs, compensate }: Action): boolean {
  if (definitionOf({ type }).text.braceConditions) return true;
  return (when ?? forEach ?? outputs ?? compensate) !== undefined || hasExpression(inputs);
}

/** Reading a fact or a task is needing it, whether or not it is listed. */
export function actionRequirements(action: Action): Requirements {
  if (!mayHaveExpressions(action)) return { facts: action.needs ?? [], actions: action.dependsOn ?? [] };
  const { facts, tasks } = referencesOf(action);
  const read = tasks.filter((id) => id !== action.taskId);
  return { facts: facts.concat(action.needs ?? []), actions: read.concat(action.dependsOn ?? []) };
}

export function goalRequirements({ needs = [], outputs }: DomainGoal): Requirements {
  const { facts, tasks } = referencesIn(outputs);
  return { facts: needs.concat(facts), actions: tasks };
}

export function actionTask(action: Action): Task {
  const { needs: _needs, provides: _provides, removes: _removes, parameters: _parameters, ...task } = action;
  return task;
}

export function planSettings({ inputs, constraints, resources, execution, retry }: Domain): Omit<Plan, 'tasks'> {
  const settings = Object.entries({ inputs, constraints, resources, execution, retry });
  return Object.fromEntries(settings.filter(([, value]) => value !== undefined));
}
