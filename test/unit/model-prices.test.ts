import { readdirSync, readFileSync } from 'node:fs';
import { findProvider } from '@pydantic/genai-prices';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { DEFAULT_MODELS } from '../../src/adapters/models/defaults.js';
import { endpointsOf } from '../../src/adapters/models/endpoints.js';
import { currentModels, describeModels } from '../../src/adapters/models/index.js';
import { chargeFor } from '../../src/adapters/models/prices.js';
import { highestCost, requestCeiling } from '../../src/engine/cost.js';
import { chat, hello, open } from '../support/open-model.js';

afterEach(() => void vi.useRealTimers());
const setClock = (time: string) => vi.useFakeTimers({ toFake: ['Date'], now: new Date(time) });

describe('the default models', () => {
  test.each(Object.entries(DEFAULT_MODELS))('%s/%s is in the price list and in the SDK', async (provider, model) => {
    const listed = findProvider({ providerId: provider }).models.find(({ id }) => id === model);
    expect(listed).toBeDefined();
    expect(listed.deprecated).toBeFalsy();
    expect(readFileSync(`node_modules/@ai-sdk/${provider}/dist/index.d.ts`, 'utf8')).toContain(`'${model}'`);
    const described = await describeModels({ models: { default: `${provider}/${model}` } }, {});
    expect(described.default).toMatchObject({ reasons: true, price: { input: expect.any(Number) } });
  });

  test('are the only hosted models that the docs and the examples name', () => {
    const files = ['docs', 'examples'].flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`),
    );
    const text = ['README.md', ...files.filter((file) => /\.(md|yaml|ts)$/.test(file))].map((file) =>
      readFileSync(file, 'utf8'),
    );
    const named = text.join('\n').match(/\b(claude-[a-z]+|gpt|gemini)-\d[\w.-]*\w/g);
    expect(new Set(named)).toEqual(new Set(Object.values(DEFAULT_MODELS)));
  });

  test('a hint names the setting that chose the model', () => {
    const setting = (models, env, name = 'default') => endpointsOf(models, env)[name].setting;
    expect(setting({}, { OPENAI_API_KEY: 'k' })).toMatch(/PLANWRIGHT_MODEL, or models\.default/);
    expect(setting({}, { PLANWRIGHT_MODEL: 'openai/old' })).toBe('PLANWRIGHT_MODEL');
    expect(setting({ big: 'openai/old', planner: 'big' }, {}, 'planner')).toMatch(/^models\.big/);
  });
});

test.each([
  [
    'beside the completion',
    { completion_tokens: 10, total_tokens: 20_030, completion_tokens_details: { reasoning_tokens: 20_000 } },
    20_010,
  ],
  [
    'beside a longer completion',
    { completion_tokens: 500, total_tokens: 620, completion_tokens_details: { reasoning_tokens: 100 } },
    600,
  ],
  ['beside it, with no total', { completion_tokens: 10, completion_tokens_details: { reasoning_tokens: 900 } }, 910],
  ['only in the total', { completion_tokens: 10, total_tokens: 1020 }, 1000],
  [
    'inside the completion',
    { completion_tokens: 900, total_tokens: 920, completion_tokens_details: { reasoning_tokens: 800 } },
    900,
  ],
])('reasoning that is counted %s is charged once', async (_, usage, outputTokens) => {
  const raw = chat({ content: 'Hi' }, {}, { prompt_tokens: 20, ...usage });
  const { model } = await open([{ raw }], { price: { input: 3, output: 15 } });
  expect((await model.generate(hello)).costUsd).toBeCloseTo((20 * 3 + outputTokens * 15) / 1e6, 10);
});

describe('cache writes', () => {
  const output = [
    { type: 'message', id: 'm', role: 'assistant', content: [{ type: 'output_text', text: 'Hi', annotations: [] }] },
  ];
  const usage = {
    input_tokens: 20_000,
    input_tokens_details: { cached_tokens: 5000, cache_write_tokens: 10_000 },
    output_tokens: 100,
  };
  const openai = { provider: 'openai', model: 'gpt-6-sol', price: undefined };
  const costOf = async (raw, settings) => (await (await open([{ raw }], settings)).model.generate(hello)).costUsd;

  test('cost the published rate, in the tier that served them', async () => {
    const listed = (5000 * 2 + 5000 * 0.2 + 10_000 * 2.5 + 100 * 10) / 1e6;
    expect(await costOf({ output, usage }, openai)).toBeCloseTo(listed, 10);
    expect(await costOf({ output, usage, service_tier: 'priority' }, openai)).toBeCloseTo(2 * listed, 10);
  });

  test('cost the configured rate', async () => {
    const price = { input: 1, output: 0, cachedInput: 0, cacheWrite: 3 };
    expect(await costOf({ output, usage }, { ...openai, price })).toBeCloseTo(0.035, 10);
  });

  test("are beside Anthropic's input tokens, and dearer for an hour", async () => {
    const cache = { cache_creation_input_tokens: 3000, cache_creation: { ephemeral_1h_input_tokens: 1000 } };
    const raw = {
      type: 'message',
      content: [{ type: 'text', text: 'Hi' }],
      stop_reason: 'end_turn',
      usage: { input_tokens: 10, output_tokens: 1, ...cache },
    };
    const cost = await costOf(raw, { provider: 'anthropic', model: 'claude-sonnet-5-5', price: undefined });
    expect(cost).toBeCloseTo((10 * 2 + 2000 * 2.5 + 1000 * 4 + 10) / 1e6, 10);
  });
});

describe('a price that changes', () => {
  test('by the date is charged as of the call, and was reserved the day before', async () => {
    setClock('2026-12-31T23:59:00Z');
    const settings = { provider: 'google', model: 'gemini-3.8-flash', price: undefined };
    const { model } = await open([{ text: 'Hi', usage: { input: 100, output: 16_000 } }], settings);
    const before = (await model.generate(hello)).costUsd;
    setClock('2027-01-01T00:00:00Z');
    const after = (await model.generate(hello)).costUsd;
    expect(after).toBeCloseTo(2 * before, 10);
    expect(requestCeiling(hello, model.info)).toBeGreaterThan(after);
  });

  test("by the hour is followed by the worker's catalogue", async () => {
    const models = currentModels(
      { models: { default: { baseUrl: 'https://api.deepseek.com', model: 'deepseek-v4-pro' } } },
      {},
    );
    setClock('2026-12-01T00:30:00Z');
    const offPeak = await models();
    setClock('2026-12-01T00:59:00Z');
    expect(await models()).toBe(offPeak);
    setClock('2026-12-01T01:00:00Z');
    expect((await models()).default.price.output).toBe(2 * offPeak.default.price.output);
    expect(offPeak.default.peakPrice.output).toBe(2 * offPeak.default.price.output);
  });
});

test("no hosted model's charge is above what is reserved for it", async () => {
  const ids = Object.keys(DEFAULT_MODELS).flatMap((provider) =>
    findProvider({ providerId: provider }).models.map(({ id }) => `${provider}/${id}`),
  );
  const config = { models: Object.fromEntries(ids.map((id, index) => [`m${index}`, id])) };
  const now = new Date();
  const endpoints = endpointsOf(config.models, {});
  const priced = Object.values(await describeModels(config, {}, now)).filter((info) => info.price);
  expect(priced.length).toBeGreaterThan(100);
  for (const info of priced) {
    for (const inputTokens of [1000, 500_000]) {
      const usage = { inputTokens, outputTokens: 1000 };
      for (const part of [
        {},
        { cacheWriteTokens: inputTokens },
        { cachedInputTokens: inputTokens, reasoningTokens: 900 },
      ]) {
        const charged = await chargeFor({ ...usage, ...part }, endpoints[info.name], info, now);
        expect(charged, info.id).toBeLessThanOrEqual(highestCost(usage, info) + 1e-9);
      }
    }
  }
});
