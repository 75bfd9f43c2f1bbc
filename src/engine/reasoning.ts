// Providers count reasoning against the output limit and bill it as output, so every limit has room added for it.
import type { Effort } from '../plan/chat.js';
import type { ModelInfo } from './catalog.js';
import type { ModelRequest } from './model.js';

const ROOM: Record<Effort, number> = { none: 0, low: 4096, medium: 16_384, high: 32_768, xhigh: 49_152, max: 65_536 };

type Asked = Pick<ModelRequest, 'effort' | 'reasoningTokens'>;

export function isEffort(value: unknown): value is Effort {
  return typeof value === 'string' && Object.hasOwn(ROOM, value);
}

/** The output tokens that a request gets for reasoning, beyond those for its answer. */
export function reasoningRoom(asked: Asked, model: ModelInfo): number {
  const effort = asked.effort ?? model.effort ?? (model.reasons ? 'medium' : 'none');
  const halfTheWindow = Math.floor((model.contextWindow ?? Infinity) / 2);
  return asked.reasoningTokens ?? model.reasoningTokens ?? Math.min(ROOM[effort], halfTheWindow);
}

export function outputLimit(asked: Asked & Pick<ModelRequest, 'maxTokens'>, model: ModelInfo): number {
  return asked.maxTokens + reasoningRoom(asked, model);
}

/** The room for a model that turns out to reason although it was given none. */
export function unforeseenRoom(model: ModelInfo): number {
  return reasoningRoom({ effort: 'medium' }, model);
}
