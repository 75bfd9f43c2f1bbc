import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { diffPlans } from '../../src/plan/diff.js';
import type { PlanFile } from '../../src/plan/schema.js';
import { startHttpServer } from '../support/http-server.js';
import { mail, openShop, sales } from '../support/shop.js';
import { until } from '../support/until.js';

const SECRET = 'dummy-secret-8f3a1c';
const charges: string[] = [];
// Records a charge and then drops the connection, or echoes the request's key in a refusal.
const payments = await startHttpServer(({ path, headers }) => {
  if (path === '/echo') return { status: 400, body: `Bad key ${headers.authorization}` };
  charges.push(path);
  return 'drop';
});
const origin = payments.url;
let shop: Awaited<ReturnType<typeof openShop>>;

beforeAll(async () => {
  const config = { secrets: ['SHOP_KEY'], allow: { hosts: [payments.host] } };
  shop = await openShop({ config, env: { SHOP_KEY: SECRET } });
});
afterAll(() => Promise.all([shop.close(), payments.close()]));

const broken = (taskId: string, more = {}) => sales(taskId, 'June', { tool: 'broken_sales', ...more });
const gate = (taskId: string, more = {}) => ({
  taskId,
  type: 'approval' as const,
  inputs: { prompt: 'Go on?' },
  ...more,
});
const start = (tasks: PlanFile['tasks'], more = {}) =>
  shop.harness.start({
    plan: { goal: 'Report the sales', execution: { onFailure: 'replan' }, retry: { maxAttempts: 1 }, tasks },
    ...more,
  });
const atVersion = (run, version: number) => until(async () => (await run.status()).version === version && run.wait());
const waitingFor = (status) => status.waiting.map(({ taskId, reason }) => `${taskId}: ${reason}`);

