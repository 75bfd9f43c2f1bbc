import { validatePlan } from '../../src/engine/validator/index.js';
import type { Code } from '../../src/plan/codes.js';
import type { Checks, StageInput } from '../../src/run/protocol.js';
import { load, type Stored } from '../../src/contract/stored.js';
import { missingInputs } from '../../src/sources/plan-file.js';
import type { Activity } from '../runtime.js';
import { type Brief, plannerNamed } from '../brief.js';
import { catalogFor, fixedTasks, loadDraft, reportable } from './drafts.js';

const STRUCTURAL = new Set<Code>(['cycle', 'duplicate-id', 'unknown-dependency']);

/** Checks the plan, as the optimizer left it, against this worker's catalogue and policy. */
export async function validate(activity: Activity, input: StageInput): Promise<Checks> {
  const plan = await loadDraft(activity, input.plan);
  const { goal, strategy } = await load(activity.store, input.brief as Stored<Brief>);
  const fixed = await fixedTasks(activity, input);
  const diagnostics = [
    ...validatePlan(plan, await catalogFor(activity, plan), {
      fixed,
      planOnly: input.planOnly && goal.options?.['hddl'] !== undefined,
    }),
    ...(input.planOnly ? [] : missingInputs(plan)),
    ...((strategy === undefined ? undefined : plannerNamed(activity, strategy).validate?.(plan, goal)) ?? []),
  ];
  // A new policy cannot forbid what is already done.
  const open = diagnostics.filter(({ taskId = '', code }) => !fixed.has(taskId) || STRUCTURAL.has(code));
  return { diagnostics: reportable(activity, open) };
}
