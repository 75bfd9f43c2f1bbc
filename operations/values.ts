// What a caller with no access to the store needs of it. Commands and assistants have no use for these.
import { z } from 'zod';
import type { TaskRecord } from '../src/contract/status.js';
import { count, offset, run } from './fields.js';
import { findRun, operation } from './operation.js';

const TASKS_PAGE = 1000;

export const value = operation({
  description: 'Read a value that a question, an event or a status gives as a blob.',
  role: 'viewer',
  input: z.strictObject({ run, blob: z.string().regex(/^[\da-f]{64}$/, 'expected the name of a blob') }),
  async handle({ run: id, blob }, context) {
    const [found, { store, redact }] = await Promise.all([findRun(context, id), context.services()]);
    await found.outline();
    // The client gives a long integer as text, and is needed only for a blob that a worker alone has.
    return { value: redact(await store.get(blob).catch(() => found.load({ blob, bytes: 0 }))) };
  },
});

export const tasks = operation({
  description: 'List the tasks and items of a run that have begun, by id.',
  role: 'viewer',
  input: z.strictObject({ run, limit: count.optional().describe(`How many (default: ${TASKS_PAGE}).`), offset }),
  async handle({ run: id, limit = TASKS_PAGE, offset: from = 0 }, context) {
    const all: TaskRecord[] = [];
    for await (const { memo: _, ...record } of (await findRun(context, id)).records()) all.push(record);
    all.sort((a, b) => (a.taskId < b.taskId ? -1 : 1));
    return { items: all.slice(from, from + limit), total: all.length };
  },
});
