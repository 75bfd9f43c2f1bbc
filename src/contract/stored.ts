import type { Json } from '../plan/json.js';
import { holdsLong } from '../plan/long-integer.js';

export interface BlobRef {
  blob: string;
  bytes: number;
}

/** A small value stays inline, where the Web UI shows it; a large one is in the store. */
export type Stored<T = Json> = { value: T } | BlobRef;

export const INLINE_BYTES = 2048;

/** Immutable JSON values, named by their hash. Readers must not change what `get` returns: it is cached. */
export interface Store {
  put(value: unknown): Promise<BlobRef>;
  get<T>(blob: string): Promise<T>;
}

export type Reader = Pick<Store, 'get'>;

/** It uses no Buffer, which workflow code does not have. */
export function fits(value: unknown, bytes = INLINE_BYTES): boolean {
  try {
    const text = JSON.stringify(value);
    return text.length <= bytes && (text.length * 3 <= bytes || new TextEncoder().encode(text).length <= bytes);
  } catch (thrown) {
    // It is too deep, or too long, to be written at all.
    if (thrown instanceof RangeError) return false;
    throw thrown;
  }
}

/** The list, halved until it fits. */
export function headOf<T>(list: T[], bytes: number): T[] {
  return list.length === 0 || fits(list, bytes) ? list : headOf(list.slice(0, list.length >> 1), bytes);
}

/** A Temporal payload would turn a long integer into text, so a value that holds one is stored. */
export async function keep<T>(store: Store, value: T, inlineBytes = INLINE_BYTES): Promise<Stored<T>> {
  return fits(value, inlineBytes) && !holdsLong(value) ? { value } : store.put(value);
}

export async function load<T>(store: Reader, stored: Stored<T>): Promise<T> {
  return 'value' in stored ? stored.value : store.get<T>(stored.blob);
}
