// The fields of the main replies that a client can count on, for the OpenAPI document. A reply may have more.
import { z } from 'zod';
import type { Verdict } from '../src/contract/status.js';
import { VERDICT_STATUS } from './replies.js';

const text = z.string();
const maybe = text.optional();
const number = z.number();
const names = z.array(text).optional();
const state = z.enum(['planning', 'running', 'waiting', 'paused', 'cancelling', 'succeeded', 'failed', 'cancelled']);
const error = z.looseObject({ code: text, message: text, hint: maybe });
const stored = z
  .union([z.object({ value: z.unknown() }), z.object({ blob: text, bytes: number })])
  .describe('A large value is given as a blob, which /runs/{id}/values/{blob} reads.');

const question = z.looseObject({
  taskId: text,
  reason: text,
  message: maybe,
  gate: maybe.describe('The token to send back with the answer.'),
  data: stored.optional(),
  options: names,
  approvers: names,
  barred: maybe,
  quorum: number.optional(),
  votes: names,
});

const event = z.looseObject({
  seq: number,
  time: text,
  type: text,
  taskId: maybe,
  actor: z.object({ name: text, verified: z.boolean() }).optional(),
  comment: maybe,
});

const run = z.looseObject({ id: text, state, goal: text, spentUsd: number });

export const RESULTS = {
  Started: z.looseObject({ id: text, attached: z.boolean().optional().describe('It had been started before.') }),
  Runs: z.array(run.extend({ waiting: number, startedAt: text, endedAt: maybe })),
  Status: run.extend({
    version: number,
    budgetUsd: number,
    counts: z.record(text, number),
    tasks: z.array(z.looseObject({ taskId: text, status: text, attempts: number })),
    waiting: z.array(question),
    outputs: z.record(text, z.unknown()),
    error: error.optional(),
  }),
  Inbox: z.looseObject({ items: z.array(question.extend({ runId: text })), total: number }),
  Event: event,
  Audit: z.looseObject({ events: z.array(event), total: number }),
  Receipt: z.looseObject({
    id: text,
    verdict: z.enum(Object.keys(VERDICT_STATUS) as Verdict[]),
    answerId: maybe,
    taskId: maybe,
    message: maybe,
  }),
  Failure: z.looseObject({ ok: z.literal(false), error, diagnostics: z.array(error) }),
};
