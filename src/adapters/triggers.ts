// From a trigger in the configuration to the request that it starts a run with.
import { evaluate, evaluateCondition } from '../plan/expressions/index.js';
import { PlanwrightError, valueOf } from '../plan/failure.js';
import { clip, type JsonObject, own } from '../plan/json.js';
import { suggest } from '../plan/suggest.js';
import type { RunRequest } from '../contract/messages.js';
import { bindInputs, missingInputs } from '../sources/plan-file.js';
import type { Config } from './config/index.js';
import type { TriggerConfig } from './config/triggers.js';
import { readNamedPlan } from './named-plans.js';

type Project = Pick<Config, 'plans' | 'triggers'>;

export interface Schedule extends Pick<TriggerConfig, 'timezone' | 'overlap' | 'catchUp'> {
  name: string;
  cron: string;
  request: RunRequest;
}

export function triggerNamed(name: string, { triggers = {} }: Project): TriggerConfig {
  const trigger = own(triggers, name);
  if (trigger) return trigger;
  throw new PlanwrightError('unknown-trigger', `There is no trigger "${clip(name, 100)}".`, {
    hint: suggest(name, Object.keys(triggers)) ?? 'Add it to `triggers` in planwright.config.yaml.',
  });
}

/** Says which trigger a failure belongs to. */
export async function ofTrigger<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    const named = (message: string): string => `Trigger "${name}": ${message}`;
    const { code, message, hint, retryable } = thrown;
    const diagnostics = thrown.diagnostics.map((each) => ({ ...each, message: named(each.message) }));
    throw new PlanwrightError(code, named(message), { hint, retryable, diagnostics });
  }
}

export function isWanted(name: string, project: Project, event: JsonObject): Promise<boolean> {
  const { when = true } = triggerNamed(name, project);
  return ofTrigger(name, async () => evaluateCondition(when, { event }));
}

/** Fails where the run would, for want of an input or for one of the wrong type, so that the caller hears of it. */
export function requestOf(name: string, project: Project, event?: JsonObject): Promise<RunRequest> {
  const { plan: planName, inputs: templates = {}, budgetUsd } = triggerNamed(name, project);
  return ofTrigger(name, async () => {
    const plan = valueOf(await readNamedPlan(planName, project));
    const inputs = evaluate(templates, { event }) as JsonObject;
    const hint = 'Give it in the trigger\'s "inputs", or add a default.';
    const missing = missingInputs(valueOf(bindInputs(plan, inputs))).map((each) => ({ ...each, hint }));
    if (missing.length > 0) throw PlanwrightError.from(missing);
    return { plan, inputs, constraints: budgetUsd === undefined ? undefined : { budgetUsd } };
  });
}

/** Where Temporal reads a cron otherwise than crontab, or the libraries that put seconds first. */
export function cronWarning({ name, cron }: Schedule): string | undefined {
  const fields = cron.replace(/^(CRON_)?TZ=\S+\s+|\s*#.*/g, '').split(/\s+/);
  if (fields.length === 6) return `Trigger "${name}": the sixth field of a cron is the year. For seconds, give seven.`;
  const [day = '*', , weekday = '*'] = fields.slice(fields.length === 7 ? 3 : 2);
  if (day === '*' || weekday === '*') return undefined;
  return `Trigger "${name}": it runs only when both the day and the weekday match, where crontab takes either.`;
}

export async function scheduleOf(name: string, project: Project): Promise<Schedule> {
  const { cron = '', timezone, overlap, catchUp } = triggerNamed(name, project);
  return { name, cron, timezone, overlap, catchUp, request: await requestOf(name, project) };
}
