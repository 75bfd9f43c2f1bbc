import { describe, expect, test } from 'vitest';
import { withLatestImages } from '../../src/engine/agent/results.js';
import { reasonsByDefault } from '../../src/adapters/models/reasoning.js';
import { attemptOf } from '../../src/engine/estimator/attempt.js';
import { ceilingOf, requestCeiling } from '../../src/engine/cost.js';
import { askForJson } from '../../src/engine/structured/index.js';
import { chat, FORMATS, hello, open } from '../support/open-model.js';

const tools = [{ name: 'look', description: 'Looks', inputSchema: {} }];
const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
const limits = (server) => server.requests.map((request) => request.maxTokens);
/** Thinks for so many tokens before it answers. */
const thinker = (tokens: number) => (seen) =>
  seen.maxTokens > tokens
    ? { thinking: 'Hmm', json: { n: 1 }, usage: { input: 10, output: tokens } }
    : { thinking: 'Hmm', truncated: true, usage: { input: 10, output: seen.maxTokens } };

const EFFORT_AT = {
  anthropic: (body) => body.output_config?.effort,
  responses: (body) => body.reasoning?.effort,
  google: (body) => body.generationConfig.thinkingConfig?.thinkingLevel,
  chat: (body) => body.reasoning_effort,
};

function afterCall({ text, toolCalls, providerState }, result = {}) {
  const said = { role: 'assistant' as const, content: text, toolCalls, providerState };
  const answer = { role: 'tool' as const, callId: toolCalls[0].id, name: 'look', output: 'A cat', ...result };
  return { ...hello, tools, messages: JSON.parse(JSON.stringify([...hello.messages, said, answer])) };
}

describe.each(FORMATS)('$format', ({ format, provider, model: name }) => {
  const settings = { provider, model: name };

  test("sends the request's effort, else the model's, else none, each with its room", async () => {
    const usual = await open(['Hi'], settings);
    const low = await open(['Hi'], { ...settings, effort: 'low' });
    await usual.model.generate(hello);
    await low.model.generate(hello);
    await low.model.generate({ ...hello, effort: 'high' });
    const sent = [...usual.server.requests, ...low.server.requests];
    expect(sent.map(({ body, maxTokens }) => [EFFORT_AT[format](body), maxTokens])).toEqual([
      [undefined, 50 + 16_384],
      ['low', 50 + 4096],
      ['high', 50 + 32_768],
    ]);
  });

  test('a reply that fills its limit costs no more than was reserved', async () => {
    const { model, catalog } = await open(thinker(Infinity), settings);
    const { costUsd } = await model.generate({ ...hello, effort: 'max' });
    const step = { type: 'llm' as const, inputs: { prompt: 'Hello', maxTokens: 50, effort: 'max' } };
    expect(costUsd).toBeGreaterThan(0.13);
    expect(requestCeiling({ ...hello, effort: 'max' }, model.info)).toBeGreaterThan(costUsd);
    expect(ceilingOf(step, {}, catalog)).toBeGreaterThan(costUsd);
  });

  test('a reply that reasoning cut off is asked for with more room, and then the hint names the setting', async () => {
    const { model, server } = await open(thinker(Infinity), settings);
    const { diagnostics } = await askForJson(model, { prompt: 'Count', schema, maxTokens: 400, growth: 1 });
    expect(limits(server)).toEqual([16_784, 33_568]);
    expect(diagnostics).toMatchObject([
      { code: 'output-limit', hint: expect.stringContaining('models.default.reasoningTokens') },
    ]);
  });

  test('gives the provider its state back, and gives it to no other model', async () => {
    const script = [{ thinking: 'plan', toolCalls: [{ name: 'look', input: {} }] }, 'Done'];
    const { model, server } = await open(script, settings);
    const next = afterCall((await model.generate({ ...hello, tools })) as any);
    await model.generate(next);
    const { body } = server.requests[1];
    const returned = {
      anthropic: () => body.messages[1].content[0].signature,
      responses: () => body.input[1].encrypted_content,
      google: () => body.contents[1].parts[0].thoughtSignature,
      chat: () =>
        body.messages[1].reasoning_content === 'plan' &&
        body.messages[1].tool_calls[0].extra_content.google.thought_signature,
    };
    expect(returned[format]()).toBe('SIGNED:plan');
    const other = await open(['Done'], { provider, model: `${name}-other` });
    await other.model.generate(next);
    expect(other.server.requests[0].raw).not.toContain('SIGNED');
  });

  test("shows a tool's image as an image", async () => {
    const { model, server } = await open([{ toolCalls: [{ name: 'look', input: {} }] }, 'Done'], settings);
    const images = [{ mimeType: 'image/png', data: 'QUJD' }];
    await model.generate(afterCall((await model.generate({ ...hello, tools })) as any, { images }));
    const { body, text } = server.requests[1];
    const shown = {
      anthropic: () => body.messages[2].content[0].content[1].source.data,
      responses: () => body.input.at(-1).output[1].image_url,
      google: () => body.contents[2].parts[0].functionResponse.parts[0].inlineData.data,
      chat: () => body.messages[3].content[1].image_url.url,
    };
    expect(shown[format]()).toMatch(/^(data:image\/png;base64,)?QUJD$/);
    expect(text).toContain('A cat');
  });
});

