import { readSecret } from '../../src/adapters/secrets.js';
import { checkInputs, checkStep } from '../../src/engine/validator/index.js';
import { hasErrors } from '../../src/plan/diagnostics.js';
import { refuseEmptySegments } from '../../src/plan/expressions/address.js';
import { evaluateInputs, referencesIn, type Scope } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { JsonObject } from '../../src/plan/json.js';
import { definitionOf } from '../../src/plan/task-types/index.js';
import type { TaskContext } from '../tasks/handler.js';
import type { StepContext } from './context.js';

type Subject = Pick<StepContext, 'task' | 'catalog' | 'constraints' | 'services'>;

function secretsOf({ task }: Subject, valueOf: (name: string) => string): Record<string, string> | undefined {
  const { plan: _ownScope, ...inputs } = task.inputs ?? {};
  const names = referencesIn(task.type === 'workflow' ? inputs : task.inputs).secrets;
  return names.length === 0 ? undefined : Object.fromEntries(names.map((name) => [name, valueOf(name)]));
}

/** The inputs as people may see them. They are evaluated apart, because an expression can disguise a real secret. */
export function shownInputs(step: Subject, scope: Scope): JsonObject {
  const secrets = secretsOf(step, (name) => `[secret ${name}]`);
  return step.services.redact(evaluateInputs(step.task, { ...scope, secrets }));
}

/** The inputs for the handler, checked again now that their values and this worker's policy are known. */
export function realInputs(step: Subject, scope: Scope): TaskContext['inputs'] {
  const { task, catalog, constraints, services } = step;
  const refusals = checkStep(task, catalog, constraints);
  if (hasErrors(refusals)) throw PlanwrightError.from(refusals);
  // Where a bound secret goes is checked with the inputs.
  const secrets = secretsOf(step, (name) => readSecret(name, services.config, services.env));
  const values = { ...scope, secrets };
  const url = definitionOf(task).needs?.(task).url;
  if (url !== undefined) refuseEmptySegments(url, values);
  return checkInputs(task, evaluateInputs(task, values), catalog, constraints);
}
