// The Temporal Schedules of a project's triggers.
import { setTimeout as sleep } from 'node:timers/promises';
import { type ScheduleDescription, ScheduleNotFoundError, type ScheduleOverlapPolicy } from '@temporalio/client';
import { PlanwrightError } from '../plan/failure.js';
import { sha256 } from '../plan/hash.js';
import { canonical } from '../plan/json.js';
import { storeRequest } from '../run/archive.js';
import type { Schedule } from '../adapters/triggers.js';
import { GRPC, grpcCode } from './answered.js';
import type { Session } from './session.js';
import { startOptions } from './start.js';
import { scheduledRunId, scheduleIdOf } from './trigger-ids.js';

export type ScheduleChange = 'created' | 'updated' | 'unchanged' | 'deleted';

/** Temporal's own default is a year, after which a machine that has been off would run a long-stale job. */
const CATCH_UP_SECONDS = 3600;
const LIST_LAG_MS = 10_000;
/** In the memo of the runs, since that of a schedule cannot be changed. */
const HASH_KEY = 'planwrightSchedule';

const hashOf = (schedule: Schedule): string => sha256(canonical(schedule)).slice(0, 32);

export function isApplied(schedule: Schedule, found: ScheduleDescription | undefined): boolean {
  return found?.action.memo?.[HASH_KEY] === hashOf(schedule);
}

function unlessMissing(thrown: unknown): undefined {
  if (!(thrown instanceof ScheduleNotFoundError)) throw thrown;
}

export function describeSchedule(session: Session, name: string): Promise<ScheduleDescription | undefined> {
  return session.temporal.schedule.getHandle(scheduleIdOf(session, name)).describe().catch(unlessMissing);
}

/** Of every schedule in the namespace. The SDK's own list decodes memos, which other programs may have encrypted. */
export async function* scheduleIds({ temporal }: Session): AsyncGenerator<string> {
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await temporal.workflowService.listSchedules({ namespace: temporal.options.namespace, nextPageToken });
    yield* page.schedules.flatMap(({ scheduleId }) => scheduleId ?? []);
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
}

/** The triggers for which this project has a schedule. It can lag a moment behind. */
export async function scheduledNames(session: Session): Promise<string[]> {
  const prefix = scheduleIdOf(session, '');
  const names: string[] = [];
  for await (const id of scheduleIds(session)) if (id.startsWith(prefix)) names.push(id.slice(prefix.length));
  return names;
}

const timingOf = (found?: ScheduleDescription): string => canonical([found?.spec, found?.policies]);

async function put(session: Session, schedule: Schedule): Promise<ScheduleChange> {
  const { name, cron, timezone, overlap = 'skip', catchUp = CATCH_UP_SECONDS, request } = schedule;
  const input = await storeRequest(session.store, request);
  const start = startOptions(session, { id: scheduledRunId(session, name), goal: request.plan?.goal ?? '', input });
  const memo = { ...start.memo, [HASH_KEY]: hashOf(schedule) };
  const settings = {
    spec: { cronExpressions: [cron], timezone },
    policies: {
      overlap: overlap.toUpperCase().replace('-', '_') as ScheduleOverlapPolicy,
      catchupWindow: Math.ceil(catchUp * 1000),
    },
    action: { ...start, memo, type: 'startWorkflow' as const, workflowType: 'planWorkflow' },
  };
  const scheduleId = scheduleIdOf(session, name);
  const before = await describeSchedule(session, name);
  if (!before) {
    await session.temporal.schedule.create({ scheduleId, ...settings });
    return 'created';
  }
  // Also when the hash is the same, as the schedule may have been edited in Temporal. A pause made there is kept.
  await session.temporal.schedule.getHandle(scheduleId).update(({ state }) => ({ ...settings, state }));
  const isSame = isApplied(schedule, before) && timingOf(before) === timingOf(await describeSchedule(session, name));
  return isSame ? 'unchanged' : 'updated';
}

function explainRefusal({ name }: Schedule, thrown: unknown): unknown {
  if (grpcCode(thrown) !== GRPC.invalidArgument && !(thrown instanceof TypeError)) return thrown;
  const { cause = thrown } = thrown as Error;
  const { details, message } = cause as Error & { details?: string };
  return new PlanwrightError('bad-config', `Temporal refused the schedule of "${name}": ${details ?? message}`, {
    hint: 'A cron has five fields: minute, hour, day, month and weekday. Mend it and apply again.',
  });
}

/** Makes the project's schedules these and no others. */
export async function applySchedules(
  session: Session,
  schedules: Schedule[],
): Promise<{ name: string; change: ScheduleChange }[]> {
  const changes: { name: string; change: ScheduleChange }[] = [];
  const wanted = schedules.map(({ name }) => name);
  for (const name of (await scheduledNames(session)).filter((each) => !wanted.includes(each))) {
    await session.temporal.schedule.getHandle(scheduleIdOf(session, name)).delete().catch(unlessMissing);
    changes.push({ name, change: 'deleted' });
  }
  for (const schedule of schedules) {
    const change = await put(session, schedule).catch((thrown: unknown) => {
      throw explainRefusal(schedule, thrown);
    });
    changes.push({ name: schedule.name, change });
  }
  // `gc` and the next `apply` find schedules in the list, so it must have caught up before either can follow.
  const isListed = async (): Promise<boolean> =>
    canonical((await scheduledNames(session)).toSorted()) === canonical(wanted.toSorted());
  for (const deadline = Date.now() + LIST_LAG_MS; !(await isListed()) && Date.now() < deadline;) await sleep(100);
  return changes;
}
