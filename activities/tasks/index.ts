import type { TaskType } from '../../src/plan/schema.js';
import { agent } from './agent.js';
import { approval } from './approval.js';
import { decision } from './decision.js';
import type { TaskContext, TaskHandler, TaskResult } from './handler.js';
import { http } from './http.js';
import { llm } from './llm.js';
import { script } from './script.js';
import { tool } from './tool.js';
import { workflow } from './workflow.js';

export const HANDLERS: { [T in TaskType]: TaskHandler<T> } = {
  llm,
  tool,
  script,
  http,
  sql: async ({ inputs: { connection, query, params = [] }, services, signal }) => ({
    output: await services.databases.query(connection, { text: query, params }, signal),
  }),
  workflow,
  approval,
  agent,
  decision,
  // The scheduler skips the branch that the result does not choose.
  conditional: ({ inputs }) => ({ output: { result: inputs.if } }),
};

export function handle(context: TaskContext): Promise<TaskResult> | TaskResult {
  return (HANDLERS[context.task.type] as TaskHandler<TaskType>)(context);
}
