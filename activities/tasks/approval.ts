import type { TaskHandler } from './handler.js';

export const approval: TaskHandler<'approval'> = ({ id, task, inputs, approval: answer }) => {
  if (answer)
    return { output: { by: answer.by.join(', ') || null, comment: answer.comment ?? null, data: answer.data } };
  const { prompt = task.description ?? task.name ?? `Approve "${id}"?`, expiresIn = task.timeout, ...rest } = inputs;
  return { ask: { reason: 'approval', prompt, expiresIn, ...rest, editable: true } };
};
