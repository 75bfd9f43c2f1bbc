import { setMaxListeners } from 'node:events';
import { ENDED_STATES, type RunStatus } from '../contract/status.js';
import { PlanwrightError } from '../plan/failure.js';
import { GRPC, grpcCode } from './answered.js';

export interface Watched {
  status(): Promise<RunStatus>;
  /** Resolves when Temporal has closed the run. Without it, the status alone tells of the end. */
  ending?(signal: AbortSignal): Promise<RunStatus>;
  onNotice(news: string): void;
}

const POLL_MS = { first: 50, most: 250 };

/** Gives the status each time it changes, until the run has ended. Once begun, it outlasts a worker or a server. */
export async function* watch(run: Watched, given?: AbortSignal): AsyncGenerator<RunStatus> {
  const over = new AbortController();
  // The SDK adds a listener for each long poll, and never removes it.
  setMaxListeners(0, over.signal);
  // A caller may share one signal among any number of waits, and this adds no listener to it.
  const signal = given && AbortSignal.any([given]);
  // Not a race with long-lived promises, each of which would keep every poll of a week-long wait in memory.
  let wake = (): void => {};
  const unlessWoken = <T>(work: Promise<T>): Promise<T | undefined> =>
    new Promise((resolve, reject) => {
      wake = () => resolve(undefined);
      work.then(resolve, reject);
    });
  let ended: RunStatus | undefined;
  let seen: string | undefined;
  let trouble: string | undefined;
  signal?.addEventListener('abort', () => wake(), { signal: over.signal });
  try {
    for (let pause = POLL_MS.first; !ended; pause = Math.min(pause * 1.5, POLL_MS.most)) {
      signal?.throwIfAborted();
      const status = await unlessWoken(run.status()).catch((thrown: unknown) => {
        const news = seen === undefined ? undefined : passingTrouble(thrown);
        if (news === undefined) throw thrown;
        if (news !== trouble) run.onNotice(news);
        trouble = news;
      });
      if (status) {
        // A run knows its end a moment before Temporal does, and until then it cannot be retried.
        if (ENDED_STATES.has(status.state)) return yield (await run.ending?.(over.signal)) ?? status;
        // The server tells of the end at once, which spares a short run most of a pause.
        if (seen === undefined) run.ending?.(over.signal).then(onEnd, () => {});
        const text = JSON.stringify({ ...status, seconds: undefined });
        if (text !== seen) yield status;
        [seen, trouble] = [text, undefined];
      }
      if (!ended && !signal?.aborted) await unlessWoken(new Promise((resolve) => setTimeout(resolve, pause)));
    }
    yield ended;
  } finally {
    over.abort();
  }

  function onEnd(status: RunStatus): void {
    ended = status;
    wake();
  }
}

export function passingTrouble(thrown: unknown): string | undefined {
  if (thrown instanceof PlanwrightError) return thrown.retryable ? `${thrown.message} ${thrown.hint ?? ''}` : undefined;
  return grpcCode(thrown) === GRPC.unavailable ? 'The Temporal server is not answering. Still trying...' : undefined;
}
