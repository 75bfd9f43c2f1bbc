import type { JsonObject } from '../plan/json.js';
import type { ChatMessage, ToolCall } from '../plan/task-inputs.js';
import type { ModelInfo, ToolInfo } from './catalog.js';

export interface ModelRequest {
  system?: string;
  messages: ChatMessage[];
  maxTokens: number;
  /** A JSON Schema for the reply. The provider is asked to keep to it; the caller still checks. */
  schema?: JsonObject;
  tools?: Pick<ToolInfo, 'name' | 'description' | 'inputSchema'>[];
  temperature?: number;
}

export interface ModelReply {
  text: string;
  toolCalls: ToolCall[];
  /** The reply stopped at `maxTokens`. */
  truncated: boolean;
  usage: { inputTokens: number; outputTokens: number };
  costUsd: number;
}

export interface Model {
  readonly info: ModelInfo;
  /** One request, never retried here. A failure is a `PlanwrightError` whose `effect` is `none` if nothing was billed. */
  generate(request: ModelRequest): Promise<ModelReply>;
}

/** Gives a model by its configured name or role, or throws an error that says how to configure one. */
export type Models = (name?: string) => Model;

export const HOW_TO_CONFIGURE =
  'Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY for the worker, or add "models: { default: provider/model }" to planwright.config.yaml.';
