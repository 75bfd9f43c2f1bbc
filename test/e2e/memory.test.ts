import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { invoke } from '../support/invoke.js';
import { strictnessFault } from '../support/planning-script.js';
import { mail, openShop, sales } from '../support/shop.js';

const SECRET = 'sk-not-to-be-remembered';
let shop: Awaited<ReturnType<typeof openShop>>;
const cli = (...args: string[]) => invoke(args, { cwd: shop.harness.dir, env: shop.harness.env });
const remembered = async () => (await cli('memory', 'list', '--json')).json.plans;

beforeAll(async () => {
  const env = { SHOP_KEY: SECRET, STORE_KEY: Buffer.alloc(32, 7).toString('base64') };
  const config = { memory: true, secrets: ['SHOP_KEY'], encryption: { keyEnv: 'STORE_KEY' } };
  shop = await openShop({ config, env, namespace: 'memory' });
});
beforeEach(() => cli('memory', 'forget', '--all'));
afterAll(() => shop.close());

const goal = 'Fetch the sales of May and email the total to finance';
const report = { tasks: [sales('sales'), mail('mail', 'sales')] };

async function succeed(request = {}, plan: object = report) {
  shop.script({ plans: [plan] });
  const run = await shop.harness.start({ goal, acceptPlan: true, ...request });
  expect((await run.wait()).state).toBe('succeeded');
  shop.script({ plans: [{ tasks: [sales('fresh')] }] });
  return run;
}

async function reviewed(request = {}) {
  const run = await shop.harness.start({ goal, ...request });
  expect((await run.wait()).waiting).toMatchObject([{ taskId: 'plan', reason: 'review' }]);
  return { run, plan: await run.plan() };
}

test('a goal that was planned before costs no call, has one hash, and is reviewed and gated again', async () => {
  const gate = { taskId: 'ask', tool: 'approval', inputs: { prompt: 'Send it?' }, dependsOn: ['sales'] };
  shop.script({ plans: [{ tasks: [sales('sales'), gate, mail('mail', 'sales', { dependsOn: ['ask'] })] }] });
  const first = await shop.harness.start({ goal, acceptPlan: true });
  await first.wait();
  await first.approve('ask');
  expect((await first.wait()).state).toBe('succeeded');

  shop.script({ plans: [report] });
  const [{ id }] = await remembered();
  const [one, other] = [await reviewed(), await reviewed()];
  expect(one.plan.metadata).toMatchObject({ drawnFrom: [id], agentId: 'memory' });
  expect(one.plan.metadata.planId).toMatch(/\w{8}/);
  expect(other.plan.metadata.planId).toBe(one.plan.metadata.planId);
  await one.run.approve('plan');
  expect((await one.run.wait()).waiting).toMatchObject([{ taskId: 'ask' }]);
  expect(shop.calls).toEqual(['fetch_sales May']);
  expect(shop.requests).toEqual([]);
  await Promise.all([one.run.cancel(), other.run.cancel()]);
});

test('for other values the model only fills in, and never sees the old ones', async () => {
  await succeed();
  const values = { sales: { inputs: { month: 'June' } }, mail: { inputs: { to: 'legal', body: 'Attached' } } };
  shop.script([{ json: { values, fits: true } }]);
  const { run } = await reviewed({ goal: goal.replace('May', 'June').replace('finance', 'legal') });
  expect(shop.requests).toHaveLength(1);
  expect(shop.requests[0].text).not.toMatch(/\bMay\b|finance/);
  expect(strictnessFault(shop.requests[0].schema)).toBeUndefined();
  await run.approve('plan');
  await run.wait();
  expect(shop.calls).toEqual(['fetch_sales June', 'send_email legal: Attached']);
});

test('a rejection retires the plan, and its reason reaches the next planner', async () => {
  await succeed();
  const { run } = await reviewed();
  await run.reject('plan', { comment: 'Totals go by post now' });
  await run.wait();
  await run.cancel();
  await expect.poll(remembered, { timeout: 60_000 }).toMatchObject([{ outcome: 'rejected' }, { outcome: 'succeeded' }]);

  shop.script({ plans: [{ tasks: [sales('fresh')] }] });
  const next = await reviewed();
  expect(next.plan.tasks).toMatchObject([{ taskId: 'fresh' }]);
  expect(shop.plannings()[0].text).toContain('Totals go by post now');
  await next.run.cancel();
});

test('a remembered plan yields to constraints, and to other inputs than those written into it', async () => {
  await succeed({ inputs: { month: 'May' } });
  for (const request of [
    { inputs: { month: 'June' } },
    { inputs: { month: 'May' }, constraints: { denyTools: ['send_email'] } },
  ]) {
    const { run, plan } = await reviewed(request);
    expect(plan.tasks).toMatchObject([{ taskId: 'fresh' }]);
    await run.cancel();
  }
});

test('it is encrypted, holds no secret, survives gc, and moves by export and import', async () => {
  await succeed({ goal: `${goal}, signed ${SECRET}` });
  expect((await cli('gc', '--min-age', '0s')).exitCode).toBe(0);
  const folder = shop.harness.path('.planwright');
  const files = (await readdir(folder, { recursive: true, withFileTypes: true })).filter((one) => one.isFile());
  const packs = files.filter(({ parentPath }) => parentPath.includes('memory'));
  expect(packs).not.toEqual([]);
  for (const { parentPath, name } of packs)
    expect(await readFile(join(parentPath, name), 'latin1')).not.toContain('finance');

  const before = await remembered();
  await cli('memory', 'export', 'plans.jsonl');
  expect(await readFile(shop.harness.path('plans.jsonl'), 'utf8')).not.toContain(SECRET);
  expect((await cli('memory', 'forget', before[0].id, '--json')).json).toEqual({ forgotten: 1 });
  expect(await remembered()).toEqual([]);
  await cli('memory', 'import', 'plans.jsonl');
  expect(await remembered()).toEqual(before);
  expect((await cli('suggest', 'Email the sales total of July', '--json')).json).toMatchObject({
    tasks: [
      { tool: 'fetch_sales', dependsOn: [] },
      { tool: 'send_email', dependsOn: ['t1'] },
    ],
    from: [{ id: before[0].id }],
  });
});

test('a model may look with tools that read, and what it copies from them is not reused', async () => {
  const look = {
    look: true,
    tasks: [sales('peek', 'Septembers'), { ...mail('tell', 'peek'), inputs: { to: 'x', body: 'y' } }],
  };
  shop.script({ plans: [look, { tasks: [{ ...mail('mail', ''), inputs: { to: 'finance', body: 'It is 10' } }] }] });
  const { run, plan } = await reviewed();
  expect(shop.calls).toEqual(['fetch_sales Septembers']);
  expect(shop.plannings()[1].text).toMatch(/\{"total":10\}[^]*Not run: only a tool that reads/);
  expect(plan.metadata).toMatchObject({
    holdsData: true,
    notes: expect.arrayContaining([expect.stringContaining('called fetch_sales')]),
  });
  await run.approve('plan');
  expect((await run.wait()).state).toBe('succeeded');

  shop.script({ plans: [report] });
  const again = await reviewed();
  expect(again.plan.tasks).toHaveLength(2);
  await again.run.cancel();
});
