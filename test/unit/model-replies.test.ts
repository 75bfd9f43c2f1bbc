import { describe, expect, test } from 'vitest';
import { askForJson } from '../../src/engine/structured/index.js';
import { readJson, writeJson } from '../../src/plan/json-text.js';
import { chat, FORMATS, hello, KEY, open } from '../support/open-model.js';

const [anthropic, responses, google] = FORMATS.map(({ provider, model }) => ({ provider, model }));
const failureOf = async (reply, settings = {}) => {
  const { metered, server } = await open([reply], settings);
  const account = metered();
  const thrown = await account
    .models()
    .generate(hello)
    .then(
      () => expect.unreachable('The call succeeded.'),
      (failure) => failure,
    );
  return { thrown, spentUsd: account.spentUsd, requests: server.requests };
};
const gemini = (candidate, more = {}) => ({
  candidates: candidate && [{ content: { role: 'model' }, ...candidate }],
  usageMetadata: { promptTokenCount: 20, thoughtsTokenCount: 5 },
  ...more,
});
const response = (more) => ({
  id: 'r',
  created_at: 1,
  output: [],
  usage: { input_tokens: 20, output_tokens: 5 },
  ...more,
});
const half = { content: 'The steps are: 1.' };

describe('a generation that failed is a failure, quoted, and charged what it used', () => {
  test.each([
    [
      'MALFORMED_FUNCTION_CALL): print(',
      'model-failed',
      google,
      gemini({ finishReason: 'MALFORMED_FUNCTION_CALL', finishMessage: 'print(' }),
    ],
    ['LANGUAGE', 'model-failed', google, gemini({ finishReason: 'LANGUAGE', content: { parts: [{ text: 'Half' }] } })],
    ['did not finish', 'model-failed', google, gemini(undefined)],
    [
      'PROHIBITED_CONTENT',
      'model-declined',
      google,
      gemini(undefined, { promptFeedback: { blockReason: 'PROHIBITED_CONTENT' } }),
    ],
    ['insufficient_system_resource', 'model-failed', {}, chat(half, { finish_reason: 'insufficient_system_resource' })],
    ['abort', 'model-failed', {}, chat(half, { finish_reason: 'abort' })],
    ['MALFORMED', 'model-failed', {}, chat(half, { native_finish_reason: 'MALFORMED_FUNCTION_CALL' })],
    ['Upstream died', 'model-unavailable', {}, chat(half, { error: { code: 502, message: 'Upstream died' } })],
    ['sensitive', 'model-declined', {}, chat(half, { finish_reason: 'sensitive' })],
    ['I will not', 'model-declined', {}, chat({ content: null, refusal: 'I will not' })],
    ['"choices":[]', 'model-failed', {}, { ...chat({}), choices: [] }],
    ['cancelled', 'model-failed', responses, response({ status: 'cancelled' })],
    [
      'It broke',
      'model-failed',
      responses,
      response({ status: 'failed', error: { code: 'server_error', message: 'It broke' } }),
    ],
    [
      'refusal',
      'model-declined',
      anthropic,
      { type: 'message', content: [], stop_reason: 'refusal', usage: { input_tokens: 20, output_tokens: 5 } },
    ],
    [
      'novel_block',
      'model-failed',
      anthropic,
      { type: 'message', content: 'novel_block', usage: { input_tokens: 20, output_tokens: 5 } },
    ],
  ])('%s', async (words, code, settings, raw) => {
    const { thrown, spentUsd } = await failureOf({ raw }, settings);
    expect(thrown).toMatchObject({
      code,
      message: expect.stringContaining(words),
      retryable: code !== 'model-declined',
    });
    expect(spentUsd).toBeCloseTo(30e-6, 10);
  });
});

test.each(['eos', 'end_turn', 'stop_sequence', 'COMPLETE', null])(
  'the finish reason %s is harmless',
  async (reason) => {
    const { model } = await open([{ raw: chat({ content: 'Hi' }, { finish_reason: reason }) }]);
    expect(await model.generate(hello)).toMatchObject({ text: 'Hi', truncated: false });
  },
);

test.each(['max_tokens', 'model_length'])('the finish reason %s is a cut', async (reason) => {
  const { model } = await open([{ raw: chat(half, { finish_reason: reason }) }]);
  expect((await model.generate(hello)).truncated).toBe(true);
});

describe.each(FORMATS)('what a $format server said is kept', ({ provider, model }) => {
  test.each([
    [200, { error: { message: 'Slow down', code: 429 } }, 'model-rate-limit', 'Slow down'],
    [200, { type: 'error', error: { type: 'overloaded_error', message: 'Busy' } }, 'model-unavailable', 'Busy'],
    [200, { error: 'Something odd' }, 'model-failed', 'Something odd'],
    [200, '<html><h1>Please sign in</h1></html>', 'model-failed', 'Please sign in'],
    [200, '', 'model-failed', 'no answer (HTTP 200)'],
    [400, [{ error: { message: 'In a list' } }], 'model-refused', 'In a list'],
    [400, { error: { message: 'Upstream', metadata: { raw: 'its own words' } } }, 'model-refused', 'its own words'],
    [400, { object: 'error', message: 'At the top' }, 'model-refused', 'At the top'],
    [422, { detail: [{ msg: 'Field required' }] }, 'model-refused', 'Field required'],
    [401, `Bad key ${KEY}`, 'model-auth', 'Bad key [redacted]'],
    [502, 'upstream connect error', 'model-unavailable', 'upstream connect error'],
  ])('%i %j', async (status, raw, code, words) => {
    const { thrown } = await failureOf({ status, raw }, { provider, model });
    expect(thrown).toMatchObject({ code, message: expect.stringContaining(words) });
    expect(thrown.hint ?? '').not.toContain('can be reached');
  });
});

