import { z } from 'zod';
import { PlanwrightError } from '../src/plan/failure.js';
import { REVIEW_ID } from '../src/plan/statuses.js';
import { ENDED_STATES } from '../src/contract/status.js';
import { count, latestRun, offset } from './fields.js';
import { findRun, operation, runsOf } from './operation.js';

export const status = operation({
  description: 'Show a run (default: the latest). Gives its state, tasks, spend, open questions and outputs.',
  role: 'viewer',
  input: z.strictObject({ run: latestRun }),
  handle: async ({ run }, context) => (await findRun(context, run)).status(),
});

export const list = operation({
  description: 'List runs, newest first.',
  role: 'viewer',
  input: z.strictObject({
    waiting: z.boolean().optional().describe('Only runs that wait for a person.'),
    limit: count.optional().describe('How many (default: 50).'),
    offset,
  }),
  handle: async (input, context) => ((await context.hasNoRuns()) ? [] : (await runsOf(context)).list(input)),
});

export const result = operation({
  description: "Give the outputs of a run's plan, however large.",
  role: 'viewer',
  input: z.strictObject({ run: latestRun }),
  async handle(input, context) {
    const run = await findRun(context, input.run);
    const { state } = await run.status();
    if (ENDED_STATES.has(state)) return run.outputs();
    throw new PlanwrightError('not-ended', `Run ${run.id} has no outputs yet: its state is ${state}.`, {
      hint: 'Its status says what it waits for.',
    });
  },
});

export const show = operation({
  description: `Show a task's inputs, output, errors and attempts. The task "plan" gives the run's plan.`,
  role: 'viewer',
  input: z.strictObject({
    run: latestRun,
    task: z.string(),
    version: count.optional().describe('For "plan": which version (default: the current one).'),
  }),
  async handle(input, context) {
    const run = await findRun(context, input.run);
    return input.task === REVIEW_ID ? run.plan(input.version) : run.task(input.task);
  },
});
