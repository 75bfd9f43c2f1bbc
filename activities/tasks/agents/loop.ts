// A model with tools. This file calls neither: each turn and each tool call is a child task, so the budget, the policy's
// gates and the record of finished work cover them as they cover any other.
import { expandTools } from '../../../src/adapters/catalog.js';
import type { AgentConfig } from '../../../src/adapters/config/schema.js';
import { isMcpTool } from '../../../src/adapters/mcp/convert.js';
import { type Catalog, matchesAny } from '../../../src/engine/catalog.js';
import { violations } from '../../../src/engine/constraints.js';
import { DEFAULTS } from '../../../src/plan/defaults.js';
import { PlanwrightError } from '../../../src/plan/failure.js';
import { isObject, type Json, type JsonObject, own } from '../../../src/plan/json.js';
import type { Task } from '../../../src/plan/schema.js';
import { didYouMean } from '../../../src/plan/suggest.js';
import type { ChatMessage, ToolCall } from '../../../src/plan/chat.js';
import type { ChildResult, TaskResult } from '../handler.js';
import { type AgentContext, briefOf } from './brief.js';
import { resultMessage, withLatestImages } from './results.js';

const MOST_CALLS_A_TURN = 64;

type Progress = {
  turn: number;
  messages: ChatMessage[];
  /** Set while the calls that the last turn asked for are under way. */
  calls?: ToolCall[];
  /** The tools that have really run and succeeded. */
  called: string[];
};

type TurnOutput = { text?: string; toolCalls?: ToolCall[]; truncated?: true; providerState?: Json };

interface Loop {
  context: AgentContext;
  agent: AgentConfig;
  catalog: Catalog;
  tools: string[];
}

const turnId = (turn: number): string => `turn-${turn}`;
const callId = (turn: number, index: number): string => `call-${turn}.${index + 1}`;

export function isAgentsCall({ taskId, parent }: Task): boolean {
  const turn = /^call-(\d+)\./.exec(taskId)?.[1];
  return turn !== undefined && parent === turnId(Number(turn));
}

function nextTurn({ context, agent, tools }: Loop, progress: Progress): TaskResult {
  const { task, inputs } = context;
  const most = Math.min(inputs.maxTurns ?? agent.maxTurns ?? DEFAULTS.agentTurns, agent.maxTurns ?? Infinity);
  if (progress.turn >= most) {
    throw new PlanwrightError('agent-turns', `The agent had no answer after its limit of ${most} turns.`, {
      hint: 'Raise maxTurns, or give it a smaller goal.',
    });
  }
  const { messages, called } = progress;
  const turn = progress.turn + 1;
  const given = {
    model: inputs.model ?? agent.model,
    system: agent.system,
    maxTokens: inputs.maxTokens ? Math.min(inputs.maxTokens, agent.maxTokens ?? Infinity) : agent.maxTokens,
    effort: inputs.effort ?? agent.effort,
    tools: tools.length > 0 ? tools : undefined,
    messages,
  };
  const child: Task = {
    taskId: turnId(turn),
    type: 'llm',
    complexity: task.complexity,
    retry: task.retry,
    timeout: task.timeout,
    inputs: Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) as JsonObject,
  };
  return { expand: { plan: { tasks: [child] }, literal: true }, memo: { turn, messages, called } as JsonObject };
}

function refusalOf({ name, input }: ToolCall, index: number, tools: string[]): string | undefined {
  if (!tools.includes(name)) return `There is no tool "${name}". ${didYouMean(name, tools) ?? ''}`.trim();
  if (!isObject(input)) return 'The arguments must be a JSON object.';
  return index < MOST_CALLS_A_TURN ? undefined : `Not run: a turn may make at most ${MOST_CALLS_A_TURN} calls.`;
}

function afterCalls(loop: Loop, { turn, messages, calls = [], called }: Progress): TaskResult {
  const results = calls.map((call, index): [ToolCall, ChildResult] => [
    call,
    own(loop.context.children, callId(turn, index)) ?? {
      status: 'failed',
      output: null,
      reason: refusalOf(call, index, loop.tools),
    },
  ]);
  const succeeded = results.filter(([, result]) => result.status === 'succeeded').map(([call]) => call.name);
  const { config } = loop.context.services;
  const shown = results.map(([call, result]) => resultMessage(call, result, isMcpTool(call.name, config)));
  return nextTurn(loop, {
    turn,
    messages: withLatestImages([...messages, ...shown]),
    called: [...new Set([...called, ...succeeded])],
  });
}

