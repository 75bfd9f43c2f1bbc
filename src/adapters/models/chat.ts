// Chat Completions as servers really speak it. The SDK refuses a whole reply for one field of an unusual type.
import { asText, isObject, type Json, type JsonObject, valueAt } from '../../plan/json.js';

/** Where servers put reasoning and signatures. Each wants them back under the name that it used. */
const STATE_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_details', 'thinking_blocks', 'extra_content'];

function objectAt(body: Json | undefined, ...path: PropertyKey[]): JsonObject | undefined {
  const found = valueAt(body, path);
  return isObject(found) ? found : undefined;
}

function callsIn(message: JsonObject): JsonObject[] {
  const listed = [message['tool_calls']].flat().filter(isObject);
  const single = objectAt(message, 'function_call');
  return listed.length === 0 && single?.['name'] ? [{ function: single }] : listed;
}

function usualCall(call: JsonObject): JsonObject {
  const { name, arguments: input } = objectAt(call, 'function') ?? call;
  return {
    id: asText(call['id'] ?? ''),
    type: 'function',
    function: { name: asText(name ?? ''), arguments: asText(input ?? '') },
  };
}

function usualContent(content: Json): Json {
  if (!Array.isArray(content)) return asText(content);
  return content.map((part): Json =>
    isObject(part) ? { type: 'text', ...part } : { type: 'text', text: asText(part) },
  );
}

/** The reply in the one shape that the SDK reads. What has no message is left for the SDK to refuse. */
export function usualChatReply(body: Json): Json {
  const message = objectAt(body, 'choices', 0, 'message');
  if (!message) return body;
  const usual = {
    content: usualContent(message['content'] ?? ''),
    refusal: message['refusal'] ?? null,
    tool_calls: callsIn(message).map(usualCall),
  };
  const reason = valueAt(body, ['choices', 0, 'finish_reason']);
  return { choices: [{ message: usual, finish_reason: typeof reason === 'string' ? reason : null }] };
}

function stateFields(holder: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(holder).filter(([key, value]) => STATE_FIELDS.includes(key) && value !== null),
  );
}

/** The fields to send back with the message, and with each of its calls. */
export function chatState(body: Json | undefined): { message: JsonObject; calls: JsonObject[] } {
  const message = objectAt(body, 'choices', 0, 'message') ?? {};
  const { content } = message;
  const thinksInContent = Array.isArray(content) && content.some((part) => valueAt(part, ['type']) === 'thinking');
  return {
    message: thinksInContent ? { ...stateFields(message), content } : stateFields(message),
    calls: callsIn(message).map(stateFields),
  };
}
