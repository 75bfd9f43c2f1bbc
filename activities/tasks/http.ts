import type { TaskHandler } from './handler.js';

export const http: TaskHandler<'http'> = async ({ task, inputs, services, signal, idempotencyKey, attempt }) => {
  const { sendRequest } = await import('../../src/adapters/http/index.js');
  const { method = 'GET', headers = {} } = inputs;
  const repeated = task.idempotent === true && attempt > 1;
  return { output: await sendRequest({ ...inputs, method, headers, idempotencyKey, repeated, signal }, services) };
};
