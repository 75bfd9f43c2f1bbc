import { referencesIn } from '../../src/plan/expressions/index.js';
import type { TaskHandler } from './handler.js';

export const http: TaskHandler<'http'> = async ({ task, inputs, services, signal, idempotencyKey, attempt }) => {
  const { sendRequest } = await import('../../src/adapters/http/index.js');
  const { method = 'GET', headers = {} } = inputs;
  const repeated = task.idempotent === true && attempt > 1;
  const secrets = { all: referencesIn(task.inputs).secrets, inBody: referencesIn(task.inputs?.['body']).secrets };
  const request = { ...inputs, method, headers, idempotencyKey, repeated, secrets, signal };
  return { output: await sendRequest(request, services) };
};
