import { estimateTokenCount } from 'tokenx';
import type { ModelInfo } from '../../engine/catalog.js';
import { BilledFailure, type ModelReply, type ModelRequest } from '../../engine/model.js';
import { reasoningRoom } from '../../engine/reasoning.js';
import type { PlanwrightError } from '../../plan/failure.js';
import { asText, valueAt } from '../../plan/json.js';
import { outboundFetch } from '../outbound.js';
import { chatState } from './chat.js';
import { firstPhrasing, type Phrasing, rememberAccepted, rephrased } from './dialect.js';
import { endingFailure, endingOf } from './ending.js';
import type { Endpoint, Env } from './endpoints.js';
import { exchangeFailure } from './errors.js';
import { type Exchange, exchangeWith, type Route } from './exchange.js';
import { chargeFor } from './prices.js';
import { stateOf } from './state.js';
import { type Billed, usageIn } from './usage.js';
import { callOptions, readContent } from './wire.js';

interface Call extends Route {
  info: ModelInfo;
  sentAt: Date;
}

const TYPICAL_IMAGE_TOKENS = 1600;
const OPEN_THINKING = /^\s*<(think|thinking|thought|reasoning)>/i;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

function reportedIn({ replies }: Exchange, { format }: Endpoint): Billed[] {
  return replies.flatMap(({ body }) => usageIn(body, format) ?? []);
}

async function costOf(bills: Billed[], { endpoint, info, sentAt }: Call): Promise<number> {
  return sum(await Promise.all(bills.map((billed) => chargeFor(billed, endpoint, info, sentAt))));
}

/** A failure whose replies all report their usage costs that. Otherwise its `effect` says whether it may have cost. */
async function withCost(failure: PlanwrightError, exchange: Exchange, call: Call): Promise<PlanwrightError> {
  const bills = reportedIn(exchange, call.endpoint);
  const isKnown = failure.effect === 'none' || usageIn(exchange.last?.body, call.endpoint.format) !== undefined;
  return bills.length > 0 && isKnown ? new BilledFailure(failure, await costOf(bills, call)) : failure;
}

function estimatedInput({ system, messages, schema, tools }: ModelRequest): number {
  const images = messages.flatMap((message) => (message.role === 'tool' ? (message.images ?? []) : []));
  const words = messages.map((message) => ({ ...message, images: undefined }));
  return estimateTokenCount(asText([system, words, schema, tools])) + images.length * TYPICAL_IMAGE_TOKENS;
}

/** A server that reports no usage, or half of it, has not thereby worked for nothing. */
function billsFor(exchange: Exchange, { request, room }: Phrasing, truncated: boolean, endpoint: Endpoint): Billed[] {
  const [first, ...others] = reportedIn(exchange, endpoint);
  const limit = request.maxTokens + room;
  const written = (): string => asText([exchange.result?.content, chatState(exchange.last?.body).message]);
  const estimatedOutput = (): number => (truncated ? limit : Math.min(limit, estimateTokenCount(written())));
  const inputTokens = first?.inputTokens || estimatedInput(request);
  return [{ ...first, inputTokens, outputTokens: first?.outputTokens || estimatedOutput() }, ...others];
}

/** Some servers hide reasoning and do not count it apart. Then it shows only as a limit spent on nothing. */
function hasReasoned({ result, last }: Exchange, bills: Billed[], spentOnNothing: boolean, text: string): boolean {
  const inChatFields = Object.values(chatState(last?.body).message).some((field) => valueAt([field].flat(), [0]));
  const inParts = result?.content.some((part) => part.type === 'reasoning') ?? false;
  const counted = bills.some((billed) => billed.reasoningTokens);
  return counted || inParts || inChatFields || spentOnNothing || OPEN_THINKING.test(text);
}

async function replyOf(exchange: Exchange, phrasing: Phrasing, call: Call): Promise<ModelReply> {
  const { endpoint } = call;
  const result = exchange.result!;
  const body = exchange.last?.body;
  const content = readContent(result.content, phrasing.request, endpoint);
  const ending = endingOf(result, body, content, endpoint.format);
  const failure = endingFailure(ending, body, content, endpoint);
  if (failure) throw await withCost(failure, exchange, call);
  const truncated = ending.kind === 'cut-off';
  const bills = billsFor(exchange, phrasing, truncated, endpoint);
  const spentOnNothing = truncated && content.text.trim() === '' && content.toolCalls.length === 0;
  return {
    ...content,
    truncated,
    limit: phrasing.request.maxTokens + phrasing.room,
    reasoned: hasReasoned(exchange, bills, spentOnNothing, content.text),
    providerState: stateOf(result.content, body, endpoint),
    usage: {
      inputTokens: sum(bills.map((billed) => billed.inputTokens)),
      outputTokens: sum(bills.map((billed) => billed.outputTokens)),
    },
    costUsd: await costOf(bills, call),
  };
}

async function send(phrasing: Phrasing, call: Call): Promise<ModelReply> {
  const { endpoint } = call;
  const options = callOptions(phrasing.request, phrasing.room, endpoint);
  const exchange = await exchangeWith(call, options, phrasing.limitName);
  const found = exchangeFailure(exchange, endpoint);
  if (!found) {
    rememberAccepted(endpoint, phrasing);
    return replyOf(exchange, phrasing, call);
  }
  const failure = await withCost(found, exchange, call);
  const another = rephrased(endpoint, phrasing, failure);
  if (!another) throw failure;
  return send(another, call);
}

export async function generate(
  endpoint: Endpoint,
  info: ModelInfo,
  request: ModelRequest,
  env: Env,
  signal?: AbortSignal,
): Promise<ModelReply> {
  const phrasing = firstPhrasing(endpoint, request, reasoningRoom(request, info));
  return send(phrasing, { endpoint, info, fetch: outboundFetch(env), signal, sentAt: new Date() });
}
