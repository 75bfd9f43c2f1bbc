// Calls a provider directly, not through `generateText`: nothing there retries, parses or prints on our behalf.
import type { LanguageModelV3, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { estimateTokenCount } from 'tokenx';
import { Agent, fetch as undiciFetch } from 'undici';
import type { ModelInfo } from '../../engine/catalog.js';
import { usageCost } from '../../engine/estimator/index.js';
import type { ModelReply, ModelRequest } from '../../engine/model.js';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import type { Endpoint } from './endpoints.js';
import { modelFailure } from './errors.js';
import { callOptions, readContent } from './wire.js';

// Node's fetch gives up after five minutes, which a local or reasoning model can exceed. The task's timeout rules.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
// A redirect would carry the key's header to another host.
const patientFetch = ((url: string, init: object) =>
  undiciFetch(url, { ...init, dispatcher, redirect: 'manual' })) as typeof fetch;

async function connect(endpoint: Endpoint): Promise<LanguageModelV3> {
  const { model, baseUrl, apiKey } = endpoint;
  const settings = { baseURL: baseUrl, apiKey, fetch: patientFetch };
  switch (endpoint.provider) {
    case 'anthropic':
      return (await import('@ai-sdk/anthropic')).createAnthropic({ ...settings, baseURL: versioned(baseUrl, 'v1') })(
        model,
      );
    case 'google':
      return (await import('@ai-sdk/google')).createGoogleGenerativeAI({
        ...settings,
        baseURL: versioned(baseUrl, 'v1beta'),
      })(model);
    case 'openai': {
      const openai = (await import('@ai-sdk/openai')).createOpenAI(settings);
      return endpoint.chatCompletions ? openai.chat(model) : openai.responses(model);
    }
    case 'openai-compatible': {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      const server = { ...settings, name: 'compatible', baseURL: baseUrl ?? '', supportsStructuredOutputs: true };
      return createOpenAICompatible(server)(model);
    }
  }
}

/** The providers' own clients take a base URL without the version; the AI SDK wants it. */
function versioned(baseUrl: string | undefined, version: string): string | undefined {
  return baseUrl === undefined || /\/v\d\w*(\/|$)/.test(baseUrl) ? baseUrl : `${baseUrl.replace(/\/$/, '')}/${version}`;
}

async function send(
  endpoint: Endpoint,
  request: ModelRequest,
  signal?: AbortSignal,
): Promise<LanguageModelV3GenerateResult> {
  const options = callOptions(request);
  // OpenAI's Responses API takes a tool as strict unless told otherwise, and most tools' schemas are not.
  if (endpoint.provider === 'openai') options.tools = options.tools?.map((tool) => ({ ...tool, strict: false }));
  try {
    return await (await connect(endpoint)).doGenerate({ ...options, abortSignal: signal });
  } catch (thrown) {
    const failure = modelFailure(thrown, endpoint);
    // Behind a compatible server the SDK cannot tell a reasoning model, which takes no temperature.
    const refusesTemperature = failure.code === 'model-refused' && failure.message.includes('temperature');
    if (!refusesTemperature || request.temperature === undefined) throw failure;
    return send(endpoint, { ...request, temperature: undefined }, signal);
  }
}

const refusedSchemas = new Set<string>();

/** A server that refuses the schema is told it in words, then and from then on. The caller checks the reply anyway. */
async function sendWithSchema(
  endpoint: Endpoint,
  request: ModelRequest,
  signal?: AbortSignal,
): Promise<LanguageModelV3GenerateResult> {
  if (request.schema === undefined) return send(endpoint, request, signal);
  const schema = JSON.stringify(request.schema);
  const key = sha256(`${endpoint.baseUrl} ${endpoint.id} ${schema}`);
  try {
    if (!refusedSchemas.has(key)) return await send(endpoint, request, signal);
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError) || thrown.code !== 'model-schema-refused') throw thrown;
    refusedSchemas.add(key);
  }
  const told = request.system ?? '';
  const system = told.includes(schema) ? told : `${told}\n\nReply with JSON that fits this schema: ${schema}`.trim();
  return send(endpoint, { ...request, system, schema: undefined }, signal);
}

export async function generate(
  endpoint: Endpoint,
  info: ModelInfo,
  request: ModelRequest,
  signal?: AbortSignal,
): Promise<ModelReply> {
  const result = await sendWithSchema(endpoint, request, signal);
  const content = readContent(result.content, request);
  if (result.finishReason.unified === 'content-filter') {
    throw new PlanwrightError(
      'model-declined',
      `The model ${endpoint.id} declined to answer (${result.finishReason.raw}).`,
      {
        effect: 'unknown',
        hint: 'Reword the request or choose another model.',
      },
    );
  }
  // A server that reports no usage has not thereby worked for nothing.
  const usage = {
    inputTokens: result.usage.inputTokens.total || estimateTokenCount(JSON.stringify(request)),
    outputTokens:
      result.usage.outputTokens.total || Math.min(request.maxTokens, estimateTokenCount(JSON.stringify(content))),
  };
  const costUsd = usageCost({ ...usage, cachedInputTokens: result.usage.inputTokens.cacheRead }, info);
  return { ...content, truncated: result.finishReason.unified === 'length', usage, costUsd };
}
