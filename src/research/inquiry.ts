// Drives the agent loop in place, with tools that only read.
import { afterCalls, afterTurn, type Rules, tell } from '../engine/agent/loop.js';
import type { CallResult, Shown } from '../engine/agent/results.js';
import type { ToolInfo } from '../engine/catalog.js';
import type { Model } from '../engine/model.js';
import { detailFor } from '../engine/planner/model/signature.js';
import type { ToolCall } from '../plan/chat.js';
import { messageOf } from '../plan/diagnostics.js';
import { canonical, clip, type JsonObject } from '../plan/json.js';
import type { Repository } from './repository.js';

export interface Instrument extends Pick<ToolInfo, 'name' | 'description' | 'inputSchema' | 'costUsd'> {
  /** `room` is how many characters of the result will be shown. */
  call(input: JsonObject, room: number): Promise<Shown>;
  /** What a call reads, for a list of sources. */
  source(input: JsonObject): string;
}

/** What policy lets a planner read. */
export interface Sources {
  repository: Repository;
  files: Instrument[];
  web: Instrument[];
  /** The read-only tools of the MCP servers, which are started only when asked for. */
  servers(): Promise<Instrument[]>;
}

export type Reading = { tool: string; source: string; text: string };

export interface Inquiry {
  system: string;
  question: string;
  tools: Instrument[];
  maxTokens: number;
  /** May send an answer back, once. */
  doubt?(answer: string, read: Reading[]): Promise<string | undefined> | string | undefined;
}

export interface Inquired {
  /** Empty if the model was still asking for tools when its turns ran out. */
  answer: string;
  truncated: boolean;
  /** What the tools really gave. */
  read: Reading[];
}

export const isSmall = ({ info }: Model): boolean => detailFor(info) === 'brief';

/** Sizes are in characters. All that is read takes about a third of the context window at most. */
function limitsFor(model: Model): { turns: number; calls: number; result: number; total: number } {
  const total = Math.min(model.info.contextWindow ?? Infinity, 120_000);
  return isSmall(model) ? { turns: 4, calls: 3, result: 2400, total } : { turns: 10, calls: 8, result: 12_000, total };
}

/** A coding agent reads the files with tools of its own. */
export const fileTools = ({ info }: Model, { files }: Sources): Instrument[] => (info.agent === undefined ? files : []);

async function use(model: Model, tool: Instrument, input: JsonObject, room: number): Promise<CallResult> {
  async function call(): Promise<CallResult> {
    try {
      const { text, images } = await tool.call(input, room);
      return { text: clip(text, room), images };
    } catch (thrown) {
      return { error: messageOf(thrown) };
    }
  }
  return model.once ? model.once(canonical([tool.name, input]), tool.costUsd ?? 0, call) : call();
}

export async function inquire(model: Model, inquiry: Inquiry): Promise<Inquired> {
  const { system, question, tools, maxTokens } = inquiry;
  const limits = limitsFor(model);
  const rules: Rules = { tools: tools.map(({ name }) => name), maxTurns: limits.turns, maxCallsATurn: limits.calls };
  const offered = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  const read: Reading[] = [];
  const room = (): number => limits.total - read.reduce((sum, { text }) => sum + text.length, 0);

  async function perform({ name, input }: ToolCall): Promise<CallResult> {
    if (room() < limits.result / 4) return { error: 'There is no room to read more. Answer now.' };
    const tool = tools.find((one) => one.name === name)!;
    const result = await use(model, tool, input as JsonObject, Math.min(limits.result, room()));
    if ('error' in result) return result;
    const reading = { tool: name, source: tool.source(input as JsonObject), text: result.text };
    if (read.some(({ source, text }) => source === reading.source && text === reading.text))
      return { error: 'You have read that already.' };
    read.push(reading);
    return result;
  }

  let { doubt } = inquiry;
  for (let move = tell(rules, question); ;) {
    const { progress } = move;
    const isLast = progress.turn === rules.maxTurns;
    if (move.kind === 'call') {
      const results = new Map<number, CallResult>();
      for (const [index, call] of move.calls) results.set(index, await perform(call));
      move = afterCalls(rules, progress, (_, index) => results.get(index));
    } else if (move.kind === 'ask') {
      const hurry = isLast ? [{ role: 'user' as const, content: 'Answer now, from what you have found.' }] : [];
      const messages = [...progress.messages, ...hurry];
      const reply = await model.generate({ system, messages, maxTokens, ...(tools.length > 0 && { tools: offered }) });
      const { text, toolCalls, truncated, providerState } = reply;
      if (isLast || truncated) return { answer: toolCalls.length > 0 ? '' : text.trim(), truncated, read };
      move = afterTurn(rules, progress, { text: text || '(no text)', toolCalls, providerState });
    } else {
      const objection = await doubt?.(move.text, read);
      if (objection === undefined) return { answer: move.text.trim(), truncated: false, read };
      doubt = undefined;
      move = tell(rules, objection, progress);
    }
  }
}

export const sourcesOf = (read: Reading[]): string[] => [...new Set(read.map(({ source }) => source))];

/** What was read, for a prompt that comes with no tools. */
export const excerpts = (read: Reading[]): string[] =>
  read.map(({ source, text }) => `# You have read: ${source}\n${text}`);
