// Free steps share activities. Whatever holds for a step that runs alone must hold for these.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { after, approval, createProbe, echo, probe, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const reads = createProbe();
const writes = createProbe({ name: 'write', writes: true });
let harness;
beforeAll(async () => void (harness = await createHarness({ tools: [reads.tool, writes.tool] })));
afterAll(() => harness.close());

const range = (count) => Array.from({ length: count }, (_, at) => at);
const write = (taskId, name, more = {}) => probe(taskId, name, { tool: 'write', ...more });
const chainOf = (prefix, length, more = {}) =>
  range(length).map((at) =>
    probe(`${prefix}${at}`, `${prefix}:${at}`, { ...(at > 0 && after(`${prefix}${at - 1}`)), ...more }),
  );
const mostAtOnce = (calls) => 1 + Math.max(...calls.map(({ beside }) => beside));

async function activitiesOf(run) {
  const { events } = await run.handle.fetchHistory();
  return events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
}

async function ownHarness(options) {
  const own = await createHarness(options);
  onTestFinished(() => own.close());
  return own;
}

test('a chain with conditions passes its values on in few activities, and each task has its own record', async () => {
  const tasks = range(120).map((at) =>
    echo(`t${at}`, { n: at === 0 ? 0 : `\${{ tasks.t${at - 1}.output.n + 1 }}` }, { when: '${{ 1 < 2 }}' }),
  );
  const run = await harness.start({ plan: { tasks } });
  expect(await run.wait()).toMatchObject({ state: 'succeeded', counts: { succeeded: 120 } });
  const [before, task] = [await run.task('t59'), await run.task('t60')];
  expect(task).toMatchObject({ attempts: 1, inputs: { n: 60 }, output: { n: 60 } });
  expect(task.startedAt).toBeGreaterThanOrEqual(before.endedAt);
  expect((await activitiesOf(run)).length).toBeLessThan(60);
});

test('branches and skips inside a sprint end as they would outside, and a write has its own activity', async () => {
  const tasks = [
    probe('first', 'branch:first'),
    {
      taskId: 'choose',
      type: 'conditional',
      inputs: { if: '${{ tasks.first.output.name == "" }}', then: ['yes'], else: ['no'] },
    },
    probe('yes', 'branch:yes'),
    probe('no', 'branch:no'),
    probe('afterYes', 'branch:afterYes', after('yes')),
    probe('never', 'branch:never', { ...after('no'), when: false }),
    write('both', 'branch:both', { ...after('afterYes', 'no', 'never'), when: '${{ tasks.no.output.name != "" }}' }),
  ];
  const run = await harness.start({ plan: { tasks } });
  expect(statuses(await run.wait())).toEqual({
    first: 'succeeded',
    choose: 'succeeded',
    no: 'succeeded',
    both: 'succeeded',
    yes: 'skipped',
    afterYes: 'skipped',
    never: 'skipped',
  });
  expect(reads.calls('branch:').map(({ name }) => name)).toEqual(['branch:first', 'branch:no']);
  expect((await activitiesOf(run)).filter((name) => name === 'runWrite')).toHaveLength(1);
});

test('a slow step holds back neither its siblings, nor the write that follows them, nor the status', async () => {
  const release = reads.hold('slow:slow');
  const tasks = [
    probe('slow', 'slow:slow'),
    ...chainOf('quick', 20),
    write('pay', 'slow:pay', after('quick19')),
    echo('last', {}, after('slow')),
  ];
  const run = await harness.start({ plan: { tasks } });
  await until(async () => (await run.status()).counts.succeeded === 21);
  expect(statuses(await run.status())).toMatchObject({ slow: 'running', pay: 'succeeded', last: 'pending' });
  release();
  expect((await run.wait()).state).toBe('succeeded');
  expect(reads.count('slow:slow')).toBe(1);
});

test.each([
  ['maxParallel', { execution: { maxParallel: 3 } }, {}],
  ['a resource', { resources: { api: 3 } }, { uses: { api: 1 } }],
])('%s limits the steps at once', async (name, settings, more) => {
  const release = reads.hold(name);
  const each = probe('each', name, { forEach: range(40), ...after('first'), ...more });
  const run = await harness.start({ plan: { ...settings, tasks: [echo('first'), each] } });
  await until(() => reads.count(name) >= 3);
  await until(async () => (await run.status()).progress.running === 3);
  release();
  expect((await run.wait()).state).toBe('succeeded');
  expect([reads.count(name), mostAtOnce(reads.calls(name))]).toEqual([40, 3]);
});

