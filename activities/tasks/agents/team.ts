// Delegation and teams. Each member is a child task that names its agent, so that agent's limits and gates apply to it.
import { startOf } from '../../../src/plan/characters.js';
import { chooseAgent } from '../../../src/engine/delegation.js';
import { asText, isObject, type JsonObject, own } from '../../../src/plan/json.js';
import type { Task } from '../../../src/plan/schema.js';
import type { TaskResult } from '../handler.js';
import type { AgentContext } from './brief.js';

const MERGE_ID = 'merge';

type Member = { taskId: string; agent: string };

function childOf({ task }: AgentContext, member: Member, inputs: Partial<JsonObject>): Task {
  const { retry, timeout, idempotent, complexity, estimate } = task;
  const given = Object.fromEntries(Object.entries(inputs).filter(([, value]) => value !== undefined)) as JsonObject;
  return { ...member, type: 'agent', inputs: given, retry, timeout, idempotent, complexity, estimate };
}

async function assign(context: AgentContext): Promise<TaskResult> {
  const { services, constraints } = context;
  const { agents, capability, merge: _, ...shared } = context.inputs;
  const catalog = await services.catalog({ tasks: [] });
  const members: Member[] = [];
  const tasks = (agents ?? [{ capability }]).map((entry, index) => {
    const part: { agent?: string; capability?: string; goal?: string } =
      typeof entry === 'string' ? { agent: entry } : entry;
    const agent =
      part.agent ??
      chooseAgent(part.capability ?? capability ?? '*', catalog, constraints, services.config.delegation).name;
    const name = startOf(agent.replace(/[^\p{L}\p{N}_-]|^-/gu, '_'), 100);
    const taken = name === MERGE_ID || members.some((member) => member.taskId === name);
    const member = { taskId: taken ? `${name}.${index + 1}` : name, agent };
    members.push(member);
    const goal =
      part.goal === undefined ? shared.goal : `${part.goal}\n\nThis is your part of a larger goal: ${shared.goal}`;
    return childOf(context, member, { ...shared, goal });
  });
  return { expand: { plan: { tasks }, literal: true }, memo: { members } };
}

export async function runTeam(context: AgentContext): Promise<TaskResult> {
  const { inputs, memo, children } = context;
  if (!isObject(memo)) return assign(context);
  const answerOf = (taskId: string): string => asText(own(children, taskId)?.output ?? '');
  if (memo['merging']) return { output: answerOf(MERGE_ID) };

  const answers = (memo['members'] as Member[]).map(({ taskId, agent }) => ({ agent, answer: answerOf(taskId) }));
  const { merge = inputs.agents ? 'list' : 'concat' } = inputs;
  if (merge === 'list') return { output: answers };
  if (merge === 'concat') return { output: answers.map(({ answer }) => answer).join('\n\n') };
  const goal = `Several agents worked on a goal, and their answers are in the context. Join them into one answer.\n\nThe goal: ${inputs.goal}`;
  const merger = childOf(context, { taskId: MERGE_ID, agent: merge }, { goal, context: answers, cwd: inputs.cwd });
  return { expand: { plan: { tasks: [merger] }, literal: true }, memo: { merging: true } };
}
