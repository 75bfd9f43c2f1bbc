/* oxlint-disable typescript/no-non-null-assertion -- every index into the table is masked to its size */

// It moves ids about in the table and changes no result. Being unknown, it keeps a file from making them all collide.
const SEED = Math.floor(Math.random() * 2 ** 31);

function hashId(id: string): number {
  let hash = SEED;
  for (let at = 0; at < id.length; at++) {
    hash = Math.imul(hash ^ id.charCodeAt(at), 0x5bd1e995);
    hash ^= hash >>> 15;
  }
  return hash;
}

/** Finds a task's number by its id. At a million ids a `Map` takes several times as long, mostly in cache misses. */
export class IdIndex {
  /** The numbers of tasks whose id an earlier task has. */
  readonly repeats: number[] = [];
  /** Pairs of a hash and one more than a task's number. At most half are in use. */
  readonly #slots: Int32Array;

  constructor(readonly ids: string[]) {
    this.#slots = new Int32Array(4 * 2 ** Math.ceil(Math.log2(ids.length + 1)));
    for (let node = 0; node < ids.length; node++) {
      const hash = hashId(ids[node]!);
      const slot = this.#slotOf(ids[node]!, hash);
      if (this.#slots[slot + 1] === 0) {
        this.#slots[slot] = hash;
        this.#slots[slot + 1] = node + 1;
      } else this.repeats.push(node);
    }
  }

  #slotOf(id: string, hash: number): number {
    const slots = this.#slots;
    const mask = slots.length - 1;
    let slot = (hash << 1) & mask;
    while (slots[slot + 1] !== 0 && (slots[slot] !== hash || this.ids[slots[slot + 1]! - 1] !== id))
      slot = (slot + 2) & mask;
    return slot;
  }

  /** -1 when there is no such task. */
  readonly indexOf = (id: string): number => this.#slots[this.#slotOf(id, hashId(id)) + 1]! - 1;
}

export function indexTasks(tasks: readonly { taskId: string }[]): IdIndex {
  return new IdIndex(tasks.map((task) => task.taskId));
}
