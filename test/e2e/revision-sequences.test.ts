// Revisions that follow a retry, another revision or work under way. The simulation in test/chaos found each of these.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { type Reply, startModelServer } from '../support/model-server.js';
import { customers, startPayments } from '../support/payments.js';
import { after, approval, echo, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const payments = await startPayments();
const { pay } = payments;
const scripts = new Map<string, () => Reply | Promise<Reply>>();
const model = await startModelServer(({ text }) => scripts.get(/<(\w+)>/.exec(text)[1])());
let harness;
beforeAll(async () => {
  harness = await createHarness({ config: { allow: { hosts: [payments.host] }, models: { default: model.entry() } } });
});
afterAll(() => Promise.all([harness.close(), payments.close(), model.close()]));

const each = (taskId, forEach, more = {}, path?) =>
  pay(taskId, { customer: '${{ item }}' }, { forEach, ...more }, path);
const subPlan = (taskId, ...tasks) => ({ taskId, type: 'workflow', inputs: { plan: { tasks } } });
const planOf = (...tasks) => ({ execution: { maxParallel: 1 }, tasks });
const start = (plan) => harness.start({ plan, acceptPlan: true });
const hasSucceeded = (run, taskId) => until(async () => statuses(await run.status())[taskId] === 'succeeded');
const adoptions = async (run) => (await run.audit()).filter(({ type }) => type === 'replanned').length;

async function revise(run, plan?) {
  const before = await adoptions(run);
  expect(await run.replan({ reason: 'Change', plan })).toMatchObject({ verdict: 'accepted' });
  await until(async () => {
    const review = (await run.status()).waiting.find(({ taskId }) => taskId === 'plan');
    if (review) await run.approve('plan', { gate: review.gate });
    return (await adoptions(run)) > before;
  });
}

/** Approves every gate, and takes every doubtful write for done. */
function finish(run) {
  return until(async () => {
    const status = await run.status();
    for (const { taskId, gate } of status.waiting)
      await (gate ? run.approve(taskId, { gate }) : run.resolve(taskId, 'done'));
    return ['succeeded', 'failed'].includes(status.state) && status;
  });
}

describe.concurrent('by hand', () => {
  test('an item that takes the place of a failed one does not take its idempotency key', async () => {
    payments.refuseOnce('placea');
    const run = await start(planOf(each('pay', customers('place', 'ab'))));
    await run.wait();
    await run.retry({ plan: planOf(each('pay', customers('place', 'ba'))) });
    await run.outputs();
    expect([payments.paidTo('place'), new Set(payments.of('place').map(({ key }) => key)).size]).toEqual(['ab', 2]);
  });

  test('a task that is being tried again is revised as unfinished, with its done items kept', async () => {
    payments.refuseOnce('againb');
    const plan = (letters) =>
      planOf(each('pay', customers('again', letters), { tolerateFailures: 1 }), approval('hold'));
    const run = await start(plan('abc'));
    await hasSucceeded(run, 'pay');
    await run.pause();
    await run.retry({ failed: true });
    await revise(run, plan('dcba'));
    await run.resume();
    expect([(await finish(run)).state, payments.paidTo('again')]).toEqual(['succeeded', 'abcd']);
  });

  test('the tolerated failures of a task that was replaced are not left to be retried', async () => {
    payments.refuseOnce('leftb');
    const list = customers('left', 'ab');
    const run = await start(planOf(each('old', list, { tolerateFailures: 1 }), approval('hold')));
    await hasSucceeded(run, 'old');
    await revise(run, planOf(each('new', list, {}, '/v2'), approval('hold')));
    expect((await finish(run)).counts.failed).toBe(0);
    await expect(run.retry({ failed: true })).rejects.toThrow(/succeeded|failed/);
    expect(payments.paidTo('left')).toBe('ab');
  });

  test('a retry is refused at once while a run that is stopping waits for a person', async () => {
    const held = payments.holdOnce('stoppingb');
    payments.dropOnce('stoppinga');
    const run = await start({ tasks: customers('stopping', 'ab').map((customer) => pay(customer, { customer })) });
    await held.arrived;
    await harness.gate(run, 'stoppinga');
    held.release({ status: 422 });
    await until(async () => statuses(await run.status()).stoppingb === 'failed');
    await expect(run.retry({ failed: true })).rejects.toThrow(/is stopping/);
    expect((await finish(run)).state).toBe('failed');
  });

  test('a row that is added to a gate is paid, though the task that pays had finished', async () => {
    const plan = (letters) =>
      planOf(
        approval('ask', { data: customers('grown', letters) }),
        echo('rows', { list: '${{ tasks.ask.output.data }}' }),
        each('pay', '${{ tasks.rows.output.list }}'),
        approval('hold', {}, after('pay')),
      );
    const run = await start(plan('ab'));
    await run.approve('ask', { gate: (await harness.gate(run, 'ask')).gate });
    await hasSucceeded(run, 'pay');
    await revise(run, plan('cab'));
    expect([(await finish(run)).state, payments.paidTo('grown')]).toEqual(['succeeded', 'abc']);
  });

  test('a gate that was replaced while open does not show its old rows when it is renewed', async () => {
    const plan = (gate, letters) =>
      planOf(
        approval(gate, { data: customers('rows', letters), approvers: ['finance'] }),
        each('pay', `\${{ tasks.${gate}.output.data }}`),
      );
    const run = await start(plan('first', 'ab'));
    await harness.gate(run, 'first');
    await revise(run, plan('second', 'c'));
    await run.approve('second', { gate: (await harness.gate(run, 'second')).gate, by: 'finance' });
    const { gate, data } = await harness.gate(run, 'first');
    expect(data).toBeUndefined();
    await run.approve('first', { gate, by: 'finance' });
    expect([(await run.wait()).state, payments.paidTo('rows')]).toEqual(['succeeded', 'c']);
  });

  test('a write that went into a sub-plan, and comes back with another amount, stays done', async () => {
    const one = (amount) => pay('pay', { customer: 'backa', amount });
    const run = await start(planOf(one(10), approval('hold')));
    await hasSucceeded(run, 'pay');
    await revise(run, planOf(subPlan('outer', approval('ask'), { ...one(10), ...after('ask') }), approval('hold')));
    await revise(run, planOf(one(20), pay('other', { customer: 'elsea' }), approval('hold')));
    await finish(run);
    expect(payments.paidTo('back')).toBe('a');
  });

  test('a write that was dropped, and comes back at another address, stays done', async () => {
    const one = (path) => pay('pay', { customer: 'returna' }, {}, path);
    const other = pay('other', { customer: 'anothera' });
    const run = await start(planOf(one('/v1'), approval('hold')));
    await hasSucceeded(run, 'pay');
    await revise(run, planOf(other, approval('hold')));
    await revise(run, planOf(one('/v2'), other, approval('hold')));
    await finish(run);
    expect(payments.paidTo('return')).toBe('a');
  });

  test('a sub-plan that is taken apart is not repeated by any of its parts', async () => {
    const one = (taskId, letter, amount) => pay(taskId, { customer: `apart${letter}`, amount });
    const run = await start(planOf(subPlan('both', one('a', 'a', 1), one('b', 'b', 2)), approval('hold')));
    await hasSucceeded(run, 'both');
    await revise(run, planOf(one('first', 'a', 1), one('second', 'b', 3), approval('hold')));
    await finish(run);
    expect(payments.paidTo('apart')).toBe('ab');
  });

  test('plans that are accepted while another takes over each become a version', async () => {
    const held = payments.holdOnce('queuea');
    const plan = (letters) => planOf(each('pay', customers('queue', letters)));
    const run = await start(plan('a'));
    await held.arrived;
    const lists = ['ab', 'abc', 'abcd'];
    for (const letters of lists) await run.replan({ reason: letters, plan: plan(letters) });
    held.release();
    expect((await finish(run)).plans.slice(1).map(({ reason }) => reason)).toEqual(lists);
    expect(payments.paidTo('queue')).toBe('abcd');
  });
});

describe.concurrent('by a model', () => {
  test('a sub-plan under way does not go on beside the one that replaces it', async () => {
    const inner = (path) => [approval('ask'), each('pay', customers('beside', 'ab'), after('ask'), path)];
    scripts.set('beside', () => ({ json: { tasks: [subPlan('new', ...inner('/v2'))], remove: ['old'] } }));
    const run = await start({ goal: 'Pay <beside>', ...planOf(subPlan('old', ...inner('/v1'))) });
    await harness.gate(run, 'old/ask');
    await revise(run);
    await finish(run);
    expect(payments.of('beside').map(({ path }) => path)).toEqual(['/v2', '/v2']);
  });

  test('that fails does not take with it a plan that a person sent meanwhile', async () => {
    let release;
    scripts.set('meanwhile', () => new Promise((resolve) => (release = resolve)));
    payments.refuseOnce('meanwhilea');
    const plan = (path) => ({
      goal: 'Pay <meanwhile>',
      execution: { onFailure: 'replan' },
      tasks: [pay('pay', { customer: 'meanwhilea' }, {}, path)],
    });
    const run = await start(plan('/v1'));
    await until(() => release);
    expect(await run.replan({ reason: 'Mended', plan: plan('/v2') })).toMatchObject({ verdict: 'accepted' });
    release({ status: 400 });
    expect([(await finish(run)).state, payments.of('meanwhile')]).toMatchObject(['succeeded', [{ path: '/v2' }]]);
  });
});
