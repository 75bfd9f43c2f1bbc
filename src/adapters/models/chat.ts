// The parts of a Chat Completions reply, wherever servers put them.
import { isObject, type Json, type JsonObject, valueAt } from '../../plan/json.js';

/** Where servers put reasoning and signatures. Each wants them back under the name that it used. */
const STATE_FIELDS = new Set([
  'reasoning_content',
  'reasoning',
  'reasoning_details',
  'thinking_blocks',
  'extra_content',
]);

export function chatMessage(body: Json | undefined): JsonObject | undefined {
  const message = valueAt(body, ['choices', 0, 'message']);
  return isObject(message) ? message : undefined;
}

export function chatCalls({ tool_calls: calls, function_call: single }: JsonObject): JsonObject[] {
  const listed = [calls].flat().filter(isObject);
  return listed.length === 0 && isObject(single) && single['name'] ? [{ function: single }] : listed;
}

function stateFields(holder: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(holder).filter(([key, value]) => STATE_FIELDS.has(key) && value !== null));
}

/** The fields to send back with the message, and with each of its calls. */
export function chatState(body: Json | undefined): { message: JsonObject; calls: JsonObject[] } {
  const message = chatMessage(body) ?? {};
  const { content } = message;
  const thinksInContent = Array.isArray(content) && content.some((part) => valueAt(part, ['type']) === 'thinking');
  return {
    message: thinksInContent ? { ...stateFields(message), content } : stateFields(message),
    calls: chatCalls(message).map(stateFields),
  };
}
