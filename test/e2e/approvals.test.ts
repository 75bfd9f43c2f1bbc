// An approval holds for the writes and the data that its approvers saw, and the record says what happened.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { customers, startPayments } from '../support/payments.js';
import { after, approval, echo } from '../support/plans.js';
import { until } from '../support/until.js';

const SECRET = 'dummy-secret-51c7e9';
const payments = await startPayments();
const { pay } = payments;
let harness;
beforeAll(async () => {
  const config = { allow: { hosts: [payments.host] }, secrets: ['PAY_KEY'], worker: { rollOverEvents: 100 } };
  harness = await createHarness({ config, env: { PAY_KEY: SECRET } });
});
afterAll(() => Promise.all([harness.close(), payments.close()]));

const check = (more = {}) => approval('check', { prompt: 'Pay 10?', approvers: ['finance'], ...more });
const amountsOf = (prefix) => payments.of(prefix).map(({ amount }) => amount);
const range = (count) => Array.from({ length: count }, (_, at) => at);
const answer = async (run, taskId, more = {}) =>
  run.approve(taskId, { gate: (await harness.gate(run, taskId)).gate, ...more });

async function revise(run, plan) {
  const count = async () => (await run.audit()).filter(({ type }) => type === 'replanned').length;
  const before = await count();
  expect(await run.replan({ reason: 'Changed', plan })).toMatchObject({ verdict: 'accepted' });
  await until(async () => {
    const review = (await run.status()).waiting.find(({ taskId }) => taskId === 'plan');
    if (review) await run.approve('plan', { gate: review.gate, by: 'operator' });
    return (await count()) > before;
  });
}

describe.concurrent('an approval for 10', () => {
  const AMOUNT = '${{ tasks.sum.output.amount * inputs.times }}';
  const planOf = (prefix, { amount = 10, times = 1, gate = [check()], id = 'pay', direct }: any = {}) => ({
    inputs: { times: { default: times } },
    tasks: [
      ...gate,
      echo('sum', { amount }, after(...gate.map(({ taskId }) => taskId))),
      pay(id, { customer: `${prefix}a`, amount: direct ?? AMOUNT }, after('sum')),
    ],
  });

  test.each([
    ['a changed write', { direct: 9999 }],
    ['a renamed and changed write', { direct: 9999, id: 'transfer' }],
    ['a change to what the write reads', { amount: 9999 }],
    ["a change to the plan's inputs", { times: 999.9 }],
    ['a plan with no gate', { amount: 9999, gate: [] }],
    ['a gate with other approvers', { amount: 9999, gate: [check({ approvers: ['operator'] })] }],
  ])('does not cover %s, and only its own approvers renew it', async (name, change) => {
    const run = await harness.start({ plan: planOf(name), acceptPlan: true });
    await run.wait();
    await run.pause();
    await run.approve('check', { by: 'finance' });
    await revise(run, planOf(name, change));
    await run.resume();
    const gate = await until(async () => {
      const [waiting] = (await run.wait()).waiting;
      if (waiting.approvers[0] === 'finance') return waiting;
      await run.approve('check', { gate: waiting.gate, by: 'operator' });
    });
    expect([gate.taskId, amountsOf(name)]).toEqual(['check', []]);
    expect(gate.message).toMatch(/^The plan has changed since "check" was asked\. "(pay|transfer)": /);
    expect(await run.approve('check', { gate: gate.gate, by: 'operator' })).toMatchObject({ verdict: 'not-allowed' });
    await run.approve('check', { gate: gate.gate, by: 'finance' });
    expect([(await run.wait()).state, amountsOf(name)]).toEqual(['succeeded', [9999]]);
  });

  test('is renewed with the change in words, and a refusal then pays nothing', async () => {
    const plan = (amount) => ({
      tasks: [check(), approval('hold'), pay('pay', { customer: 'wordsa', amount }, after('check', 'hold'))],
    });
    const run = await harness.start({ plan: plan(10) });
    await answer(run, 'check', { by: 'finance' });
    await until(async () => (await run.task('check')).status === 'succeeded');
    await revise(run, plan(9999));
    await answer(run, 'hold');
    const { gate, message, earlier } = await harness.gate(run, 'check');
    expect([message, earlier]).toMatchObject([
      expect.stringMatching(/"amount":10.*is now.*"amount":9999/),
      [{ type: 'approved', by: 'finance' }],
    ]);
    await run.reject('check', { gate, by: 'finance' });
    expect([(await run.wait()).error.code, amountsOf('words')]).toEqual(['rejected', []]);
  });

  test('is not asked for again when a revision leaves its writes alone', async () => {
    const tasks = [check(), approval('hold'), pay('pay', { customer: 'alonea', amount: 10 }, after('check', 'hold'))];
    const run = await harness.start({ plan: { tasks } });
    await answer(run, 'check', { by: 'finance' });
    await revise(run, { tasks: [echo('more'), ...tasks] });
    await answer(run, 'hold');
    expect([(await run.wait()).state, amountsOf('alone')]).toEqual(['succeeded', [10]]);
  });
});

