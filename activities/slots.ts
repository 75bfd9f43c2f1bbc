// The worker's limit on steps at once. Temporal counts a sprint as one activity, however many steps it has under way.
import pLimit from 'p-limit';

export class Slots {
  readonly hold = pLimit(Infinity);
  /** The worker is shutting down. */
  isClosing = false;

  /** How many more steps could begin at once. */
  get free(): number {
    const { concurrency, activeCount, pendingCount } = this.hold;
    return this.isClosing ? 0 : Math.max(0, concurrency - activeCount - pendingCount);
  }
}
