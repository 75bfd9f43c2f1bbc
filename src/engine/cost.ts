// What one attempt is reserved and charged. Light to import: the task runner and the skeleton use it.
import { DEFAULTS } from '../plan/defaults.js';
import { PlanwrightError } from '../plan/failure.js';
import { asText, type Json, own } from '../plan/json.js';
import type { Plan, Step } from '../plan/schema.js';
import type { ChatMessage, Effort } from '../plan/chat.js';
import { definitionOf } from '../plan/task-types/index.js';
import { textInput } from '../plan/task-types/step.js';
import { type Catalog, findModel, type ModelInfo, type Price } from './catalog.js';
import type { ModelReply, ModelRequest } from './model.js';
import { isEffort, outputLimit } from './reasoning.js';
import { agentOf, callsModel, costOf, isUnmetered, type TieredStep, toolOf } from './traits.js';

/** Tokens that providers add: a chat template, role markers, and instructions for tools or a reply schema. */
const FRAMING = { request: 128, message: 16, structured: 1024 };
/** A provider may print a schema with indentation, or show it twice. */
const SCHEMA_GROWTH = 2;
/** Providers scale an image down, so its tokens are bounded whatever its bytes. */
const IMAGE_TOKENS = 50_000;
/** Assumed for a value that only the run will know. A call that turns out larger asks for more before it is sent. */
export const RUN_TIME_BYTES = 4096;

const EXPRESSION = /\$\{\{\s*(?:inputs\.(\w+)\s*\}\})?/g;

function priceOf(model: ModelInfo): Price {
  if (model.price) return model.price;
  throw new PlanwrightError('unknown-price', unknownPriceMessage(model), { hint: unknownPriceHint(model) });
}

export function unknownPriceMessage(model: ModelInfo): string {
  return `The price of the model "${model.id}" is not known, so the budget cannot cover it.`;
}

export function unknownPriceHint(model: ModelInfo): string {
  return `Give models.${model.name} a "price: { input: ..., output: ... }" in the configuration, in USD per million tokens.`;
}

/** The input tokens include those read from and written to the provider's cache. */
export type Usage = ModelReply['usage'] & { cachedInputTokens?: number; cacheWriteTokens?: number };

export function costAt(price: Price, usage: Usage): number {
  const rates = price.longPrompt && usage.inputTokens > price.longPrompt.from ? price.longPrompt : price;
  const { input, output, cachedInput = input, cacheWrite = input } = rates;
  const written = Math.min(usage.cacheWriteTokens ?? 0, usage.inputTokens);
  const cached = Math.min(usage.cachedInputTokens ?? 0, usage.inputTokens - written);
  const forInput = (usage.inputTokens - cached - written) * input + cached * cachedInput + written * cacheWrite;
  return (forInput + usage.outputTokens * output) / 1e6 + (price.perRequest ?? 0);
}

export function usageCost(usage: Usage, model: ModelInfo): number {
  return costAt(priceOf(model), usage);
}

/** At the dearest hour, and with the whole prompt written to the cache if that costs more. */
export function highestCost(usage: ModelReply['usage'], model: ModelInfo): number {
  const price = model.peakPrice ?? priceOf(model);
  return Math.max(costAt(price, usage), costAt(price, { ...usage, cacheWriteTokens: usage.inputTokens }));
}

/** No token is shorter than a byte. Some tokenizers normalise first, which can lengthen the text. */
function mostTokens(value: unknown): number {
  if (value === undefined) return 0;
  const text = asText(value);
  const bytes = Buffer.byteLength(text);
  return bytes === text.length ? bytes : Math.max(bytes, Buffer.byteLength(text.normalize('NFKC')));
}

function messageTokens(message: ChatMessage): number {
  if (message.role === 'user') return mostTokens(message.content);
  if (message.role === 'assistant') return mostTokens(message);
  const { images = [], ...result } = message;
  return mostTokens(result) + images.length * IMAGE_TOKENS;
}

