import { Client } from '@temporalio/client';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { createHarness } from '../support/harness.js';
import { approval, echo, shell } from '../support/plans.js';
import { historyText, homeText } from '../support/traces.js';

const CARD = 'card-4242-private';
let harness;

beforeAll(async () => void (harness = await createHarness({ env: { PLANWRIGHT_ENCRYPTION_KEY: 'k'.repeat(32) } })));
afterAll(() => harness.close());

it('keeps values out of history and the store, through a gate, a long task, a failure and a retry', async () => {
  const tasks = [
    echo('small', { card: CARD }),
    echo('large', { cards: CARD.repeat(1000) }),
    approval('review', { prompt: `Charge ${CARD}?`, data: '${{ tasks.small.output }}' }),
    shell('long', `test -e mended || { echo ${CARD} >&2; exit 1; }`, { dependsOn: ['review'], timeout: '1h' }),
  ];
  const run = await harness.start({
    plan: { goal: `Use ${CARD}`, tasks, outputs: { card: '${{ tasks.review.output.data.card }}' } },
  });
  expect((await harness.gate(run, 'review')).data).toEqual({ value: { card: CARD } });

  const withNoKey = new Client({
    connection: harness.client.session.temporal.connection,
    namespace: harness.namespace,
  });
  await withNoKey.workflow.getHandle(run.id).signal('approve', { taskId: 'review' });
  expect((await run.wait({ throughGates: true })).error).toMatchObject({
    taskId: 'long',
    code: 'exit-code',
    message: expect.stringContaining(CARD),
  });
  await harness.write('mended', '');
  expect(await (await run.retry()).outputs()).toEqual({ card: CARD });
  expect((await run.task('large')).output.cards).toContain(CARD);

  const refused = await harness.run({ goal: 'Anything', domain: CARD });
  expect(refused.error.message).toContain(CARD);

  const [history, store] = [await historyText(harness), await homeText(harness)];
  expect([history.includes('binary/encrypted'), store.includes('planwright-blob')]).toEqual([true, true]);
  expect(
    [...history.split('\n'), store].filter((text) => text.includes('4242-private')).map((text) => text.slice(0, 300)),
  ).toEqual([]);
});
