// What has happened in a run, and what is still asked of people.
import { z } from 'zod';
import type { RunEvent } from '../src/contract/record.js';
import type { Waiting } from '../src/contract/status.js';
import type { Stored } from '../src/contract/stored.js';
import * as fields from './fields.js';
import { findRun, operation, runsOf } from './operation.js';
import type { Run } from './runs.js';

const INBOX_PAGE = 50;

const { count, latestRun } = fields;
const position = z.number().int().nonnegative();
const after = position.optional().describe('Only the events that follow the one with this `seq`.');

export const audit = operation({
  description: "Show a run's record: every write, answer and revision, with who and when.",
  role: 'viewer',
  input: z.strictObject({ run: latestRun, after, limit: count.optional().describe('The most events to give.') }),
  async handle({ run: id, after: seen = 0, limit }, context) {
    const run = await findRun(context, id);
    const all = await run.audit();
    const page = all.filter(({ seq }) => seq > seen).slice(0, limit);
    const events: RunEvent[] = [];
    for (const event of page) events.push(await withEdit(run, event));
    return { events, total: all.length };
  },
});

export const watch = operation({
  description: "Follow a run's record as it grows. The `seq` of the last event is the `after` with which to go on.",
  role: 'viewer',
  input: z.strictObject({ run: latestRun, after }),
  async handle(input, context) {
    const run = await findRun(context, input.run);
    async function* events(signal: AbortSignal): AsyncGenerator<RunEvent> {
      for await (const event of run.events({ after: input.after, signal })) yield withEdit(run, event);
    }
    return { run, events };
  },
});

export const inbox = operation({
  description: 'List the open questions of every run, or of one.',
  role: 'viewer',
  input: z.strictObject({
    run: z.string().optional().describe("Only this run's."),
    limit: count.optional().describe(`How many (default: ${INBOX_PAGE}).`),
    task: z.string().optional().describe("With `run`: only this task's."),
    offset: fields.offset,
  }),
  async handle({ run: runId, task: taskId, limit = INBOX_PAGE, offset }, context) {
    if (runId !== undefined) {
      const { items, total } = await (await findRun(context, runId)).questions({ limit, offset, taskId });
      return { items: items.map((question) => ({ runId, ...question })), total };
    }
    if (await context.hasNoRuns()) return { items: [], total: 0 };
    return (await runsOf(context)).inbox({ limit, offset });
  },
});

/** The question with its data, and the data before an edit, read from the store. */
export async function withData(run: Run, question: Waiting): Promise<Waiting> {
  const { data, edit } = question;
  return {
    ...question,
    data: await inline(run, data),
    edit: edit && { ...edit, before: await inline(run, edit.before) },
  };
}

/** What a person changed belongs in an export, which may outlive the store. */
async function withEdit(run: Run, event: RunEvent): Promise<RunEvent> {
  if (event.type !== 'edited') return event;
  return { ...event, data: await inline(run, event.data), before: await inline(run, event.before) };
}

async function inline(run: Run, stored: Stored | undefined): Promise<Stored | undefined> {
  return stored && { value: await run.load(stored) };
}
