import { describe, expect, test } from 'vitest';
import { retryAfter } from '../../src/adapters/models/errors.js';
import { describeModels, modelSecrets, openModels } from '../../src/adapters/models/index.js';
import { askForJson } from '../../src/engine/structured/index.js';
import { hello, KEY, open } from '../support/open-model.js';

const PROVIDERS = [
  {
    provider: 'anthropic',
    model: 'claude-haiku-4-5',
    format: 'anthropic',
    keyHeader: 'x-api-key',
    noCredit: { status: 400, message: 'Your credit balance is too low to access the API.' },
    badKey: { status: 401, message: `invalid x-api-key ${KEY}` },
  },
  {
    provider: 'openai',
    model: 'gpt-4.1',
    format: 'responses',
    keyHeader: 'authorization',
    noCredit: {
      status: 429,
      body: { error: { message: 'Over quota.', type: 'insufficient_quota', code: 'insufficient_quota' } },
    },
    badKey: { status: 401, message: `Incorrect API key provided: ${KEY}` },
  },
  {
    provider: 'google',
    model: 'gemma-4-31b-it',
    format: 'google',
    keyHeader: 'x-goog-api-key',
    noCredit: { status: 429, message: 'Your prepayment credits are depleted.' },
    badKey: { status: 400, message: 'API key not valid. Please pass a valid API key.' },
  },
  {
    provider: 'openai-compatible',
    model: 'local',
    format: 'chat',
    keyHeader: 'authorization',
    noCredit: { status: 402 },
    badKey: { status: 401 },
  },
];

describe.each(PROVIDERS)('$provider', ({ provider, model: name, format, keyHeader, noCredit, badKey }) => {
  const settings = { provider, model: name };

  test('sends the key and the limit, and charges the reported usage', async () => {
    const { server, model } = await open([{ text: 'Hi', usage: { input: 1000, output: 30 } }], settings);
    const reply = await model.generate({ ...hello, system: 'Be brief' });
    expect(reply).toMatchObject({ text: 'Hi', truncated: false, usage: { inputTokens: 1000, outputTokens: 30 } });
    expect(reply.costUsd).toBeCloseTo(0.00106, 8);
    expect(server.requests).toMatchObject([
      { format, model: name, maxTokens: 50, text: expect.stringContaining('Be brief') },
    ]);
    expect(server.requests[0].headers[keyHeader]).toContain(KEY);
  });

  test('sends a schema, and reports a reply that was cut off', async () => {
    const { server, model } = await open([{ text: '{"n":', truncated: true }, { json: { n: 1 } }], settings);
    const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
    expect((await askForJson(model, { prompt: 'Count', schema, maxTokens: 20 })).value).toEqual({ n: 1 });
    expect(server.requests.map((request) => request.maxTokens)).toEqual([20, 40]);
    expect(server.requests[0].schema.properties).toHaveProperty('n');
  });

  test('offers a tool whose name has a dot, and carries its result back', async () => {
    const { server, model } = await open(
      (seen) => ({ toolCalls: [{ name: seen.tools[0], input: { path: 'a' } }] }),
      settings,
    );
    const tools = [
      { name: 'files.read', description: 'Reads', inputSchema: { properties: { path: { type: 'string' } } } },
    ];
    const { toolCalls } = await model.generate({ ...hello, tools });
    expect(toolCalls).toMatchObject([{ name: 'files.read', input: { path: 'a' } }]);
    expect(server.requests[0].tools[0]).toMatch(/^[\w-]+$/);
    const result = {
      role: 'tool' as const,
      callId: toolCalls[0].id,
      name: 'files.read',
      output: { text: 'the contents' },
    };
    await model.generate({
      ...hello,
      tools,
      messages: [...hello.messages, { role: 'assistant', content: '', toolCalls }, result],
    });
    expect(server.requests[1].text).toContain('the contents');
  });

  test.each([
    ['seconds', { 'retry-after': '18000' }],
    ['a date', { 'retry-after': 'Mon, 05 Jan 2026 15:00:00 GMT', date: 'Mon, 05 Jan 2026 10:00:00 GMT' }],
  ])('passes on a rate limit given as %s, and does not retry by itself', async (_, headers) => {
    const { server, model } = await open([{ status: 429, headers }], settings);
    const failure = { code: 'model-rate-limit', retryable: true, retryAfterSeconds: 18_000, effect: 'none' };
    await expect(model.generate(hello)).rejects.toMatchObject(failure);
    expect(server.requests).toHaveLength(1);
  });

  test('stops at once, with the remedy, for no credit or a bad key', async () => {
    const { model } = await open([noCredit, badKey], settings);
    await expect(model.generate(hello)).rejects.toMatchObject({
      code: 'model-no-credit',
      retryable: false,
      hint: expect.stringContaining('Add credit'),
    });
    const refused = await model.generate(hello).catch((thrown) => thrown);
    expect(refused).toMatchObject({ code: 'model-auth', retryable: false, hint: expect.stringContaining('TEST_KEY') });
    expect(refused.message).not.toContain(KEY);
  });

  test('takes a dropped connection or a 500 as possibly billed, and overload as not', async () => {
    const { model } = await open([{ text: 'Hi', drop: true }, { status: 500 }, { status: 529 }], settings);
    for (const effect of ['unknown', 'unknown', 'none']) {
      await expect(model.generate(hello)).rejects.toMatchObject({ retryable: true, effect });
    }
  });
});

