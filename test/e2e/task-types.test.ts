import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/adapters/define-tool.js';
import { createHarness } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { startModelServer } from '../support/model-server.js';
import { after, createProbe, probe, shell, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const probes = createProbe();
const overruns = [];
const tools = [
  probes.tool,
  defineTool({
    name: 'overrunning',
    description: 'Overruns once, and is slow to stop.',
    input: z.object({}),
    writes: false,
    async run(_, { signal, attempt, idempotencyKey }) {
      overruns.push(['start', idempotencyKey]);
      if (attempt > 1) return 'done';
      if (!signal.aborted) await once(signal, 'abort');
      await sleep(300);
      overruns.push(['stopped', idempotencyKey]);
      throw signal.reason;
    },
  }),
  defineTool({
    name: 'double',
    description: 'Doubles.',
    input: z.object({ n: z.number() }),
    pure: true,
    run: ({ n }) => n * 2,
  }),
];

let harness, api, model;
let keyIsValid = false;

beforeAll(async () => {
  api = await startHttpServer(({ path, body }, earlier) => {
    if (path.startsWith('/drop')) return earlier === 0 ? 'drop' : { body: { charged: true } };
    if (path === '/busy') return earlier === 0 ? { status: 503 } : {};
    if (path === '/locked') return { status: keyIsValid ? 200 : 401 };
    return { body: { got: JSON.parse(body) } };
  });
  model = await startModelServer([
    { json: { reason: 'A guess.', choice: 'panic' } },
    { json: { reason: 'It is small.', choice: 'refund' } },
  ]);
  const config = {
    models: { default: model.entry() },
    connections: { db: { url: 'sqlite:app.db', writable: true } },
    allow: { hosts: [api.host] },
  };
  harness = await createHarness({ config, tools });
});
afterAll(() => Promise.all([harness.close(), api.close(), model.close()]));

const retry = { strategy: 'immediate', maxAttempts: 3 };
const post = (taskId, path, more = {}) => ({
  taskId,
  type: 'http',
  inputs: { method: 'POST', url: api.url + path, body: {} },
  ...more,
});
const call = (taskId, tool, inputs = {}, more = {}) => ({ taskId, type: 'tool', tool, inputs, ...more });
const keysSentTo = (path) => api.to(path).map(({ headers }) => headers['idempotency-key']);

describe.concurrent('a slow step', () => {
  it('that is silent but healthy has heartbeats sent for it, and runs once', async () => {
    const release = probes.hold('silent');
    const run = await harness.start({ plan: { tasks: [probe('slow', 'silent')] } });
    await until(() => probes.count('silent'));
    const beats = new Set();
    await until(async () => {
      const [{ lastHeartbeatTime }] = (await run.handle.describe()).raw.pendingActivities;
      return beats.add(JSON.stringify(lastHeartbeatTime)).size > 4;
    });
    release();
    expect([(await run.wait()).state, probes.count('silent')]).toEqual(['succeeded', 1]);
  });

  it('that overruns has stopped before its next attempt starts', async () => {
    const status = await harness.run({ plan: { retry, tasks: [call('slow', 'overrunning', {}, { timeout: 0.2 })] } });
    const [[, key]] = overruns;
    expect(status.state).toBe('succeeded');
    expect(overruns).toEqual(['start', 'stopped', 'start'].map((event) => [event, key]));
  });
});

describe.concurrent('a task', () => {
  it('hands a hostile value on unchanged, through a script, SQL, HTTP and a file', async () => {
    const value = `"'; drop table t; $(touch owned) \${{ inputs.value }}\r\nX: é`;
    const status = await harness.run({
      inputs: { value },
      plan: {
        inputs: { value: { type: 'string' } },
        tasks: [
          { taskId: 'a', type: 'script', inputs: { run: 'printf %s "$V"', env: { V: '${{ inputs.value }}' } } },
          {
            taskId: 'b',
            type: 'sql',
            inputs: { connection: 'db', query: 'select ? as v', params: ['${{ tasks.a.output.stdout }}'] },
          },
          {
            taskId: 'c',
            type: 'http',
            inputs: { method: 'POST', url: `${api.url}/echo`, body: '${{ tasks.b.output.rows[0] }}' },
          },
          call('d', 'write_file', { path: 'out/v.txt', content: '${{ tasks.c.output.body.got.v }}' }),
          call('e', 'read_file', { path: '${{ tasks.d.output.path }}' }),
        ],
        outputs: { value: '${{ tasks.e.output.text }}' },
      },
    });
    expect(status).toMatchObject({ state: 'succeeded', outputs: { value } });
  });

  it("has a tool's arguments checked before the run, and again once their values are known", async () => {
    const early = await harness.run({ plan: { tasks: [call('wrong', 'double', { n: 'two' })] } });
    expect(early).toMatchObject({ state: 'failed', version: 0, diagnostics: [{ taskId: 'wrong' }] });
    const late = await harness.run({
      plan: { tasks: [shell('text', 'echo two'), call('wrong', 'double', { n: '${{ tasks.text.output.stdout }}' })] },
    });
    expect(late.error).toMatchObject({ taskId: 'wrong', message: expect.stringContaining('number') });
    expect(late.tasks).toMatchObject([{ status: 'succeeded' }, { status: 'failed', attempts: 1 }]);
  });

  it('sends nothing for an item whose id is empty', async () => {
    const inputs = { method: 'DELETE', url: `${api.url}/members/\${{ urlEncode(item) }}`, body: {} };
    const tasks = [{ taskId: 'remove', type: 'http', forEach: ['7', ''], inputs }];
    const run = await harness.client.start({ plan: { tasks, execution: { maxParallel: 1 } } });
    expect((await run.wait()).error).toMatchObject({ message: expect.stringContaining('urlEncode(item) }} is empty') });
    expect(api.requests.map(({ path }) => path).filter((path) => path.startsWith('/members'))).toEqual(['/members/7']);
  });

  it('is refused a host that only the run could know, with the line to add', async () => {
    const other = await startHttpServer(() => ({}));
    const tasks = [
      call('where', 'echo', { url: other.url }),
      { taskId: 'get', type: 'http', inputs: { url: '${{ tasks.where.output.url }}' } },
    ];
    const status = await harness.run({ plan: { tasks } }).finally(other.close);
    expect(status.error).toMatchObject({
      taskId: 'get',
      code: 'host-not-allowed',
      hint: expect.stringContaining('allow: { hosts: ['),
    });
    expect(other.requests).toEqual([]);
  });

  it('gives a script the same idempotency key on every attempt', async () => {
    const run = 'echo "$PLANWRIGHT_IDEMPOTENCY_KEY" >> keys; test "$PLANWRIGHT_ATTEMPT" = 2';
    expect((await harness.run({ plan: { retry, tasks: [shell('twice', run, { idempotent: true })] } })).state).toBe(
      'succeeded',
    );
    expect(await harness.read('keys')).toMatch(/^(\w+\n)\1$/);
  });
});

describe.concurrent('a charge whose connection drops', () => {
  it('is sent again under the same key if it is idempotent', async () => {
    const status = await harness.run({ plan: { retry, tasks: [post('charge', '/drop-safe', { idempotent: true })] } });
    const keys = keysSentTo('/drop-safe');
    expect([status.state, keys]).toEqual(['succeeded', [keys[0], keys[0]]]);
  });

  it('otherwise waits for a person, who can have it sent again under the same key', async () => {
    const run = await harness.start({
      plan: { retry, tasks: [post('charge', '/drop-unsafe'), call('receipt', 'echo', {}, after('charge'))] },
    });
    const waiting = await run.wait();
    expect(waiting.waiting).toMatchObject([{ taskId: 'charge', reason: 'unknown-outcome' }]);
    expect([statuses(waiting), api.to('/drop-unsafe').length]).toEqual([{ charge: 'unknown', receipt: 'pending' }, 1]);
    await run.resolve('charge', 'retry');
    expect((await run.wait()).state).toBe('succeeded');
    const keys = keysSentTo('/drop-unsafe');
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  it('is not confused with one that was turned away, which is safe to send again', async () => {
    expect((await harness.run({ plan: { retry, tasks: [post('charge', '/busy')] } })).state).toBe('succeeded');
    expect(api.to('/busy')).toHaveLength(2);
  });
});

it.concurrent('a 401 stops at once with the remedy, and the run can be continued', async () => {
  const run = await harness.start({
    plan: { retry, tasks: [shell('before', 'echo x >> before'), post('charge', '/locked', after('before'))] },
  });
  expect((await run.wait()).error).toMatchObject({ taskId: 'charge', hint: expect.stringContaining('credential') });
  keyIsValid = true;
  expect((await (await run.retry()).wait()).state).toBe('succeeded');
  const keys = keysSentTo('/locked');
  expect([keys, await harness.read('before')]).toEqual([[keys[0], keys[0]], 'x\n']);
});

describe.concurrent('a decision', () => {
  const decide = (inputs, more = {}) => ({
    retry,
    tasks: [
      {
        taskId: 'd',
        type: 'decision',
        inputs: { question: 'What now?', options: ['refund', 'escalate'], ...inputs },
        ...more,
      },
    ],
    outputs: { d: '${{ tasks.d.output }}' },
  });

  it('by rule takes the first option that holds, or the default', async () => {
    const options = ['review', { name: 'escalate', if: 'item > 100' }, { name: 'refund', if: '${{ item > 10 }}' }];
    const { outputs } = await harness.run({ plan: decide({ options }, { forEach: [500, 50, 5] }) });
    expect(outputs.d.map(({ choice }) => choice)).toEqual(['escalate', 'refund', 'review']);
  });

  it('by a model is asked again when it invents an option, and both calls are paid for', async () => {
    const run = await harness.start({ plan: decide({ by: 'model', context: { amount: 12 } }) });
    const { outputs, spentUsd } = await run.wait();
    expect(outputs.d).toEqual({ choice: 'refund', reason: 'It is small.' });
    expect(model.requests).toMatchObject([{ text: expect.stringContaining('"amount":12') }, {}]);
    expect(spentUsd).toBeGreaterThan((2 * model.requests[0].text.length) / 4 / 1e6);
  });

  it('by a person takes only one of its options', async () => {
    const run = await harness.start({ plan: decide({ context: { amount: 12 } }) });
    expect(await harness.gate(run, 'd')).toMatchObject({
      reason: 'decision',
      options: ['refund', 'escalate'],
      data: { value: { amount: 12 } },
    });
    expect((await run.approve('d', { data: 'panic' })).verdict).not.toBe('accepted');
    await run.approve('d', { data: 'escalate', by: 'support', comment: 'Too large.' });
    expect((await run.wait()).outputs.d).toEqual({ choice: 'escalate', reason: 'Too large.' });
  });
});
