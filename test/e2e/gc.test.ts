import { randomUUID } from 'node:crypto';
import { utimes, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { recordServer } from '../../src/adapters/home.js';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { until } from '../support/until.js';

// gc reads every history in its namespace, so it gets one of its own.
const harness = await createHarness({ namespace: `gc-${randomUUID()}` });
afterAll(() => harness.close());
const gc = (...args: string[]) => invoke(['gc', ...args, '--json'], { cwd: harness.dir, env: harness.env });
const { store, home } = harness.client.session.services;

function planOf(letter: string, gated: boolean) {
  const tasks = [
    { taskId: 'large', type: 'tool' as const, tool: 'echo', inputs: { text: letter.repeat(10_000) } },
    ...(gated ? [{ taskId: 'gate', type: 'approval' as const, dependsOn: ['large'] }] : []),
    {
      taskId: 'last',
      type: 'tool' as const,
      tool: 'echo',
      inputs: { size: '${{ size(tasks.large.output.text) }}' },
      dependsOn: gated ? ['gate'] : [],
    },
  ];
  return { plan: { tasks, outputs: { size: '${{ tasks.last.output.size }}' } } };
}

async function stored() {
  const blobs = [];
  for await (const { blob } of store.list()) blobs.push(blob);
  return blobs;
}

test('gc deletes what no run needs, and nothing of an open run, however old', async () => {
  const closed = await harness.run(planOf('c', false), 'closed');
  const open = await harness.start(planOf('o', true), 'open');
  await open.wait();
  const orphan = await store.put({ needed: false });
  await until(async () => (await harness.client.list()).length === 2);
  expect((await gc()).json).toMatchObject({ runs: 0, blobs: 0 });

  const longAgo = new Date(2020, 0);
  for (const name of await readdir(home, { recursive: true })) await utimes(join(home, name), longAgo, longAgo);
  expect((await gc('--dry-run')).json.blobs).toBeGreaterThan(0);
  expect(await stored()).toContain(orphan.blob);
  await gc();
  expect(await stored()).not.toContain(orphan.blob);
  expect(await stored()).toContain(closed.plans[0]!.blob);

  expect((await gc('--closed-before', '0')).json.runs).toBe(1);
  expect(await stored()).not.toContain(closed.plans[0]!.blob);

  // A new worker has nothing in its cache.
  await harness.stopWorkers();
  await harness.startWorker();
  await open.approve('gate');
  expect(await open.outputs()).toEqual({ size: 10_000 });
});

test('list --waiting works in a namespace without our search attributes', async () => {
  await harness.run(planOf('w', true), 'waits');
  await until(async () => (await harness.client.list({ waiting: true })).map(({ id }) => id).join() === 'waits');
  await expect(harness.client.session.temporal.workflow.count('PlanwrightWaiting > 0')).rejects.toThrow(/count/);
});

test('gc refuses a store that runs on another server may need', async () => {
  await recordServer(home, 'the embedded server');
  expect(await gc()).toMatchObject({ exitCode: 1, json: { error: { code: 'shared-store' } } });
});
