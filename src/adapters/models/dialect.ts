// Servers differ in what they take, and say so only by refusing. A refusal costs nothing, so the request is put another way.
import type { ModelRequest } from '../../engine/model.js';
import type { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import { asText } from '../../plan/json.js';
import type { ChatMessage } from '../../plan/chat.js';
import type { Endpoint } from './endpoints.js';
import type { LimitName } from './exchange.js';
import { isOpenAiReasoner } from './reasoning.js';

export interface Phrasing {
  request: ModelRequest;
  /** Output tokens for reasoning. */
  room: number;
  limitName: LimitName;
  renamed?: true;
}

const REFUSALS = new Set(['model-refused', 'model-schema-refused', 'model-context']);
const UNSUPPORTED = /unsupported|not supported|unknown|unrecogni[sz]ed|not permitted|not allowed|extra_forbidden/i;
const ABOUT_LIMIT = /max_?(completion_|output_?|new_)?tokens|in the (completion|output)|output tokens/i;
const ABOUT_STATE = /reasoning(?!_effort)|thinking_blocks|extra_content/;
const LEAST_ROOM = 1024;

const refusedSchemas = new Set<string>();
const limitNames = new Map<string, LimitName>();

const keyOf = ({ baseUrl, id }: Endpoint): string => `${baseUrl} ${id}`;
const schemaKey = (endpoint: Endpoint, { schema }: ModelRequest): string => sha256(keyOf(endpoint) + asText(schema));

/** The caller checks the reply anyway. */
function withSchemaInWords(request: ModelRequest): ModelRequest {
  const schema = asText(request.schema);
  const told = request.system ?? '';
  const system = told.includes(schema) ? told : `${told}\n\nReply with JSON that fits this schema: ${schema}`.trim();
  return { ...request, system, schema: undefined };
}

const hasImages = (message: ChatMessage): boolean => message.role === 'tool' && Boolean(message.images?.length);
const hasState = (message: ChatMessage): boolean => message.role === 'assistant' && 'providerState' in message;

function withoutImages(message: ChatMessage): ChatMessage {
  if (message.role !== 'tool' || !hasImages(message)) return message;
  const output = `${asText(message.output)}\n[The result has an image, which this model could not be shown.]`;
  return { ...message, output, images: [] };
}

function withoutState(message: ChatMessage): ChatMessage {
  if (message.role !== 'assistant') return message;
  const { providerState: _, ...rest } = message;
  return rest;
}

export function firstPhrasing(endpoint: Endpoint, request: ModelRequest, room: number): Phrasing {
  const usual = isOpenAiReasoner(endpoint.model) ? 'max_completion_tokens' : 'max_tokens';
  const isRefused = request.schema !== undefined && refusedSchemas.has(schemaKey(endpoint, request));
  return {
    request: isRefused ? withSchemaInWords(request) : request,
    room,
    limitName: limitNames.get(keyOf(endpoint)) ?? usual,
  };
}

/** The request without what the server objected to, if it can do without. None can cost more than the first. */
export function rephrased(endpoint: Endpoint, phrasing: Phrasing, refusal: PlanwrightError): Phrasing | undefined {
  const { request, room, limitName } = phrasing;
  const { code, effect } = refusal;
  const said = refusal.message.replace(endpoint.id, '');
  const changed = (changes: Partial<ModelRequest>): Phrasing => ({ ...phrasing, request: { ...request, ...changes } });
  if (effect !== 'none') return undefined;
  // OpenRouter says it with a 404.
  const objectsToImages = /image|vision|multimodal|content.{0,30}string/i.test(said) && !refusal.retryable;
  if (objectsToImages && request.messages.some(hasImages)) {
    return changed({ messages: request.messages.map(withoutImages) });
  }
  if (!REFUSALS.has(code)) return undefined;
  const objectsTo = (field: RegExp): boolean =>
    endpoint.format === 'chat' && field.test(said) && UNSUPPORTED.test(said);
  if (!phrasing.renamed && objectsTo(new RegExp(limitName))) {
    const other = limitName === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens';
    return { ...phrasing, limitName: other, renamed: true };
  }
  if (request.temperature !== undefined && /temperature/i.test(said)) return changed({ temperature: undefined });
  if (objectsTo(ABOUT_STATE) && request.messages.some(hasState)) {
    return changed({ messages: request.messages.map(withoutState) });
  }
  if (room > 0 && ABOUT_LIMIT.test(said)) return { ...phrasing, room: room > LEAST_ROOM ? Math.floor(room / 2) : 0 };
  if (request.schema === undefined || code !== 'model-schema-refused') return undefined;
  refusedSchemas.add(schemaKey(endpoint, request));
  return changed(withSchemaInWords(request));
}

export function rememberAccepted(endpoint: Endpoint, { limitName }: Phrasing): void {
  limitNames.set(keyOf(endpoint), limitName);
}