test("reads Google's wait from the body, and ignores a header that makes no sense", () => {
  expect(retryAfter({}, '{"details":[{"retryDelay": "37s"}]}', 0)).toBe(37);
  expect(retryAfter({ 'retry-after': '-5' }, '', 0)).toBeUndefined();
  expect(retryAfter({ 'retry-after': 'Mon, 05 Jan 2026 15:00:00 GMT' }, '', Date.UTC(2030, 0))).toBe(0);
});

test('a refused schema is told in words, and is never sent again', async () => {
  const { server, model } = await open((seen) =>
    seen.schema ? { status: 400, message: 'response_format is unavailable' } : { json: { ok: true } },
  );
  const question = {
    prompt: 'Well?',
    schema: { properties: { ok: { type: 'boolean' } } },
    maxTokens: 20,
    explained: true,
  };
  expect((await askForJson(model, question)).value).toEqual({ ok: true });
  await askForJson(model, question);
  expect(server.requests.map((request) => Boolean(request.schema))).toEqual([true, false, false]);
  expect(server.requests[1].text).toContain('"ok"');
});

test('a model that takes no temperature is asked without one', async () => {
  const { model } = await open((seen) =>
    'temperature' in seen.body ? { status: 400, message: "Unsupported value: 'temperature'" } : 'Hi',
  );
  expect((await model.generate({ ...hello, temperature: 0 })).text).toBe('Hi');
});

test('a reply with no usage is still charged', async () => {
  const { model } = await open([{ text: 'Hello there', usage: { input: 0, output: 0 } }]);
  expect((await model.generate(hello)).costUsd).toBeGreaterThan(0);
});

test('a server that is down has cost nothing, and one that hangs can be given up', async () => {
  const abort = new AbortController();
  const { server, model } = await open(() => (abort.abort(), { hang: true }), {}, abort.signal);
  await expect(model.generate(hello)).rejects.toMatchObject({ effect: 'unknown' });
  const other = await open([]);
  await Promise.all([server.close(), other.server.close()]);
  await expect(other.model.generate(hello)).rejects.toMatchObject({
    code: 'model-unreachable',
    effect: 'none',
    retryable: true,
  });
});

describe('configuration', () => {
  test.each([
    ['ANTHROPIC_API_KEY', 'anthropic/'],
    ['OPENAI_API_KEY', 'openai/'],
    ['GEMINI_API_KEY', 'google/'],
  ])('%s alone gives a default model with a published price', async (variable, prefix) => {
    const { default: model } = await describeModels({}, { [variable]: KEY });
    expect(model.id).toContain(prefix);
    expect(model.price.output).toBeGreaterThan(model.price.input);
    expect(modelSecrets({}, { [variable]: KEY })).toEqual([KEY]);
  });

  test('a model in the file wins over a key that happens to be set', async () => {
    const local = { baseUrl: 'http://127.0.0.1:1/v1', model: 'gpt-5' };
    const models = await describeModels({ models: { local, planner: 'local' } }, { OPENAI_API_KEY: KEY });
    expect(models).toMatchObject({ default: { id: 'gpt-5', price: undefined }, planner: { id: 'gpt-5' } });
    expect(() => openModels({ models: { local } }, {}, { models } as any)()).toThrow(/price .* not known/);
  });

  test('names a missing key, a missing provider and aliases that go round', async () => {
    const config = { models: { default: 'anthropic/claude-sonnet-5-5' } };
    const catalog: any = { models: await describeModels(config, {}) };
    expect(() => openModels(config, {}, catalog)()).toThrow(/ANTHROPIC_API_KEY is not set/);
    await expect(describeModels({ models: { default: 'sonnet' } }, {})).rejects.toThrow(/names no provider/);
    await expect(describeModels({ models: { a: 'b', b: 'a' } }, {})).rejects.toThrow(/only name each other/);
  });
});