describe.concurrent('what people said', () => {
  test('an edit is shown as one, and stands through a revision', async () => {
    const review = approval('review', { prompt: 'Refund 3 charges?', data: customers('edit', 'abc'), quorum: 2 });
    const plan = (amount) => ({
      tasks: [
        review,
        approval('hold'),
        pay('pay', { customer: '${{ item }}', amount }, { forEach: 'tasks.review.output.data', ...after('hold') }),
      ],
    });
    const run = await harness.start({ plan: plan(1) });
    await answer(run, 'review', { by: 'finance', data: ['edita'] });
    const edit = { by: 'finance', before: { value: customers('edit', 'abc') }, prompt: 'Refund 3 charges?' };
    const edited = await harness.gate(run, 'review');
    expect(edited).toMatchObject({ edit, message: expect.stringContaining('1 of 3 kept') });
    expect(edited.message).not.toContain('3 charges');
    await answer(run, 'review', { by: 'legal' });
    await until(async () => (await run.task('review')).status === 'succeeded');
    await revise(run, plan(2));
    await answer(run, 'hold');
    expect(await harness.gate(run, 'review')).toMatchObject({ data: { value: ['edita'] }, edit, quorum: 2 });
    for (const by of ['finance', 'legal']) await answer(run, 'review', { by });
    await run.outputs();
    expect(payments.of('edit')).toMatchObject([{ customer: 'edita', amount: 2 }]);
  });

  test('a rejection, and the edit before it, are there for the next approver', async () => {
    const run = await harness.start({ plan: { tasks: [approval('check', { data: [1, 2], quorum: 2 })] } });
    await answer(run, 'check', { by: 'support', data: [1] });
    await run.reject('check', {
      gate: (await harness.gate(run, 'check')).gate,
      by: 'finance',
      comment: 'fraud, do not pay',
    });
    await run.wait();
    await run.retry();
    expect(await harness.gate(run, 'check')).toMatchObject({
      data: { value: [1] },
      earlier: [
        { type: 'edited' },
        { type: 'approved' },
        { type: 'rejected', by: 'finance', comment: 'fraud, do not pay' },
      ],
    });
    await run.cancel();
  });

  test('named reviewers alone pass a revision, even when plans are accepted', async () => {
    const run = await harness.start({
      plan: { constraints: { reviewers: ['lead'] }, tasks: [approval('hold')] },
      acceptPlan: true,
    });
    await run.wait();
    await run.replan({ reason: 'Pay', plan: { tasks: [pay('pay', { customer: 'nameda' })] } });
    expect(await answer(run, 'plan', { by: 'operator' })).toMatchObject({ verdict: 'not-allowed' });
    await answer(run, 'plan', { by: 'lead' });
    expect([(await run.wait()).state, payments.paidTo('named')]).toEqual(['succeeded', 'a']);
  });
});

