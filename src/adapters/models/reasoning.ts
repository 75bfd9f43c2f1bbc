// Which models reason, and how each provider is told how hard.
import type { SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { Effort } from '../../plan/chat.js';
import type { Endpoint } from './endpoints.js';

const OPENAI_REASONER = /(^|\/)(o\d|gpt-([5-9]|[1-2]\d))\b(?!-chat)/i;
const OTHER_REASONERS = [
  /claude-[a-z]+-[5-9]\b/i,
  /gemini-(2\.5|[3-9]|[a-z-]+-latest)/i,
  /grok-(3-mini|[4-9]|code)/i,
  /deepseek-(r\d|v[4-9]|flash)/i,
  /gpt-oss|magistral|minimax-m\d|glm-(4\.[5-9]|[5-9])|kimi-k(2\.[5-9]|[3-9])|qwq|think|reason/i,
];
/** These take a number of tokens to think for, and no level. */
const THINKS_TO_A_BUDGET = /claude-3|claude-[a-z]+-4(-[015]|-\d{8})?\b(?!-[6-9])|gemini-2/;
const LEAST_CLAUDE_BUDGET = 1024;
const MOST_GEMINI_BUDGET = 24_576;

export function isOpenAiReasoner(model: string): boolean {
  return OPENAI_REASONER.test(model);
}

/** The price list does not say. One that is missed here is given room when it first runs out of it. */
export function reasonsByDefault(model: string): boolean {
  if (/non-(reasoning|thinking)/i.test(model)) return false;
  return isOpenAiReasoner(model) || OTHER_REASONERS.some((family) => family.test(model));
}

export interface ReasoningOptions {
  providerOptions: SharedV3ProviderOptions;
  /** What the SDK itself adds to the output limit. */
  addedTokens?: number;
}

function forClaude(model: string, effort: Effort, room: number): ReasoningOptions {
  const takesBudget = THINKS_TO_A_BUDGET.test(model);
  if (effort === 'none' || (takesBudget && room < LEAST_CLAUDE_BUDGET)) {
    return { providerOptions: { anthropic: { thinking: { type: 'disabled' } } } };
  }
  if (!takesBudget) return { providerOptions: { anthropic: { effort, thinking: { type: 'adaptive' } } } };
  return { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: room } } }, addedTokens: room };
}

/** Since Gemini 3 thinking cannot be turned off, and these are the levels that every model has. */
const GEMINI_LEVELS = { none: 'low', low: 'low', medium: 'medium', high: 'high', xhigh: 'high', max: 'high' };

function forGemini(model: string, effort: Effort, room: number): ReasoningOptions {
  const thinkingConfig = THINKS_TO_A_BUDGET.test(model)
    ? { thinkingBudget: effort === 'none' ? 0 : Math.min(room, MOST_GEMINI_BUDGET) }
    : { thinkingLevel: GEMINI_LEVELS[effort] };
  return { providerOptions: { google: { thinkingConfig } } };
}

/** With no effort set nothing is sent, and the provider's own default holds. */
export function reasoningOptions(endpoint: Endpoint, effort: Effort | undefined, room: number): ReasoningOptions {
  const { format, model } = endpoint;
  if (format === 'responses') {
    // The SDK knows a reasoning model by its name, which a deployment need not have.
    const forceReasoning = (effort !== undefined && effort !== 'none') || undefined;
    return { providerOptions: { openai: { store: false, reasoningEffort: effort, forceReasoning } } };
  }
  if (effort === undefined) return { providerOptions: {} };
  if (format === 'chat') return { providerOptions: { openaiCompatible: { reasoningEffort: effort } } };
  return format === 'anthropic' ? forClaude(model, effort, room) : forGemini(model, effort, room);
}
