// What a run keeps, and must not repeat, across roll-overs, replans and retries.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createHarness } from '../support/harness.js';
import { after, approval, createProbe, echo, probe, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const probes = createProbe();
const range = (count) => Array.from({ length: count }, (_, at) => at);
const atVersion = (run, version) => until(async () => (await run.status()).version === version);
const ended = (run) => run.wait({ throughGates: true });

let harness;
beforeAll(async () => {
  const config = { worker: { rollOverEvents: 80 }, allow: { workflows: ['planWorkflow'] } };
  harness = await createHarness({ tools: [probes.tool], config });
});
afterAll(() => harness.close());

describe.concurrent('a roll-over', () => {
  it('carries a cancellation, and the compensations that it has still to do', async () => {
    const compensate = { type: 'tool', tool: 'probe', inputs: { name: 'undo:${{ item }}' } };
    const tasks = [echo('each', {}, { forEach: range(24), compensate }), approval('ask', {}, after('each'))];
    const run = await harness.start({ plan: { tasks } });
    await run.wait();
    const { runId } = await run.handle.describe();
    await run.cancel();
    expect((await ended(run)).state).toBe('cancelled');
    const last = await run.handle.describe();
    expect([last.status.name, last.runId === runId, probes.calls('undo:').length]).toEqual(['CANCELLED', false, 24]);
  });

  it('carries a state that is too large for a payload through the store', async () => {
    const prompt = '😀'.repeat(1000);
    const inputs = { prompt, approvers: ['😀'.repeat(1900)] };
    const run = await harness.start({ plan: { tasks: range(48).map((at) => approval(`ask${at}`, inputs)) } });
    await until(async () => (await run.status()).counts.waiting === 48);
    // The state is large only once all have been asked, and a run that waits adds nothing to its history by itself.
    while (!(await spilled(run))) await run.pause().then(() => run.resume());
    expect(await run.wait()).toMatchObject({ counts: { waiting: 48 } });
    expect((await run.status()).waiting[0].message).toBe(prompt);
    await run.cancel();
    expect((await ended(run)).state).toBe('cancelled');
  });
});

async function spilled(run) {
  const { events } = await run.handle.fetchHistory();
  return Buffer.from(events[0].workflowExecutionStartedEventAttributes.input.payloads[0].data).includes('"pieces"');
}

describe.concurrent('a replan', () => {
  it('keeps a long task running, and forgets a failure that it has removed', async () => {
    const release = probes.hold('long');
    probes.fail('broken');
    const long = probe('long', 'long', { timeout: 1e18 });
    const execution = { onFailure: 'continue' };
    const run = await harness.start({ plan: { execution, tasks: [long, probe('broken', 'broken')] } });
    await until(async () => statuses(await run.status()).broken === 'failed');
    const next = echo('next', { name: '${{ tasks.long.output.name }}' });
    await run.replan({ reason: 'Leave it out', plan: { execution, tasks: [next, long] } });
    await atVersion(run, 2);
    release();
    expect(await run.wait()).toMatchObject({ state: 'succeeded', counts: { succeeded: 2, failed: 0 } });
    expect(probes.count('long')).toBe(1);
  });

  it('redoes a task under a new key, while a for-each under way keeps the result that it began with', async () => {
    const release = probes.hold('item:source:old:0');
    const name = 'item:${{ tasks.source.output.name }}:${{ item }}';
    const plan = (source) => ({
      execution: { maxParallel: 1 },
      tasks: [probe('source', source), probe('each', name, { forEach: range(2) })],
    });
    const run = await harness.start({ plan: plan('source:old') });
    await until(() => probes.calls('item:').length > 0);
    await run.replan({ reason: 'Again', plan: plan('source:new') });
    await run.approve('plan', { gate: (await harness.gate(run, 'plan')).gate });
    release();
    expect((await ended(run)).state).toBe('succeeded');
    expect(probes.calls('item:').map((call) => call.name)).toEqual(['item:source:old:0', 'item:source:old:1']);
    expect(new Set(probes.calls('source:').map((call) => call.idempotencyKey)).size).toBe(2);
  });

  it("does only the unfinished items when the plan's inputs have new values", async () => {
    probes.fail('sent:1');
    const plan = (to) => ({
      inputs: { to: { default: to } },
      execution: { onFailure: 'continue' },
      tasks: [probe('each', 'sent:${{ item }}', { forEach: range(2) }), approval('open')],
    });
    const run = await harness.start({ plan: plan('a'), acceptPlan: true });
    await run.wait();
    await run.replan({ reason: 'Elsewhere', plan: plan('b') });
    await until(async () => statuses(await run.status()).each === 'succeeded');
    expect([probes.count('sent:0'), probes.count('sent:1')]).toEqual([1, 2]);
    await run.cancel();
  });
});

describe.concurrent('a retry', () => {
  it('of one task leaves the other failures as they are', async () => {
    probes.fail('one:a');
    probes.fail('one:b');
    const tasks = [probe('a', 'one:a'), probe('b', 'one:b'), echo('c', {}, after('a')), echo('d', {}, after('b'))];
    const run = await harness.start({ plan: { execution: { onFailure: 'continue' }, tasks } });
    await run.wait();
    const status = await (await run.retry({ taskId: 'a' })).wait();
    expect(statuses(status)).toEqual({ a: 'succeeded', b: 'failed', c: 'succeeded', d: 'cancelled' });
    expect([status.state, status.error.taskId, probes.count('one:b')]).toEqual(['failed', 'b', 1]);
  });

  it('is refused for a request that was never understood', async () => {
    const run = await harness.start({ goal: 'Anything', domain: 'missing' });
    expect((await run.wait()).error.code).toBe('unknown-domain');
    await expect(run.retry().then(({ id }) => id)).rejects.toMatchObject({ code: 'not-retryable' });
  });
});

describe.concurrent('an external workflow', () => {
  const external = (inputs, more = {}) => ({
    plan: {
      tasks: [{ taskId: 'other', type: 'workflow', inputs: { workflowType: 'planWorkflow', ...inputs }, ...more }],
    },
  });

  it('that fails is not started again', async () => {
    expect(await harness.run(external({ args: [{}] }))).toMatchObject({
      error: {
        taskId: 'other',
        code: 'workflow-failed',
        message: expect.stringContaining('neither a goal nor a plan'),
      },
      tasks: [{ attempts: 1 }],
    });
  });

  it('that times out has an unknown outcome', async () => {
    const { waiting } = await harness.run(external({ taskQueue: `${harness.taskQueue}-idle` }, { timeout: 1 }));
    expect(waiting).toMatchObject([{ taskId: 'other', reason: 'unknown-outcome' }]);
  });

  it('whose result cannot be recorded waits for a person, so that a retry does not repeat it', async () => {
    const args = [{ plan: { tasks: [echo('a')] } }];
    const { waiting } = await harness.run(external({ args }, { outputs: { n: '${{ output.missing }}' } }));
    expect(waiting).toMatchObject([{ reason: 'unknown-outcome', message: expect.stringContaining('It took effect') }]);
  });
});

it.concurrent('an empty for-each has nothing to compensate', async () => {
  probes.fail('late');
  const compensate = { type: 'tool', tool: 'probe', inputs: { name: 'nothing' } };
  const tasks = [
    echo('none', { list: [] }),
    echo('each', {}, { forEach: '${{ tasks.none.output.list }}', compensate }),
  ];
  const status = await harness.run({ plan: { tasks: [...tasks, probe('late', 'late', after('each'))] } });
  expect([status.state, probes.count('nothing')]).toEqual(['failed', 0]);
});