test("a worker's own limit holds, and what it has no room for goes to another worker", async () => {
  const [one, other] = [createProbe(), createProbe()];
  const own = await ownHarness({ tools: [one.tool], config: { worker: { maxActivities: 3 } } });
  const releases = [one.hold('x'), other.hold('x')];
  const run = await own.start({ plan: { tasks: range(12).map((at) => probe(`t${at}`, 'x')) } });
  await until(() => one.count('x') === 3);
  await own.startWorker({ tools: [other.tool] });
  await until(() => other.count('x') === 3);
  for (const release of releases) release();
  expect((await run.wait()).counts.succeeded).toBe(12);
  expect([one.count('x') + other.count('x'), mostAtOnce(one.calls('x')), mostAtOnce(other.calls('x'))]).toEqual([
    12, 3, 3,
  ]);
});

test('a write that meets a worker full of reads can be cancelled, or goes to another worker', async () => {
  const [one, pay] = [createProbe(), createProbe({ name: 'write', writes: true })];
  const own = await ownHarness({ tools: [one.tool, pay.tool], config: { worker: { maxActivities: 3 } } });
  const release = one.hold('x');
  const reading = await own.start({ plan: { tasks: range(3).map((at) => probe(`t${at}`, 'x')) } });
  await until(() => one.count('x') === 3);
  const [dropped, kept] = await Promise.all(
    ['dropped', 'kept'].map((name) => own.start({ plan: { tasks: [write('pay', name)] } })),
  );
  await until(async () => (await dropped.status()).counts.running === 1);
  await dropped.cancel();
  expect((await dropped.wait()).state).toBe('cancelled');
  await own.startWorker();
  expect((await kept.wait()).tasks).toMatchObject([{ status: 'succeeded', attempts: 1 }]);
  expect([pay.count('dropped'), pay.count('kept')]).toEqual([0, 1]);
  release();
  expect((await reading.wait()).state).toBe('succeeded');
});

test('a pause that meets a loan is accepted only once every read that will be made shows as begun', async () => {
  const run = await harness.start({ plan: { tasks: chainOf('brisk', 900) } });
  await until(() => reads.calls('brisk:').length > 0);
  await run.pause();
  const { succeeded, running } = (await run.status()).counts;
  await until(async () => (await run.status()).idle ?? true);
  expect(reads.calls('brisk:').length).toBeLessThanOrEqual(succeeded + running);
  await run.cancel();
});

test('a loan that waited for a worker until after a pause has lapsed', async () => {
  const [one, pay] = [createProbe(), createProbe({ name: 'write', writes: true })];
  const own = await ownHarness({ tools: [one.tool, pay.tool], config: { worker: { maxActivities: 1 } } });
  const release = pay.hold('busy');
  await own.start({ plan: { tasks: [write('pay', 'busy')] } });
  await until(() => pay.count('busy') === 1);
  const run = await own.start({ plan: { tasks: chainOf('late', 20) } });
  await until(async () => (await run.status()).counts.running === 1);
  await run.pause();
  release();
  await until(async () => (await run.status()).idle);
  expect(one.calls('late:')).toHaveLength(1);
});

test('with one slot, no read overtakes a write of a higher priority', async () => {
  const release = writes.hold('order:write');
  const tasks = [...chainOf('order', 3), write('urgent', 'order:write', { ...after('order0'), priority: 5 })];
  const run = await harness.start({ plan: { execution: { maxParallel: 1 }, tasks } });
  await until(() => writes.count('order:write') === 1);
  expect(reads.calls('order:')).toHaveLength(1);
  release();
  expect((await run.wait()).state).toBe('succeeded');
});

test('each step keeps its own retries and timeout', async () => {
  reads.fail('own:1', { retryable: true }, { retryable: true });
  reads.hold('own:stuck');
  const stuck = probe('stuck', 'own:stuck', { timeout: '200ms', retry: { maxAttempts: 1 } });
  const plan = {
    execution: { onFailure: 'continue' },
    retry: { strategy: 'immediate' },
    tasks: [...chainOf('own', 3), stuck],
  };
  const run = await harness.start({ plan });
  expect(await run.wait()).toMatchObject({ error: { taskId: 'stuck', code: 'timeout' }, counts: { succeeded: 3 } });
  expect(await run.task('own1')).toMatchObject({ attempts: 3, errors: [{ code: 'probe' }, { code: 'probe' }] });
  expect(range(3).map((at) => reads.count(`own:${at}`))).toEqual([1, 3, 1]);
});

