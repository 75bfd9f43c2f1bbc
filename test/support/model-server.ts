// A scripted model on loopback that speaks the wire formats of OpenAI (both APIs), Anthropic and Google.
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { writeJson } from '../../src/plan/json-text.js';
import { listen } from './http-server.js';

export interface Reply {
  text?: string;
  /** Sent as text. */
  json?: unknown;
  toolCalls?: { name: string; input: unknown; id?: string }[];
  /** Stopped at the output limit. */
  truncated?: boolean;
  /** Reasoning that comes with the reply, in each format's own way, signed `SIGNED:` and this text. */
  thinking?: string;
  /** The whole body, as text or as a value, in place of a well-formed reply. */
  raw?: unknown;
  usage?: { input: number; output: number };
  /** An error reply, with `message` (or a whole `body`) and `headers`. */
  status?: number;
  message?: string;
  body?: unknown;
  headers?: Record<string, string>;
  /** Never answer. */
  hang?: boolean;
  /** Close the connection half way through the reply. */
  drop?: boolean;
}

export interface Seen {
  format: 'chat' | 'responses' | 'anthropic' | 'google';
  model: string;
  /** Every string of the system prompt and the messages, joined. */
  text: string;
  schema?: any;
  tools: string[];
  maxTokens: number;
  headers: Record<string, any>;
  body: any;
  /** The body as it was sent. */
  raw: string;
}

type Scripted = Reply | string;
/** A list is played in order, and its last reply repeats. */
export type Script = Scripted[] | ((request: Seen, index: number) => Scripted | Promise<Scripted>);

export async function play(script: Script, seen: Seen, index: number): Promise<Reply> {
  const scripted = Array.isArray(script) ? script[Math.min(index, script.length - 1)] : await script(seen, index);
  return typeof scripted === 'string' ? { text: scripted } : scripted;
}

const strings = (value) =>
  typeof value === 'string' ? [value] : value && typeof value === 'object' ? Object.values(value).flatMap(strings) : [];

const FORMATS = {
  chat: {
    read: (body) => ({
      said: body.messages,
      schema: body.response_format?.json_schema?.schema,
      tools: body.tools?.map((tool) => tool.function.name),
      maxTokens: body.max_tokens ?? body.max_completion_tokens,
    }),
    write: ({ text, calls, truncated, usage, thinking }) => ({
      id: 'chat-1',
      choices: [
        {
          index: 0,
          message: {
            role: 'assistant',
            content: text,
            reasoning_content: thinking,
            tool_calls: calls.map(({ id, name, input }) => ({
              id,
              type: 'function',
              function: { name, arguments: writeJson(input) },
              extra_content: thinking && { google: { thought_signature: `SIGNED:${thinking}` } },
            })),
          },
          finish_reason: truncated ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop',
        },
      ],
      usage: { prompt_tokens: usage.input, completion_tokens: usage.output },
    }),
  },
  responses: {
    read: (body) => ({
      said: body.input,
      schema: body.text?.format?.schema,
      tools: body.tools?.map((tool) => tool.name),
      maxTokens: body.max_output_tokens,
    }),
    write: ({ text, calls, truncated, usage, thinking }) => ({
      id: 'resp_1',
      created_at: 1,
      output: [
        ...(thinking ? [{ type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: `SIGNED:${thinking}` }] : []),
        { type: 'message', role: 'assistant', id: 'msg_1', content: [{ type: 'output_text', text, annotations: [] }] },
        ...calls.map(({ id, name, input }) => ({
          type: 'function_call',
          id: `fc_${id}`,
          call_id: id,
          name,
          arguments: writeJson(input),
        })),
      ],
      incomplete_details: truncated ? { reason: 'max_output_tokens' } : null,
      usage: { input_tokens: usage.input, output_tokens: usage.output },
    }),
  },
  anthropic: {
    read: (body) => ({
      said: [body.system, body.messages],
      schema: body.output_config?.format?.schema,
      tools: body.tools?.map((tool) => tool.name),
      maxTokens: body.max_tokens,
    }),
    write: ({ text, calls, truncated, usage, thinking }) => ({
      type: 'message',
      id: 'msg_1',
      content: [
        ...(thinking ? [{ type: 'thinking', thinking, signature: `SIGNED:${thinking}` }] : []),
        { type: 'text', text },
        ...calls.map((call) => ({ type: 'tool_use', ...call })),
      ],
      stop_reason: truncated ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn',
      usage: { input_tokens: usage.input, output_tokens: usage.output },
    }),
  },
  google: {
    read: (body) => ({
      said: [body.systemInstruction, body.contents],
      schema: body.generationConfig?.responseSchema,
      tools: body.tools?.[0].functionDeclarations.map((tool) => tool.name),
      maxTokens: body.generationConfig?.maxOutputTokens,
    }),
    write: ({ text, calls, truncated, usage, thinking }) => ({
      candidates: [
        {
          content: {
            role: 'model',
            parts: [
              { text },
              ...calls.map(({ name, input }) => ({
                functionCall: { name, args: input },
                thoughtSignature: thinking && `SIGNED:${thinking}`,
              })),
            ],
          },
          finishReason: truncated ? 'MAX_TOKENS' : 'STOP',
        },
      ],
      usageMetadata: {
        promptTokenCount: usage.input,
        candidatesTokenCount: usage.output - (thinking ? 1 : 0),
        thoughtsTokenCount: thinking ? 1 : 0,
      },
    }),
  },
};

