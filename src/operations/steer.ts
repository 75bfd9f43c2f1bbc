// The messages that a run takes. Each gives the run's verdict.
import { z } from 'zod';
import type { Run } from '../../client.js';
import { valueOf } from '../plan/failure.js';
import { json, jsonObject, type Plan } from '../plan/schema.js';
import type { AnswerReceipt } from '../run/status.js';
import { dollars, type PlanSource, planSource, run } from './fields.js';
import { type Context, findRun, type Operation, operation } from './operation.js';

export type Receipt = AnswerReceipt & { id: string };

const by = z.string().optional().describe('Who answers (default: you).');

const gateAnswer = z.strictObject({
  run,
  task: z.string().optional().describe('The gate. It may be left out when `gate` is given.'),
  by,
  comment: z.string().optional().describe('Why.'),
  data: json.optional().describe("An edited payload, or a decision's choice."),
  gate: z.string().optional().describe('The token of the opening of the gate that you looked at.'),
});

export const approve = operation({
  description: 'Approve a gate; the plan review is the gate "plan".',
  role: 'approver',
  input: gateAnswer,
  personOnly: true,
  handle: ({ run: id, task, ...answer }, context) =>
    send(context, id, (to) => to.approve(task, { ...answer, by: answer.by ?? context.caller })),
});

export const reject = operation({
  description: 'Reject a gate; the plan review is the gate "plan".',
  role: 'approver',
  input: gateAnswer,
  personOnly: true,
  handle: ({ run: id, task, ...answer }, context) =>
    send(context, id, (to) => to.reject(task, { ...answer, by: answer.by ?? context.caller })),
});

export const resolve = operation({
  description: 'Settle a manual retry, or a write whose outcome is unknown.',
  role: 'operator',
  input: z.strictObject({
    run,
    task: z.string(),
    action: z.enum(['retry', 'done', 'skip']).describe('Run it again, say that it took effect, or go on without it.'),
    output: json.optional().describe('If it is done, the output that it would have given.'),
    by,
  }),
  personOnly: true,
  handle: ({ run: id, task, action, ...more }, context) =>
    send(context, id, (to) => to.resolve(task, action, { ...more, by: more.by ?? context.caller })),
});

export const budget = operation({
  description: "Change a run's budget.",
  role: 'operator',
  input: z.strictObject({ run, budgetUsd: dollars.describe('The new budget, with what is already spent.') }),
  personOnly: true,
  handle: ({ run: id, budgetUsd }, context) => send(context, id, (to) => to.budget(budgetUsd)),
});

export const replan = operation({
  description: "Revise a run's plan, keeping its finished work.",
  role: 'operator',
  input: z.strictObject({
    run,
    reason: z.string().describe('What has changed.'),
    goal: z.string().optional().describe('A new goal.'),
    constraints: jsonObject.optional().describe('A change of policy, which can only tighten.'),
    file: planSource.shape.file.describe('The file of a revised plan of your own.'),
    plan: planSource.shape.plan.describe('A revised plan of your own, as YAML text or as an object.'),
  }),
  // A new plan could go round a gate.
  personOnly: true,
  async handle({ run: id, file, plan: written, ...message }, context) {
    const plan = await readRevision({ file, plan: written }, context);
    return send(context, id, (to) => to.replan({ ...message, plan }));
  },
});

export const pause = control('pause', 'Start no more tasks; those that are running finish.');
export const resume = control('resume', 'Continue a paused run.');
export const cancel = control('cancel', 'Stop a run and its tasks.');

function control(
  verb: 'pause' | 'resume' | 'cancel',
  description: string,
): Operation<z.ZodObject<{ run: typeof run }, z.core.$strict>, Receipt> {
  return operation({
    description,
    role: 'operator',
    input: z.strictObject({ run }),
    handle: ({ run: id }, context) => send(context, id, (to) => to[verb]()),
  });
}

async function send(context: Context, id: string, message: (to: Run) => Promise<AnswerReceipt>): Promise<Receipt> {
  return { id, ...(await message(await findRun(context, id))) };
}

export async function readRevision(source: PlanSource, context: Context): Promise<Plan | undefined> {
  if ((source.file ?? source.plan) === undefined) return undefined;
  return valueOf(await (await import('./request.js')).readPlanSource(source, context));
}
