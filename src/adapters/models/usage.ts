// Usage is read from the reply itself, not from the SDK, because a reply that the SDK refuses was billed too.
import type { Usage } from '../../engine/cost.js';
import { valueAt } from '../../plan/json.js';
import type { Format } from './endpoints.js';

/** The output tokens include the reasoning. */
export interface Billed extends Usage {
  reasoningTokens?: number;
  hourCacheWriteTokens?: number;
  serviceTier?: string;
  /** What a gateway says that it charged. */
  statedUsd?: number;
}

/** The number at a dotted path, or 0. */
type Count = (path: string) => number;

/** xAI, and Gemini behind Chat Completions, count reasoning beside the completion. The total gives them away. */
function withReasoning(output: number, reasoning: number, input: number, total: number): number {
  return Math.max(reasoning > output ? output + reasoning : output, total - input);
}

function chatUsage(count: Count): Billed {
  const inputTokens = count('prompt_tokens') || count('input_tokens');
  const completion = count('completion_tokens') || count('output_tokens');
  const reasoning = count('completion_tokens_details.reasoning_tokens') || count('reasoning_tokens');
  const total = count('total_tokens');
  const addsUp = total > 0 && total === inputTokens + completion;
  const outputTokens = addsUp ? completion : withReasoning(completion, reasoning, inputTokens, total);
  return {
    inputTokens,
    outputTokens,
    reasoningTokens: reasoning || outputTokens - completion,
    cachedInputTokens: count('prompt_tokens_details.cached_tokens') || count('prompt_cache_hit_tokens'),
    cacheWriteTokens: count('prompt_tokens_details.cache_write_tokens') || count('cache_creation_input_tokens'),
    statedUsd: count('cost'),
  };
}

function responsesUsage(count: Count): Billed {
  const inputTokens = count('input_tokens');
  const reasoningTokens = count('output_tokens_details.reasoning_tokens');
  return {
    inputTokens,
    outputTokens: withReasoning(count('output_tokens'), reasoningTokens, inputTokens, count('total_tokens')),
    reasoningTokens,
    cachedInputTokens: count('input_tokens_details.cached_tokens'),
    cacheWriteTokens: count('input_tokens_details.cache_write_tokens'),
  };
}

function anthropicUsage(count: Count): Billed {
  const cachedInputTokens = count('cache_read_input_tokens');
  const cacheWriteTokens = count('cache_creation_input_tokens');
  return {
    inputTokens: count('input_tokens') + cachedInputTokens + cacheWriteTokens,
    outputTokens: count('output_tokens'),
    reasoningTokens: count('output_tokens_details.thinking_tokens'),
    cachedInputTokens,
    cacheWriteTokens,
    hourCacheWriteTokens: count('cache_creation.ephemeral_1h_input_tokens'),
  };
}

function googleUsage(count: Count): Billed {
  const inputTokens = count('promptTokenCount') + count('toolUsePromptTokenCount');
  const reasoningTokens = count('thoughtsTokenCount');
  return {
    inputTokens,
    outputTokens: Math.max(count('candidatesTokenCount') + reasoningTokens, count('totalTokenCount') - inputTokens),
    reasoningTokens,
    cachedInputTokens: count('cachedContentTokenCount'),
  };
}

const READERS = { chat: chatUsage, responses: responsesUsage, anthropic: anthropicUsage, google: googleUsage };

/** Undefined if the reply reports no tokens. */
export function usageIn(body: unknown, format: Format): Billed | undefined {
  const usage = valueAt(body, [format === 'google' ? 'usageMetadata' : 'usage']);
  const billed = READERS[format]((path) => {
    const value = Number(valueAt(usage, path.split('.')));
    return Number.isFinite(value) && value > 0 ? value : 0;
  });
  if (billed.inputTokens + billed.outputTokens === 0) return undefined;
  const tier = valueAt(body, ['service_tier']);
  return typeof tier === 'string' ? { ...billed, serviceTier: tier } : billed;
}
