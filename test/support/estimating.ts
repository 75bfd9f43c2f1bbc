// Plans written as a user would write them.
import { linkPlan } from '../../src/engine/graph/index.js';
import { planSchema } from '../../src/plan/schema.js';

export const planOf = (tasks: object[], more = {}) => linkPlan(planSchema.parse({ tasks, ...more }));

export const echo = (taskId: string, more = {}) => ({ taskId, type: 'tool', tool: 'echo', ...more });

export const lasting = (taskId: string, duration: number, more = {}) =>
  echo(taskId, { estimate: { duration }, ...more });

export const llm = (taskId: string, inputs = {}, more = {}) => ({
  taskId,
  type: 'llm',
  inputs: { prompt: 'x'.repeat(400), maxTokens: 1000, ...inputs },
  ...more,
});
