import { withLongsOf } from '../../src/plan/long-integer.js';
import type { TaskHandler } from './handler.js';

export const approval: TaskHandler<'approval'> = ({ id, task, inputs, approval: answer }) => {
  if (answer) {
    const data = withLongsOf(inputs.data, answer.data);
    return { output: { by: answer.by.join(', ') || null, comment: answer.comment ?? null, data } };
  }
  const { prompt = task.description ?? task.name ?? `Approve "${id}"?`, expiresIn = task.timeout, ...rest } = inputs;
  return { ask: { reason: 'approval', prompt, expiresIn, ...rest, editable: true } };
};
