// Calls of the engine's own activities, which are tried until they work or plainly cannot.
import {
  ActivityCancellationType,
  ApplicationFailure,
  condition,
  isCancellation,
  rootCause,
  scheduleActivity,
  scheduleLocalActivity,
  TimeoutFailure,
} from '@temporalio/workflow';
import { hasChange } from '../src/engine/scheduler/index.js';
import { isObject } from '../src/plan/json.js';
import { type Activities, type Declined, DECLINED } from '../src/run/protocol.js';
import type { TaskError } from '../src/contract/status.js';
import type { Run } from './run.js';

type Name = keyof Activities;
type Input<N extends Name> = Parameters<Activities[N]>[0];
type Output<N extends Name> = Awaited<ReturnType<Activities[N]>>;

export const DEFAULT_HEARTBEAT_SECONDS = 10;
/** Temporal gives a workflow slightly more than it lets it pass to an activity, and would hang on the difference. */
export const PAYLOAD_BYTES = 1_900_000;
/** What a worker answers when it lacks the activity. */
export const NOT_REGISTERED = 'NotFoundError';
/** An error that is none of ours is a bug, which a few tries will not cure. */
const UNEXPECTED_TRIES = 3;

/** Temporal takes whole milliseconds, and a span that overflows its clock would fail the workflow task for ever. */
export function millisecondsIn(seconds: number): number {
  return Math.ceil(1000 * Math.min(seconds, 10 * 365 * 86_400));
}

export function causeOf(thrown: unknown): unknown {
  return thrown instanceof Error && thrown.cause !== undefined ? thrown.cause : thrown;
}

export function errorIn(thrown: unknown): TaskError {
  const cause = causeOf(thrown);
  const [detail] = (cause instanceof ApplicationFailure && cause.details) || [];
  if (isObject(detail) && typeof detail['code'] === 'string') return detail as unknown as TaskError;
  return {
    code: cause instanceof TimeoutFailure ? 'interrupted' : 'error',
    message: rootCause(thrown) ?? 'It failed.',
  };
}

/** No roll-over is possible meanwhile, and at one try a minute an outage would fill the history in three days. */
export function pauseAfter(tries: number): number {
  return 1000 * Math.min(2 ** (tries - 1), tries < 200 ? 60 : 1800);
}

export interface CallOptions {
  summary: string;
  /** Work that may keep the worker's thread busy gets longer to send a heartbeat. */
  heavy?: boolean;
  /** Gives up, instead of trying again, once this holds. */
  unless?: () => boolean;
  /** The caller deals with a lost worker. */
  paid?: boolean;
  /** It is first tried as a local activity. */
  local?: boolean;
}

function tryLocally<N extends Name>(name: N, input: Input<N>, summary: string): Promise<Output<N> | Declined> {
  const options = { summary, startToCloseTimeout: '2 minutes', retry: { maximumAttempts: 1 } } as const;
  return scheduleLocalActivity<Output<N> | Declined>(name, [input], options).catch((thrown: unknown) => {
    if (isCancellation(thrown)) throw thrown;
    return DECLINED;
  });
}

export async function call<N extends Name>(
  run: Run,
  name: N,
  input: Input<N>,
  options: CallOptions,
): Promise<Output<N>> {
  const { summary, heavy, paid, unless = (): boolean => false } = options;
  if (options.local && !heavy && !paid && hasChange(run.scheduler, 'sprints')) {
    const output = await tryLocally(name, input, summary);
    if (!(isObject(output) && 'declined' in output)) return output as Output<N>;
  }
  let heartbeatSeconds = Math.max(run.facts.settings?.heartbeatSeconds ?? DEFAULT_HEARTBEAT_SECONDS, heavy ? 30 : 0);
  const doing = run.activity;
  for (let tries = 1; ; tries++) {
    try {
      const output = await scheduleActivity<Output<N>>(name, [input], {
        summary,
        startToCloseTimeout: '6h',
        heartbeatTimeout: heartbeatSeconds * 1000,
        cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        retry: { maximumAttempts: 1 },
      });
      if (tries > 1) run.doing(doing);
      return output;
    } catch (thrown) {
      const cause = causeOf(thrown);
      const { code, message } = errorIn(thrown);
      const hopeless =
        cause instanceof ApplicationFailure && (cause.nonRetryable || (code === 'error' && tries >= UNEXPECTED_TRIES));
      if (hopeless || paid || isCancellation(thrown) || unless()) throw thrown;
      const lost = cause instanceof TimeoutFailure;
      run.doing(`${summary} failed and will be tried again: ${lost ? 'The worker was lost.' : message}`);
      // The worker may only have been too busy to send a heartbeat.
      if (lost) heartbeatSeconds = Math.min(heartbeatSeconds * 2, 600);
      else if (await condition(unless, pauseAfter(tries))) throw thrown;
    }
  }
}
