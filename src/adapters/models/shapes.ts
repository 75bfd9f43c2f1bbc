// Replies as servers really write them. The SDK refuses a whole reply for one field of an unusual type.
import { asText, isObject, type Json, type JsonObject, parsedOrText, valueAt } from '../../plan/json.js';
import { chatCalls, chatMessage } from './chat.js';
import type { Format } from './endpoints.js';

function chatCall(call: JsonObject): JsonObject {
  const { name, arguments: input } = isObject(call['function']) ? call['function'] : call;
  return {
    id: asText(call['id'] ?? ''),
    type: 'function',
    function: { name: asText(name ?? ''), arguments: asText(input ?? '') },
  };
}

function chatPart(part: Json): Json {
  return isObject(part) ? { type: 'text', ...part } : { type: 'text', text: asText(part) };
}

function chatReply(body: JsonObject): Json {
  const message = chatMessage(body);
  if (!message) return body;
  const content = message['content'] ?? '';
  const usual = {
    content: Array.isArray(content) ? content.map(chatPart) : asText(content),
    refusal: message['refusal'] ?? null,
    tool_calls: chatCalls(message).map(chatCall),
  };
  const reason = valueAt(body, ['choices', 0, 'finish_reason']);
  return { choices: [{ message: usual, finish_reason: typeof reason === 'string' ? reason : null }] };
}

function responsesItem(item: JsonObject): JsonObject {
  const { type, content, summary } = item;
  const id = asText(item['id'] ?? '');
  if (type === 'reasoning') return { ...item, id, summary: summary ?? [] };
  if (type === 'function_call') {
    return { ...item, id, call_id: asText(item['call_id'] ?? id), arguments: asText(item['arguments'] ?? '') };
  }
  if (type !== 'message' || !Array.isArray(content)) return item;
  const parts = content.filter(isObject).map((part) => ({ ...part, annotations: [] }));
  return { ...item, id, role: 'assistant', content: parts };
}

function responsesReply(body: JsonObject): Json {
  const { output, incomplete_details = null } = body;
  return Array.isArray(output) ? { output: output.filter(isObject).map(responsesItem), incomplete_details } : body;
}

function anthropicBlock(block: JsonObject): JsonObject {
  if (block['type'] === 'thinking') return { ...block, signature: block['signature'] ?? '' };
  if (block['type'] !== 'tool_use') return block;
  return { ...block, id: asText(block['id'] ?? ''), input: parsedOrText(block['input'] ?? {}) };
}

function anthropicReply(body: JsonObject): Json {
  const { content, stop_reason = null } = body;
  if (!Array.isArray(content)) return body;
  // The SDK insists on a usage, and the real one is read elsewhere.
  const usage = { input_tokens: 0, output_tokens: 0 };
  return { type: 'message', content: content.filter(isObject).map(anthropicBlock), stop_reason, usage };
}

const TIDIERS = { chat: chatReply, responses: responsesReply, anthropic: anthropicReply };

/** The reply in the one shape that the SDK reads. What holds no answer is left for the SDK to refuse. */
export function inUsualShape(body: Json, format: Format): Json {
  return format !== 'google' && isObject(body) ? TIDIERS[format](body) : body;
}
