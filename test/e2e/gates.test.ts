import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { after, approval, createProbe, echo, probe, shell, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const probes = createProbe();
const guarded = createProbe({ name: 'guarded' });
const announced = [];
const webhook = await startHttpServer(({ body }) => {
  announced.push(JSON.parse(body));
  return {};
});
let harness;
beforeAll(async () => {
  const webhooks = [{ url: webhook.url }];
  harness = await createHarness({
    tools: [probes.tool, guarded.tool],
    config: { webhooks, constraints: { requireApproval: ['guarded'] } },
  });
});
afterAll(async () => {
  await harness.close();
  await webhook.close();
});

async function waitingRun(tasks, more = {}) {
  const run = await harness.start({ plan: { tasks, ...more } });
  expect((await run.wait()).state).toBe('waiting');
  return run;
}
const verdict = async (sent) => (await sent).verdict;

describe.concurrent('answers', () => {
  test('with parallel gates, an answer reaches only the one that it names', async () => {
    const tasks = ['A', 'B', 'C'].flatMap((id) => [approval(id), probe(`after${id}`, `parallel:${id}`, after(id))]);
    const run = await waitingRun(tasks);
    expect(new Set((await run.status()).waiting.map(({ gate }) => gate)).size).toBe(3);
    const verdicts = [];
    for (const send of [
      () => run.approve('C'),
      () => run.reject('A'),
      () => run.approve(),
      () => run.approve('Z'),
      () => run.approve('C'),
      () => run.approve('afterB'),
    ]) {
      verdicts.push(await verdict(send()));
    }
    expect(verdicts).toEqual(['accepted', 'accepted', 'ambiguous', 'unknown', 'already-decided', 'not-open']);
    const status = await run.wait();
    expect(status).toMatchObject({ state: 'waiting', waiting: [{ taskId: 'B' }] });
    expect(statuses(status)).toMatchObject({ A: 'failed', afterA: 'cancelled', afterC: 'succeeded' });
    expect(probes.calls('parallel:').map(({ name }) => name)).toEqual(['parallel:C']);
  });

  test('a query that follows a signal shows its effect', async () => {
    const ids = ['a', 'b', 'c', 'd', 'e'];
    const run = await waitingRun([...ids, 'open'].map((id) => approval(id)));
    for (const [at, taskId] of ids.entries()) {
      await run.handle.signal('approve', { taskId });
      expect((await run.handle.query<any>('status')).answers[2 * at]).toMatchObject({ taskId, verdict: 'accepted' });
      await run.handle.signal('budget', { budgetUsd: 10 + at });
      expect(await run.handle.query('status')).toMatchObject({ budgetUsd: 10 + at });
    }
    await run.cancel();
  });

  test.each(['abc', 'cab', 'bca'])('answering in the order %s while siblings run loses no work', async (order) => {
    const releases = Object.fromEntries(order.split('').map((id) => [id, probes.hold(`${order}:${id}`)]));
    const tasks = ['a', 'b', 'c'].flatMap((id) => [
      probe(id, `${order}:${id}`),
      approval(`ask-${id}`, {}, after(id)),
      echo(`end-${id}`, {}, after(`ask-${id}`)),
    ]);
    const run = await harness.start({ plan: { tasks } });
    for (const id of order) {
      releases[id]();
      await harness.gate(run, `ask-${id}`);
      expect(await verdict(run.approve(`ask-${id}`))).toBe('accepted');
    }
    expect(await run.wait()).toMatchObject({ state: 'succeeded', counts: { succeeded: 9 } });
    expect(probes.calls(`${order}:`)).toHaveLength(3);
  });

  test("one reviewer's rejection closes the gate, and later votes are refused", async () => {
    const run = await waitingRun([
      approval('all', { approvers: ['legal', 'finance', 'ops'], quorum: 3 }),
      approval('other'),
    ]);
    await run.approve('all', { by: 'legal' });
    await run.reject('all', { by: 'finance', comment: 'too much' });
    expect(await verdict(run.approve('all', { by: 'ops' }))).toBe('already-decided');
    await run.approve('other');
    expect((await run.wait()).error).toMatchObject({ code: 'rejected', message: 'Rejected by finance: too much' });
  });

  test('one person counts once, strangers not at all, and an edit voids earlier votes', async () => {
    const rows = Array.from({ length: 900 }, (_, id) => ({ id }));
    const gate = approval('ask', { data: rows, approvers: ['legal', 'finance', 'ops'], quorum: 2 });
    const run = await waitingRun([gate], {
      outputs: { by: '${{ tasks.ask.output.by }}', rows: '${{ size(tasks.ask.output.data) }}' },
    });
    const first = await harness.gate(run, 'ask');
    expect(await run.load(first.data)).toEqual(rows);
    expect(await verdict(run.approve('ask', { by: 'legal', data: rows }))).toBe('accepted');
    expect(await verdict(run.approve('ask', { by: 'legal' }))).toBe('already-decided');
    expect(await verdict(run.approve('ask', { by: 'sales' }))).toBe('not-allowed');
    await run.approve('ask', { by: 'finance', data: rows.slice(1) });
    const second = await harness.gate(run, 'ask');
    expect(second.votes).toEqual(['finance']);
    expect(await verdict(run.approve('ask', { by: 'ops' }))).toBe('stale');
    expect(await verdict(run.approve('ask', { by: 'ops', gate: first.gate }))).toBe('stale');
    await run.approve('ask', { by: 'ops', gate: second.gate });
    expect((await run.wait()).outputs).toEqual({ by: 'finance, ops', rows: 899 });
  });

  test('silence never approves', async () => {
    const run = await harness.start({
      plan: { tasks: [approval('ask', { expiresIn: '300ms' }), probe('a', 'silence', after('ask'))] },
    });
    expect((await run.wait({ throughGates: true })).error).toMatchObject({ code: 'expired', taskId: 'ask' });
    expect(probes.count('silence')).toBe(0);
  });

  test('an early answer is refused and not kept, and a repeated one is applied once', async () => {
    const release = probes.hold('early');
    const run = await harness.start({
      plan: { tasks: [probe('a', 'early'), approval('ask', { quorum: 2 }, after('a'))] },
    });
    expect(await verdict(run.approve('ask', { by: 'legal' }))).toBe('not-open');
    release();
    await harness.gate(run, 'ask');
    for (const by of ['legal', 'finance']) await run.handle.signal('approve', { taskId: 'ask', by, answerId: 'same' });
    // Messages are taken in order, so this one's verdict comes after theirs.
    await run.resume();
    expect((await harness.gate(run, 'ask')).votes).toEqual(['legal']);
  });

  test('malformed signals get a verdict and never wedge the run', async () => {
    const run = await waitingRun([approval('ask')]);
    const deep = JSON.parse(`${'['.repeat(200)}${']'.repeat(200)}`);
    const bad = [
      ['approve', 'ask'],
      ['approve', { taskId: 7 }],
      ['approve', { task: 'ask' }],
      ['approve', { taskId: 'ask', data: deep }],
      ['approve', { taskId: 'ask', data: 'x'.repeat(300_000) }],
      ['resolve', { taskId: 'ask', action: 'explode' }],
      ['budget', { budgetUsd: -1 }],
      ['budget', null],
      ['replan', []],
    ];
    for (const [name, payload] of bad) await run.handle.signal(name, payload);
    for (const name of ['nonsense', '__temporal_x', '__stepEnded']) await run.handle.signal(name, { outcome: {} });
    await run.handle.client.workflowService.signalWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: run.id },
      signalName: 'approve',
      input: { payloads: [{ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{broken') }] },
    });
    await run.approve('ask');
    const { state, answers } = await run.wait();
    expect(state).toBe('succeeded');
    expect(answers.map((answer) => answer.verdict)).toEqual([
      ...bad.map(() => 'not-allowed'),
      'not-allowed',
      'accepted',
    ]);
  });
});

describe.concurrent('reviews', () => {
  test('an invalid revision is refused, and the review that was open is of the version that then runs', async () => {
    const tasks = [approval('ask')];
    const run = await waitingRun(tasks);
    await run.replan({ reason: 'second', plan: { tasks: [...tasks, shell('added', 'true')] } });
    const { gate } = await harness.gate(run, 'plan');
    const third = await run.replan({ reason: 'third', plan: { tasks: [...tasks, echo('loop', {}, after('loop'))] } });
    expect(third).toMatchObject({ verdict: 'not-allowed', message: expect.stringContaining('loop') });
    expect(await run.approve('plan', { gate })).toMatchObject({ verdict: 'accepted' });
    await run.approve('ask');
    const status = await run.wait({ throughGates: true });
    expect([status.version, statuses(status)]).toEqual([2, { ask: 'succeeded', added: 'succeeded' }]);
  });
});

describe.concurrent('policy', () => {
  test('accepting plans in advance does not pass a gate that policy imposes, and the approver sees the real inputs', async () => {
    const pay = {
      taskId: 'pay',
      type: 'tool',
      tool: 'guarded',
      forEach: '${{ tasks.list.output.ids }}',
      inputs: { name: 'pay:${{ item }}' },
    };
    const run = await harness.start({ acceptPlan: true, plan: { tasks: [echo('list', { ids: [1, 2] }), pay] } });
    expect((await run.wait()).waiting).toMatchObject([
      { taskId: 'pay', reason: 'approval', data: { value: [{ name: 'pay:1' }, { name: 'pay:2' }] } },
    ]);
    expect(guarded.calls('pay:')).toEqual([]);
    expect(await verdict(run.approve('pay', { data: [] }))).toBe('not-allowed');
    await run.approve('pay');
    expect((await run.wait()).state).toBe('succeeded');
    expect(guarded.calls('pay:')).toHaveLength(2);
  });

  test('a webhook hears of an open gate, and the Web UI shows the signal with the text escaped', async () => {
    const run = await waitingRun([approval('ask', { prompt: 'See ![x](http://example.invalid/x) <b>now</b>' })]);
    const { gate } = await harness.gate(run, 'ask');
    expect(await until(() => announced.find(({ runId }) => runId === run.id))).toMatchObject({
      event: 'gate-opened',
      taskId: 'ask',
      gate,
    });
    const { currentDetails } = await run.handle.query('__temporal_workflow_metadata');
    expect(currentDetails).toContain(`{"taskId":"ask","gate":"${gate}"`);
    expect(currentDetails).toContain(String.raw`\!\[x\]`);
    expect(currentDetails).not.toContain('<b>');
  });
});
