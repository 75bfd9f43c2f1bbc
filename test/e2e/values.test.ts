import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../index.js';
import { expectUnchanged, WITHOUT_SERVICES } from '../support/boundaries.js';
import { cliPath } from '../support/cli.js';
import { createHarness } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { approval, echo } from '../support/plans.js';
import { until } from '../support/until.js';

const ID = '7615917337495251231';

it('gives back awkward values unchanged through every pair of boundaries', () => expectUnchanged(WITHOUT_SERVICES));

it('gives programs a long integer as text, and files as a number', async () => {
  const kinds = defineTool({
    name: 'kinds',
    description: 'Says what it was given.',
    input: z.object({ text: z.string(), any: z.unknown(), big: z.bigint() }),
    run: ({ text, any, big }) => ({ kinds: [typeof text, typeof any], next: big + 1n }),
  });
  const plan = `
inputs: { data: {} }
tasks:
  - id: kinds
    type: tool
    tool: kinds
    inputs: { text: '\${{ inputs.data.id }}', any: '\${{ inputs.data.id }}', big: '\${{ inputs.data.id }}' }
  - { id: save, type: tool, tool: write_file, inputs: { path: out.json, content: '\${{ [tasks.kinds.output.next] }}' } }
outputs: { result: '\${{ tasks.kinds.output }}' }
`;
  const harness = await createHarness({ tools: [kinds], files: { 'a.yaml': plan, 'data.json': `{"id": ${ID}}` } });
  onTestFinished(harness.close);
  const expected = { kinds: ['string', 'string'], next: '7615917337495251232' };
  const { json: status } = await harness.cli([
    'run',
    'a.yaml',
    '--id',
    `long-${harness.taskQueue}`,
    '--input',
    'data=@data.json',
    '--json',
  ]);
  expect(status).toMatchObject({ state: 'succeeded', outputs: { result: expected } });
  expect((await harness.client.run(status.id).task('kinds')).output).toStrictEqual(expected);
  expect(await harness.read('out.json')).toBe('[\n  7615917337495251232\n]\n');
});

it('takes a bigint from a program', async () => {
  const harness = await createHarness();
  onTestFinished(harness.close);
  const plan = {
    inputs: { ids: {} },
    tasks: [approval('ask', { data: {} })],
    outputs: { json: '${{ toJson([inputs.ids, tasks.ask.output.data]) }}' },
  };
  const run = await harness.start({ plan, inputs: { ids: [BigInt(ID), 7n] } });
  await harness.gate(run, 'ask');
  await run.approve('ask', { data: { id: -BigInt(ID) } });
  expect(await run.outputs()).toEqual({ json: `[[${ID},7],{"id":-${ID}}]` });
});

it('takes a long integer from an assistant', async () => {
  const harness = await createHarness();
  onTestFinished(harness.close);
  const child = spawn(process.execPath, [cliPath(), 'mcp'], { cwd: harness.dir, env: harness.env });
  onTestFinished(() => void child.kill());
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function request(method, params) {
    child.stdin.write(`{"jsonrpc":"2.0","id":"${method}","method":"${method}","params":${params}}\n`);
    return JSON.parse((await replies.next()).value).result;
  }
  await request(
    'initialize',
    '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}',
  );
  const plan = JSON.stringify({
    inputs: { id: {} },
    tasks: [{ taskId: 'a', type: 'tool', tool: 'echo' }],
    outputs: { json: '${{ toJson(inputs.id) }}', id: '${{ inputs.id }}' },
  });
  const result = await request(
    'tools/call',
    `{"name":"run","arguments":{"plan":${plan},"inputs":{"id":${ID}},"waitSeconds":100}}`,
  );
  expect(result.structuredContent).toMatchObject({ outputs: { json: ID, id: ID } });
  child.stdin.end();
  await expect.poll(() => child.exitCode, { timeout: 60_000 }).toBe(0);
});

it('keeps a long integer a number through edits, items, sub-plans, a replan and a retry', async () => {
  const bodies: string[] = [];
  let isDown = true;
  const bank = await startHttpServer(({ body }) => {
    bodies.push(body);
    return isDown && body.includes('251233') ? { status: 422 } : {};
  });
  onTestFinished(bank.close);
  const post = { taskId: 'post', type: 'http', inputs: { method: 'POST', url: bank.url, body: '${{ inputs.row }}' } };
  const plan = {
    inputs: { rows: { type: 'array' } },
    tasks: [
      approval('first', { data: '${{ inputs.rows }}' }),
      approval('second', { data: '${{ tasks.first.output.data }}' }),
      {
        taskId: 'pay',
        type: 'workflow',
        forEach: 'tasks.second.output.data',
        tolerateFailures: 1,
        inputs: { plan: { inputs: { row: {} }, tasks: [post] }, inputs: { row: '${{ item }}' } },
      },
    ],
    outputs: { given: '${{ toJson(inputs.rows) }}' },
  };
  const row = (id) => `{"id":${id},"code":"${ID}"}`;
  const harness = await createHarness({
    config: { allow: { hosts: [bank.host] } },
    files: { 'edit.json': `[${row(ID)}, {"added": ${ID}}]` },
  });
  onTestFinished(harness.close);
  const run = await harness.start({ plan, inputs: { rows: `[${row(ID)}]` } });
  await harness.gate(run, 'first');
  expect((await harness.cli(['approve', run.id, 'first', '--data', '@edit.json'])).exitCode).toBe(0);
  await harness.gate(run, 'second');
  await run.replan({ reason: 'One more', plan: { ...plan, tasks: [...plan.tasks, echo('more')] } });
  await until(async () => (await run.status()).tasks.some(({ taskId }) => taskId === 'more'));
  // A program is given the ids as text, and sends them back so.
  const { data } = await run.task('second');
  const { gate } = await harness.gate(run, 'second');
  await run.approve('second', { gate, data: [{ id: '7615917337495251233', code: ID }, data].flat() });
  expect((await run.wait()).counts.failed).toBeGreaterThan(0);
  isDown = false;
  expect(await (await run.retry({ failed: true })).outputs()).toEqual({ given: `[${row(ID)}]` });
  const retried = row('7615917337495251233');
  expect(bodies.toSorted()).toEqual([`{"added":${ID}}`, row(ID), retried, retried]);
});

it("cuts a failed script's output between characters", async () => {
  const harness = await createHarness();
  onTestFinished(harness.close);
  const tasks = ['', 'x'].map((end, at) => ({
    taskId: `t${at}`,
    type: 'script',
    inputs: { command: [process.execPath, '-e', `console.error('😀'.repeat(3000) + '${end}'); process.exit(1)`] },
  }));
  for (const task of tasks) {
    const { error } = await harness.run({ plan: { tasks: [task], retry: { maxAttempts: 1 } } });
    expect(error.message).toMatch(/code 1: 😀/);
  }
});
