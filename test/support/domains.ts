// The planners that need no model, called directly.
import { expect } from 'vitest';
import type { Catalog } from '../../src/engine/catalog.js';
import { checkPlan } from '../../src/engine/pipeline.js';
import type { Goal, PlanState, Setback } from '../../src/engine/planner/planner.js';
import type { Plan } from '../../src/plan/schema.js';
import { readDomainValue } from '../../src/sources/domain/index.js';
import { planningCatalog } from './planning.js';

export function contextWith(more: Partial<Catalog> = {}) {
  return { catalog: planningCatalog(more), models: () => expect.unreachable('a model was called') };
}

export function goalFor(domain: object | undefined, more: Partial<Goal> = {}) {
  const read = domain && readDomainValue(domain);
  expect(read?.diagnostics.filter(({ severity }) => severity === 'error') ?? []).toEqual([]);
  return { text: 'go', inputs: {}, constraints: {}, domain: read?.value, ...more } as Goal;
}

export function action(taskId: string, needs: string[], provides: string[], more: object = {}) {
  return { taskId, needs, provides, type: 'tool', tool: 'echo', inputs: { from: taskId }, ...more };
}

export function afterFailure(
  goal: Goal,
  plan: Plan,
  finished: string[],
  failed: string,
  more: Partial<Setback> = {},
): PlanState {
  const task = plan.tasks.find(({ taskId }) => taskId === failed);
  return {
    goal,
    plan,
    finished: Object.fromEntries(finished.map((id) => [id, { status: 'succeeded', preview: '' }])),
    active: [],
    setbacks: [{ trigger: 'tool-failure', reason: 'It broke.', task, ...more }],
  };
}

export const idsOf = (plan?: Plan) => plan?.tasks.map(({ taskId }) => taskId);

export function expectValid(plan: Plan) {
  expect(checkPlan(plan, planningCatalog()).diagnostics).toEqual([]);
}
