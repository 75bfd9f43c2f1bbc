// The worker's limit on steps at once. Temporal counts a sprint as one activity, however many steps it has under way,
// so it may hand a full worker more.
import { EventEmitter, once } from 'node:events';

/** A step that gets no slot by then goes back to its run, which may find another worker for it. */
const PATIENCE_MS = 5000;

export class Slots {
  limit = Infinity;
  /** The worker is shutting down. */
  isClosing = false;
  #used = 0;
  readonly #events = new EventEmitter().setMaxListeners(0);

  /** How many more steps a sprint could begin at once. Those that wait for a slot come first. */
  get free(): number {
    return this.isClosing ? 0 : Math.max(0, this.limit - this.#used - this.#events.listenerCount('free'));
  }

  /** Gives nothing if no slot came free for the work. */
  async hold<T>(stop: AbortSignal, work: () => Promise<T>): Promise<T | undefined> {
    for (const until = Date.now() + PATIENCE_MS; this.#used >= this.limit;) {
      if (stop.aborted || Date.now() >= until) return undefined;
      await once(this.#events, 'free', { signal: AbortSignal.timeout(Math.max(1, until - Date.now())) }).catch(
        () => {},
      );
    }
    this.#used++;
    try {
      return await work();
    } finally {
      this.#used--;
      this.#events.emit('free');
    }
  }
}