describe('triggers', () => {
  test('a tool failure gives a new version that keeps finished work and, risking no more, needs no review', async () => {
    shop.script({ plans: [{ tasks: [sales('june', 'June')] }] });
    const run = await start([sales('may'), broken('june', { dependsOn: ['may'] }), mail('mail', 'june')]);
    expect(await run.wait()).toMatchObject({ state: 'succeeded', version: 2 });
    expect(shop.calls).toEqual([
      'fetch_sales May',
      'broken_sales June',
      'fetch_sales June',
      'send_email finance: Total: 4',
    ]);
    expect(shop.plannings()[0].text).toMatch(/"total":3[^]*tool-failure: .*The old system is down/);
    const [first, second] = [await run.plan(1), await run.plan(2)];
    expect(second.metadata).toMatchObject({ parent: first.metadata.planId, reason: expect.stringContaining('down') });
    expect(diffPlans(first, second)).toEqual({ kept: ['may', 'mail'], added: [], changed: ['june'], removed: [] });
  });

  test("a rejection's comment reaches the planner, and the old approval does not cover the new inputs", async () => {
    const to = (recipient: string) => [
      gate('check', { inputs: { prompt: `Mail ${recipient}?` } }),
      mail('mail', 'may', { dependsOn: ['check'], inputs: { to: recipient, body: 'Hello' } }),
    ];
    shop.script({ plans: [{ tasks: [{ ...to('legal')[1], dependsOn: [] }] }, { tasks: to('legal') }] });
    const run = await start([sales('may'), ...to('finance')], { acceptPlan: true });
    const first = await shop.harness.gate(run, 'check');
    await run.reject('check', { comment: 'Send it to legal instead' });
    expect(waitingFor(await atVersion(run, 2))).toEqual(['check: approval']);
    expect(shop.plannings()[1].text).toMatch(/rejection: .*Send it to legal instead[^]*without the approval/);
    expect(await run.approve('check', { gate: first.gate })).toMatchObject({ verdict: 'stale' });
    await run.approve('check', { gate: (await shop.harness.gate(run, 'check')).gate });
    await run.outputs();
    expect(shop.calls).toEqual(['fetch_sales May', 'send_email legal: Hello']);
  });

  test('a plan that is rejected at review is written again, and reviewed again', async () => {
    shop.script({ plans: [{ tasks: [sales('sales')] }, { tasks: [sales('sales', 'June')] }] });
    const run = await shop.harness.start({ goal: 'Report the sales' });
    await shop.harness.gate(run, 'plan');
    await run.reject('plan', { comment: 'I meant June' });
    const { waiting } = await atVersion(run, 2);
    expect(shop.plannings()[1].text).toContain('I meant June');
    await run.approve('plan', { gate: waiting[0].gate });
    expect(await run.outputs()).toEqual({ sales: { total: 4 } });
  });

  test('a timeout', async () => {
    shop.script({ plans: [{ tasks: [sales('may')] }] });
    const run = await start([sales('may', 'May', { tool: 'slow_sales', timeout: 0.2 })]);
    expect(await run.wait()).toMatchObject({ state: 'succeeded', version: 2 });
    expect(shop.plannings()[0].text).toContain('- timeout:');
  });

  test('a missing resource, mended by a write, which is reviewed', async () => {
    const read = { taskId: 'read', type: 'tool' as const, tool: 'read_file', inputs: { path: 'notes.txt' } };
    const write = { taskId: 'write', tool: 'write_file', inputs: { path: 'notes.txt', content: 'Notes' } };
    shop.script({ plans: [{ tasks: [write, { ...read, dependsOn: ['write'] }] }] });
    const run = await start([read]);
    expect((await run.wait()).waiting).toMatchObject([
      { taskId: 'plan', message: expect.stringContaining('writes: write') },
    ]);
    expect(shop.plannings()[0].text).toContain('- missing-resource:');
    await run.approve('plan');
    await run.outputs();
    expect((await run.task('read')).output).toMatchObject({ text: 'Notes' });
  });

  test('a policy change takes a tool away from what has not run', async () => {
    shop.script({ plans: [{ tasks: [] }, { tasks: [sales('june', 'June', { dependsOn: ['hold'] })] }] });
    const run = await start([gate('hold'), broken('june', { dependsOn: ['hold'] })]);
    await shop.harness.gate(run, 'hold');
    await run.replan({
      trigger: 'policy-change',
      reason: 'The old system is retired',
      constraints: { denyTools: ['broken_*'] },
    });
    await atVersion(run, 2);
    expect(JSON.stringify(shop.plannings()[0].schema)).not.toContain('broken_sales');
    expect(shop.plannings()[1].text).toContain('is denied');
    await run.approve('hold');
    await run.outputs();
    expect(shop.calls).toEqual(['fetch_sales June']);
  });

  test('an external event changes the goal: finished records stand, and a redo needs a person even when plans are accepted', async () => {
    const revision = {
      tasks: [sales('first'), sales('july', 'August'), mail('mail', 'first', { dependsOn: ['hold'] })],
      remove: ['june', 'last'],
    };
    shop.script({ plans: [revision] });
    const done = [sales('may'), sales('june', 'June'), sales('july', 'July')];
    const run = await start(
      [
        ...done,
        gate('hold', { dependsOn: ['may', 'june', 'july'] }),
        sales('last', 'December', { dependsOn: ['hold'] }),
      ],
      { acceptPlan: true },
    );
    const before = await shop.harness.gate(run, 'hold');
    await run.replan({ reason: 'The quarter has moved', goal: 'Mail the sales of the new quarter' });
    const review = await shop.harness.gate(run, 'plan');
    expect(review.message).toMatch(/finished work again \(july\)/);
    expect(shop.plannings()[0].text).toMatch(
      /Goal: Mail the sales of the new quarter[^]*external-event: The quarter has moved/,
    );
    expect(diffPlans(await run.plan(1), await run.plan(2))).toEqual({
      kept: ['may', 'june', 'hold'],
      added: ['mail'],
      changed: ['july'],
      removed: ['last'],
    });
    expect(await run.task('july')).toMatchObject({ status: 'succeeded', output: { total: 4 } });
    expect(shop.calls).toHaveLength(3);

    await run.approve('plan', { gate: review.gate });
    const reopened = await until(async () =>
      (await run.status()).waiting.find(({ gate: token }) => token !== before.gate),
    );
    await run.approve('hold', { gate: reopened.gate });
    await run.outputs();
    expect(shop.calls.slice(3).toSorted()).toEqual(['fetch_sales August', 'send_email finance: Total: 3']);
  });
});

