// Revisions and retries under which a write is easily taken for another, or slips from under its approval.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { type Reply, startModelServer } from '../support/model-server.js';
import { customers, startPayments } from '../support/payments.js';
import { after, approval, createProbe, echo, probe, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const payments = await startPayments();
const { pay } = payments;
const reader = createProbe();
const writer = createProbe({ name: 'send', writes: true });
const calls = new Map<string, string[]>();
const model = await startModelServer(({ text, body }): Reply => {
  const name = calls.get(/<(\w+)>/.exec(text)[1])[body.messages.filter(({ role }) => role === 'assistant').length];
  if (name === 'refuse') return { status: 400, message: 'No' };
  return name ? { toolCalls: [{ name: 'send', input: { name } }] } : { text: 'Done' };
});
let harness;
beforeAll(async () => {
  const config = { allow: { hosts: [payments.host] }, models: { default: model.entry() } };
  harness = await createHarness({ config, tools: [reader.tool, writer.tool] });
});
afterAll(() => Promise.all([harness.close(), payments.close(), model.close()]));

const subPlan = (taskId, tasks, more = {}) => ({
  taskId,
  type: 'workflow',
  inputs: { plan: { inputs: { of: { type: 'object' } }, tasks }, inputs: { of: '${{ item }}' } },
  ...more,
});
const planOf = (...tasks) => ({ execution: { maxParallel: 1 }, tasks });
const start = (plan) => harness.start({ plan, acceptPlan: true });
const hasSucceeded = (run, taskId) => until(async () => statuses(await run.status())[taskId] === 'succeeded');

/** Approves every gate, and answers every question about a write with `action`. */
function finish(run, action = 'done') {
  return until(async () => {
    const status = await run.status();
    for (const { taskId, gate } of status.waiting)
      await (gate ? run.approve(taskId, { gate }) : run.resolve(taskId, action));
    return ['succeeded', 'failed'].includes(status.state) && status.state;
  });
}

async function mend(first, mended, action?) {
  const run = await start(first);
  expect((await run.wait()).state).toBe('failed');
  const again = await run.retry({ plan: mended });
  await finish(again, action);
  const { state, error } = await again.status();
  expect({ state, error }).toEqual({ state: 'succeeded' });
}

describe.concurrent('an item', () => {
  test.each([
    ['keyed', { itemKey: '${{ item.id }}' }],
    ['plain', {}],
  ])("is not taken for done because one of its values was another's id (%s)", async (name, more) => {
    const rows = customers(name, 'abc').map((customer, at) => ({ id: at + 1, customer, amount: 1 }));
    const plan = (forEach, path?) =>
      planOf(
        pay('pay', { customer: '${{ item.customer }}', amount: '${{ item.amount }}' }, { forEach, ...more }, path),
      );
    payments.refuseOnce(`${name}b`);
    await mend(plan(rows), plan(rows.slice(1), '/v2'));
    expect(payments.paidTo(name)).toBe('abc');
  });

  test('is known again when its key is written another way', async () => {
    const forEach = customers('rekey', 'abc').map((customer) => ({ customer }));
    const plan = (itemKey, path?) =>
      planOf(pay('pay', { customer: '${{ item.customer }}' }, { forEach, itemKey }, path));
    payments.refuseOnce('rekeyb');
    await mend(plan('old-${{ item.customer }}'), plan('new-${{ item.customer }}', '/v2'));
    expect(payments.paidTo('rekey')).toBe('abc');
  });

  test('that no one field identifies is known again with a further field', async () => {
    const rows = [
      { customer: 'gridb', amount: 1 },
      { customer: 'gridb', amount: 2 },
      { customer: 'gridc', amount: 1 },
    ];
    payments.refuseOnce('gridc');
    const plan = (forEach) => planOf(pay('pay', '${{ item }}', { forEach }));
    await mend(plan(rows), plan(rows.map((row) => ({ ...row, currency: 'EUR' }))));
    expect(payments.paidTo('grid')).toBe('bbc');
  });

  test('of an inner list is known again when the outer item has changed', async () => {
    const plan = (letters, path?) =>
      planOf(
        subPlan('shops', [pay('pay', { customer: '${{ item }}' }, { forEach: '${{ inputs.of.customers }}' }, path)], {
          forEach: [{ id: 'shop', customers: customers('inner', letters) }],
        }),
      );
    payments.refuseOnce('innerb');
    await mend(plan('abc'), plan('ac', '/v2'));
    expect(payments.paidTo('inner')).toBe('ac');
  });

  test('three lists deep is not taken for its like under another outer item', async () => {
    const plan = (path?) => {
      const payment = pay('pay', { customer: '${{ inputs.of.customer }}' }, { forEach: [1] }, path);
      const middle = subPlan('months', [payment], { forEach: ['May'] });
      middle.inputs.inputs.of = '${{ inputs.of }}';
      return planOf(subPlan('all', [middle], { forEach: customers('deep', 'ab').map((customer) => ({ customer })) }));
    };
    payments.refuseOnce('deepb');
    await mend(plan(), plan('/v2'));
    expect(payments.paidTo('deep')).toBe('ab');
  });
});

describe.concurrent('a write within an item', () => {
  test("is not taken for done because an agent's earlier call had its number", async () => {
    const plan = (goal) => planOf({ taskId: 'work', type: 'agent', forEach: ['x'], inputs: { goal, tools: ['send'] } });
    calls.set('first', ['agent-refund', 'refuse']).set('second', ['agent-letter']);
    await mend(plan('<first>'), plan('<second>'), 'retry');
    expect(writer.calls('agent-').map(({ name }) => name)).toEqual(['agent-refund', 'agent-letter']);
  });

  test('is not taken for done because another had its id', async () => {
    const payment = (taskId, more = {}) => pay(taskId, { customer: 'stepa' }, more);
    const letter = probe('step1', 'step-letter', { tool: 'send' });
    const plan = (...tasks) => planOf(subPlan('all', tasks, { forEach: [{ id: 1 }] }));
    reader.fail('step-check');
    const run = await start(plan(payment('step1'), probe('step2', 'step-check', after('step1'))));
    await run.wait();
    const again = await run.retry({ plan: plan(letter, payment('step2', after('step1'))) });
    await until(async () => {
      const { state, waiting } = await again.status();
      for (const { taskId, gate } of waiting)
        await (gate ? again.approve(taskId, { gate }) : again.resolve(taskId, taskId.endsWith('1') ? 'retry' : 'done'));
      return state === 'succeeded';
    });
    expect([writer.count('step-letter'), payments.paidTo('step')]).toEqual([1, 'a']);
  });
});

describe.concurrent('an approval', () => {
  const waitsOrEnds = (run) =>
    until(async () => {
      const status = await run.status();
      return (status.waiting.length > 0 || ['succeeded', 'failed'].includes(status.state)) && status;
    });

  test.each(['open', 'approved'])('that is %s does not cover rows that a retry finds later', async (state) => {
    const name = `late${state}`;
    reader.fail(`${name}b`);
    const rows = '${{ tasks.find.output.filter(row, row != null) }}';
    const run = await start(
      planOf(
        probe('find', '${{ item }}', { forEach: customers(name, 'ab'), tolerateFailures: 1 }),
        approval('ask', { data: rows, approvers: ['finance'] }),
        pay('pay', { customer: '${{ item.name }}' }, { forEach: rows, ...after('ask') }),
      ),
    );
    const { gate } = await harness.gate(run, 'ask');
    await run.pause();
    if (state === 'approved') await run.approve('ask', { gate, by: 'finance' });
    await run.retry({ failed: true });
    await run.resume();
    await until(() => reader.count(`${name}b`) === 2);
    await hasSucceeded(run, 'find');
    if (state === 'open') await run.approve('ask', { gate, by: 'finance' });
    const { waiting } = await waitsOrEnds(run);
    expect(payments.paidTo(name)).not.toContain('b');
    expect(waiting).toMatchObject([
      { taskId: 'ask', data: { value: customers(name, 'ab').map((name) => ({ name })) } },
    ]);
    await run.approve('ask', { gate: waiting[0].gate, by: 'finance' });
    expect([(await run.wait()).state, payments.paidTo(name)]).toEqual(['succeeded', 'ab']);
  });

  test("that policy asks of a task is not shed with the task's id", async () => {
    const constraints = { requireApproval: ['pay'], approvers: ['finance'] };
    const plan = (taskId, amount) => ({ ...planOf(pay(taskId, { customer: 'sheda', amount })), constraints });
    const run = await start(plan('pay', 10));
    await run.reject('pay', { gate: (await harness.gate(run, 'pay')).gate, by: 'finance', comment: 'Fraud' });
    await run.wait();
    const { waiting } = await waitsOrEnds(await run.retry({ plan: plan('transfer', 9999) }));
    expect(payments.paidTo('shed')).toBe('');
    expect(waiting).toMatchObject([{ approvers: ['finance'] }]);
  });

  test('that policy asks for is held to approvers who are named while it is open', async () => {
    const plan = { ...planOf(pay('pay', { customer: 'nameda' })), constraints: { requireApproval: ['writes'] } };
    const run = await start(plan);
    await harness.gate(run, 'pay');
    await run.replan({ reason: 'Audit', plan, constraints: { approvers: ['finance'] } });
    await until(async () => (await run.audit()).some(({ type }) => type === 'replanned'));
    await run.approve('pay', { gate: (await harness.gate(run, 'pay')).gate, by: 'intern' });
    const { waiting } = await run.wait();
    expect([payments.paidTo('named'), waiting]).toMatchObject(['', [{ approvers: ['finance'] }]]);
  });

  test.each([
    ['when', { when: 'false' }],
    ['empty', { forEach: [] }],
  ])('of named people is not emptied before it opens (%s)', async (name, more) => {
    const plan = (change = {}) =>
      planOf(
        probe('first', `${name}-first`),
        approval('ask', { approvers: ['finance'] }, { ...after('first'), ...change }),
        echo('other'),
        pay('pay', { customer: `${name}a` }, after('ask', 'other')),
      );
    reader.fail(`${name}-first`);
    const run = await start(plan());
    await run.wait();
    await waitsOrEnds(await run.retry({ plan: plan(more) }));
    expect(payments.paidTo(name)).toBe('');
  });
});