test.each([
  [true, 'gpt-5.5 openai/gpt-7 o4-mini claude-opus-5-5 gemini-2.5-pro gemini-flash-latest grok-4 deepseek-reasoner'],
  [false, 'gpt-4o gpt-35-turbo gpt-5-chat-latest claude-haiku-4-5 claude-3-5-sonnet granite grok-4-fast-non-reasoning'],
])('known to reason: %s', (known, names) => {
  expect(names.split(' ').filter((name) => reasonsByDefault(name) !== known)).toEqual([]);
});

test('a model that was not known to reason is asked once more, with room, and both calls are charged', async () => {
  const { metered, server } = await open(thinker(3000));
  const account = metered();
  expect(await account.models().generate(hello)).toMatchObject({ text: '{"n":1}', truncated: false });
  expect(limits(server)).toEqual([50, 50 + 16_384]);
  expect(account.spentUsd).toBeCloseTo((20 + 2 * 3050) / 1e6, 10);
  await expect(metered(0.01).models().generate(hello)).rejects.toMatchObject({ code: 'over-allowance' });
});

test('a request that was cut off is not paid for again', async () => {
  const { metered, server } = await open(thinker(Infinity), { reasoningTokens: 0 });
  const model = metered().models();
  expect([(await model.generate(hello)).truncated, (await model.generate(hello)).truncated]).toEqual([true, true]);
  expect(limits(server)).toEqual([50]);
});

test("an agent's worst case covers its own limit and its room in every turn", async () => {
  const { catalog } = await open([], { price: { input: 0, output: 1 } });
  const agents = {
    deep: { name: 'deep', kind: 'model', tools: ['look'], maxTurns: 3, maxTokens: 9000, effort: 'high' },
  };
  const task: any = { taskId: 'a', type: 'agent', agent: 'deep', inputs: { goal: 'Look' } };
  const { ceilingUsd } = attemptOf(task, { plan: { tasks: [task] }, catalog: { ...catalog, agents, tools: {} } });
  expect(ceilingUsd).toBeCloseTo((3 * (9000 + 32_768)) / 1e6, 10);
});

test('a conversation keeps its latest twenty images, and says where one is left out', () => {
  const images = [{ mimeType: 'image/png', data: 'QUJD' }];
  const result = { role: 'tool' as const, callId: 'c', name: 'look', output: 'A cat', images };
  const [first, ...rest] = withLatestImages(Array(21).fill(result));
  expect(first).toMatchObject({ images: [], output: expect.stringMatching(/^A cat\n.*left out/) });
  expect(rest).toEqual(Array(20).fill(result));
});

test('a Claude that thinks to a budget gets the room once', async () => {
  const { model, server } = await open(['Hi'], { provider: 'anthropic', model: 'claude-haiku-4-5', effort: 'low' });
  await model.generate(hello);
  expect(server.requests[0].body).toMatchObject({ max_tokens: 4146, thinking: { budget_tokens: 4096 } });
});

describe('behind a baseUrl', () => {
  const limitNames = (server) =>
    server.requests.map(({ body }) =>
      Object.keys(body)
        .filter((key) => key.startsWith('max_'))
        .join(),
    );
  const refusing = (name: string) => (seen) =>
    name in seen.body
      ? { status: 400, message: `Unsupported parameter: '${name}' is not supported with this model.` }
      : 'Hi';

  test.each([
    ['gpt-5.5', 'max_tokens', ['max_completion_tokens', 'max_completion_tokens']],
    ['my-deployment', 'max_tokens', ['max_tokens', 'max_completion_tokens', 'max_completion_tokens']],
    ['o3', 'max_completion_tokens', ['max_completion_tokens', 'max_tokens', 'max_tokens']],
  ])('%s, which refuses %s, gets the other name', async (name, refused, sent) => {
    const { model, server } = await open(refusing(refused), { model: name });
    await model.generate(hello);
    await model.generate(hello);
    expect(limitNames(server)).toEqual(sent);
  });

  test('the room shrinks to what the server can write', async () => {
    const tooLarge = { status: 400, message: 'max_tokens is too large: this model supports at most 8192.' };
    const { model, server } = await open((seen) => (seen.maxTokens > 8192 ? tooLarge : 'Hi'), { effort: 'medium' });
    expect((await model.generate(hello)).text).toBe('Hi');
    expect(limits(server)).toEqual([16_434, 8242, 4146]);
    await expect(model.generate({ ...hello, maxTokens: 9000 })).rejects.toThrow('at most 8192');
  });

  test("reasoning goes back under the server's own names, and is left out if it is refused", async () => {
    const state = { reasoning: 'plan', reasoning_details: [{ type: 'reasoning.encrypted', data: 'x' }] };
    const first = chat({ ...state, tool_calls: [{ id: 'c', function: { name: 'look', arguments: '{}' } }] });
    const { model, server } = await open([
      { raw: first },
      { status: 400, message: "property 'reasoning' is unsupported" },
      'Done',
    ]);
    expect((await model.generate(afterCall((await model.generate({ ...hello, tools })) as any))).text).toBe('Done');
    expect(server.requests[1].body.messages[1]).toMatchObject(state);
    expect(server.requests[2].raw).not.toContain('reasoning');
  });

  test('a model that cannot see is told that there was an image', async () => {
    const blind = { status: 400, message: 'unknown variant `image_url`, expected `text`' };
    const { model, server } = await open((seen) => (seen.raw.includes('QUJD') ? blind : 'Done'));
    const reply = { text: '', toolCalls: [{ id: 'c', name: 'look', input: {} }], providerState: undefined };
    await model.generate(afterCall(reply, { images: [{ mimeType: 'image/png', data: 'QUJD' }] }));
    expect(server.requests[1].text).toMatch(/A cat\n.*has an image/);
  });
});
