import { Webhook } from 'standardwebhooks';
import { afterAll, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { type Answer, startHttpServer } from '../support/http-server.js';
import { approval, createProbe, echo, probe } from '../support/plans.js';
import { until } from '../support/until.js';

const SECRET = `whsec_${Buffer.from('a secret that only this test uses').toString('base64')}`;
const URL = 'https://planwright.example';
let answer: (path: string, body: string) => Answer | Promise<Answer> = () => ({});
const receiver = await startHttpServer(({ path, body }) => answer(path, body));
const calls = createProbe({ writes: true, costUsd: 0.3 });
const harness = await createHarness({
  tools: [calls.tool],
  env: { NOTICE_SECRET: SECRET, PAY_KEY: 'a-key-<to>-hide' },
  config: {
    server: { url: `${URL}/` },
    secrets: ['PAY_KEY'],
    worker: { rollOverEvents: 40 },
    webhooks: [
      { url: `${receiver.url}/plain` },
      { url: `${receiver.url}/all`, events: ['waiting', 'ended'], secretEnv: 'NOTICE_SECRET' },
      { url: `${receiver.url}/failures`, events: ['failed'] },
      { url: `${receiver.url}/slack`, events: ['waiting', 'ended'], format: 'slack' },
    ],
  },
});
afterAll(() => Promise.all([harness.close(), receiver.close()]));

const requests = (path: string, id: string) => receiver.to(path).filter(({ body }) => body.includes(id));
const bodies = (path: string, id: string) => requests(path, id).map(({ body }) => JSON.parse(body));
const heard = (path: string, id: string, count: number) =>
  until(() => bodies(path, id).length >= count && bodies(path, id));
const start = (id: string, plan: any) => harness.start({ plan }, id);

test('a subscriber gets a signed notice with a link, and a plain webhook what it always got', async () => {
  const run = await start('a gate', { goal: 'Pay', tasks: [approval('sign', { prompt: 'Well?', data: [1] })] });
  const { gate } = await harness.gate(run, 'sign');
  await run.approve('sign');
  await run.wait();
  const all = await heard('/all', 'a gate', 2);
  expect(all.toSorted((a, b) => a.time.localeCompare(b.time))).toMatchObject([
    { event: 'gate-opened', runId: 'a gate', goal: 'Pay', gate, url: `${URL}/runs/a%20gate/questions/sign` },
    { event: 'ended', state: 'succeeded', spentUsd: 0, url: `${URL}/runs/a%20gate` },
  ]);
  for (const { body, headers } of requests('/all', 'a gate'))
    expect(new Webhook(SECRET).verify(body, headers as any)).toMatchObject({ id: headers['webhook-id'] });

  const [plain, ...more] = requests('/plain', 'a gate');
  expect(plain.body).toBe(
    `{"event":"gate-opened","runId":"a gate","goal":"Pay","taskId":"sign","reason":"approval","message":"Well?","gate":"${gate}","data":{"value":[1]}}`,
  );
  expect(Object.keys(plain.headers).filter((name) => name.startsWith('webhook'))).toEqual([]);
  expect([plain.headers['idempotency-key'], more, requests('/failures', 'a gate')]).toEqual([gate, [], []]);
});

test('each stop at the budget is told once, through roll-overs', async () => {
  const tasks = [
    probe('pay', 'budget', {
      forEach: Array.from({ length: 12 }, (_, at) => at),
      inputs: { name: 'budget ${{ item }}' },
    }),
  ];
  const run = await start('overnight', {
    constraints: { budgetUsd: 100 },
    tasks: [approval('go'), { ...tasks[0], dependsOn: ['go'] }],
  });
  await harness.gate(run, 'go');
  await run.budget(1);
  await run.approve('go');
  await until(async () => (await run.wait()).waiting[0]?.reason === 'budget');
  await run.budget(2);
  await until(async () => (await run.wait()).spentUsd > 1.7);
  await run.cancel();
  const all = await heard('/all', 'overnight', 4);
  expect(all.map(({ reason, state }) => reason ?? state).toSorted()).toEqual([
    'approval',
    'budget',
    'budget',
    'cancelled',
  ]);
  expect(all).toContainEqual(expect.objectContaining({ event: 'waiting', reason: 'budget', budgetUsd: 1.2 }));
  expect(bodies('/plain', 'overnight')).toHaveLength(1);
});

test('an unknown outcome is told, and one long pause for all the tasks that share it', async () => {
  calls.fail('lost', { effect: 'unknown' });
  for (const name of ['slow 1', 'slow 2']) calls.fail(name, { retryable: true, retryAfterSeconds: 5 * 3600 });
  const run = await start('stuck', { tasks: [probe('lost', 'lost'), probe('a', 'slow 1'), probe('b', 'slow 2')] });
  await until(async () => (await run.status()).waiting.length === 3);
  await run.resolve('lost', 'skip');
  await run.cancel();
  const all = await heard('/all', 'stuck', 3);
  expect(all.map(({ reason, state }) => reason ?? state).toSorted()).toEqual([
    'cancelled',
    'retry-at',
    'unknown-outcome',
  ]);
  expect(bodies('/plain', 'stuck')).toEqual([]);
});

test('a receiver that is down delays neither the run nor the others, and is told again with the same id', async () => {
  let isDown = true;
  answer = (path) => (path === '/failures' && isDown ? { status: 503 } : {});
  calls.fail('doomed');
  const run = await start('doomed', { tasks: [probe('pay', 'doomed')] });
  expect((await run.wait()).state).toBe('failed');
  await heard('/failures', 'doomed', 1);
  isDown = false;
  const [first, second] = await heard('/failures', 'doomed', 2);
  expect(first).toMatchObject({ event: 'ended', state: 'failed', error: { taskId: 'pay', message: 'doomed broke' } });
  expect(second).toEqual(first);
  expect(await heard('/all', 'doomed', 1)).toHaveLength(1);

  await (await run.retry()).wait();
  const [, retried] = await heard('/all', 'doomed', 2);
  expect([retried.state, retried.id === first.id]).toEqual(['succeeded', false]);
});

test('a run whose plan is refused has an ending too', async () => {
  await start('invalid', { tasks: [echo('a', {}, { dependsOn: ['nothing'] })] });
  expect(await heard('/failures', 'invalid', 1)).toMatchObject([{ error: { code: 'unknown-dependency' } }]);
});

test("in Slack, users' text is plain, escaped and within the limits, and many questions share a message", async () => {
  const prompt = `<!channel> <https://evil.example|*pay*> a-key-<to>-hide ${'&'.repeat(5000)}`;
  const forEach = Array.from({ length: 40 }, (_, at) => at);
  const run = await start('slack<!here>', { goal: '<@U1>', tasks: [approval('sign', { prompt }, { forEach })] });
  const ids = (await heard('/all', 'slack<!here>', 40)).map(({ taskId }) => taskId);
  expect(new Set(ids).size).toBe(40);
  await run.cancel();
  const messages = await until(() => {
    const all = bodies('/slack', 'slack&lt;!here&gt;');
    return all.some(({ text }) => text.endsWith('was cancelled')) && all;
  });
  expect(messages.length).toBeLessThan(40);
  expect(JSON.stringify(messages)).not.toMatch(/<[!@]|<https:\/\/evil|a-key/);
  for (const { blocks } of messages) {
    expect(blocks.length).toBeLessThanOrEqual(50);
    for (const { type, text } of blocks.flatMap((block) => block.elements ?? block.text)) {
      expect(text.length).toBeLessThanOrEqual(3000);
      if (type === 'mrkdwn') expect(text).toMatch(/^<https:\/\/planwright\.example\/runs\/[^<>|]+\|Open the \w+>$/);
    }
  }
});
