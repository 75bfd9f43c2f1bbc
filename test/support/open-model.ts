// The real model adapter, pointed at a scripted server that closes when the test ends.
import { onTestFinished } from 'vitest';
import { describeModels, openModels } from '../../src/adapters/models/index.js';
import { meter } from '../../src/engine/meter.js';
import { type Script, startModelServer } from './model-server.js';

export const KEY = 'dummy-key-1234';
export const hello = { messages: [{ role: 'user' as const, content: 'Hello' }], maxTokens: 50 };

export const FORMATS = [
  { format: 'anthropic', provider: 'anthropic', model: 'claude-sonnet-5-5' },
  { format: 'responses', provider: 'openai', model: 'gpt-6-sol' },
  { format: 'google', provider: 'google', model: 'gemini-3.8-flash' },
  { format: 'chat', provider: 'openai-compatible', model: 'deepseek-v4-pro' },
];

export async function open(script: Script, settings = {}, signal?: AbortSignal) {
  const env = { TEST_KEY: KEY };
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const config = { models: { default: server.entry({ apiKeyEnv: 'TEST_KEY', ...settings }) } };
  const catalog: any = { models: await describeModels(config, env) };
  const models = openModels(config, env, catalog, signal);
  return { server, catalog, model: models(), metered: (allowanceUsd = 100) => meter(models, allowanceUsd) };
}

/** A Chat Completions body. */
export function chat(message, choice = {}, usage: unknown = { prompt_tokens: 20, completion_tokens: 5 }) {
  return {
    choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason: 'stop', ...choice }],
    usage,
  };
}
