import { PlanwrightError } from '../plan/failure.js';
import type { Json, JsonObject } from '../plan/json.js';
import type { ChatMessage, Effort, ToolCall } from '../plan/chat.js';
import type { ModelInfo, ToolInfo } from './catalog.js';

export interface ModelRequest {
  system?: string;
  messages: ChatMessage[];
  /** For the answer. Room for reasoning is added to it. */
  maxTokens: number;
  /** This and the next take the place of the model's own setting. */
  effort?: Effort;
  reasoningTokens?: number;
  /** A JSON Schema for the reply. The provider is asked to keep to it; the caller still checks. */
  schema?: JsonObject;
  tools?: Pick<ToolInfo, 'name' | 'description' | 'inputSchema'>[];
  temperature?: number;
  /** For a coding agent: the project that it reads. Default: the workspace. */
  folder?: string;
}

export interface ModelReply {
  text: string;
  toolCalls: ToolCall[];
  /** The reply stopped at its output limit. */
  truncated: boolean;
  /** That limit, with the room for reasoning. Absent from replies that an earlier release stored. */
  limit?: number;
  /** Some of the output was reasoning. */
  reasoned?: boolean;
  /** Reasoning and signatures, which the provider wants back with this reply in the conversation's next request. */
  providerState?: Json;
  usage: { inputTokens: number; outputTokens: number };
  costUsd: number;
  /** A coding agent reported no cost, so `costUsd` is only what the configuration declares. */
  unseen?: true;
}

export interface Model {
  readonly info: ModelInfo;
  /**
   * One request, never retried here. A failure is a `BilledFailure` if its cost is known, and otherwise a
   * `PlanwrightError` whose `effect` is `none` if nothing was billed.
   */
  generate(request: ModelRequest): Promise<ModelReply>;
  /**
   * On a metered model: pays for a look-up, and keeps its result with the replies. Work that is begun again then sees
   * the same result, and so gets its later replies back for nothing.
   */
  once?<T extends Json>(key: string, costUsd: number, lookUp: () => Promise<T>): Promise<T>;
}

export class BilledFailure extends PlanwrightError {
  readonly costUsd: number;

  constructor({ code, message, hint, retryable, retryAfterSeconds }: PlanwrightError, costUsd: number) {
    super(code, message, { hint, retryable, retryAfterSeconds, effect: 'partial' });
    this.costUsd = costUsd;
  }
}

/** The same request would stop at the same place, so it is not tried again. `remedy` is for an answer that was too long. */
export function cutOff({ id, name }: ModelInfo, reply: ModelReply, remedy: string): PlanwrightError {
  const { limit = reply.usage.outputTokens } = reply;
  const message = `The reply of ${id} was cut off at its limit of ${limit} output tokens.`;
  const forReasoning = `Reasoning counts against the limit: lower the effort, or raise models.${name}.reasoningTokens.`;
  const hint = reply.reasoned ? `${forReasoning} ${reply.text.trim() === '' ? '' : remedy}`.trim() : remedy;
  return new PlanwrightError('output-limit', message, { hint, effect: 'partial' });
}

/** Gives a model by its configured name or role, or throws an error that says how to configure one. */
export type Models = (name?: string) => Model;

export const HOW_TO_CONFIGURE =
  'Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY for the worker, or add "models: { default: provider/model }" to planwright.config.yaml. A coding agent can plan too: "agents: { developer: { preset: claude } }".';
