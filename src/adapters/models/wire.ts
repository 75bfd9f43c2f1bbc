// Our requests and replies in the terms of the AI SDK's provider interface.
import type { LanguageModelV3CallOptions, LanguageModelV3Content, LanguageModelV3Message } from '@ai-sdk/provider';
import type { ModelReply, ModelRequest } from '../../engine/model.js';
import { sha256 } from '../../plan/hash.js';
import { isObject, parsedOrText } from '../../plan/json.js';
import type { ChatMessage } from '../../plan/task-inputs.js';

/** Providers refuse dots, slashes and long names, which MCP tools have. */
function wireName(tool: string): string {
  if (/^[A-Za-z_][\w-]{0,63}$/.test(tool)) return tool;
  const plain = tool.replace(/[^\w-]/g, '_').replace(/^(?![A-Za-z_])/, '_');
  return `${plain.slice(0, 56)}_${sha256(tool).slice(0, 6)}`;
}

function wireMessage(message: ChatMessage): LanguageModelV3Message {
  if (message.role === 'user') return { role: 'user', content: [{ type: 'text', text: message.content }] };
  if (message.role === 'assistant') {
    const calls = (message.toolCalls ?? []).map(({ id, name, input }) => ({
      type: 'tool-call' as const,
      toolCallId: id,
      toolName: wireName(name),
      input: isObject(input) ? input : {},
    }));
    // Anthropic refuses an empty text block.
    const text = message.content.trim() || (calls.length === 0 ? '(no reply)' : '');
    return { role: 'assistant', content: text ? [{ type: 'text', text }, ...calls] : calls };
  }
  // Text sent as JSON would reach the model quoted and escaped.
  const output =
    typeof message.output === 'string'
      ? ({ type: message.isError ? 'error-text' : 'text', value: message.output } as const)
      : ({ type: message.isError ? 'error-json' : 'json', value: message.output } as const);
  return {
    role: 'tool',
    content: [{ type: 'tool-result', toolCallId: message.callId, toolName: wireName(message.name), output }],
  };
}

/** The results of one turn's calls travel as one message. */
function wireMessages(messages: ChatMessage[]): LanguageModelV3Message[] {
  const sent: LanguageModelV3Message[] = [];
  for (const message of messages.map(wireMessage)) {
    const last = sent.at(-1);
    if (last?.role === 'tool' && message.role === 'tool') last.content.push(...message.content);
    else sent.push(message);
  }
  return sent;
}

export function callOptions(request: ModelRequest): LanguageModelV3CallOptions {
  const system = request.system ? [{ role: 'system' as const, content: request.system }] : [];
  const tools = request.tools?.map(({ name, description, inputSchema }) => ({
    type: 'function' as const,
    name: wireName(name),
    description,
    inputSchema: { type: 'object' as const, properties: {}, ...inputSchema },
  }));
  return {
    prompt: [...system, ...wireMessages(request.messages)],
    maxOutputTokens: request.maxTokens,
    temperature: request.temperature,
    responseFormat: request.schema && { type: 'json', schema: request.schema },
    tools: tools?.length ? tools : undefined,
    providerOptions: { openai: { store: false } },
  };
}

export function readContent(
  content: LanguageModelV3Content[],
  request: ModelRequest,
): Pick<ModelReply, 'text' | 'toolCalls'> {
  const names = new Map(request.tools?.map(({ name }) => [wireName(name), name]));
  return {
    text: content.map((part) => (part.type === 'text' ? part.text : '')).join(''),
    toolCalls: content
      .filter((part) => part.type === 'tool-call')
      .map((call) => ({
        id: call.toolCallId,
        name: names.get(call.toolName) ?? call.toolName,
        // Arguments that are not JSON stay text, so that the tool's own check reports them to the model.
        input: parsedOrText(call.input.trim() === '' ? '{}' : call.input),
      })),
  };
}