test('a failure stops the run, and the status tells exactly which reads were made', async () => {
  reads.fail('stop:30');
  const tasks = range(200).map((at) => probe(`t${at}`, `stop:${at}`));
  const status = await harness.run({ plan: { execution: { maxParallel: 4 }, tasks } });
  expect(status).toMatchObject({ state: 'failed', error: { taskId: 't30' } });
  expect(status.counts.succeeded + 1).toBe(reads.calls('stop:').length);
  expect(status.counts.cancelled).toBeGreaterThan(0);
});

test('no read begins once a pause is accepted, and a revision takes over from exactly there', async () => {
  const release = reads.hold('pause:5');
  const tasks = chainOf('pause', 40);
  const run = await harness.start({ plan: { tasks } });
  await until(() => reads.count('pause:5') === 1);
  await run.pause();
  release();
  await until(async () => (await run.status()).idle);
  expect(reads.calls('pause:')).toHaveLength(6);
  await run.replan({ reason: 'Half will do', plan: { tasks: tasks.slice(0, 20) } });
  await run.resume();
  expect(await run.wait()).toMatchObject({ state: 'succeeded', version: 2, counts: { succeeded: 20 } });
  expect(reads.calls('pause:')).toHaveLength(20);
});

test("a sub-plan's timeout stops its own reads and no others", async () => {
  const release = reads.hold('sub:outside');
  reads.hold('sub:inside');
  const plan = { tasks: [probe('a', 'sub:inside'), probe('b', 'sub:inside')] };
  const tasks = [
    { taskId: 'sub', type: 'workflow', timeout: '1s', inputs: { plan } },
    probe('c', 'sub:outside'),
    probe('d', 'sub:outside'),
  ];
  const run = await harness.start({ plan: { execution: { onFailure: 'continue' }, tasks } });
  await until(async () => statuses(await run.status()).sub === 'failed');
  release();
  expect(statuses(await run.wait())).toMatchObject({ c: 'succeeded', d: 'succeeded' });
  expect(reads.count('sub:outside')).toBe(2);
});

test('cancelling stops every read under way, and begins none of those that were lent', async () => {
  reads.hold('cancel:0');
  const run = await harness.start({ plan: { tasks: [...chainOf('cancel', 5), probe('other', 'cancel:0')] } });
  await until(() => reads.count('cancel:0') === 2);
  await run.cancel();
  expect(await run.wait()).toMatchObject({ state: 'cancelled', counts: { cancelled: 6 } });
  expect(reads.calls('cancel:')).toHaveLength(2);
});

test('a report that no sprint sent is refused, and changes nothing', async () => {
  const run = await harness.start({ plan: { tasks: [approval('ask')] } });
  await run.wait();
  const forged = { sprint: 1, serial: 1, from: 0, steps: [{ id: 'ask', outcome: { kind: 'succeeded' } }] };
  for (const report of [forged, null, 'text'])
    await expect(run.handle.executeUpdate('__sprintReport', { args: [report] })).rejects.toThrow('Update failed');
  expect((await run.status()).state).toBe('waiting');
});

test('after a crash only the reads that were not reported are made again, and no write is', async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const server = await startHttpServer(({ path }) => (path === '/held' ? held : { body: {} }));
  onTestFinished(() => server.close());
  const own = await ownHarness({ worker: 'subprocess', config: { allow: { hosts: [server.host] } } });
  const http = (taskId, more = {}, method = 'GET') => ({
    taskId,
    type: 'http',
    inputs: { method, url: `http://${server.host}/${taskId}` },
    ...more,
  });
  const tasks = [
    http('held'),
    http('a'),
    http('b', after('a')),
    http('pay', after('b'), 'POST'),
    http('last', after('held')),
  ];
  const run = await own.start({ plan: { tasks } });
  await until(async () => (await run.status()).counts.succeeded === 3);
  await own.killWorker();
  release({ body: {} });
  await own.spawnWorker();
  expect((await run.wait()).state).toBe('succeeded');
  expect(server.requests.map(({ path }) => path).toSorted()).toEqual(['/a', '/b', '/held', '/held', '/last', '/pay']);
});
