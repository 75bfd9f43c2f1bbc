// The messages that a run takes. Each gives the run's verdict.
import { z } from 'zod';
import { valueOf } from '../src/plan/failure.js';
import { json, jsonObject, type Plan } from '../src/plan/schema.js';
import type { AnswerReceipt } from '../src/contract/status.js';
import { by, dollars, type PlanSource, revisedPlan, run } from './fields.js';
import { type Context, findRun, operation } from './operation.js';
import type { Run } from './runs.js';

export type Receipt = AnswerReceipt & { id: string };

const message = z.strictObject({
  run,
  by,
  answerId: z.string().optional().describe('Your own name for this message, so that a repeat is not applied twice.'),
});

const gateAnswer = message.extend({
  task: z.string().optional().describe('The gate. It may be left out when `gate` is given.'),
  comment: z.string().optional().describe('Why.'),
  data: json.optional().describe("An edited payload, or a decision's choice."),
  gate: z.string().optional().describe('The token of the opening of the gate that you looked at.'),
});

export const approve = operation({
  description: 'Approve a gate; the plan review is the gate "plan".',
  role: 'approver',
  input: gateAnswer.extend({
    redo: z.boolean().optional().describe('On the review of a revision: do again what it lists as done.'),
  }),
  personOnly: true,
  handle: (input, context) => send(input, context, (to, { task, ...answer }) => to.approve(task, answer)),
});

export const reject = operation({
  description: 'Reject a gate; the plan review is the gate "plan".',
  role: 'approver',
  input: gateAnswer,
  personOnly: true,
  handle: (input, context) => send(input, context, (to, { task, ...answer }) => to.reject(task, answer)),
});

export const resolve = operation({
  description: 'Settle a manual retry, or a write whose outcome is unknown.',
  role: 'operator',
  input: message.extend({
    task: z.string(),
    action: z.enum(['retry', 'done', 'skip']).describe('Run it again, say that it took effect, or go on without it.'),
    output: json.optional().describe('If it is done, the output that it would have given.'),
  }),
  personOnly: true,
  handle: (input, context) => send(input, context, (to, { task, action, ...more }) => to.resolve(task, action, more)),
});

export const budget = operation({
  description: "Change a run's budget.",
  role: 'operator',
  input: message.extend({ budgetUsd: dollars.describe('The new budget, with what is already spent.') }),
  personOnly: true,
  handle: (input, context) => send(input, context, (to, { budgetUsd, ...more }) => to.budget(budgetUsd, more)),
});

export const replan = operation({
  description: "Revise a run's plan, keeping its finished work.",
  role: 'operator',
  input: message.extend({
    reason: z.string().describe('What has changed.'),
    trigger: z.enum(['external-event', 'policy-change']).optional().describe('What kind of change it is.'),
    goal: z.string().optional().describe('A new goal.'),
    constraints: jsonObject.optional().describe('A change of policy, which can only tighten.'),
    ...revisedPlan,
  }),
  // A new plan could go round a gate.
  personOnly: true,
  async handle({ file, plan: written, ...input }, context) {
    const plan = await readRevision({ file, plan: written }, context);
    return send(input, context, (to, more) => to.replan({ ...more, plan }));
  },
});

export const pause = operation({
  description: 'Start no more tasks; those that are running finish.',
  role: 'operator',
  input: message,
  // An assistant that may not answer for a person may not sign for one either.
  personOnly: ['by'],
  handle: (input, context) => send(input, context, (to, more) => to.pause(more)),
});

export const resume = operation({
  description: 'Continue a paused run.',
  role: 'operator',
  input: message,
  personOnly: ['by'],
  handle: (input, context) => send(input, context, (to, more) => to.resume(more)),
});

export const cancel = operation({
  description: 'Stop a run and its tasks.',
  role: 'operator',
  input: z.strictObject({ run, by }),
  personOnly: ['by'],
  handle: (input, context) => send(input, context, (to, more) => to.cancel(more)),
});

/** Finds the run, and puts the caller's name to the message unless it has one. */
async function send<Input extends { run: string; by?: string }>(
  { run: id, ...fields }: Input,
  context: Context,
  deliver: (to: Run, fields: Omit<Input, 'run'>) => Promise<AnswerReceipt>,
): Promise<Receipt> {
  return { id, ...(await deliver(await findRun(context, id), { ...fields, by: fields.by ?? context.caller })) };
}

export async function readRevision(source: PlanSource, context: Context): Promise<Plan | undefined> {
  if ((source.file ?? source.plan) === undefined) return undefined;
  return valueOf(await (await import('./request.js')).readPlanSource(source, context));
}
