// The agent loop as a task: each turn and each tool call is a child task, so the budget, the policy's
// gates and the record of finished work cover them as they cover any other.
import { expandTools } from '../../../src/adapters/catalog.js';
import type { AgentConfig } from '../../../src/adapters/config/schema.js';
import { isMcpTool, shownToModel } from '../../../src/adapters/mcp/convert.js';
import { afterCalls, afterTurn, type Move, type Progress, tell } from '../../../src/engine/agent/loop.js';
import type { CallResult } from '../../../src/engine/agent/results.js';
import { type Catalog, matchesAny } from '../../../src/engine/catalog.js';
import { violations } from '../../../src/engine/constraints.js';
import { DEFAULTS } from '../../../src/plan/defaults.js';
import { PlanwrightError } from '../../../src/plan/failure.js';
import { asText, isObject, type JsonObject, own } from '../../../src/plan/json.js';
import type { Task } from '../../../src/plan/schema.js';
import { didYouMean } from '../../../src/plan/suggest.js';
import type { ToolCall } from '../../../src/plan/chat.js';
import type { TaskResult } from '../handler.js';
import { type AgentContext, briefOf } from './brief.js';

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

function startTurn({ context, agent, tools }: Loop, progress: Progress): TaskResult {
  const { task, inputs } = context;
  const { turn, messages, called } = progress;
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

function startCalls(loop: Loop, progress: Progress, calls: [number, ToolCall][]): TaskResult {
  const { retry, timeout } = loop.context.task;
  // Reads go together. Once a write is among them, the model's order is kept.
  const inOrder = calls.some(([, call]) => own(loop.catalog.tools, call.name)?.writes);
  const tasks: Task[] = [];
  for (const [index, call] of calls) {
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
  return {
    expand: { plan: { tasks }, literal: true, tolerateFailures: true, cwd: loop.context.inputs.cwd },
    memo: progress as JsonObject,
  };
}

function callResult({ children, services }: AgentContext, id: string, tool: string): CallResult | undefined {
  const child = own(children, id);
  if (!child) return undefined;
  if (child.status !== 'succeeded') return { error: child.reason ?? `The call was ${child.status}.` };
  return isMcpTool(tool, services.config) ? shownToModel(child.output) : { text: asText(child.output), images: [] };
}

function nextMove({ context, agent, tools }: Loop): Move {
  const { inputs, memo, children } = context;
  const maxTurns = Math.min(inputs.maxTurns ?? agent.maxTurns ?? DEFAULTS.agentTurns, agent.maxTurns ?? Infinity);
  const rules = { tools, maxTurns, mustCall: inputs.mustCall };
  if (!isObject(memo)) return tell(rules, briefOf(context));
  const progress = memo as Progress;
  if (progress.calls)
    return afterCalls(rules, progress, ({ name }, index) => callResult(context, callId(progress.turn, index), name));
  const reply = own(children, turnId(progress.turn))?.output;
  return afterTurn(rules, progress, isObject(reply) ? reply : {});
}

/** `agent` is absent for an unnamed agent, whose tools are those that the task lists. */
export async function runModelAgent(context: AgentContext, agent: AgentConfig | undefined): Promise<TaskResult> {
  const { task, inputs, constraints, services } = context;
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
  const move = nextMove(loop);
  if (move.kind === 'answer') return { output: move.text };
  return move.kind === 'ask' ? startTurn(loop, move.progress) : startCalls(loop, move.progress, move.calls);
}
