// A run as it stands now. Temporal says cheaply whether its history has grown; all else is read again only if it has.
import { LRUCache } from 'lru-cache';
import type { Run } from '../../client.js';
import type { Execution } from '../../src/client/ended.js';
import type { RunEvent } from '../../src/contract/record.js';
import type { RunStatus, TaskRecord } from '../../src/contract/status.js';
import type { Stored } from '../../src/contract/stored.js';
import { writeJson } from '../../src/plan/json-text.js';
import type { Context } from '../operation.js';

/** A value for the browser: JSON text with every digit, or only its size if it is too large to show. */
export type Value = { json: string } | { bytes: number };

const LARGEST_VALUE = 16 * 2 ** 20;

/** Keeps the latest result for each key. Callers who come while it is being made share it, and a failure is not kept. */
export function recent(options: { max: number; ttl: number }): Recent {
  const cache = new LRUCache<string, { stamp: string; value: Promise<unknown> }>({ ...options, ttlAutopurge: true });
  return <T>(key: string, stamp: string, make: () => Promise<T>) => {
    const known = cache.get(key);
    if (known?.stamp === stamp) return known.value as Promise<T>;
    const value = make();
    cache.set(key, { stamp, value });
    value.catch(() => cache.delete(key));
    return value;
  };
}

type Recent = <T>(key: string, stamp: string, make: () => Promise<T>) => Promise<T>;

const small = recent({ max: 2000, ttl: 10 * 60_000 });
const large = recent({ max: 16, ttl: 60_000 });

export class Moment {
  /** It differs whenever anything about the run does. */
  readonly stamp: string;

  private constructor(
    readonly run: Run,
    readonly execution: Execution,
    readonly context: Context,
  ) {
    this.stamp = `${execution.runId}:${execution.historyLength}`;
  }

  static async of(id: string, context: Context): Promise<Moment> {
    const run = (await context.client()).run(id);
    return new Moment(run, await run.describe(), context);
  }

  /** For what is worked out from every task. A vote, a pause or a new budget leaves it as it was. */
  async derived<T>(name: string, make: () => Promise<T>): Promise<T> {
    const { version, results, counts, spentUsd, tasks } = await this.status();
    const stamp = JSON.stringify([this.execution.runId, version, results, counts, spentUsd, tasks]);
    return large(`${name} ${this.run.id}`, stamp, make);
  }

  status(): Promise<RunStatus> {
    return small(`status ${this.run.id}`, this.stamp, () => this.run.status());
  }

  questions(page: Parameters<Run['questions']>[0]): ReturnType<Run['questions']> {
    return small(`${JSON.stringify(page)} ${this.run.id}`, this.stamp, () => this.run.questions(page));
  }

  events(): Promise<RunEvent[]> {
    return large(`events ${this.run.id}`, this.stamp, () => this.run.audit());
  }

  records(): Promise<TaskRecord[]> {
    return this.derived('records', async () => {
      const records: TaskRecord[] = [];
      for await (const record of this.run.records()) records.push(record);
      return records;
    });
  }

  async value(stored: Stored | undefined): Promise<Value | undefined> {
    if (stored === undefined) return undefined;
    if ('value' in stored) return { json: writeJson(stored.value) };
    if (stored.bytes > LARGEST_VALUE) return { bytes: stored.bytes };
    // The client gives a long integer as text, and an edit would send it back so. It is needed only for a worker's blob.
    const { store } = await this.context.services();
    return { json: writeJson(await store.get(stored.blob).catch(() => this.run.load(stored))) };
  }
}