test('an error with status 200 costs nothing if it is a refusal, and the ceiling if that is not known', async () => {
  expect((await failureOf({ raw: { error: { message: 'Rate limit exceeded' } } })).spentUsd).toBe(0);
  expect((await failureOf({ raw: 'garbled' })).spentUsd).toBeGreaterThan(100e-6);
});

test.each([
  [404, 'model: claude-old'],
  [410, 'Gone'],
  [400, 'The model `old` has been decommissioned and is no longer supported.'],
])('a retired model (%i) names the setting and a model that exists', async (status, message) => {
  const { thrown } = await failureOf({ status, message }, { provider: 'anthropic', model: 'claude-old' });
  expect(thrown.code).toBe('model-not-found');
  expect(thrown.hint).toMatch(/retired.*models\.default.*anthropic\/claude-sonnet-5-5/);
});

describe('tool calls of odd shapes', () => {
  const tools = [{ name: 'echo', description: '', inputSchema: {} }];
  const call = (input, more = {}) => ({
    id: 'c',
    type: 'function',
    function: { name: 'echo', arguments: input },
    ...more,
  });

  test.each([
    ['arguments as an object', { tool_calls: [call({ a: 1 })] }, [{ a: 1 }]],
    ['no arguments', { tool_calls: [call(undefined), call(null), call(''), call('null')] }, [{}, {}, {}, {}]],
    ['arguments encoded twice', { tool_calls: [call(JSON.stringify('{"a":1}'))] }, [{ a: 1 }]],
    ['arguments that are not JSON', { tool_calls: [call('{a:')] }, ['{a:']],
    ['empty and numeric ids', { tool_calls: [call('{}', { id: '' }), call('{}', { id: 7 })] }, [{}, {}]],
    ['no wrapper', { role: 'model', tool_calls: [{ name: 'echo', arguments: { a: 1 } }] }, [{ a: 1 }]],
    ['the older function_call', { function_call: { name: 'echo', arguments: '{"a":1}' } }, [{ a: 1 }]],
    [
      'calls as text, of which the first counts',
      { content: ' [{"arguments": {"a": 1}, "name": "echo"}, {"name": "echo", "arguments": {}}]' },
      [{ a: 1 }],
    ],
    ['one call as text', { content: '{"name": "echo", "arguments": {}}' }, [{}]],
    ['text that only quotes a call', { content: 'I would send {"name": "echo", "arguments": {}}' }, []],
    ['text that calls a tool not offered', { content: '[{"name": "pay", "arguments": {}}]' }, []],
    ["an answer that holds a tool's name", { content: '[{"name": "echo"}]' }, []],
  ])('%s', async (_, message, inputs) => {
    const { model } = await open([{ raw: { ...chat(message), created: 'today' } }]);
    const { toolCalls } = await model.generate({ ...hello, tools });
    expect(toolCalls.map(({ name, input }) => [name, input])).toEqual(inputs.map((input) => ['echo', input]));
    expect(new Set(toolCalls.map(({ id }) => id).filter(Boolean)).size).toBe(inputs.length);
  });
});

test.each([
  [responses, { output: [{ type: 'reasoning' }, { type: 'function_call', name: 'echo', arguments: { a: 1 } }] }],
  [
    anthropic,
    {
      content: [
        { type: 'thinking', thinking: '' },
        { type: 'tool_use', name: 'echo', input: '{"a":1}' },
      ],
    },
  ],
])('a stand-in for $provider may leave out ids and usage, and write arguments the other way', async (settings, raw) => {
  const { model } = await open([{ raw }], settings);
  const { toolCalls, costUsd } = await model.generate(hello);
  expect(toolCalls).toEqual([{ id: expect.stringMatching(/^\w{9}$/), name: 'echo', input: { a: 1 } }]);
  expect(costUsd).toBeGreaterThan(0);
});

describe.each(FORMATS)('a long integer keeps its digits and its type with $format', ({ provider, model: name }) => {
  const written = '{"id":7615917337495251231,"more":[-9007199254740993,"7615917337495251231"]}';
  const value = readJson(written);

  test('in a call, in the call sent back, and in its result', async () => {
    const { model, server } = await open([{ toolCalls: [{ name: 'echo', input: value }] }, 'Done'], {
      provider,
      model: name,
    });
    const { toolCalls } = await model.generate(hello);
    expect(writeJson(toolCalls[0].input)).toBe(written);
    const result = { role: 'tool' as const, callId: toolCalls[0].id, name: 'echo', output: value };
    await model.generate({
      ...hello,
      messages: [...hello.messages, { role: 'assistant', content: '', toolCalls }, result],
    });
    expect(server.requests[1].raw.replaceAll('\\"', '"').split(written)).toHaveLength(3);
  });

  test('in a JSON reply', async () => {
    const { model } = await open([`Here: ${written}`], { provider, model: name });
    const schema = { type: 'object', properties: { id: { type: ['integer', 'null'] } } };
    expect(writeJson((await askForJson(model, { prompt: 'Which?', schema, maxTokens: 99 })).value)).toBe(written);
  });
});
