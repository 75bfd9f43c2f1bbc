// Calls a provider directly, not through `generateText`: nothing there retries, parses or prints on our behalf.
// What the provider said is kept apart from what the SDK makes of it.
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { type Json, parsedOrText } from '../../plan/json.js';
import type { Endpoint } from './endpoints.js';
import { markLongs, unmarkLongs } from './longs.js';
import { inUsualShape } from './shapes.js';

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

export interface Route {
  endpoint: Endpoint;
  fetch: typeof fetch;
  signal?: AbortSignal;
}

function recordingFetch(exchange: Exchange, route: Route): typeof fetch {
  async function send(url: string, init: RequestInit & { body: string }): Promise<Response> {
    exchange.last = undefined;
    const response = await route.fetch(url, { ...init, body: unmarkLongs(init.body) });
    const said: Said = { status: response.status, headers: Object.fromEntries(response.headers) };
    exchange.last = said;
    exchange.replies.push(said);
    said.text = await response.text();
    said.body = parsedOrText(said.text);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return new Response(JSON.stringify(markLongs(inUsualShape(said.body, route.endpoint.format))));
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
  route: Route,
  options: LanguageModelV3CallOptions,
  limitName: LimitName,
): Promise<Exchange> {
  const exchange: Exchange = { replies: [] };
  try {
    const model = await connect(route.endpoint, limitName, recordingFetch(exchange, route));
    exchange.result = await model.doGenerate({ ...markLongs(options), abortSignal: route.signal });
  } catch (thrown) {
    exchange.thrown = thrown;
  }
  return exchange;
}
