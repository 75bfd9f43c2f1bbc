import type { Checked, Diagnostic } from '../../src/plan/diagnostics.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { isObject } from '../../src/plan/json.js';
import { LIMITS } from '../../src/plan/limits.js';
import type { Plan, Task } from '../../src/plan/schema.js';
import type { Reader } from '../../src/contract/stored.js';
import { readPlanValue } from '../../src/sources/plan-file.js';

function shifted(diagnostic: Diagnostic, by: number): Diagnostic {
  const [key, index, ...rest] = diagnostic.path ?? [];
  return key === 'tasks' && typeof index === 'number'
    ? { ...diagnostic, path: [key, index + by, ...rest] }
    : diagnostic;
}

/** Reads a request's plan. A large one is read a chunk at a time, so that it is never in memory twice. */
export async function readGivenPlan(store: Reader, given: unknown): Promise<Checked<Plan>> {
  if (!isObject(given) || !Array.isArray(given['chunks'])) return readPlanValue(given);
  const { chunks, ...head } = given;
  const { value: plan, diagnostics } = readPlanValue(head);
  const tasks: Task[] = [];
  for (const blob of plan ? (chunks as string[]) : []) {
    const part = readPlanValue({ tasks: await store.get(blob) });
    const found = part.diagnostics.map((each) => shifted(each, tasks.length));
    if (!part.value) return { diagnostics: found };
    if (diagnostics.length < LIMITS.diagnostics) diagnostics.push(...found);
    if (tasks.push(...part.value.tasks) > LIMITS.tasks) {
      throw new PlanwrightError('too-large', `The plan has more tasks than the limit of ${LIMITS.tasks}.`, {
        hint: 'Split it.',
      });
    }
  }
  return { value: plan && { ...plan, tasks }, diagnostics };
}
