import type { CallContext, HandOver } from '../../src/adapters/define-tool.js';
import { isAgentsCall } from './agents/loop.js';
import type { TaskHandler } from './handler.js';

export const tool: TaskHandler<'tool'> = async (given) => {
  const { id, runId, task, inputs, services, signal, idempotencyKey, attempt, memo, children } = given;
  const { workspace, secret } = services;
  let handed: HandOver | undefined;
  const context: CallContext = {
    signal,
    idempotencyKey,
    runId,
    taskId: id,
    attempt,
    workspace,
    secret,
    forModel: isAgentsCall(task),
    cwd: given.cwd,
    resumed: children && { memo: memo as HandOver['memo'], results: children },
    handOver(work) {
      handed = work;
      return null;
    },
  };
  const output = await services.tools.call(task.tool ?? '', inputs, context);
  if (!handed) return { output };
  const { tasks, tolerateFailures } = handed;
  return { expand: { plan: { tasks }, literal: true, tolerateFailures }, memo: handed.memo };
};
