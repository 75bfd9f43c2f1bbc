// Temporal lets a call that needs a worker wait in silence. This makes it say what is wrong.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, isGrpcServiceError, QueryNotRegisteredError } from '@temporalio/client';
import { messageOf } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';

export const GRPC = {
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  resourceExhausted: 8,
  failedPrecondition: 9,
  unavailable: 14,
};

export interface Patience {
  taskQueue: string;
  ms: number;
  /** Asked after a few seconds of silence. With no worker in sight, the rest of the wait is spared. */
  expectsWorker(): Promise<boolean>;
  onNotice(news: string): void;
  /** How to get a worker. */
  hint(): string;
  signal: AbortSignal;
}

const SILENCE_MS = 3000;
/** An idle worker renews its poll every minute, and the server remembers a dead one for five. */
const POLL_MS = 70_000;
const WORKFLOW_QUEUE = 1;

/** The gRPC status behind one of the SDK's errors. */
export function grpcCode(thrown: unknown): number | undefined {
  if (isGrpcServiceError(thrown)) return thrown.code;
  return thrown instanceof Error ? grpcCode(thrown.cause) : undefined;
}

/** A run cannot answer while it rolls over, after a worker died in the middle of a step, or when many ask at once. */
function isPassing(thrown: unknown): boolean {
  const code = grpcCode(thrown);
  return (
    thrown instanceof QueryNotRegisteredError || code === GRPC.failedPrecondition || code === GRPC.resourceExhausted
  );
}

/** For a minute, blind to a worker that has died. */
export async function hasPoller(temporal: Client, taskQueue: string): Promise<boolean> {
  const { pollers } = await temporal.workflowService.describeTaskQueue({
    namespace: temporal.options.namespace,
    taskQueue: { name: taskQueue },
    taskQueueType: WORKFLOW_QUEUE,
  });
  return pollers.some((poller) => Date.now() - Number(poller.lastAccessTime?.seconds) * 1000 < POLL_MS);
}

export async function answered<T>(temporal: Client, call: () => Promise<T>, patience: Patience): Promise<T> {
  const done = new AbortController();
  const { signal } = done;
  // The SDK adds a listener for each call, and never removes it.
  setMaxListeners(0, signal);
  const abandon = (): void => done.abort();
  let refusal: unknown;

  async function ask(): Promise<T> {
    for (; ; await sleep(100, undefined, { signal })) {
      try {
        return await call();
      } catch (thrown) {
        if (isPassing(thrown)) refusal = thrown;
        else if (grpcCode(thrown) !== GRPC.deadlineExceeded) throw thrown;
      }
    }
  }

  async function giveUp(): Promise<never> {
    const { taskQueue, ms } = patience;
    await sleep(Math.min(SILENCE_MS, ms), undefined, { signal });
    const expected = await patience.expectsWorker();
    if (expected && ms > SILENCE_MS) {
      if (!signal.aborted)
        patience.onNotice(`No worker has answered on task queue "${taskQueue}" yet. Still trying...`);
      await sleep(ms - SILENCE_MS, undefined, { signal });
    }
    if (expected && refusal instanceof Error) {
      throw new PlanwrightError('run-stuck', `The run cannot answer: ${messageOf(refusal.cause ?? refusal)}`, {
        hint: "The worker's log and the run's page in the Web UI say why. It goes on once a worker can run it.",
        retryable: true,
      });
    }
    throw new PlanwrightError('no-worker', `No worker is answering on task queue "${taskQueue}".`, {
      hint: `${patience.hint()} Runs and answers are kept, and go on when a worker does.`,
      retryable: true,
    });
  }

  patience.signal.addEventListener('abort', abandon, { signal });
  try {
    return await Promise.race([temporal.withAbortSignal(signal, ask), giveUp()]);
  } finally {
    abandon();
  }
}