describe('a revision', () => {
  test('is checked like any plan: invented tools, unknown dependencies and cycles never run', async () => {
    const faults = [
      [sales('june', 'June', { tool: 'fetch_sale' })],
      [sales('june', 'June', { dependsOn: ['ghost'] })],
      [sales('june', 'June', { dependsOn: ['june'] })],
    ];
    shop.script({ plans: faults.map((tasks) => ({ tasks })) });
    expect(await (await start([broken('june')])).wait()).toMatchObject({ state: 'failed', version: 1 });
    const refusals = shop
      .plannings()
      .slice(1)
      .map(({ text }) => text.split('The last reply was refused')[1]);
    expect(refusals).toEqual(
      [/Did you mean "fetch_sales"/, /"ghost", which is not a task/, /june -> june/].map((fault) =>
        expect.stringMatching(fault),
      ),
    );
    expect(shop.calls).toEqual(['broken_sales June']);
  });

  test('cannot bring in a tool that policy gates without its gate, even when plans are accepted', async () => {
    shop.script({ plans: [{ tasks: [sales('june', 'June'), mail('mail', 'june')] }] });
    const run = await start([broken('june')], { acceptPlan: true, constraints: { requireApproval: ['send_email'] } });
    expect(waitingFor(await run.wait())).toEqual(['mail: approval']);
    expect(shop.calls).toEqual(['broken_sales June', 'fetch_sales June']);
    await run.cancel();
  });

  test('cannot go round a charge whose outcome is unknown with a second one', async () => {
    const charge = (taskId: string, path: string) => ({
      taskId,
      type: 'http' as const,
      inputs: { method: 'POST', url: origin + path },
    });
    shop.script({ plans: [{ tasks: [charge('again', '/backup-charge')] }, { tasks: [sales('may')] }] });
    const run = await start([charge('charge', '/charge')], { acceptPlan: true });
    await shop.harness.gate(run, 'charge');
    await run.replan({ reason: 'Get it done' });
    expect(waitingFor(await atVersion(run, 2))).toEqual(['charge: unknown-outcome']);
    expect(shop.plannings()[1].text).toContain('not known whether "charge" already has');
    await run.resolve('charge', 'done');
    await run.outputs();
    expect(charges).toEqual(['/charge']);
  });

  test('is asked for with no secret in the prompt, though an output and an error held one', async () => {
    shop.script({ plans: [{ tasks: [sales('call')] }] });
    const key = '${{ secrets.SHOP_KEY }}';
    const run = await start([
      {
        taskId: 'print',
        type: 'script',
        inputs: { command: [process.execPath, '-p', '"Key " + process.env.KEY'], env: { KEY: key } },
      },
      {
        taskId: 'call',
        type: 'http',
        dependsOn: ['print'],
        inputs: { url: `${origin}/echo`, headers: { authorization: key } },
      },
    ]);
    await run.outputs();
    expect(shop.plannings()[0].text).toMatch(/"stdout":"Key [^]*Bad key/);
    expect(JSON.stringify(shop.requests)).not.toContain(SECRET);
  });

  test('that repeats the failed call under a new id is recognised, and the run stops with what it has', async () => {
    let round = 0;
    shop.script({ plans: () => ({ tasks: [broken(`attempt${round++}`)] }) });
    const run = await start([sales('may'), broken('june', { dependsOn: ['may'] })]);
    const status = await run.wait();
    expect(status).toMatchObject({ state: 'failed', version: 1, counts: { succeeded: 1 } });
    expect(status.diagnostics[0].message).toContain('the same call that already failed');
    expect(shop.calls).toEqual(['fetch_sales May', 'broken_sales June']);
  });
});

test('the limit of three replans survives new workers and roll-overs, and the run ends with cause, spend and results', async () => {
  const rolling = await openShop({ worker: 'none', config: { worker: { rollOverEvents: 20 } } });
  try {
    let round = 0;
    rolling.script({
      plans: () => ({
        tasks: [
          gate(`hold${++round}`),
          broken(`try${round}`, { inputs: { month: `month ${round}` }, dependsOn: [`hold${round}`] }),
        ],
      }),
    });
    let worker = await rolling.harness.startWorker();
    const tasks = [sales('may'), broken('june', { dependsOn: ['may'] })];
    const run = await rolling.harness.start({ plan: { execution: { onFailure: 'replan' }, tasks } });
    const executions = new Set();
    for (const id of ['hold1', 'hold2', 'hold3']) {
      await rolling.harness.gate(run, id);
      executions.add((await run.handle.describe()).runId);
      if (id === 'hold2') worker = await worker.stop().then(() => rolling.harness.startWorker());
      await run.approve(id);
    }
    const status = await run.wait();
    expect(status).toMatchObject({
      state: 'failed',
      version: 4,
      error: { message: expect.stringContaining('The old system is down') },
    });
    expect(status.spentUsd).toBeGreaterThan(0);
    expect(executions.size).toBeGreaterThan(1);
    expect(rolling.plannings()).toHaveLength(3);
    expect(await run.task('may')).toMatchObject({ status: 'succeeded', attempts: 1, output: { total: 3 } });
  } finally {
    await rolling.close();
  }
});
