// A small catalogue with round prices, and plans written as a user would write them.
import type { Catalog, ToolInfo } from '../../src/engine/catalog.js';
import { linkPlan } from '../../src/engine/graph/index.js';
import { planSchema } from '../../src/plan/schema.js';

export const toolInfo = (name: string, more: Partial<ToolInfo> = {}): ToolInfo => ({
  name,
  description: '',
  inputSchema: { type: 'object' },
  writes: false,
  idempotent: true,
  ...more,
});

export function catalogWith(more: Partial<Catalog> = {}): Catalog {
  return {
    agents: {},
    connections: {},
    secrets: [],
    allow: { scripts: true, hosts: ['*'], workflows: [] },
    constraints: {},
    rates: { cpuHour: 0, memoryGbHour: 0, storageGb: 0, networkGb: 0, approval: 0 },
    ...more,
    tools: { echo: toolInfo('echo', { pure: true, local: true }), ...more.tools },
    models: { default: { name: 'default', id: 'large', price: { input: 10, output: 100 } }, ...more.models },
  };
}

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

export const statuses = ({ tasks }: { tasks: { taskId: string; status: string }[] }) =>
  Object.fromEntries(tasks.map(({ taskId, status }) => [taskId, status]));
