// Reads a run's record from a cursor: from the store, and its newest end from the run.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queries } from '../run/protocol.js';
import { eventReader, readEntries, type RunEvent } from '../contract/record.js';
import type { RunStatus } from '../contract/status.js';
import type { Session } from './session.js';
import { passingTrouble } from './watch.js';

export interface Recorder {
  session: Session;
  /** Gives nothing once the run has closed. */
  open(after: number): Promise<ReturnType<Queries['record']> | undefined>;
  ended(): Promise<RunStatus>;
}

const POLL_MS = 250;

export async function* readEvents(
  run: Recorder,
  { after = 0, follow, signal }: { after?: number; follow: boolean; signal?: AbortSignal },
): AsyncGenerator<RunEvent> {
  const { store, services } = run.session;
  const eventOf = eventReader();
  // From the start, since a write is shown with approvals that may lie before `after`.
  let cursor = 0;
  for (let isFirst = true; ; isFirst = false) {
    signal?.throwIfAborted();
    const open = await run.open(cursor).catch((thrown: unknown) => {
      if (isFirst || !follow || passingTrouble(thrown) === undefined) throw thrown;
      return { tail: [], length: cursor };
    });
    const head = open ?? (await run.ended()).record;
    for (const entry of open && open.length <= cursor ? [] : await readEntries(store, head, cursor)) {
      cursor = entry.seq;
      const event = eventOf(entry);
      if (cursor > after) yield services.redact(event);
    }
    if (open && cursor < open.length) continue;
    if (!open || !follow) return;
    await sleep(POLL_MS, undefined, { signal });
  }
}
