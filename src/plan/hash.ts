import { createHash } from 'node:crypto';
import { isObject } from './json.js';
import type { Plan, Task } from './schema.js';

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** JSON with sorted keys, so that equal values have equal text. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  let members = '';
  for (const key of Object.keys(value).toSorted()) {
    if (value[key] !== undefined) members += `${members && ','}${JSON.stringify(key)}:${canonical(value[key])}`;
  }
  return `{${members}}`;
}

/** Equal for two versions of a task exactly when they are defined alike. */
export function definitionOf(task: Task): string {
  return canonical(task.status === undefined ? task : { ...task, status: undefined });
}

/** Covers what decides how a plan runs, and leaves out metadata, analysis, estimates and status. */
export function planHash(plan: Plan): string {
  const { goal, inputs, constraints, resources, execution, retry, dependencies, outputs, schedule } = plan;
  const hash = createHash('sha256');
  hash.update(canonical({ goal, inputs, constraints, resources, execution, retry, dependencies, outputs, schedule }));
  for (const task of plan.tasks) hash.update(definitionOf(task));
  return hash.digest('hex');
}