function formatAt(url) {
  if (url.endsWith('/responses')) return 'responses';
  if (url.endsWith('/messages')) return 'anthropic';
  return url.includes(':generateContent') ? 'google' : 'chat';
}

function replyBody(reply: Reply, seen: Seen, index: number) {
  if (reply.status) {
    const error = { type: 'error', status: 'ERROR', code: reply.status, message: reply.message ?? 'Scripted failure' };
    return reply.body ?? { type: 'error', error };
  }
  const text = reply.text ?? (reply.json === undefined ? '' : writeJson(reply.json));
  const calls = (reply.toolCalls ?? []).map((call, position) => ({ id: `call_${index}_${position}`, ...call }));
  const usage = reply.usage ?? {
    input: Math.ceil(seen.text.length / 4),
    output: Math.min(seen.maxTokens, Math.ceil(text.length / 4) + 1),
  };
  return FORMATS[seen.format].write({ text, calls, truncated: reply.truncated, usage, thinking: reply.thinking });
}

export async function startModelServer(script: Script) {
  const requests: Seen[] = [];
  const server = createServer(async (request, response) => {
    const raw = await textOf(request).catch(() => undefined);
    if (!raw) return void response.destroy();
    const body = JSON.parse(raw);
    const format = formatAt(request.url);
    const { said, tools = [], ...rest } = FORMATS[format].read(body);
    const model = body.model ?? /models\/(.*):/.exec(request.url)?.[1];
    const seen: Seen = {
      format,
      model,
      text: strings(said).join('\n'),
      tools,
      headers: request.headers,
      body,
      raw,
      ...rest,
    };
    const index = requests.push(seen) - 1;
    const reply = await play(script, seen, index);
    if (reply.hang) return;
    const payload = typeof reply.raw === 'string' ? reply.raw : writeJson(reply.raw ?? replyBody(reply, seen, index));
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/json', ...reply.headers });
    if (reply.drop) response.write(payload.slice(0, payload.length / 2), () => response.destroy());
    else response.end(payload);
  });
  const { url, close } = await listen(server);
  const baseUrl = `${url}/v1`;
  return {
    baseUrl,
    requests,
    /** An entry for the configuration's `models`. */
    entry: (settings = {}) => ({ baseUrl, model: 'scripted', price: { input: 1, output: 2 }, ...settings }),
    close,
  };
}
