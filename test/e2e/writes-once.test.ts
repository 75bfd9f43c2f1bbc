// Whatever a revision does to a plan, the payment service gets each customer once.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/adapters/define-tool.js';
import { createHarness } from '../support/harness.js';
import { customers, startPayments } from '../support/payments.js';
import { after, approval, createProbe, echo, probe, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const payments = await startPayments();
const { pay } = payments;
const probes = createProbe();
const refundTool = defineTool({
  name: 'refund',
  description: 'Refunds a customer.',
  input: z.object({ customer: z.string() }),
  writes: true,
  run: (input) => fetch(`${payments.url}/tool`, { method: 'POST', body: JSON.stringify(input) }).then(() => ({})),
});
let harness;
beforeAll(async () => {
  const config = { allow: { hosts: [payments.host] }, worker: { rollOverEvents: 120 } };
  harness = await createHarness({ tools: [refundTool, probes.tool], config });
});
afterAll(() => Promise.all([harness.close(), payments.close()]));

const BODY = { customer: '${{ item }}' };
const inTurn = (...tasks) => ({ execution: { maxParallel: 1 }, tasks });
const each = (taskId, list, more = {}, path?) => pay(taskId, BODY, { forEach: list, ...more }, path);
const subPlan = (taskId, plan, more = {}, inputs?) => ({
  taskId,
  type: 'workflow',
  inputs: { plan, inputs },
  ...more,
});
const ended = (run) => run.wait({ throughGates: true });
const approveReview = async (run, more = {}) =>
  run.approve('plan', { gate: (await harness.gate(run, 'plan')).gate, ...more });

/** A run that has paid a and b, and has failed at c. */
async function failedHalfWay(prefix, plan = inTurn(each('refund', customers(prefix, 'abcd'))), acceptPlan = true) {
  payments.refuseOnce(`${prefix}c`);
  const run = await harness.start({ plan, acceptPlan });
  expect([(await ended(run)).state, payments.paidTo(prefix)]).toEqual(['failed', 'ab']);
  return run;
}

describe.concurrent('a mended plan does only the rest', () => {
  const one = { inputs: { who: {} }, tasks: [pay('pay', { customer: '${{ inputs.who }}' })] };
  test.each([
    ['tolerant', (list) => [each('refund', list, { tolerateFailures: 1 })], 'abcd'],
    ['shortened', (list) => [each('refund', list.slice(3))], 'abd'],
    ['reordered', (list) => [each('refund', list.toReversed())], 'abcd'],
    ['renamed', (list) => [each('pay', list.toReversed())], 'abcd'],
    ['moved', (list) => [each('pay', list, {}, '/v2')], 'abcd'],
    ['a tool', (list) => [{ taskId: 'pay', type: 'tool', tool: 'refund', forEach: list, inputs: BODY }], 'abcd'],
    ['wrapped', (list) => [subPlan('outer', { tasks: [each('inner', list, {}, '/v2')] })], 'abcd'],
    ['wrapped by item', (list) => [subPlan('refund', one, { forEach: list }, { who: '${{ item }}' })], 'abcd'],
    ['unrolled', (list) => list.map((customer, at) => pay(`pay${at}`, { customer })), 'abcd'],
    ['split', ([a, b, c, d]) => [each('first', [c, a]), each('second', [d, b])], 'abcd'],
  ])('when it is %s', async (name, mend, expected) => {
    const run = await failedHalfWay(name);
    await run.retry({ plan: inTurn(...mend(customers(name, 'abcd'))) });
    expect([(await run.wait()).state, payments.paidTo(name)]).toEqual(['succeeded', expected]);
    const keys = payments.of(name).flatMap(({ key }) => key ?? []);
    expect(new Set(keys).size).toBe(keys.length);
  });

  test('and the item that failed keeps its idempotency key in its new place', async () => {
    const run = await failedHalfWay('key');
    await run.retry({ plan: inTurn(each('pay', customers('key', 'cdba'))) });
    await run.outputs();
    const sent = payments.requests.filter(({ body }) => body.includes('keyc'));
    expect(sent.map(({ headers }) => headers['idempotency-key'])).toEqual([
      expect.any(String),
      sent[0].headers['idempotency-key'],
    ]);
    expect(await run.task('pay[3]')).toMatchObject({
      status: 'succeeded',
      reason: expect.stringContaining('already done as "refund[0]"'),
    });
  });

  test('of equal items, as many as are left', async () => {
    const run = await failedHalfWay('equal', inTurn(each('refund', customers('equal', 'abca'))));
    await run.retry({ plan: inTurn(each('refund', customers('equal', 'aacb'))) });
    expect([(await run.wait()).state, payments.paidTo('equal')]).toEqual(['succeeded', 'aabc']);
  });

  test('of tasks whose ids have changed places', async () => {
    const steps = (letters) =>
      inTurn(...customers('swap', letters).map((customer, at) => pay(`step${at}`, { customer })));
    const run = await failedHalfWay('swap', steps('abcd'));
    await run.retry({ plan: steps('dcba') });
    await approveReview(run);
    expect([(await run.wait()).state, payments.paidTo('swap')]).toEqual(['succeeded', 'abcd']);
  });

  test('and other work for the same items is not taken for done', async () => {
    const tell = (taskId, more) =>
      pay(
        taskId,
        { customer: 'told${{ item.substring(5) }}' },
        { forEach: customers('other', 'abcd'), ...more },
        '/mail',
      );
    const run = await failedHalfWay(
      'other',
      inTurn(each('refund', customers('other', 'abcd')), tell('mail', after('refund'))),
    );
    const refund = each('pay', customers('other', 'abcd'), {}, '/v2');
    await run.retry({ plan: inTurn(refund, tell('mail', after('pay')), tell('again', after('pay'))) });
    expect([(await run.wait()).state, payments.paidTo('other'), payments.paidTo('told')]).toEqual([
      'succeeded',
      'abcd',
      'aabbccdd',
    ]);
  });
});

describe.concurrent('a review', () => {
  test('counts what is done and left, and only redo repeats, under new keys', async () => {
    const run = await failedHalfWay('redo', undefined, false);
    await run.retry({ plan: inTurn(each('refund', customers('redo', 'abcd'), {}, '/v2')) });
    expect(await harness.gate(run, 'plan')).toMatchObject({
      work: [{ taskId: 'refund', done: 2, left: 2, unsure: 0, again: 2 }],
      message: expect.stringMatching(/"refund" has 2 done, 2 left.*only the rest.*--redo, 2 would happen again/),
    });
    await approveReview(run, { redo: true, by: 'lead' });
    expect([(await run.wait()).state, payments.paidTo('redo')]).toEqual(['succeeded', 'aabbcd']);
    expect(new Set(payments.of('redo').map(({ key }) => key)).size).toBe(6);
  });

  test('that rejects a mended plan leaves the run failed', async () => {
    const run = await failedHalfWay('no', undefined, false);
    await run.retry({ plan: inTurn(each('refund', customers('no', 'abcd'), {}, '/v2')) });
    await run.reject('plan', { gate: (await harness.gate(run, 'plan')).gate });
    expect([(await run.wait()).state, payments.paidTo('no')]).toEqual(['failed', 'ab']);
  });

  const amounts = (prefix, amount, more) =>
    inTurn(
      pay('refund', '${{ item }}', {
        forEach: customers(prefix, 'abcd').map((customer) => ({ customer, amount })),
        ...more,
      }),
    );

  test('is not needed for a changed amount where itemKey says which item it is', async () => {
    const keyed = { itemKey: '${{ item.customer }}' };
    const run = await failedHalfWay('keyed', amounts('keyed', 10, keyed));
    await run.retry({ plan: amounts('keyed', 12, keyed) });
    await run.outputs();
    expect(payments.of('keyed').map(({ amount }) => amount)).toEqual([10, 10, 12, 12]);
  });

  test('is held even when plans are accepted, where nothing says so', async () => {
    const run = await failedHalfWay('doubt', amounts('doubt', 10));
    await run.retry({ plan: amounts('doubt', 12) });
    expect((await run.wait()).waiting).toMatchObject([{ taskId: 'plan', work: [{ done: 0, unsure: 2, left: 2 }] }]);
    await approveReview(run);
    await run.outputs();
    expect(payments.of('doubt').map(({ amount }) => amount)).toEqual([10, 10, 12, 12]);
  });

  test('that could not foresee a doubt leaves it to be asked at the write', async () => {
    const run = await failedHalfWay('late', amounts('late', 10));
    await run.retry({ plan: inTurn(subPlan('outer', amounts('late', 12))) });
    const { waiting } = await run.wait();
    expect(waiting).toMatchObject([0, 1].map((at) => ({ taskId: `outer/refund[${at}]`, reason: 'unknown-outcome' })));
    await Promise.all(waiting.map(({ taskId }) => run.resolve(taskId, 'done')));
    expect([(await run.wait()).state, payments.paidTo('late')]).toEqual(['succeeded', 'abcd']);
  });

  test('is not given items that one key cannot tell apart', async () => {
    const { error } = await harness.run({
      plan: inTurn(each('refund', customers('twin', 'ab'), { itemKey: 'size(item)' })),
    });
    expect([error.code, payments.paidTo('twin')]).toEqual(['duplicate-key', '']);
  });
});

describe.concurrent('an open run', () => {
  test('takes a change to the unfinished items of a for-each, once the item in flight has ended', async () => {
    const held = payments.holdOnce('openb');
    const run = await harness.start({ plan: inTurn(each('refund', customers('open', 'abcd'))), acceptPlan: true });
    await held.arrived;
    await run.replan({ reason: 'Moved', plan: inTurn(each('pay', customers('open', 'dcba'), {}, '/v2')) });
    await until(async () => (await run.status()).activity?.includes('refund[1]'));
    held.release();
    await run.outputs();
    expect(payments.of('open').map(({ customer, path }) => customer + path)).toEqual([
      'opena/v1',
      'openb/v1',
      'opend/v2',
      'openc/v2',
    ]);
  });

  test('asks again about a write that was cut off, wherever it has moved to', async () => {
    payments.dropOnce('cutb');
    const run = await harness.start({ plan: inTurn(each('refund', customers('cut', 'abc'))), acceptPlan: true });
    await run.wait();
    await run.replan({ reason: 'Moved', plan: inTurn(each('refund', customers('cut', 'bdca'), {}, '/v2')) });
    await harness.gate(run, 'refund[0]');
    await run.resolve('refund[0]', 'done', { by: 'support' });
    expect([(await run.wait()).state, payments.paidTo('cut')]).toEqual(['succeeded', 'abcd']);
  });

  test('undoes each write once, also one that a revision has dropped from the list', async () => {
    const { taskId: _, ...compensate } = pay('', { customer: 'undone${{ item.substring(4) }}' }, {}, '/undo');
    const plan = (letters) => inTurn(each('refund', customers('undo', letters), { compensate }));
    const held = payments.holdOnce('undoc');
    const run = await harness.start({ plan: plan('abcd'), acceptPlan: true });
    await held.arrived;
    await run.replan({ reason: 'Not a', plan: plan('cbde') });
    await until(async () => (await run.status()).activity?.includes('refund[2]'));
    payments.refuseOnce('undoe');
    held.release();
    expect([(await run.wait()).state, payments.paidTo('undo')]).toEqual(['failed', 'abcd']);
    expect(payments.of('undone').map(({ customer }) => customer.at(-1))).toEqual(['d', 'c', 'b', 'a']);
  });

  test('keeps the finished items of a for-each that only reads', async () => {
    probes.fail('read:2');
    const plan = (list) => inTurn(probe('each', 'read:${{ item }}', { forEach: list }));
    const run = await harness.start({ plan: plan([1, 2, 3]), acceptPlan: true });
    await ended(run);
    await run.retry({ plan: plan([3, 1]) });
    await run.outputs();
    expect([probes.count('read:1'), (await run.task('each')).output]).toEqual([
      1,
      [{ name: 'read:3' }, { name: 'read:1' }],
    ]);
  });

  test('tries tolerated failures again, both while it is open and after it has ended', async () => {
    for (const customer of customers('again', 'bc')) payments.refuseOnce(customer);
    const tasks = [
      each('refund', customers('again', 'abc'), { tolerateFailures: 2 }),
      approval('open', {}, after('refund')),
    ];
    const run = await harness.start({
      plan: { tasks, outputs: { all: '${{ tasks.refund.output.filter(x, x != null).size() }}' } },
    });
    const { gate } = await harness.gate(run, 'open');
    payments.refuseOnce('againc');
    await run.retry({ failed: true });
    await until(async () => payments.paidTo('again') === 'ab' && statuses(await run.status()).refund === 'succeeded');
    expect(await run.approve('open', { gate })).toMatchObject({ verdict: 'accepted' });
    expect(await run.outputs()).toEqual({ all: 2 });
    await expect(run.retry()).rejects.toMatchObject({ hint: expect.stringContaining('--failed') });
    expect(await (await run.retry({ failed: true })).outputs()).toEqual({ all: 3 });
    expect([payments.paidTo('again'), (await run.status()).progress]).toMatchObject([
      'abc',
      { succeeded: 4, failed: 0 },
    ]);
  });

  test('tries a failed item again while others of its list wait at their gates', async () => {
    payments.refuseOnce('besidea');
    const one = {
      inputs: { who: {} },
      tasks: [approval('ask'), pay('pay', { customer: '${{ inputs.who }}' }, after('ask'))],
    };
    const task = subPlan(
      'each',
      one,
      { forEach: customers('beside', 'ab'), tolerateFailures: 1 },
      { who: '${{ item }}' },
    );
    const run = await harness.start({ plan: { tasks: [task] } });
    const { gate } = await harness.gate(run, 'each[1]/ask');
    await harness.gate(run, 'each[0]/ask');
    await run.approve('each[0]/ask');
    await until(async () => statuses(await run.status())['each[0]'] === 'failed');
    await run.retry({ failed: true });
    await until(() => payments.paidTo('beside') === 'a');
    await run.approve('each[1]/ask', { gate });
    expect([(await ended(run)).counts.failed, payments.paidTo('beside')]).toEqual([0, 'ab']);
  });

  test.each([
    [{ constraints: { budget: 2 } }, /budgetUsd/],
    [{ constraints: { budgetUsd: 99 } }, /only tighten/],
    [{ constraints: { denyTools: ['echo'] } }, /denied/],
    [{ plan: { tasks: [{ taskId: 'x', type: 'tool', tool: 'ecoh' }] } }, /ecoh/],
    [{}, /domain or a model/],
  ])('is untouched by the replan %j, which cannot take effect', async (change, why) => {
    const run = await harness.start({ plan: { tasks: [approval('ask'), echo('last', {}, after('ask'))] } });
    const [before, events] = [await run.wait(), await run.audit()];
    expect(await run.replan({ reason: 'Try', ...change })).toMatchObject({
      verdict: 'not-allowed',
      message: expect.stringMatching(why),
    });
    expect([await run.status(), await run.audit()]).toEqual([
      { ...before, answers: expect.anything(), seconds: expect.anything() },
      events,
    ]);
    await run.cancel();
  });

  test('holds a sub-plan that is under way to constraints that were tightened, the budget too', async () => {
    const inner = { tasks: [approval('ask'), pay('pay', { customer: 'tighta' }, after('ask'))] };
    const run = await harness.start({ plan: { tasks: [subPlan('outer', inner)] } });
    await run.wait();
    await run.replan({
      reason: 'Freeze',
      constraints: { requireApproval: ['writes'], approvers: ['finance'], budgetUsd: 2 },
    });
    await until(async () => (await run.audit()).some(({ type }) => type === 'replanned'));
    await run.approve('outer/ask');
    expect(await run.wait()).toMatchObject({
      budgetUsd: 2,
      waiting: [{ taskId: 'outer/pay', approvers: ['finance'] }],
    });
    expect(await run.approve('outer/pay', { by: 'intern' })).toMatchObject({ verdict: 'not-allowed' });
    await run.approve('outer/pay', { by: 'finance' });
    expect([(await run.wait()).state, payments.paidTo('tight')]).toEqual(['succeeded', 'a']);
  });
});