function startCalls(loop: Loop, progress: Progress, calls: ToolCall[]): TaskResult {
  const { retry, timeout } = loop.context.task;
  // Reads go together. Once a write is among them, the model's order is kept.
  const inOrder = calls.some((call) => own(loop.catalog.tools, call.name)?.writes);
  const tasks: Task[] = [];
  for (const [index, call] of calls.entries()) {
    if (refusalOf(call, index, loop.tools) !== undefined) continue;
    const dependsOn = inOrder ? tasks.slice(-1).map((task) => task.taskId) : [];
    tasks.push({
      taskId: callId(progress.turn, index),
      parent: turnId(progress.turn),
      type: 'tool',
      tool: call.name,
      inputs: call.input as JsonObject,
      dependsOn,
      // A task's own `retry` would permit repeating a failed write, which the agent's `retry` was not written to allow.
      retry: own(loop.catalog.tools, call.name)?.idempotent ? retry : undefined,
      timeout,
    });
  }
  if (tasks.length === 0) return afterCalls(loop, { ...progress, calls });
  return {
    expand: { plan: { tasks }, literal: true, tolerateFailures: true },
    memo: { ...progress, calls } as JsonObject,
  };
}

function afterTurn(loop: Loop, progress: Progress): TaskResult {
  const { children, inputs } = loop.context;
  const reply = own(children, turnId(progress.turn))?.output;
  const { text = '', toolCalls = [], truncated, ...state } = (isObject(reply) ? reply : {}) as TurnOutput;
  if (truncated) {
    throw new PlanwrightError('output-limit', "The agent's answer was cut off.", {
      hint: "Raise the agent's maxTokens.",
    });
  }
  const messages: ChatMessage[] = [...progress.messages, { role: 'assistant', content: text, toolCalls, ...state }];
  if (toolCalls.length > 0) return startCalls(loop, { ...progress, messages }, toolCalls);

  const owed = (inputs.mustCall ?? []).filter((name) => !progress.called.includes(name)).join(', ');
  if (!owed) return { output: text };
  const reminder = `You have not made a successful call to ${owed}. Saying so does not do it: make the call.`;
  if (messages.some((message) => message.role === 'user' && message.content === reminder)) {
    throw new PlanwrightError('tool-not-called', `The agent answered twice without a successful call to ${owed}.`, {
      hint: 'Make the call a `tool` task of its own, or choose a stronger model.',
    });
  }
  return nextTurn(loop, { ...progress, messages: [...messages, { role: 'user', content: reminder }] });
}

/** `agent` is absent for an unnamed agent, whose tools are those that the task lists. */
export async function runModelAgent(context: AgentContext, agent: AgentConfig | undefined): Promise<TaskResult> {
  const { task, inputs, constraints, services, memo } = context;
  const catalog = await services.catalog({ tasks: [{ ...task, inputs: { tools: inputs.tools ?? [] } }] });
  const tools = expandTools((agent ? agent.tools : inputs.tools) ?? [], catalog.tools).filter(
    (tool) =>
      matchesAny(inputs.tools ?? ['*'], tool) && violations({ type: 'tool', tool }, constraints, catalog).length === 0,
  );
  const lacking = inputs.mustCall?.find((name) => !tools.includes(name));
  if (lacking !== undefined) {
    throw new PlanwrightError(
      'unknown-tool',
      `The agent must call "${lacking}", which is not among the tools that it may use.`,
      {
        hint: didYouMean(lacking, tools) ?? "Add it to the agent's tools.",
      },
    );
  }
  const loop = { context, agent: agent ?? {}, catalog, tools };
  if (!isObject(memo))
    return nextTurn(loop, { turn: 0, messages: [{ role: 'user', content: briefOf(context) }], called: [] });
  const progress = memo as Progress;
  return progress.calls ? afterCalls(loop, progress) : afterTurn(loop, progress);
}
