import { LRUCache } from 'lru-cache';

/** `compute`, remembering its results for the `max` texts that were last asked about. */
export function memoized<Value extends {}>(compute: (text: string) => Value, max: number): (text: string) => Value {
  const cache = new LRUCache<string, Value>({ max, memoMethod: (text) => compute(text) });
  return (text) => cache.memo(text);
}
