import type { TaskType } from '../../src/plan/schema.js';
import { agent } from './agent.js';
import { approval } from './approval.js';
import { conditional } from './conditional.js';
import { decision } from './decision.js';
import type { TaskContext, TaskHandler, TaskResult } from './handler.js';
import { http } from './http.js';
import { llm } from './llm.js';
import { script } from './script.js';
import { sql } from './sql.js';
import { tool } from './tool.js';
import { workflow } from './workflow.js';

const HANDLERS: { [T in TaskType]: TaskHandler<T> } = {
  llm,
  tool,
  script,
  http,
  sql,
  workflow,
  approval,
  agent,
  decision,
  conditional,
};

export function handle(context: TaskContext): Promise<TaskResult> | TaskResult {
  return (HANDLERS[context.task.type] as TaskHandler<TaskType>)(context);
}
