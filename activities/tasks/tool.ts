import { isAgentsCall } from './agents/loop.js';
import type { TaskHandler } from './handler.js';

export const tool: TaskHandler<'tool'> = async ({
  id,
  runId,
  task,
  inputs,
  services,
  signal,
  idempotencyKey,
  attempt,
}) => {
  const { workspace, secret } = services;
  const context = {
    signal,
    idempotencyKey,
    runId,
    taskId: id,
    attempt,
    workspace,
    secret,
    forModel: isAgentsCall(task),
  };
  return { output: await services.tools.call(task.tool ?? '', inputs, context) };
};
