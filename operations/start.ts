// What sets a run going. Each front end follows the run in its own way.
import { z } from 'zod';
import type { RunRequest } from '../src/contract/messages.js';
import * as fields from './fields.js';
import { type Context, findRun, operation, runsOf, usageError } from './operation.js';
import type { Run } from './runs.js';
import type { Prepared } from './request.js';
import { readRevision } from './steer.js';

export interface Started extends Pick<Prepared, 'locate'> {
  run: Run;
}

const acceptPlan = z.boolean().optional().describe("Accept the plan review; never a task's gate, nor a repeat.");
const nameRun = ({ run: { id, attached } }: Started): object => ({ id, attached });

export const plan = operation({
  description: 'Plan and publish; run nothing. Gives the plan with its estimate. A model that plans is paid.',
  role: 'operator',
  input: fields.goalOrPlan,
  async handle(input, context) {
    const { request } = await (await import('./request.js')).prepareRequest(input, context);
    return (await runsOf(context)).plan(request);
  },
});

export const run = operation({
  description: 'Plan and carry out a goal or a plan. The run goes on after the call returns.',
  role: 'operator',
  input: fields.goalOrPlan.extend({
    id: z.string().optional().describe('The same request under the same id attaches to its run, so a repeat is safe.'),
    planOnly: z.boolean().optional().describe('Publish the plan and run nothing.'),
    acceptPlan,
  }),
  // `confirm` and `force` are a person's word in place of a phase's checks.
  personOnly: ['acceptPlan', 'options.confirm', 'options.force', 'options.check', 'options.setup'],
  async handle(input, context): Promise<Started> {
    if (context.principal && input.id !== undefined && !fields.RUN_ID.test(input.id))
      throw usageError('The id is not valid.', fields.RUN_ID_RULE);
    const { request, locate } = await (await import('./request.js')).prepareRequest(input, context);
    return {
      run: await startRun({ ...request, planOnly: input.planOnly, acceptPlan: input.acceptPlan }, input.id, context),
      locate,
    };
  },
  toJson: nameRun,
});

export const retry = operation({
  description: 'Continue a failed run, keeping its finished work.',
  role: 'operator',
  input: z.strictObject({
    run: fields.run,
    task: z.string().optional().describe('Only this task and what depends on it.'),
    ...fields.revisedPlan,
    failed: z.boolean().optional().describe('Try the tolerated failures again, in a run that is open or has ended.'),
    budgetUsd: fields.dollars.optional().describe('A new budget, with what is already spent.'),
    acceptPlan,
    by: fields.by,
  }),
  personOnly: ['file', 'plan', 'budgetUsd', 'acceptPlan', 'by'],
  async handle({ run: id, task: taskId, file, plan: written, by, ...more }, context): Promise<Started> {
    const mended = await readRevision({ file, plan: written }, context);
    const failedRun = await findRun(context, id);
    return { run: await failedRun.retry({ ...more, taskId, plan: mended, by: by ?? context.caller }) };
  },
  toJson: nameRun,
});

export async function startRun(request: RunRequest, id: string | undefined, context: Context): Promise<Run> {
  const started = await (await runsOf(context)).start(request, { id, ifDifferent: 'refuse', by: context.caller });
  // A server has done this already.
  if (started.attached && request.acceptPlan && !context.remote) await acceptFirstPlan(started);
  return started;
}

/** For a request that is repeated with `acceptPlan`. A revision may redo finished work, which that never accepts. */
async function acceptFirstPlan(attached: Run): Promise<void> {
  const { version, waiting } = await attached.status();
  const review = waiting.find(({ reason }) => reason === 'review');
  if (review && version === 1) await attached.approve(review.taskId, { gate: review.gate, by: '--yes' });
}
