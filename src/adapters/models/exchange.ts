// Calls a provider directly, not through `generateText`: nothing there retries, parses or prints on our behalf.
// What the provider said is kept apart from what the SDK makes of it.
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { Agent, fetch as undiciFetch } from 'undici';
import { type Json, parsedOrText } from '../../plan/json.js';
import { usualChatReply } from './chat.js';
import type { Endpoint } from './endpoints.js';

export interface Said {
  status: number;
  headers: Record<string, string>;
  /** Absent if the connection was lost before the end. */
  text?: string;
  /** The text's value, if it is JSON. */
  body?: Json;
}

export interface Exchange {
  /** Several if the SDK had a long reply continued. */
  replies: Said[];
  /** The reply to the last request, if one came. */
  last?: Said;
  result?: LanguageModelV3GenerateResult;
  thrown?: unknown;
}

/** The name of the output limit in Chat Completions. */
export type LimitName = 'max_tokens' | 'max_completion_tokens';

// Node's fetch gives up after five minutes, which a local or reasoning model can exceed. The task's timeout rules.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

function recordingFetch(exchange: Exchange, { format }: Endpoint): typeof fetch {
  async function send(url: string, init: object): Promise<Response> {
    exchange.last = undefined;
    // A redirect would carry the key's header to another host.
    const response = await undiciFetch(url, { ...init, dispatcher, redirect: 'manual' });
    const said: Said = { status: response.status, headers: Object.fromEntries(response.headers) };
    exchange.last = said;
    exchange.replies.push(said);
    said.text = await response.text();
    said.body = parsedOrText(said.text);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return new Response(JSON.stringify(format === 'chat' ? usualChatReply(said.body) : said.body));
  }
  return send as typeof fetch;
}

/** The providers' own clients take a base URL without the version; the AI SDK wants it. */
function versioned(baseUrl: string | undefined, version: string): string | undefined {
  return baseUrl === undefined || /\/v\d\w*(\/|$)/.test(baseUrl) ? baseUrl : `${baseUrl.replace(/\/$/, '')}/${version}`;
}

async function connect(endpoint: Endpoint, limitName: LimitName, send: typeof fetch): Promise<LanguageModelV3> {
  const { model, baseUrl, apiKey } = endpoint;
  const settings = { baseURL: baseUrl, apiKey, fetch: send };
  switch (endpoint.format) {
    case 'anthropic': {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      return createAnthropic({ ...settings, baseURL: versioned(baseUrl, 'v1') })(model);
    }
    case 'google': {
      const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
      return createGoogleGenerativeAI({ ...settings, baseURL: versioned(baseUrl, 'v1beta') })(model);
    }
    case 'responses': {
      const { createOpenAI } = await import('@ai-sdk/openai');
      return createOpenAI(settings).responses(model);
    }
    case 'chat': {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      return createOpenAICompatible({
        ...settings,
        name: 'compatible',
        baseURL: baseUrl ?? '',
        supportsStructuredOutputs: true,
        transformRequestBody: ({ max_tokens: limit, ...rest }) => ({ ...rest, [limitName]: limit }),
      })(model);
    }
  }
}

export async function exchangeWith(
  endpoint: Endpoint,
  options: LanguageModelV3CallOptions,
  limitName: LimitName,
): Promise<Exchange> {
  const exchange: Exchange = { replies: [] };
  try {
    const model = await connect(endpoint, limitName, recordingFetch(exchange, endpoint));
    exchange.result = await model.doGenerate(options);
  } catch (thrown) {
    exchange.thrown = thrown;
  }
  return exchange;
}
