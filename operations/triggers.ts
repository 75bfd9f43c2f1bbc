// Named plans, and the schedules and webhooks that start them.
import { z } from 'zod';
import type { Schedule } from '../src/adapters/triggers.js';
import { hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError, valueOf } from '../src/plan/failure.js';
import type { JsonObject } from '../src/plan/json.js';
import { json, type Plan } from '../src/plan/schema.js';
import { ENDED_STATES } from '../src/contract/status.js';
import { type Context, operation, usageError } from './operation.js';
import { type Started, startRun } from './start.js';

export interface NamedPlan extends Pick<Plan, 'goal' | 'inputs'> {
  name: string;
  /** Why its file cannot be read. */
  error?: string;
}

export const plans = operation({
  description: 'List the named plans, with their inputs. `run` and `estimate` take such a name as `plan`.',
  role: 'viewer',
  input: z.strictObject({}),
  async handle(_, context): Promise<{ plans: NamedPlan[] }> {
    const { readNamedPlan } = await import('../src/adapters/named-plans.js');
    const { config } = await context.services();
    const found = Object.keys(config.plans ?? {}).map(async (name) => {
      try {
        const { goal, inputs } = valueOf(await readNamedPlan(name, config));
        return { name, goal, inputs };
      } catch (thrown) {
        if (!(thrown instanceof PlanwrightError)) throw thrown;
        return { name, error: thrown.message };
      }
    });
    return { plans: await Promise.all(found) };
  },
});

export const triggers = operation({
  description: 'List the triggers, with their next and last runs.',
  role: 'viewer',
  input: z.strictObject({}),
  async handle(_, context) {
    if (await isBlank(context)) return { triggers: [] };
    const { listTriggers } = await import('../src/client/triggers.js');
    return { triggers: await listTriggers((await context.client()).session) };
  },
});

export const triggersApply = operation({
  description: "Make Temporal's schedules match the configuration. Each keeps its plan as it is now.",
  role: 'admin',
  input: z.strictObject({
    force: z.boolean().optional().describe('Do not check the plans here, for a worker that has tools of its own.'),
  }),
  personOnly: true,
  async handle({ force }, context) {
    if (await isBlank(context)) return { changes: [] };
    const [{ cronWarning, ofTrigger, scheduleOf }, { applySchedules }] = await Promise.all([
      import('../src/adapters/triggers.js'),
      import('../src/client/schedules.js'),
    ]);
    const { config } = await context.services();
    const names = Object.entries(config.triggers ?? {}).flatMap(([name, { cron }]) => (cron === undefined ? [] : name));
    const schedules = await Promise.all(names.map((name) => scheduleOf(name, config)));
    for (const schedule of force ? [] : schedules)
      await ofTrigger(schedule.name, () => checkSchedule(schedule, context));
    for (const warning of schedules.flatMap((schedule) => cronWarning(schedule) ?? [])) context.onNotice?.(warning);
    const { session } = await context.client();
    await session.wantWorker();
    return { changes: await applySchedules(session, schedules) };
  },
});

export const triggersFire = operation({
  description: "Start a trigger's plan now, as the configuration gives it.",
  role: 'operator',
  input: z.strictObject({
    name: z.string().describe("The trigger's name."),
    body: json.optional().describe('For a webhook: what `event.body` stands for.'),
  }),
  async handle({ name, body }, context): Promise<Started> {
    const [{ requestOf, triggerNamed }, { firedRunId }, { lastRunOf }] = await Promise.all([
      import('../src/adapters/triggers.js'),
      import('../src/client/trigger-ids.js'),
      import('../src/client/triggers.js'),
    ]);
    const { config } = await context.services();
    if (!triggerNamed(name, config).webhook && body !== undefined)
      throw usageError(`"${name}" is a schedule, which has no body.`, 'For other inputs, run its plan by name.');
    const request = await requestOf(name, config, { id: 'fired', type: null, body: body ?? {} });
    const { session } = await context.client();
    const last = await lastRunOf(session, name);
    if (last && !ENDED_STATES.has(last.state)) context.onNotice?.(`Its last run, ${last.runId}, is still open.`);
    return { run: await startRun(request, firedRunId(session, name), context) };
  },
  toJson: ({ run: { id } }) => ({ id }),
});

/** Spares a project with neither triggers nor a server the start of one. */
async function isBlank(context: Context): Promise<boolean> {
  return Object.keys((await context.services()).config.triggers ?? {}).length === 0 && context.hasNoRuns();
}

/** A plan that cannot run should say so now, and not on Monday. */
async function checkSchedule({ name, request: { inputs } }: Schedule, context: Context): Promise<void> {
  const { checkSource } = await import('./plan-files.js');
  const { plan, budgetUsd } = (await context.services()).config.triggers?.[name] ?? {};
  const { diagnostics } = await checkSource({ plan, inputs: inputs as JsonObject, budgetUsd }, context);
  if (hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
}
