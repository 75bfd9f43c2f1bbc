import { afterAll, beforeAll, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { after, approval, createProbe, echo, probe, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const probes = createProbe();
let harness;
beforeAll(
  async () =>
    void (harness = await createHarness({ tools: [probes.tool], config: { worker: { rollOverEvents: 120 } } })),
);
afterAll(() => harness.close());

const range = (count) => Array.from({ length: count }, (_, at) => at);

async function executions(run) {
  const histories = [];
  for (let runId = (await run.handle.describe()).runId; runId;) {
    const { events } = await run.handle.client.getHandle(run.id, runId).fetchHistory();
    histories.unshift(events);
    runId = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  }
  return histories;
}

test('thousands of cheap tasks travel in batches, across a gate, by the same rules as any other', async () => {
  const chain = range(5000).map((at) => echo(`c${at}`, { n: at === 0 ? 0 : `\${{ tasks.c${at - 1}.output.n + 1 }}` }));
  const gated = range(50).map((at) =>
    echo(`g${at}`, { n: '${{ tasks.c4999.output.n }}' }, { ...after('ask'), when: at > 0 }),
  );
  const tasks = [...chain, approval('ask', {}, after('c10')), ...gated, probe('orphan', 'orphan', after('g0'))];
  const run = await harness.start({ plan: { tasks, outputs: { n: '${{ tasks.g49.output.n }}' } } });
  expect((await run.wait()).counts).toMatchObject({ succeeded: 5000, waiting: 1, pending: 51 });
  await run.approve('ask');
  expect(await run.wait()).toMatchObject({
    state: 'succeeded',
    outputs: { n: 4999 },
    counts: { succeeded: 5050, skipped: 2 },
  });
  expect((await run.task('c2500')).output).toEqual({ n: 2500 });
  expect((await executions(run)).flat().length).toBeLessThan(400);
});

test('a failure inside a batch names its task, and cancels only what depends on it', async () => {
  const tasks = range(1300).map((at) =>
    echo(`t${at}`, { n: at === 7 ? '${{ tasks.t0.output.n / [][0] }}' : at }, at === 8 ? after('t7') : {}),
  );
  const run = await harness.start({ plan: { tasks } });
  const expected = { state: 'failed', error: { taskId: 't7' }, counts: { succeeded: 1298, failed: 1, cancelled: 1 } };
  expect(await run.wait()).toMatchObject(expected);
  await run.retry();
  expect(await run.wait()).toMatchObject(expected);
});

test('a gate, a long task and every answer cross the roll-overs', async () => {
  const release = probes.hold('long');
  const gates = range(25).map((at) => approval(`ask${at}`));
  const work = probe('work', 'work:${{ item }}', { forEach: range(60) });
  const run = await harness.start({
    plan: { tasks: [probe('long', 'long', { timeout: '1h' }), approval('last'), ...gates, work] },
  });
  const { gate } = await harness.gate(run, 'last');
  await until(async () => (await run.status()).waiting.length === 26);
  const receipts = [];
  for (const { taskId } of gates) receipts.push(await run.approve(taskId));
  expect(receipts.filter(({ verdict }) => verdict !== 'accepted')).toEqual([]);
  await until(async () => (await run.status()).counts.succeeded === 86);
  expect(statuses(await run.status())).toMatchObject({ long: 'running', last: 'waiting' });
  // A slow step puts a roll-over off.
  while ((await executions(run)).length < 3) await run.pause().then(() => run.resume());
  release();
  await run.approve('last', { gate });
  expect(await run.wait()).toMatchObject({ state: 'succeeded', counts: { succeeded: 88 } });
  expect([probes.count('long'), probes.calls('work:').length]).toEqual([1, 60]);
});

test('5,000 ready tasks of 10 KB each stay within the limits on activities, messages and status', async () => {
  const text = 'x'.repeat(10_000);
  const releaseFirst = probes.hold('wide:first');
  probes.hold('wide:rest');
  const tasks = range(5000).map((at) => ({
    ...probe(`t${at}`, ''),
    inputs: { name: at < 200 ? 'wide:first' : 'wide:rest', text: at + text },
  }));
  const run = await harness.start({ plan: { execution: { maxParallel: 5000 }, tasks } });
  await until(() => probes.count('wide:first') >= 100);
  const status = await run.status();
  expect(status.counts).toMatchObject({ running: 200, pending: 4800 });
  expect(JSON.stringify(status).length).toBeLessThan(200_000);
  await run.pause();
  releaseFirst();
  await until(async () => (await run.status()).idle && (await executions(run)).length > 1);
  // The worker has room for 100. Those of the others that it has handed back stay behind the pause.
  const made = probes.count('wide:first');
  await run.cancel();
  expect(await run.wait({ throughGates: true })).toMatchObject({
    state: 'cancelled',
    counts: { succeeded: made, cancelled: 5000 - made },
  });
  const sizes = (await executions(run)).flat().map((event) => JSON.stringify(event).length);
  expect(Math.max(...sizes)).toBeLessThan(1_000_000);
});

test('sixty sub-plans near the size limit, ready at once, take turns and fill no history', async () => {
  // Each id is listed many times over, and a skipped first task keeps the rest from costing a step each.
  const ids = range(120).map((at) => `${'t'.repeat(120)}${at}`);
  const tasks = ids.map((id, at) => echo(id, {}, after('skip', ...ids.slice(0, at))));
  const plan = { tasks: [echo('skip', {}, { when: false }), ...tasks] };
  const each = { taskId: 'each', type: 'workflow', forEach: range(60), inputs: { plan } };
  const run = await harness.start({ plan: { execution: { maxParallel: 200 }, tasks: [each] } });
  expect(await run.wait()).toMatchObject({ state: 'succeeded', counts: { skipped: 60 * 121 } });
});
