import { readdirSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { startPayments } from '../../examples/refund/payments.mjs';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { historyText, homeText } from '../support/traces.js';
import { until } from '../support/until.js';

const KEY = 'dummy-payments-key';
const folder = new URL('../../examples/refund/', import.meta.url);

it('makes every approved refund once, through a failure half way, a mended plan and a killed worker', async () => {
  const names = readdirSync(folder).filter((name) => /\.(yaml|json)$/.test(name));
  const files = Object.fromEntries(names.map((name) => [name, readFileSync(new URL(name, folder), 'utf8')]));
  files['planwright.config.yaml'] += 'worker: { heartbeatTimeout: 60s }\n';
  const harness = await createHarness({ files, env: { PAYMENTS_KEY: KEY }, worker: 'subprocess' });
  onTestFinished(harness.close);
  const neverHeard = new Promise(() => {});
  const payments = await startPayments({
    key: KEY,
    movesAfter: 4,
    beforeReply: ({ id, requests }) => ['re_5', 're_6'].includes(id) && requests === 1 && neverHeard,
  });
  onTestFinished(payments.close);
  const planwright = (...args) => invoke([...args, '--json'], { cwd: harness.dir, env: harness.env });

  expect((await planwright('run', 'seed.plan.yaml')).json.state).toBe('succeeded');
  const started = await planwright('run', 'refund.plan.yaml', '--id', 'refunds', '--input', `payments=${payments.url}`);
  expect([started.exitCode, started.json.waiting[0].data.value.length]).toEqual([3, 10]);

  const run = harness.client.run('refunds');
  await planwright('approve', 'refunds', 'review', '--by', 'finance', '--data', '@approved.json');
  const { gate, votes } = await harness.gate(run, 'review');
  expect([votes, payments.refunds.size]).toEqual([['finance'], 0]);
  expect((await planwright('approve', 'refunds', 'review', '--by', 'support', '--gate', gate)).exitCode).toBe(0);

  expect([(await run.wait()).state, payments.refunds.size]).toEqual(['failed', 4]);
  const mended = await planwright('retry', 'refunds', '--plan', 'mended.plan.yaml', '--by', 'support');
  expect(mended.json.waiting).toMatchObject([{ taskId: 'plan', work: [{ taskId: 'refund', done: 4, left: 4 }] }]);
  await planwright('approve', 'refunds', 'plan', '--by', 'support');
  const renewal = await harness.gate(run, 'review');
  expect([renewal.message, payments.refunds.size]).toEqual([expect.stringContaining('/v2/refunds'), 4]);
  for (const by of ['finance', 'legal'])
    await planwright('approve', 'refunds', 'review', '--by', by, '--gate', renewal.gate);

  await until(() => payments.refunds.size === 6);
  await harness.restartWorker();
  expect(await run.wait()).toMatchObject({ state: 'succeeded', outputs: { refunded: 8 } });

  const made = [...payments.refunds.values()];
  expect(
    made.map(({ charge, amount }) => ({ id: charge, amount })).toSorted((a, b) => a.id.localeCompare(b.id)),
  ).toEqual(JSON.parse(files['approved.json']));
  expect(made.filter(({ requests }) => requests > 1).map(({ id }) => id)).toEqual(['re_5', 're_6']);
  const { events } = (await planwright('audit', 'refunds')).json;
  expect(events.filter(({ outcome }) => outcome === 'done').map(({ approvals }) => approvals[0].by.join())).toEqual([
    ...Array(4).fill('finance,support'),
    ...Array(4).fill('finance,legal'),
  ]);
  const traces = [await historyText(harness), await homeText(harness), harness.workerLog()].join();
  expect([traces.includes('ch_03'), traces.includes(KEY)]).toEqual([true, false]);
});
