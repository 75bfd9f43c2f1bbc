import { createHash } from 'node:crypto';
import { canonical } from './json.js';
import type { Plan, Task } from './schema.js';

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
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
