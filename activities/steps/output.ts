import type { Outcome } from '../../src/engine/scheduler/types.js';
import { evaluate, type Scope } from '../../src/plan/expressions/index.js';
import { isObject, type Json } from '../../src/plan/json.js';
import { LIMITS, tooLarge } from '../../src/plan/limits.js';
import type { Task } from '../../src/plan/schema.js';
import { fits, keep, type Stored } from '../../src/contract/stored.js';
import type { Runtime } from '../runtime.js';

export async function keepOutput({ store }: Runtime, value: Json): Promise<Stored> {
  if (fits(value)) return keep(store, value);
  if (!fits(value, LIMITS.outputBytes))
    throw tooLarge('The output', LIMITS.outputBytes, 'Write bulk data to a file instead.');
  return store.put(value);
}

/** Secrets are removed before and after `outputs` reshapes the result: an expression could disguise one, or decode one. */
export async function succeed(
  runtime: Runtime,
  task: Task,
  scope: Scope,
  result: Json,
): Promise<Outcome & { kind: 'succeeded' }> {
  const output = runtime.services.redact(result ?? null);
  const shaped = task.outputs ? runtime.services.redact(evaluate(task.outputs, { ...scope, output })) : output;
  const branch = task.type === 'conditional' && isObject(output) ? output['result'] === true : undefined;
  return { kind: 'succeeded', output: await keepOutput(runtime, shaped), branch };
}