describe.concurrent('the record', () => {
  test('holds every write and answer through a retry, a revision and roll-overs, and no secret', async () => {
    payments.refuseOnce('recordb');
    const plan = (path) => {
      const refund = pay(
        'refund',
        { customer: '${{ item }}' },
        { forEach: customers('record', 'abc'), ...after('check') },
        path,
      );
      refund.inputs.headers = { authorization: '${{ secrets.PAY_KEY }}' };
      return { execution: { maxParallel: 1 }, tasks: [check(), refund] };
    };
    const run = await harness.start({ plan: plan('/v1'), acceptPlan: true });
    await answer(run, 'check', { by: 'finance', comment: `With ${SECRET}` });
    await run.wait();
    await run.retry({ plan: plan('/v2'), by: 'operator', budgetUsd: 7 });
    const { length } = await until(async () => (await run.wait()).state === 'waiting' && run.audit());
    const followed = [];
    const following = (async () => {
      for await (const event of run.events({ after: length })) followed.push(event);
    })();
    await answer(run, 'check', { by: 'finance' });
    await following;
    const events = await run.audit();
    expect(events.map(({ type, outcome }) => outcome ?? type).join(' ')).toBe(
      'planned gate-opened approved done failed ended retried budget planned replanned kept gate-opened approved done done ended',
    );
    expect(events.map(({ seq }) => seq)).toEqual(range(events.length).map((at) => at + 1));
    expect(followed).toEqual(events.slice(length));
    expect(events[3]).toMatchObject({
      taskId: 'refund[0]',
      item: 'recorda',
      target: `POST ${payments.url}/v1`,
      request: expect.stringMatching(/^[\da-f]{32}$/),
      idempotencyKey: payments.of('record')[0].key,
      approvals: [{ taskId: 'check', by: ['finance'] }],
    });
    expect(events[6].actor).toEqual({ name: 'operator', verified: false });
    expect(JSON.stringify(events)).not.toContain(SECRET);
  });

  test('an Update gives its sender the verdict', async () => {
    const run = await harness.start({ plan: { tasks: [check()] } });
    await run.wait();
    const update = (name, payload) => run.handle.executeUpdate(name, { args: [payload] });
    expect(await update('approve', { taskId: 'check', by: 'intern' })).toMatchObject({ verdict: 'not-allowed' });
    expect(await update('budget', 'ten')).toMatchObject({ verdict: 'not-allowed' });
    expect(await update('approve', { taskId: 'check', by: 'finance' })).toMatchObject({ verdict: 'accepted' });
    expect((await run.wait()).state).toBe('succeeded');
  });
});

describe('many at once', () => {
  let crowd;
  beforeAll(async () => {
    crowd = await createHarness();
  });
  afterAll(() => crowd.close());

  test('each of 300 answers gets its own verdict', async () => {
    const names = range(100).map((at) => `voter${at}`);
    const run = await crowd.start({ plan: { tasks: [approval('vote', { approvers: names, quorum: 100 })] } });
    await run.wait();
    const verdicts = await Promise.all(
      range(300).map(
        async (at) => (await run.approve('vote', { by: at % 3 === 0 ? names[at / 3] : 'stranger' })).verdict,
      ),
    );
    expect(range(300).filter((at) => verdicts[at] === 'accepted')).toEqual(range(100).map((at) => at * 3));
  });

  test('open gates hold back no item, and the inbox lists them all', async () => {
    const run = await crowd.start({
      plan: { tasks: [approval('ask', { data: '${{ item }}' }, { forEach: range(320) })] },
    });
    expect(await run.wait()).toMatchObject({ waitingTotal: 320, progress: { waiting: 320, pending: 0, running: 0 } });
    const inbox = await until(async () => (await crowd.client.inbox()).total === 320 && crowd.client.inbox());
    expect(new Set(inbox.items.map(({ runId, taskId }) => `${runId} ${taskId}`)).size).toBe(320);
    expect(await crowd.client.inbox({ offset: 318, limit: 5 })).toEqual({ total: 320, items: inbox.items.slice(318) });
    expect((await run.task('ask[319]')).data).toBe(319);
    await until(async () => (await crowd.client.list({ waiting: true }))[0]?.waiting === 320);
    await run.cancel();
  });
});
