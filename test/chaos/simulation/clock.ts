// Virtual time. One event happens at a time, and all that follows from it has settled before the next.
import { setImmediate } from 'node:timers/promises';

export class Clock {
  now = Date.UTC(2030, 0);
  /** Each is called after every event, and gives true when it has fired. */
  readonly watchers = new Set<() => boolean>();
  readonly #events: { at: number; happen: () => unknown }[] = [];

  after(ms: number, happen: () => unknown) {
    const at = this.now + ms;
    this.#events.splice(this.#events.findLastIndex((event) => event.at <= at) + 1, 0, { at, happen });
  }

  sleep = (ms: number) => new Promise<void>((wake) => this.after(ms, wake));

  until(holds: () => unknown) {
    return new Promise<void>((wake) => this.watchers.add(() => Boolean(holds()) && (wake(), true)));
  }

  /** Gives false if nothing is left to happen. */
  async advance(): Promise<boolean> {
    const event = this.#events.shift();
    if (!event) return false;
    this.now = event.at;
    await event.happen();
    do await setImmediate();
    while ([...this.watchers].some((watcher) => watcher() && this.watchers.delete(watcher)));
    return true;
  }
}
