// How each trigger stands: whether it is in force, and its next and last runs.
import { wasRefused } from '../adapters/executions.js';
import { PlanwrightError } from '../plan/failure.js';
import { own } from '../plan/json.js';
import type { RunState } from '../contract/status.js';
import type { TriggerConfig } from '../adapters/config/triggers.js';
import { scheduleOf } from '../adapters/triggers.js';
import { memoOf } from './ended.js';
import { runsOnQueue } from './list.js';
import { describeSchedule, isApplied, scheduledNames } from './schedules.js';
import type { Session } from './session.js';
import { runIdPrefix } from './trigger-ids.js';

export interface TriggerSummary extends Pick<TriggerConfig, 'cron' | 'timezone' | 'overlap'> {
  name: string;
  kind: 'schedule' | 'webhook';
  /** Absent for a schedule that is no longer in the configuration. */
  plan?: string;
  /** Where a webhook is posted to. */
  path?: string;
  /** Whether Temporal has the schedule as the configuration and the plan now give it. */
  applied?: boolean;
  paused?: boolean;
  /** ISO times. */
  next?: string[];
  /** How often it did not start: because a run was still open, and because Temporal was down for too long. */
  skipped?: number;
  missed?: number;
  last?: { runId: string; time: string; state: RunState };
  /** What is wrong, and what to do. */
  problem?: string;
}

const NEXT_TIMES = 3;
const APPLY = 'Run `planwright triggers apply`.';

export async function lastRunOf(session: Session, name: string): Promise<TriggerSummary['last']> {
  const ours = `${runsOnQueue(session)} AND WorkflowId STARTS_WITH ${JSON.stringify(runIdPrefix(session, name))}`;
  const found: NonNullable<TriggerSummary['last']>[] = [];
  // The server lists open runs first, and closed ones in the order in which they ended.
  for (const filter of ['= "Running"', '!= "Running" AND ExecutionStatus != "ContinuedAsNew"']) {
    const most = found.length + 20;
    const query = `${ours} AND ExecutionStatus ${filter}`;
    for await (const info of session.temporal.workflow.list({ query, pageSize: 20 })) {
      const { startedAt: time, state } = memoOf(info);
      if (!wasRefused(info) && found.push({ runId: info.workflowId, time, state }) >= most) break;
    }
  }
  return found.toSorted((a, b) => b.time.localeCompare(a.time))[0];
}

async function standingOf(session: Session, name: string): Promise<Partial<TriggerSummary>> {
  const { config } = session.services;
  const found = await describeSchedule(session, name);
  const paused = found?.state.paused;
  const next = (paused ? [] : (found?.info.nextActionTimes ?? []))
    .slice(0, NEXT_TIMES)
    .map((time) => time.toISOString());
  const { numActionsSkippedOverlap: skipped, numActionsMissedCatchupWindow: missed } = found?.info ?? {};
  const standing = { applied: false, paused, next, skipped, missed };
  if (own(config.triggers, name)?.cron === undefined)
    return { ...standing, problem: `Its schedule has left the configuration, and still starts runs. ${APPLY}` };
  try {
    if (isApplied(await scheduleOf(name, config), found))
      return {
        ...standing,
        applied: true,
        problem: paused || next.length > 0 ? undefined : 'Its cron matches no time to come.',
      };
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    return { ...standing, problem: thrown.message };
  }
  const fault = found ? 'It or its plan has changed, and Temporal still starts the old one.' : 'It starts nothing yet.';
  return { ...standing, problem: `${fault} ${APPLY}` };
}

export async function listTriggers(session: Session): Promise<TriggerSummary[]> {
  await session.revive();
  const { triggers = {} } = session.services.config;
  const scheduled = await scheduledNames(session);
  const summaries = [...new Set([...Object.keys(triggers), ...scheduled])].map(async (name) => {
    const { plan, webhook, cron, timezone = 'UTC', overlap = 'skip' } = own(triggers, name) ?? {};
    const [last, standing] = await Promise.all([
      lastRunOf(session, name),
      cron !== undefined || scheduled.includes(name) ? standingOf(session, name) : {},
    ]);
    const how = webhook
      ? { kind: 'webhook' as const, path: `/hooks/${name}` }
      : { kind: 'schedule' as const, ...(cron !== undefined && { cron, timezone, overlap }) };
    return { name, plan, ...how, ...standing, last };
  });
  return Promise.all(summaries);
}
