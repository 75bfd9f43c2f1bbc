import { PlanwrightError } from '../plan/failure.js';
import { sha256 } from '../plan/hash.js';
import { canonical, type Json } from '../plan/json.js';
import { requestCeiling } from './cost.js';
import { BilledFailure, type Model, type ModelReply, type ModelRequest, type Models } from './model.js';
import { reasoningRoom, unforeseenRoom } from './reasoning.js';

/** Replies that are paid for, by request. Work that is begun again gets them back for nothing. */
export type Replies = Record<string, ModelReply[]>;

export interface Meter {
  /** They refuse, with the error `over-allowance`, a call that could cost more than is left. */
  models: Models;
  spentUsd: number;
  /** The ceiling of the call that was refused. */
  neededUsd?: number;
  replies: Replies;
  /** Refuses further calls and waits for those under way, after which `spentUsd` is final. */
  close(): Promise<void>;
}

function costOfFailure(thrown: unknown, ceiling: number): number {
  if (thrown instanceof BilledFailure) return thrown.costUsd;
  return thrown instanceof PlanwrightError && thrown.effect === 'none' ? 0 : ceiling;
}

export function meter(models: Models, allowanceUsd: number, earlier: Replies = {}): Meter {
  const replayed = new Map<string, number>();
  const underWay = new Set<Promise<unknown>>();
  let reservedUsd = 0;
  let closed = false;

  async function pay(model: Model, request: ModelRequest, ceiling: number, key: string): Promise<ModelReply> {
    reservedUsd += ceiling;
    try {
      const reply = await model.generate(request);
      state.spentUsd += reply.costUsd;
      state.replies[key] = [...(state.replies[key] ?? []), reply];
      return reply;
    } catch (thrown) {
      state.spentUsd += costOfFailure(thrown, ceiling);
      throw thrown;
    } finally {
      reservedUsd -= ceiling;
    }
  }

  async function generate(model: Model, request: ModelRequest): Promise<ModelReply> {
    const key = sha256(canonical([model.info.id, request]));
    const turn = replayed.get(key) ?? 0;
    replayed.set(key, turn + 1);
    // A request that was cut off would only be cut off again.
    const known = earlier[key]?.[turn] ?? state.replies[key]?.find((reply) => reply.truncated);
    if (known) return known;
    const ceiling = requestCeiling(request, model.info);
    const isCovered = (): boolean => state.spentUsd + reservedUsd + ceiling <= allowanceUsd + 1e-9;
    while (!isCovered() && underWay.size > 0) await Promise.race(underWay);
    if (closed || !isCovered()) {
      if (!closed) state.neededUsd = Math.max(state.neededUsd ?? 0, ceiling);
      throw new PlanwrightError('over-allowance', `The call could cost $${ceiling.toFixed(4)}, more than is left.`, {
        hint: 'Raise the budget.',
      });
    }
    const call = pay(model, request, ceiling, key);
    const settled: Promise<unknown> = call.catch(() => {}).finally(() => underWay.delete(settled));
    underWay.add(settled);
    return call;
  }

  /** A model that was not known to reason, and ran out of tokens doing so, is asked again with room for it. */
  async function generateWithRoom(model: Model, request: ModelRequest): Promise<ModelReply> {
    const reply = await generate(model, request);
    const lackedRoom = reply.truncated && reply.reasoned && reasoningRoom(request, model.info) === 0;
    const reasoningTokens = lackedRoom ? unforeseenRoom(model.info) : 0;
    if (reasoningTokens === 0) return reply;
    const second = await generate(model, { ...request, reasoningTokens });
    return { ...second, costUsd: reply.costUsd + second.costUsd };
  }

  async function once<T extends Json>(key: string, costUsd: number, lookUp: () => Promise<T>): Promise<T> {
    const info = { name: key, id: key, price: { input: 0, output: 0, perRequest: costUsd } };
    const reply = { toolCalls: [], truncated: false, usage: { inputTokens: 0, outputTokens: 0 }, costUsd };
    const source: Model = { info, generate: async () => ({ ...reply, text: JSON.stringify(await lookUp()) }) };
    return JSON.parse((await generate(source, { messages: [], maxTokens: 0 })).text) as T;
  }

  const state: Meter = {
    models(name) {
      const model = models(name);
      return { info: model.info, generate: (request) => generateWithRoom(model, request), once };
    },
    spentUsd: 0,
    replies: { ...earlier },
    async close() {
      closed = true;
      await Promise.all(underWay);
    },
  };
  return state;
}
