// The pages of one run.
import { z } from 'zod';
import { summaryOf } from '../../src/client/list.js';
import type { RunEvent } from '../../src/contract/record.js';
import { writeCsv } from '../../src/plan/csv.js';
import { writeJson } from '../../src/plan/json-text.js';
import { AUDIT_COLUMNS, auditRow } from '../../src/views/record.js';
import { count, run } from '../fields.js';
import { operation } from '../operation.js';
import { audit } from '../record.js';
import { offset, PAGE, search } from './lists.js';
import { Moment } from './moment.js';
import { reviewOf, versionOf } from './plans.js';

const SHOWN_WAITS = 5;

export const overview = operation({
  description: "A run's status, without what grows with its size.",
  role: 'viewer',
  input: z.strictObject({ run }),
  async handle(input, context) {
    const moment = await Moment.of(input.run, context);
    const { tasks: _, answers: _a, record: _r, outputs, outputsRef, waiting, ...status } = await moment.status();
    const hasOutputs = outputsRef !== undefined || Object.keys(outputs).length > 0;
    const { goal, startedAt, endedAt } = summaryOf(moment.execution);
    return {
      ...status,
      goal: status.goal || goal,
      waiting: waiting.slice(0, SHOWN_WAITS),
      outputs: hasOutputs ? await moment.value(outputsRef ?? { value: outputs }) : undefined,
      startedAt,
      endedAt,
      temporalUrl: moment.run.url,
    };
  },
});

export const review = operation({
  description: "A version of a run's plan in plain words, with how it differs from the one that it revises.",
  role: 'viewer',
  input: z.strictObject({ run, version: count.optional() }),
  async handle(input, context) {
    const moment = await Moment.of(input.run, context);
    const version = await versionOf(moment, input.version);
    return version ? reviewOf(moment, version) : null;
  },
});

export const planFile = operation({
  description: "A version of a run's plan, as the text of a plan file.",
  role: 'viewer',
  input: z.strictObject({ run, version: count.optional() }),
  async handle(input, context) {
    return { text: writeJson(await (await Moment.of(input.run, context)).run.plan(input.version), 2) };
  },
});

function holds({ taskId, item, target, actor, comment, type, outcome }: RunEvent, wanted: string): boolean {
  return [taskId, item, target, actor?.name, comment, type, outcome].join(' ').toLowerCase().includes(wanted);
}

export const events = operation({
  description: "A page of a run's record, the newest first.",
  role: 'viewer',
  input: z.strictObject({ run, only: z.enum(['writes', 'people']).optional(), search, offset }),
  async handle({ run: id, only, search: words = '', offset: from }, context) {
    const moment = await Moment.of(id, context);
    const wanted = words.trim().toLowerCase();
    const found = (await moment.events())
      .filter(({ type, actor }) => !only || (only === 'writes' ? type === 'write' : actor !== undefined))
      .filter((event) => wanted === '' || holds(event, wanted));
    const page = found.toReversed().slice(from, from + PAGE);
    const items = page.map(async ({ data, before, ...event }) => {
      const isShown = event.type === 'edited' || event.type === 'approved';
      return { ...event, data: await moment.value(isShown ? data : undefined), before: await moment.value(before) };
    });
    return { items: await Promise.all(items), total: found.length };
  },
});

export const auditFile = operation({
  description: "A run's whole record, as the text of a file.",
  role: 'viewer',
  input: z.strictObject({ run, format: z.enum(['csv', 'jsonl']) }),
  async handle({ run: id, format }, context) {
    const { events: all } = await audit.handle({ run: id }, context);
    if (format === 'jsonl') return { text: all.map((event) => `${writeJson(event)}\n`).join('') };
    // Without the mark, Excel reads a file that is opened by a double click in a legacy encoding.
    return { text: `\uFEFF${writeCsv(all.map(auditRow), { columns: AUDIT_COLUMNS })}` };
  },
});
