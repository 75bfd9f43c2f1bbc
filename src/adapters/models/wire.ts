// Our requests and replies in the terms of the AI SDK's provider interface.
import { randomBytes } from 'node:crypto';
import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Content,
  LanguageModelV3Message,
  LanguageModelV3ToolCall,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider';
import type { ModelReply, ModelRequest } from '../../engine/model.js';
import { sha256 } from '../../plan/hash.js';
import { writeJson } from '../../plan/json-text.js';
import { asText, isObject, type Json, parsedOrText } from '../../plan/json.js';
import type { ChatMessage, ToolCall } from '../../plan/chat.js';
import type { Endpoint } from './endpoints.js';
import { unmarkLongs } from './longs.js';
import { reasoningOptions } from './reasoning.js';
import { stateFor } from './state.js';

type Message<Role> = Extract<ChatMessage, { role: Role }>;

/** Providers refuse dots, slashes and long names, which MCP tools have. */
function wireName(tool: string): string {
  if (/^[A-Za-z_][\w-]{0,63}$/.test(tool)) return tool;
  const plain = tool.replace(/[^\w-]/g, '_').replace(/^(?![A-Za-z_])/, '_');
  return `${plain.slice(0, 56)}_${sha256(tool).slice(0, 6)}`;
}

function wireCall({ id, name, input }: ToolCall): LanguageModelV3ToolCallPart {
  return { type: 'tool-call', toolCallId: id, toolName: wireName(name), input: isObject(input) ? input : {} };
}

function assistantMessage(message: Message<'assistant'>, endpoint: Endpoint): LanguageModelV3Message {
  const calls = (message.toolCalls ?? []).map(wireCall);
  const state = stateFor(endpoint, message.providerState);
  const content: Extract<LanguageModelV3Message, { role: 'assistant' }>['content'] = [];
  for (const part of state?.parts ?? [{ type: 'text', text: message.content.trim() } as const]) {
    if (part.type === 'tool-call') content.push(...calls.splice(0, 1).map((call) => ({ ...call, ...part })));
    // Anthropic refuses an empty text block.
    else if (part.type === 'reasoning' || part.text.trim() !== '') content.push(part);
  }
  content.push(...calls);
  const saysNothing = !content.some((part) => part.type === 'text' || part.type === 'tool-call');
  if (saysNothing) content.push({ type: 'text', text: '(no reply)' });
  return { role: 'assistant', content, providerOptions: state?.providerOptions };
}

function toolOutput(
  { output, isError, images = [] }: Message<'tool'>,
  endpoint: Endpoint,
): LanguageModelV3ToolResultOutput {
  // Text sent as JSON would reach the model quoted and escaped.
  const text = asText(output);
  if (images.length === 0) return { type: isError ? 'error-text' : 'text', value: text };
  if (endpoint.format === 'chat') return { type: 'text', value: text || 'The result is the image that follows.' };
  const shown = images.map(({ mimeType, data }) => ({ type: 'image-data' as const, mediaType: mimeType, data }));
  return { type: 'content', value: [{ type: 'text', text: text || 'The result is an image.' }, ...shown] };
}

/** In Chat Completions only a user's message can hold an image. */
function imagesMessage(results: Message<'tool'>[]): LanguageModelV3Message[] {
  const content = results.flatMap(({ callId, images = [] }) =>
    images.flatMap(({ mimeType, data }) => [
      { type: 'text' as const, text: `An image in the result of the call ${callId}:` },
      { type: 'file' as const, mediaType: mimeType, data },
    ]),
  );
  return content.length > 0 ? [{ role: 'user', content }] : [];
}

/** The results of one turn's calls travel as one message. */
function resultMessages(results: Message<'tool'>[], endpoint: Endpoint): LanguageModelV3Message[] {
  const content = results.map((result) => ({
    type: 'tool-result' as const,
    toolCallId: result.callId,
    toolName: wireName(result.name),
    output: toolOutput(result, endpoint),
  }));
  return [{ role: 'tool', content }, ...(endpoint.format === 'chat' ? imagesMessage(results) : [])];
}

