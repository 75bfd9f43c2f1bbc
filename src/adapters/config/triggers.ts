// The settings for named plans, and for what starts them.
import { z } from 'zod';
import { hasExpression } from '../../plan/braces.js';
import { own } from '../../plan/json.js';
import { jsonObject } from '../../plan/schema.js';
import { suggest } from '../../plan/suggest.js';
import { duration, usd } from '../../plan/units.js';
import { variable } from './variables.js';

/** With no dot or slash, it is never taken for a file, and can be part of a run's id and of a URL. */
export const NAME = /^\w[\w-]{0,63}$/;

const name = z.string().regex(NAME, 'expected a name of up to 64 letters, digits, "_" and "-"');

const SCHEDULE_SETTINGS = ['timezone', 'overlap', 'catchUp'] as const;

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const trigger = z.strictObject({
  plan: z.string().describe('One of `plans`.'),
  inputs: jsonObject.optional().describe("Values for the plan's inputs. A webhook's may read `event`."),
  budgetUsd: usd.optional().describe('The most that each run may spend.'),
  cron: z.string().trim().min(1).optional().describe('Minute, hour, day, month and weekday, or `@every 10m`.'),
  timezone: z
    .string()
    .refine(isTimeZone, 'expected a time zone such as Europe/Berlin')
    .optional()
    .describe('Default UTC.'),
  overlap: z
    .enum(['skip', 'buffer-one', 'buffer-all', 'cancel-other', 'allow-all'])
    .optional()
    .describe('What happens when the last scheduled run is still open. Default skip.'),
  catchUp: duration
    .refine((seconds) => seconds >= 10, 'expected 10 seconds or more')
    .optional()
    .describe('How late a run may still start after Temporal has been down. Default 1h.'),
  webhook: z
    .strictObject({
      secretEnv: variable.describe('The variable that holds the secret that deliveries are signed with.'),
    })
    .optional(),
  when: z.string().optional().describe('A condition over `event`. Other deliveries start nothing.'),
});

export type TriggerConfig = z.output<typeof trigger>;

export const triggerSettings = {
  plans: z.record(name, z.string()).optional().describe('Plan files, by name.'),
  triggers: z.record(name, trigger).optional().describe('Schedules and inbound webhooks that start named plans.'),
};

function* faultsIn(given: TriggerConfig, plans: Record<string, string>): Generator<[path: string[], message: string]> {
  const { plan, cron, webhook, when, inputs = {} } = given;
  if (own(plans, plan) === undefined)
    yield [['plan'], `"plans" has no "${plan}". ${suggest(plan, Object.keys(plans)) ?? 'Add plans: { NAME: FILE }'}`];
  if ((cron === undefined) === (webhook === undefined)) yield [[], 'give either a cron or a webhook'];
  else if (webhook) {
    for (const key of SCHEDULE_SETTINGS) if (given[key] !== undefined) yield [[key], 'this setting goes with a cron'];
  } else {
    if (when !== undefined) yield [['when'], 'this setting goes with a webhook'];
    for (const [key, value] of Object.entries(inputs))
      if (hasExpression(value))
        yield [['inputs', key], "a schedule's inputs are fixed; read run.scheduledAt in the plan"];
  }
}

export function checkTriggers(
  { plans = {}, triggers = {} }: { plans?: Record<string, string>; triggers?: Record<string, TriggerConfig> },
  context: z.RefinementCtx,
): void {
  for (const [key, given] of Object.entries(triggers))
    for (const [path, message] of faultsIn(given, plans))
      context.addIssue({ code: 'custom', path: ['triggers', key, ...path], message });
}
