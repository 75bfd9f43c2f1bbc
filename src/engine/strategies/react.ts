import { agentTask } from '../planner/model/agent-task.js';
import { offeredTools } from '../planner/model/offer.js';
import { modelFor, planOf } from '../planner/model/write.js';
import type { Planner } from '../planner/planner.js';

const TURNS = { simple: 8, medium: 16, complex: 32 };

/**
 * Plans nothing ahead: one agent reasons, acts and observes. Each turn and each call becomes a task of the run, so it
 * is durable, metered and gated like any other. The review shows which tools the agent may call.
 */
export const reactPlanner: Planner = {
  name: 'react',
  create(goal, context) {
    const { info } = modelFor(goal, context);
    const tools = offeredTools(goal, context.catalog).map((tool) => tool.name);
    const step = { id: 'answer', goal: goal.text, tools, dependsOn: [] };
    const task = agentTask(step, goal, { model: info.name, maxTurns: TURNS[goal.analysis.complexity] });
    return { plan: planOf(goal, [task]), writtenBy: info.id, final: true };
  },
};
