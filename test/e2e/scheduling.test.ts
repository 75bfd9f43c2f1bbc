import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { after, approval, createProbe, echo, probe, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const probes = createProbe();
let harness;
beforeAll(async () => void (harness = await createHarness({ tools: [probes.tool] })));
afterAll(() => harness.close());

const choose = (taskId, condition, chosen, otherwise, more = {}) => ({
  taskId,
  type: 'conditional',
  // oxlint-disable-next-line unicorn/no-thenable -- the plan format's own key
  inputs: { if: condition, then: chosen, else: otherwise },
  ...more,
});

test('the six stages run in order, each as an activity of its own name', async () => {
  const run = await harness.start({
    plan: { tasks: [echo('a', { n: 1 })], outputs: { n: '${{ tasks.a.output.n }}' } },
  });
  expect(await run.wait()).toMatchObject({
    state: 'succeeded',
    version: 1,
    outputs: { n: 1 },
    counts: { succeeded: 1 },
  });
  const named = (await run.handle.fetchHistory()).events.flatMap((event) => {
    const [local] = event.markerRecordedEventAttributes?.details.data?.payloads ?? [];
    const name = local
      ? JSON.parse(Buffer.from(local.data).toString()).activity_type
      : event.activityTaskScheduledEventAttributes?.activityType.name;
    return name ? [{ name, summary: event.userMetadata?.summary }] : [];
  });
  // On a busy machine a stage may be tried locally and then in full.
  expect([...new Set(named.map(({ name }) => name))]).toEqual(
    'analyze generate graph estimate validate publish runTask finish'.split(' '),
  );
  expect(named.filter(({ summary }) => !summary)).toEqual([]);
});

describe.concurrent('joins', () => {
  test('a join runs once, after branches of different lengths, with both outputs', async () => {
    const merge = probe('merge', 'join:${{ tasks.short.output.v }}+${{ tasks.c.output.v }}');
    const tasks = [
      echo('short', { v: 's' }),
      echo('a', { v: 'a' }),
      echo('b', { v: '${{ tasks.a.output.v }}b' }),
      echo('c', { v: '${{ tasks.b.output.v }}c' }),
      merge,
    ];
    expect((await harness.run({ plan: { tasks } })).state).toBe('succeeded');
    expect(probes.calls('join:').map(({ name }) => name)).toEqual(['join:s+abc']);
  });

  test('the losing branch is skipped with a reason, and the join after a conditional runs once', async () => {
    const tasks = [
      choose('check', '${{ 1 > 2 }}', ['deploy', 'inner'], ['fix']),
      probe('deploy', 'cond:deploy'),
      probe('fix', 'cond:fix'),
      choose('inner', true, ['nested'], []),
      probe('nested', 'cond:nested', after('fix')),
      probe('notify', 'cond:notify', after('deploy', 'fix')),
      probe('orphan', 'cond:orphan', after('deploy', 'nested')),
      probe('never', 'cond:never', { when: 'tasks.deploy.status == "succeeded"', ...after('fix') }),
    ];
    const status = await harness.run({ plan: { tasks } });
    expect(status.state).toBe('succeeded');
    expect(probes.calls('cond:').map(({ name }) => name)).toEqual(['cond:fix', 'cond:notify']);
    const reasons = Object.fromEntries(status.tasks.map(({ taskId, reason }) => [taskId, reason]));
    expect(reasons).toMatchObject({
      deploy: '"check" did not choose it',
      nested: '"inner" did not choose it',
      orphan: 'all its dependencies were skipped',
      never: 'its condition is false',
    });
  });

  test('a fast branch does not wait for an unrelated slow task or an unanswered gate', async () => {
    const release = probes.hold('slow');
    const run = await harness.start({
      plan: { tasks: [probe('s', 'slow'), approval('ask'), probe('f', 'f'), probe('g', 'g', after('f'))] },
    });
    await until(async () => statuses(await run.status()).g === 'succeeded');
    await harness.gate(run, 'ask');
    expect(statuses(await run.status())).toMatchObject({ s: 'running', ask: 'waiting' });
    release();
    await run.approve('ask');
    expect((await run.wait()).state).toBe('succeeded');
  });
});

describe.concurrent('for-each', () => {
  const each = (prefix, more = {}) =>
    probe('each', `${prefix}\${{ item }}`, { forEach: '${{ tasks.list.output.items }}', ...more });
  const outputs = { all: '${{ tasks.each.output }}' };

  test('it expands over a result, keeps the order, and gives null for a tolerated failure', async () => {
    probes.fail('tol:2');
    const status = await harness.run({
      plan: { tasks: [echo('list', { items: [1, 2, 3] }), each('tol:', { tolerateFailures: 1 })], outputs },
    });
    expect(status.outputs.all).toEqual([{ name: 'tol:1' }, null, { name: 'tol:3' }]);
    expect(statuses(status)).toMatchObject({ each: 'succeeded', 'each[1]': 'failed' });
  });

  test('an empty list succeeds, and a list over the cap is refused by name', async () => {
    expect(
      (await harness.run({ plan: { tasks: [echo('list', { items: [] }), each('none:')], outputs } })).outputs,
    ).toEqual({ all: [] });
    const status = await harness.run({
      plan: { tasks: [echo('list', { items: [1, 2, 3] }), each('cap:', { maxItems: 2 })] },
    });
    expect(status.error).toMatchObject({ code: 'too-many-items', taskId: 'each' });
    expect(probes.calls('cap:')).toEqual([]);
  });

  test('a retry does only the items that did not succeed, under the same keys', async () => {
    probes.fail('again:2');
    const plan = {
      execution: { onFailure: 'continue' },
      tasks: [echo('list', { items: [1, 2, 3] }), each('again:')],
      outputs,
    };
    const run = await harness.start({ plan });
    expect((await run.wait()).error).toMatchObject({ taskId: 'each[1]', message: 'again:2 broke' });
    await run.retry();
    const status = await run.wait();
    expect(status).toMatchObject({ state: 'succeeded', counts: { succeeded: 5, failed: 0 } });
    expect(status.outputs.all).toHaveLength(3);
    expect([1, 2, 3].map((n) => probes.count(`again:${n}`))).toEqual([1, 2, 1]);
    expect(new Set(probes.calls('again:2').map((call) => call.idempotencyKey)).size).toBe(1);
  });
});

describe.concurrent('sub-plans', () => {
  test("a sub-plan has its own inputs and outputs, and may use its parent's resources", async () => {
    const plan = {
      inputs: { n: { type: 'number' } },
      tasks: [
        echo('double', { n: '${{ inputs.n * 2 }}' }, { uses: { lock: 1 } }),
        echo('more', { n: '${{ tasks.double.output.n + 1 }}' }),
      ],
      outputs: { n: '${{ tasks.more.output.n }}' },
    };
    const sub = {
      taskId: 'sub',
      type: 'workflow',
      forEach: [1, 2],
      uses: { lock: 1 },
      inputs: { plan, inputs: { n: '${{ item }}' } },
    };
    const status = await harness.run({
      plan: { resources: { lock: 1 }, tasks: [sub], outputs: { all: '${{ tasks.sub.output }}' } },
    });
    expect(status.outputs).toEqual({ all: [{ n: 3 }, { n: 5 }] });
    expect(statuses(status)['sub[1]/double']).toBe('succeeded');
  });
});

describe.concurrent('failures', () => {
  test.each([
    ['stop', 'cancelled'],
    ['continue', 'succeeded'],
  ])('with onFailure: %s, an unrelated task that has not started is %s', async (onFailure, other) => {
    probes.fail(`${onFailure}:bad`);
    const tasks = [
      probe('bad', `${onFailure}:bad`),
      probe('next', 'x', after('bad')),
      probe('other', `${onFailure}:other`),
    ];
    const status = await harness.run({ plan: { execution: { onFailure, maxParallel: 1 }, tasks } });
    expect(status.state).toBe('failed');
    expect(statuses(status)).toEqual({ bad: 'failed', next: 'cancelled', other });
  });

  test.each(['immediate', 'fixed', 'exponential', 'fibonacci'])(
    'the %s strategy tries again, and `show` has the errors',
    async (strategy) => {
      probes.fail(strategy, { retryable: true }, { retryable: true });
      const run = await harness.start({
        plan: { tasks: [probe('a', strategy, { retry: { strategy, delay: '20ms' } })] },
      });
      expect((await run.wait()).tasks).toEqual([{ taskId: 'a', status: 'succeeded', attempts: 3 }]);
      expect((await run.task('a')).errors.at(0)).toMatchObject({ code: 'probe' });
    },
  );

  test('attempts run out, and an error that cannot heal is not tried again', async () => {
    probes.fail('out:a', { retryable: true }, { retryable: true }, { retryable: true });
    probes.fail('out:b');
    const retry = { strategy: 'immediate', maxAttempts: 2 };
    const plan = { retry, execution: { onFailure: 'continue' }, tasks: [probe('a', 'out:a'), probe('b', 'out:b')] };
    expect((await harness.run({ plan })).tasks.map(({ attempts }) => attempts)).toEqual([2, 1]);
  });

  test('a manual retry waits for a person', async () => {
    probes.fail('manual', { retryable: true });
    const run = await harness.start({ plan: { tasks: [probe('a', 'manual', { retry: { strategy: 'manual' } })] } });
    expect((await run.wait()).waiting).toMatchObject([{ taskId: 'a', reason: 'manual-retry' }]);
    await run.resolve('a', 'retry');
    expect((await run.wait()).tasks).toEqual([{ taskId: 'a', status: 'succeeded', attempts: 2 }]);
  });

  test('compensation undoes finished tasks in reverse order, and the run cannot then be retried', async () => {
    probes.fail('saga:c');
    const undo = { compensate: { type: 'tool', tool: 'probe', inputs: { name: 'undo:${{ output.name }}' } } };
    const tasks = [
      probe('a', 'saga:a', undo),
      probe('b', 'saga:b${{ item }}', { ...undo, ...after('a'), forEach: [1] }),
      probe('c', 'saga:c', { ...undo, ...after('b') }),
    ];
    const run = await harness.start({ plan: { tasks } });
    expect((await run.wait()).state).toBe('failed');
    expect(probes.calls('undo:').map(({ name }) => name)).toEqual(['undo:saga:b1', 'undo:saga:a']);
    await run.retry();
    expect((await run.wait()).error.code).toBe('compensated');
    expect(probes.count('saga:c')).toBe(1);
  });

  test('the time limit stops what is running', async () => {
    probes.hold('late');
    const status = await harness.run({
      plan: { constraints: { timeLimit: 1 }, tasks: [probe('a', 'late'), echo('b', {}, after('a'))] },
    });
    expect(status).toMatchObject({ state: 'failed', error: { code: 'time-limit' }, counts: { cancelled: 2 } });
  });
});

describe.concurrent('steering', () => {
  test('a pause lets running tasks finish and starts nothing new', async () => {
    const release = probes.hold('pause:a');
    const run = await harness.start({ plan: { tasks: [probe('a', 'pause:a'), probe('b', 'pause:b', after('a'))] } });
    await until(() => probes.count('pause:a'));
    await run.pause();
    release();
    await until(async () => statuses(await run.status()).a === 'succeeded');
    expect(await run.status()).toMatchObject({ state: 'paused', counts: { pending: 1, running: 0 } });
    await run.resume();
    expect((await run.wait()).state).toBe('succeeded');
  });

  test('a cancelled run stops a long task, and carries its status in the failure', async () => {
    probes.hold('long');
    const run = await harness.start({ plan: { tasks: [probe('a', 'long', { timeout: '1h' }), approval('ask')] } });
    await until(() => probes.count('long'));
    await run.cancel();
    const failure = await run.handle.result().catch((thrown) => thrown);
    expect(failure.cause.details[0]).toMatchObject({ state: 'cancelled', waiting: [], counts: { cancelled: 2 } });
    expect((await run.handle.describe()).status.name).toBe('CANCELLED');
  });
});
