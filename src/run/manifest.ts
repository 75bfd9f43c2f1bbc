// How a plan and its results lie in the store while it runs. A run carries only the hash of its manifest.
import type { NodeSpec } from '../engine/scheduler/types.js';
import type { RunValues } from '../plan/expressions/index.js';
import type { Json } from '../plan/json.js';
import type { Plan, Task } from '../plan/schema.js';
import { batchResultsAt } from './batch-results.js';
import type { TaskRecord } from '../contract/status.js';
import type { Reader, Stored } from '../contract/stored.js';

/** What expressions and policy need of the plan that a task belongs to. */
export type Head = Pick<Plan, 'inputs' | 'constraints' | 'retry' | 'resources'> & {
  /** For each resource that a sub-plan declared, the prefix of that sub-plan. */
  owners?: Record<string, string>;
  /** The item that a sub-plan is part of. */
  item?: ItemPlace;
  /** Nobody wrote the sub-plan, so the ids of its tasks say no more than their order. */
  numbered?: true;
  /** The gates that a sub-plan as a whole stands behind. */
  gates?: string[];
  /** Where the file tools of a sub-plan work. */
  cwd?: string;
};

export interface ItemPlace {
  list: Stored<Json[]>;
  /** What `itemKey` gave for each item. */
  keys?: Stored<Json[]>;
  itemKey?: Task['itemKey'];
  index: number;
  /** The item of an outer for-each that it is part of. */
  within?: ItemPlace;
}

/** Pairs of a task id and the page that it is on. */
export type Homes = [string, number][];

/** Task definitions: a part of the plan, one batch, or a sub-plan. */
export interface Page {
  head: Stored<Head>;
  tasks: Task[];
  /** Dependencies on other pages. */
  homes: Homes;
  /** The approvals that its writing tasks stand behind. */
  gates?: [string, string[]][];
  /** For a sub-plan: what its ids begin with. */
  prefix?: string;
  /** For a batch: what conditionals must give for its tasks to run. */
  branches?: [string, Record<string, boolean>][];
}

export interface Skeleton {
  nodes: NodeSpec[];
  homes: Homes;
  /** For a batch: the batches that it waits for. */
  after?: number[];
}

export interface PageEntry {
  page: string;
  skeleton: string;
  size: number;
  batch?: true;
  /** The first and last page that wait for a task on this one. */
  followers?: [number, number];
  /** Blobs of task records, in which no id appears twice. A task's children are filed with it. */
  segments: string[];
  /** Records of unfinished tasks from before a retry or a replan, to go on from. */
  earlier?: string;
  /** Tasks that the scheduler has not been given, and a `1` for each node that it has. */
  left: number;
  admitted?: string;
  /** Something that it waits for has ended since it was last looked at. */
  stale: boolean;
  /** For a batch: no more records will come. */
  closed?: true;
}

export interface Manifest {
  pages: PageEntry[];
  /** The plan's `outputs`, as a page with no tasks. */
  outputs: Stored<Pick<Page, 'head' | 'homes'> & Pick<Plan, 'outputs'>>;
  /** The version of the plan. Absent until a run that began without a record has been revised. */
  version?: number;
  /** Absent if the plan was published before expressions had `run`. */
  run?: RunValues;
  /** The blob of a `StoredHistory`. */
  history?: string;
  /** How often a revision has started each task afresh. Each time gives its new work new idempotency keys. */
  redone: [string, number][];
}

/** Makes a function that derives something from a cached blob once, and lets it go when the blob goes. */
export function derived<Blob extends object, T>(derive: (blob: Blob) => T): (blob: Blob) => T {
  const cache = new WeakMap<Blob, T>();
  return (blob) => {
    const value = cache.get(blob) ?? derive(blob);
    cache.set(blob, value);
    return value;
  };
}

export const homesOf = derived((holder: { homes: Homes }) => new Map(holder.homes));

const byId = derived((records: TaskRecord[]) => {
  const index = new Map<string, TaskRecord>();
  for (const record of records) index.set(record.taskId, record);
  return index;
});

export async function segmentAt(store: Reader, blob: string): Promise<Map<string, TaskRecord>> {
  return byId(await store.get<TaskRecord[]>(blob));
}

/** The records of these tasks, as far as they have any. It holds one segment at a time. */
export async function findRecords(
  store: Reader,
  { pages }: Pick<Manifest, 'pages'>,
  wanted: Iterable<[string, number]>,
): Promise<Map<string, TaskRecord>> {
  const idsByPage = new Map<number, Set<string>>();
  for (const [id, page] of wanted) idsByPage.set(page, (idsByPage.get(page) ?? new Set()).add(id));
  const found = new Map<string, TaskRecord>();
  for (const [page, ids] of idsByPage) {
    for (const blob of pages[page]?.segments ?? []) {
      if (ids.size === 0) break;
      const segment = await (pages[page]?.batch ? batchResultsAt : segmentAt)(store, blob);
      for (const id of ids.size <= segment.size ? ids : segment.keys()) {
        const record = ids.has(id) ? segment.get(id) : undefined;
        if (record && ids.delete(id)) found.set(id, record);
      }
    }
  }
  return found;
}
