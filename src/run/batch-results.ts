// A batch may read a few results from each of hundreds of others, which the store's cache cannot hold as objects. So
// while they are in use they are kept as text, and only those that are asked for are parsed.
import { LRUCache } from 'lru-cache';
import { packJson, unpackJson } from '../plan/json-text.js';
import type { TaskRecord } from '../contract/status.js';
import type { Reader } from '../contract/stored.js';

const KEPT = { characters: 150_000_000, ms: 60_000 };

export interface Records {
  size: number;
  keys(): Iterable<string>;
  get(id: string): TaskRecord | undefined;
}

const segments = new LRUCache<string, Map<string, string>, Reader>({
  maxSize: KEPT.characters,
  sizeCalculation: (texts) => [...texts.values()].reduce((sum, text) => sum + text.length, 1),
  ttl: KEPT.ms,
  ttlAutopurge: true,
  updateAgeOnGet: true,
  ignoreFetchAbort: true,
  async fetchMethod(blob, _stale, { context: store }) {
    return new Map((await store.get<TaskRecord[]>(blob)).map((record) => [record.taskId, packJson(record)]));
  },
});

export async function batchResultsAt(store: Reader, blob: string): Promise<Records> {
  const texts = await segments.forceFetch(blob, { context: store });
  return {
    size: texts.size,
    keys: () => texts.keys(),
    get(id) {
      const text = texts.get(id);
      return text === undefined ? undefined : (unpackJson(text) as unknown as TaskRecord);
    },
  };
}
