import { afterAll, beforeAll, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { after, createProbe, probe } from '../support/plans.js';

const probes = createProbe();
let harness;
beforeAll(async () => void (harness = await createHarness({ tools: [probes.tool] })));
afterAll(() => harness.close());

test('a run keeps to the optimised order, even when that leaves a resource idle', async () => {
  const task = (id, duration, more = {}) => probe(id, `order ${id}`, { estimate: { duration }, ...more });
  const press = { uses: { press: 1 } };
  const tasks = [
    task('bulk', 10, press),
    task('proof', 1),
    task('urgent', 1, { ...press, ...after('proof') }),
    task('deliver', 10, after('urgent')),
  ];
  const status = await harness.run({ plan: { resources: { press: 1 }, tasks } });
  expect(status).toMatchObject({ state: 'succeeded', estimated: { seconds: 12 } });
  const names = probes.calls('order').map(({ name }) => name);
  expect(names.slice(0, 2)).toEqual(['order proof', 'order urgent']);
});

test('a later estimate learns how long a task took, and the plan keeps its hash', async () => {
  const plan = { tasks: [probe('timed', 'learning')] };
  const first = await harness.start({ plan });
  const { plans } = await first.wait();
  const { startedAt, endedAt } = await first.task('timed');
  const next = await harness.client.plan({ plan });
  expect(next.estimate.seconds.criticalPath).toBeCloseTo((endedAt - startedAt) / 1000, 6);
  expect(next.metadata.planId).toBe(plans[0].planId);
});