function wireMessages(messages: ChatMessage[], endpoint: Endpoint): LanguageModelV3Message[] {
  const sent: LanguageModelV3Message[] = [];
  const results: Message<'tool'>[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'user') sent.push({ role: 'user', content: [{ type: 'text', text: message.content }] });
    else if (message.role === 'assistant') sent.push(assistantMessage(message, endpoint));
    else {
      results.push(message);
      if (messages[index + 1]?.role !== 'tool') sent.push(...resultMessages(results.splice(0), endpoint));
    }
  }
  return sent;
}

export function callOptions(request: ModelRequest, room: number, endpoint: Endpoint): LanguageModelV3CallOptions {
  const system = request.system ? [{ role: 'system' as const, content: request.system }] : [];
  const tools = request.tools?.map(({ name, description, inputSchema }) => ({
    type: 'function' as const,
    name: wireName(name),
    description,
    inputSchema: { type: 'object' as const, properties: {}, ...inputSchema },
    // OpenAI's Responses API takes a tool as strict unless told otherwise, and most tools' schemas are not.
    strict: endpoint.format === 'responses' ? false : undefined,
  }));
  const { providerOptions, addedTokens = 0 } = reasoningOptions(endpoint, request.effort ?? endpoint.effort, room);
  return {
    prompt: [...system, ...wireMessages(request.messages, endpoint)],
    maxOutputTokens: request.maxTokens + room - addedTokens,
    temperature: request.temperature,
    responseFormat: request.schema && { type: 'json', schema: request.schema },
    tools: tools?.length ? tools : undefined,
    providerOptions,
  };
}

/** Arguments that are not JSON stay text, so that the tool's own check reports them to the model. */
function argumentsIn(text: string): Json {
  const value = parsedOrText(text.trim() === '' ? '{}' : text) ?? {};
  // Some servers encode them twice.
  const inner = parsedOrText(value);
  return isObject(inner) ? inner : value;
}

type Sent = Pick<LanguageModelV3ToolCall, 'toolCallId' | 'toolName' | 'input'>;

/**
 * A server that does not know a model's form for calls, such as llama.cpp with Granite 3.3, passes them on as text.
 * Only the first counts: such a model writes all its calls at once, and makes up what the earlier ones will return.
 */
function callWrittenAs(text: string, offered: ReadonlyMap<string, string>): Sent | undefined {
  const [first] = [parsedOrText(text.trim())].flat();
  const { name, arguments: input } = isObject(first) ? first : {};
  const isCall = typeof name === 'string' && offered.has(name) && isObject(input);
  return isCall ? { toolCallId: '', toolName: name, input: writeJson(input) } : undefined;
}

export function readContent(
  content: LanguageModelV3Content[],
  request: ModelRequest,
  { format }: Endpoint,
): Pick<ModelReply, 'text' | 'toolCalls'> {
  const names = new Map(request.tools?.map(({ name }) => [wireName(name), name]));
  const said = unmarkLongs(content.map((part) => (part.type === 'text' ? part.text : '')).join(''));
  const sent = content.filter((part) => part.type === 'tool-call');
  const mayBeText = sent.length === 0 && names.size > 0 && format === 'chat' && request.schema === undefined;
  const written = mayBeText ? callWrittenAs(said, names) : undefined;
  // Such a server does not show the model its earlier calls either, so the text has to.
  const text = written ? `[{"name": "${written.toolName}", "arguments": ${written.input}}]` : said;
  const toolCalls: ToolCall[] = [];
  for (const { toolCallId, toolName, input } of written ? [written] : sent) {
    const isUsable = toolCallId !== '' && toolCalls.every(({ id }) => id !== toolCallId);
    // Mistral takes only ids of nine letters and digits.
    const id = isUsable ? toolCallId : randomBytes(5).toString('hex').slice(1);
    toolCalls.push({ id, name: names.get(toolName) ?? toolName, input: argumentsIn(unmarkLongs(input)) });
  }
  return { text, toolCalls };
}
