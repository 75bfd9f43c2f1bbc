import { literal } from '../../../plan/expressions/index.js';
import { member } from '../../../plan/expressions/syntax.js';
import type { JsonObject } from '../../../plan/json.js';
import type { Task } from '../../../plan/schema.js';
import type { Goal } from '../planner.js';

export interface AgentStep {
  id: string;
  goal: string;
  tools: string[];
  dependsOn: string[];
}

/** An agent is given the run's inputs and the answers of the steps that it follows. */
export function agentTask({ id, goal: own, tools, dependsOn }: AgentStep, goal: Goal, settings: JsonObject): Task {
  const context = Object.fromEntries([
    ...(own === goal.text ? [] : [['overall goal', literal(goal.text)]]),
    ...Object.keys(goal.inputs).map((name) => [name, `\${{ ${member('inputs', name)} }}`]),
    ...dependsOn.map((step) => [`result of ${step}`, `\${{ ${member('tasks', step)}.output }}`]),
  ]);
  return {
    taskId: id,
    type: 'agent',
    inputs: { goal: literal(own), ...(Object.keys(context).length > 0 && { context }), tools, ...settings },
    ...(dependsOn.length > 0 && { dependsOn }),
  };
}