/** The most that a request can be billed. */
export function requestCeiling(request: ModelRequest, model: ModelInfo): number {
  let inputTokens = FRAMING.request + mostTokens(request.system);
  for (const message of request.messages) inputTokens += FRAMING.message + messageTokens(message);
  if (request.schema || request.tools?.length) {
    inputTokens += FRAMING.structured + SCHEMA_GROWTH * (mostTokens(request.schema) + mostTokens(request.tools));
  }
  return highestCost({ inputTokens, outputTokens: outputLimit(request, model) }, model);
}

/** The model that a step calls. One that an expression chooses is taken to be the default. */
export function modelOf(step: TieredStep, catalog: Catalog): ModelInfo | undefined {
  const named = textInput(step, 'model');
  return findModel(catalog, named?.includes('${{') ? undefined : (named ?? step.complexity));
}

export function maxTokensOf(step: Step): number {
  const given = step.inputs?.['maxTokens'];
  return typeof given === 'number' ? given : DEFAULTS.maxTokens;
}

/** An effort that an expression chooses is taken to be the highest. */
export function effortOf(step: Step): Effort | undefined {
  const given = step.inputs?.['effort'];
  return given === undefined || isEffort(given) ? given : 'max';
}

const inputBytes = new WeakMap<object, number>();

function planInputBytes(plan: Pick<Plan, 'inputs'>, name: string | undefined): number {
  const input = name === undefined ? undefined : own(plan.inputs, name);
  if (input?.default === undefined) return RUN_TIME_BYTES;
  const bytes = inputBytes.get(input) ?? mostTokens(input.default);
  inputBytes.set(input, bytes);
  return bytes;
}

/** The size of a template once it is evaluated, as far as the plan shows it. */
export function templateBytes(template: Json | undefined, plan: Pick<Plan, 'inputs'>): number {
  if (template === undefined) return 0;
  const text = asText(template);
  let bytes = mostTokens(text);
  if (text.includes('${{')) for (const [, name] of text.matchAll(EXPRESSION)) bytes += planInputBytes(plan, name);
  return bytes;
}

/** What a model step sends: the bytes of its text and schemas, and an upper bound on their tokens. */
export function promptSize(step: Step, plan: Pick<Plan, 'inputs'>, catalog: Catalog): { bytes: number; most: number } {
  const { prompt, system, messages, schema, tools, question, options, context } = step.inputs ?? {};
  let text = 0;
  for (const part of [prompt, system, messages, question, options, context]) text += templateBytes(part, plan);
  let schemas = templateBytes(schema, plan);
  for (const name of Array.isArray(tools) ? tools : []) {
    const tool = typeof name === 'string' ? own(catalog.tools, name) : undefined;
    if (tool) schemas += mostTokens({ name, description: tool.description, inputSchema: tool.inputSchema }) + 2;
  }
  const structured = schemas > 0 || definitionOf(step).chooses ? FRAMING.structured + SCHEMA_GROWTH * schemas : 0;
  const turns = 1 + (Array.isArray(messages) ? messages.length : 0);
  return { bytes: text + schemas, most: FRAMING.request + FRAMING.message * turns + text + structured };
}

/** Charged for one attempt of a step that calls no model. A plan can raise what the worker declares, never lower it. */
export function declaredCost(step: Step, catalog: Catalog): number {
  if (costOf(step).by !== 'declaration' && !isUnmetered(step, catalog)) return 0;
  return Math.max(step.estimate?.costUsd ?? 0, (toolOf(step, catalog) ?? agentOf(step, catalog))?.costUsd ?? 0);
}

/**
 * What to reserve for one attempt of one item of a step. What it expands into reserves for itself. Nothing is reserved
 * for a model with no known price, because `requestCeiling` refuses the call.
 */
export function ceilingOf(step: TieredStep, plan: Pick<Plan, 'inputs'>, catalog: Catalog): number {
  if (!callsModel(step)) return declaredCost(step, catalog);
  const model = modelOf(step, catalog);
  if (!model?.price) return 0;
  const outputTokens = outputLimit({ maxTokens: maxTokensOf(step), effort: effortOf(step) }, model);
  return highestCost({ inputTokens: promptSize(step, plan, catalog).most, outputTokens }, model);
}
