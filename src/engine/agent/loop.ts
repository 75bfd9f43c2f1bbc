// A model with tools, as a state machine that calls neither. An `agent` task makes a child task of each move; a planner,
// which has no tasks yet, makes the moves itself.
import type { ChatMessage, ToolCall } from '../../plan/chat.js';
import { PlanwrightError } from '../../plan/failure.js';
import { isObject, type Json } from '../../plan/json.js';
import { didYouMean } from '../../plan/suggest.js';
import { type CallResult, resultMessage, withLatestImages } from './results.js';

const MOST_CALLS_A_TURN = 64;

export interface Rules {
  tools: string[];
  mustCall?: string[];
  maxTurns: number;
  maxCallsATurn?: number;
}

/** Stored between the steps of a task. */
export type Progress = {
  turn: number;
  messages: ChatMessage[];
  /** Set while the calls that the last turn asked for are under way. */
  calls?: ToolCall[];
  /** The tools that have really run and succeeded. */
  called: string[];
};

export type Turn = { text?: string; toolCalls?: ToolCall[]; truncated?: boolean; providerState?: Json };

export type Move =
  | { kind: 'ask'; progress: Progress }
  /** `calls` are those that may be made, each with its place in the turn. */
  | { kind: 'call'; progress: Progress; calls: [index: number, call: ToolCall][] }
  | { kind: 'answer'; progress: Progress; text: string };

function nextTurn({ maxTurns }: Rules, { turn, messages, called }: Progress): Move {
  if (turn < maxTurns) return { kind: 'ask', progress: { turn: turn + 1, messages, called } };
  throw new PlanwrightError('agent-turns', `The agent had no answer after its limit of ${maxTurns} turns.`, {
    hint: 'Raise maxTurns, or give it a smaller goal.',
  });
}

/** Says something to the model: the goal, or later an objection to its answer. */
export function tell(rules: Rules, content: string, progress: Progress = { turn: 0, messages: [], called: [] }): Move {
  return nextTurn(rules, { ...progress, messages: [...progress.messages, { role: 'user', content }] });
}

function refusalOf({ name, input }: ToolCall, index: number, rules: Rules): string | undefined {
  const { tools, maxCallsATurn = MOST_CALLS_A_TURN } = rules;
  if (!tools.includes(name)) return `There is no tool "${name}". ${didYouMean(name, tools) ?? ''}`.trim();
  if (!isObject(input)) return 'The arguments must be a JSON object.';
  return index < maxCallsATurn ? undefined : `Not run: a turn may make at most ${maxCallsATurn} calls.`;
}

export function afterCalls(
  rules: Rules,
  { turn, messages, calls = [], called }: Progress,
  resultOf: (call: ToolCall, index: number) => CallResult | undefined,
): Move {
  const results = calls.map((call, index): [ToolCall, CallResult] => [
    call,
    resultOf(call, index) ?? { error: refusalOf(call, index, rules) ?? 'The call was failed.' },
  ]);
  const succeeded = results.filter(([, result]) => !('error' in result)).map(([call]) => call.name);
  return nextTurn(rules, {
    turn,
    messages: withLatestImages([...messages, ...results.map(([call, result]) => resultMessage(call, result))]),
    called: [...new Set([...called, ...succeeded])],
  });
}

export function afterTurn(rules: Rules, before: Progress, turn: Turn): Move {
  const { text = '', toolCalls = [], truncated, ...state } = turn;
  if (truncated) {
    throw new PlanwrightError('output-limit', "The agent's answer was cut off.", {
      hint: "Raise the agent's maxTokens.",
    });
  }
  const messages: ChatMessage[] = [...before.messages, { role: 'assistant', content: text, toolCalls, ...state }];
  const progress = { ...before, messages };
  if (toolCalls.length > 0) {
    const calling = { ...progress, calls: toolCalls };
    const calls = [...toolCalls.entries()].filter(([index, call]) => refusalOf(call, index, rules) === undefined);
    return calls.length > 0 ? { kind: 'call', progress: calling, calls } : afterCalls(rules, calling, () => undefined);
  }

  const owed = (rules.mustCall ?? []).filter((name) => !progress.called.includes(name)).join(', ');
  if (!owed) return { kind: 'answer', progress, text };
  const reminder = `You have not made a successful call to ${owed}. Saying so does not do it: make the call.`;
  if (messages.some((message) => message.role === 'user' && message.content === reminder)) {
    throw new PlanwrightError('tool-not-called', `The agent answered twice without a successful call to ${owed}.`, {
      hint: 'Make the call a `tool` task of its own, or choose a stronger model.',
    });
  }
  return tell(rules, reminder, progress);
}
