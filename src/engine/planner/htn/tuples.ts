function grown(array: Int32Array, length: number): Int32Array<ArrayBuffer> {
  const larger = new Int32Array(Math.max(length, array.length * 2));
  larger.set(array);
  return larger;
}

function hashTuple(values: ArrayLike<number>): number {
  let hash = values.length;
  for (let at = 0; at < values.length; at++) {
    hash = Math.imul(hash ^ values[at]!, 0x9e_37_79_b1);
    hash ^= hash >>> 15;
  }
  return hash;
}

/**
 * Numbers lists of integers from 0, equal lists alike. A search holds millions, so they lie end to end in one typed
 * array, where the garbage collector has nothing to trace.
 */
export class Tuples {
  size = 0;
  private values = new Int32Array(1024);
  private starts = new Int32Array(256);
  private hashes = new Int32Array(256);
  /** An open-addressed table of ids, each plus one. */
  private slots = new Int32Array(512);

  /** -1 if it has not been added. */
  find(tuple: ArrayLike<number>): number {
    return this.slots[this.findSlot(tuple, hashTuple(tuple))]! - 1;
  }

  intern(tuple: ArrayLike<number>): number {
    const hash = hashTuple(tuple);
    const slot = this.findSlot(tuple, hash);
    if (this.slots[slot] !== 0) return this.slots[slot]! - 1;
    const id = this.size++;
    const start = this.starts[id]!;
    if (start + tuple.length > this.values.length) this.values = grown(this.values, start + tuple.length);
    if (this.size === this.starts.length) [this.starts, this.hashes] = [grown(this.starts, 0), grown(this.hashes, 0)];
    for (let at = 0; at < tuple.length; at++) this.values[start + at] = tuple[at]!;
    this.starts[id + 1] = start + tuple.length;
    this.hashes[id] = hash;
    this.slots[slot] = id + 1;
    if (this.size * 2 > this.slots.length) this.rehash();
    return id;
  }

  /** Whether it is new. */
  add(tuple: ArrayLike<number>): boolean {
    const { size } = this;
    return this.intern(tuple) === size;
  }

  /** 0 past the end of the tuple. */
  at(id: number, position: number): number {
    const index = this.starts[id]! + position;
    return index < this.starts[id + 1]! ? this.values[index]! : 0;
  }

  get(id: number): Int32Array {
    return this.values.subarray(this.starts[id], this.starts[id + 1]);
  }

  private findSlot(tuple: ArrayLike<number>, hash: number): number {
    const { slots, starts, values, hashes } = this;
    for (let slot = hash & (slots.length - 1); ; slot = (slot + 1) & (slots.length - 1)) {
      const id = slots[slot]! - 1;
      if (id < 0) return slot;
      const start = starts[id]!;
      if (hashes[id] !== hash || starts[id + 1]! - start !== tuple.length) continue;
      let same = 0;
      while (same < tuple.length && values[start + same] === tuple[same]) same++;
      if (same === tuple.length) return slot;
    }
  }

  private rehash(): void {
    const slots = new Int32Array(this.slots.length * 2);
    this.slots = slots;
    for (let id = 0; id < this.size; id++) {
      let slot = this.hashes[id]! & (slots.length - 1);
      while (slots[slot] !== 0) slot = (slot + 1) & (slots.length - 1);
      slots[slot] = id + 1;
    }
  }
}
