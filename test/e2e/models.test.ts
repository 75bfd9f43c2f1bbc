import { resolve } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { readJson } from '../../src/plan/json-text.js';
import { createHarness } from '../support/harness.js';
import { play, type Script, startModelServer } from '../support/model-server.js';
import { chat } from '../support/open-model.js';
import { until } from '../support/until.js';

let harness, server, script: Script;

beforeAll(async () => {
  server = await startModelServer((seen, index) => play(script, seen, index));
  const hosted = (provider, model) => server.entry({ provider, model, apiKeyEnv: 'TEST_KEY' });
  const models = {
    default: server.entry(),
    planner: 'default',
    claude: hosted('anthropic', 'claude-sonnet-5-5'),
    gpt: hosted('openai', 'gpt-6-sol'),
  };
  const mcpServers = { m: { command: process.execPath, args: [resolve('test/fixtures/mcp/content.mjs')] } };
  harness = await createHarness({
    config: { models, mcpServers },
    env: { TEST_KEY: 'dummy-key-1234' },
    worker: 'subprocess',
  });
});
beforeEach(() => void server.requests.splice(0));
afterAll(() => Promise.all([harness.close(), server.close()]));

const planOf = (type, inputs, more = {}) => ({
  plan: { tasks: [{ taskId: 't', type, inputs, ...more }], outputs: { out: '${{ tasks.t.output }}' } },
});
const text = (words: string) => ({ type: 'text', text: words });

describe("an agent sees an MCP tool's", () => {
  async function shown(result) {
    script = (seen) =>
      server.requests.length === 1 ? { toolCalls: [{ name: seen.tools[0], input: result }] } : 'Done';
    const status = await harness.run(planOf('agent', { goal: 'Look', tools: ['m.give'] }));
    expect(status.outputs).toEqual({ out: 'Done' });
    return server.requests[1].body.messages.slice(2).map(({ content }) => content);
  }

  it.each([
    ['text as it is', { content: [text('He said "hi"\n')] }, 'He said "hi"\n'],
    [
      'text beside its structured result',
      { content: [text('Ship it')], structuredContent: { n: 1 } },
      'Ship it\n{"n":1}',
    ],
    ['structured result once', { content: [text('{ "n": 1 }')], structuredContent: { n: 1 } }, '{ "n": 1 }'],
    ['resource', { content: [{ type: 'resource', resource: { uri: 'x://a', text: 'Body' } }] }, '[x://a]\nBody'],
    [
      'sound by name',
      { content: [{ type: 'audio', mimeType: 'audio/wav', data: 'QUJD' }] },
      '[Content that cannot be shown: audio/wav, 3 bytes]',
    ],
    [
      'error that is only structured',
      { content: [], structuredContent: { why: 'locked' }, isError: true },
      expect.stringContaining('{"why":"locked"}'),
    ],
  ])('%s', async (_, result, seen) => {
    expect(await shown(result)).toEqual([seen]);
  });

  it('image as an image, beside the rest', async () => {
    const image = { type: 'image', mimeType: 'image/png', data: 'IMAGE' };
    const [result, [, picture]] = await shown({ content: [image, text('A cat')], structuredContent: { n: 1 } });
    expect(result).toBe('A cat\n{"n":1}');
    expect(picture.image_url.url === `data:image/png;base64,${'QUJD'.repeat(250_000)}`).toBe(true);
  });
});

it("a plan still gets an MCP tool's structured result alone", async () => {
  const result = { content: [text('Ship it')], structuredContent: { n: 1 } };
  expect((await harness.run(planOf('tool', result, { tool: 'm.give' }))).outputs).toEqual({ out: { n: 1 } });
});

it("a long id goes from a reply to an agent's goal, and from its call back to the model", async () => {
  const record = '{"id":7615917337495251231}';
  script = [record, { toolCalls: [{ name: 'echo', input: readJson(record) }] }, 'Done'];
  const schema = { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] };
  const inputs = { goal: 'Look', context: '${{ tasks.find.output }}', tools: ['echo'], model: 'claude' };
  const tasks = [
    { taskId: 'find', type: 'llm', inputs: { prompt: 'Which?', schema } },
    { taskId: 'use', type: 'agent', inputs },
  ];
  expect((await harness.run({ plan: { tasks } })).state).toBe('succeeded');
  expect(server.requests[1].text).toContain(record);
  expect(server.requests[2].raw).toContain(`"input":${record}`);
});

it('a decision that reasoning cuts off is paid for once, and names the setting', async () => {
  script = (seen) => ({ thinking: 'Hmm', truncated: true, usage: { input: 20, output: seen.maxTokens } });
  const status = await harness.run(
    planOf('decision', { question: 'Which?', options: ['a', 'b'], model: 'gpt', effort: 'low' }),
  );
  expect(status.error).toMatchObject({
    code: 'output-limit',
    hint: expect.stringContaining('models.gpt.reasoningTokens'),
  });
  expect(server.requests).toMatchObject([{ maxTokens: 2048 + 4096, body: { reasoning: { effort: 'low' } } }]);
});

it('a failed generation is tried again, and the run is charged for both', async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 1000 };
  script = [
    { raw: chat({ content: 'Half' }, { finish_reason: 'insufficient_system_resource' }, usage) },
    { raw: chat({ content: 'Whole' }, {}, usage) },
  ];
  const status = await harness.run(planOf('llm', { prompt: 'Write' }, { retry: { delay: 0 } }));
  expect(status.outputs).toEqual({ out: { text: 'Whole' } });
  expect(status.spentUsd).toBeCloseTo(0.0042, 8);
});

it("an agent's reasoning goes back to the provider after its worker is killed", async () => {
  const thinking = 'First ${{ echo }}';
  script = [{ thinking, toolCalls: [{ name: 'echo', input: { a: 1 } }] }, { hang: true }, 'Done'];
  const run = await harness.start(
    planOf('agent', { goal: 'Echo', tools: ['echo'], model: 'claude', effort: 'high', maxTokens: 100 }),
  );
  await until(() => server.requests.length === 2);
  await harness.restartWorker();
  expect((await run.wait()).outputs).toEqual({ out: 'Done' });
  const { messages, output_config: config } = server.requests[2].body;
  expect(messages[1].content).toMatchObject([{ thinking, signature: `SIGNED:${thinking}` }, { type: 'tool_use' }]);
  expect([config.effort, server.requests[2].maxTokens]).toEqual(['high', 100 + 32_768]);
});

it('doctor calls each model once, and only when asked to', async () => {
  script = (seen) => (seen.format === 'anthropic' ? { status: 404, message: `model: ${seen.model}` } : 'OK');
  expect((await harness.cli(['doctor'])).exitCode).toBe(0);
  expect(server.requests).toEqual([]);
  const { exitCode, json } = await harness.cli(['doctor', '--call', '--json']);
  expect(exitCode).toBe(2);
  expect(json.checks.filter(({ name }) => name.startsWith('call '))).toMatchObject([
    { name: 'call default', status: 'ok' },
    { name: 'call claude', status: 'error', hint: expect.stringContaining('models.claude') },
    { name: 'call gpt', status: 'ok' },
  ]);
  expect(server.requests).toHaveLength(3);
});
