// A small collection that every worker reads and adds to, with no lock. It lies in a folder of the store, where `gc`
// does not look, as packs: blobs that each hold some items. Of two items with one id, the later counts.
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import type { BlobStore } from './index.js';

/** Beyond this many, the packs are merged into one. */
const MOST_PACKS = 24;
/** How long a removal is kept, to outweigh a copy in a pack that somebody was merging at that moment. */
const REMOVAL_MS = 86_400_000;
const READ_TRIES = 3;

/** With no `value`, it says that the item was removed. */
interface Slip<T> {
  id: string;
  at: number;
  value?: T;
}

export interface Shelved<T> {
  /** Newest first. The same map comes back for as long as nothing changes. */
  items: Map<string, T>;
  /** Why some packs could not be read. Those are left as they are. */
  faults: string[];
}

export interface Shelf<T> {
  read(): Promise<Shelved<T>>;
  add(items: [id: string, value: T][]): Promise<void>;
  remove(ids: string[]): Promise<void>;
}

interface State<T> extends Shelved<T> {
  packs: Map<string, Slip<T>[]>;
  slips: Slip<T>[];
}

/** Keeps the `most` newest items. */
export function openShelf<T>(store: BlobStore, most: number): Shelf<T> {
  let state: State<T> = { packs: new Map(), slips: [], items: new Map(), faults: [] };

  async function names(): Promise<string[]> {
    const found: string[] = [];
    for await (const { blob } of store.list()) found.push(blob);
    return found.toSorted();
  }

  function stateOf(packs: State<T>['packs'], faults: string[]): State<T> {
    const latest = new Map<string, Slip<T>>();
    const all = [...packs.values()].flat().toSorted((a, b) => b.at - a.at || (a.id < b.id ? -1 : Number(a.id > b.id)));
    for (const slip of all) if (!latest.has(slip.id)) latest.set(slip.id, slip);
    const items = new Map<string, T>();
    for (const { id, value } of latest.values()) if (value !== undefined && items.size < most) items.set(id, value);
    return { packs, faults, items, slips: [...latest.values()] };
  }

  async function read(tries = READ_TRIES): Promise<State<T>> {
    const known = state;
    const listed = await names();
    if (known.faults.length === 0 && listed.join() === [...known.packs.keys()].join()) return known;
    const results = await Promise.allSettled(
      listed.map(async (name) => [name, known.packs.get(name) ?? (await store.get<Slip<T>[]>(name))] as const),
    );
    const failures = results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
    const wasMerged = failures.some((thrown) => thrown instanceof PlanwrightError && thrown.code === 'blob-missing');
    if (wasMerged && tries > 1) return read(tries - 1);
    const packs = new Map(results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : [])));
    state = stateOf(packs, failures.map(messageOf));
    return state;
  }

  async function merge(): Promise<void> {
    const { packs, slips, items } = await read();
    const kept = slips.filter(({ id, at, value }) =>
      value === undefined ? at > Date.now() - REMOVAL_MS : items.has(id),
    );
    const { blob } = await store.put(kept);
    await Promise.all([...packs.keys()].filter((name) => name !== blob).map((name) => store.delete(name)));
  }

  /** Later than all that is known here, even within one millisecond or on a clock that is behind. */
  let last = 0;
  function now(): number {
    last = Math.max(Date.now(), last + 1, (state.slips[0]?.at ?? 0) + 1);
    return last;
  }

  return {
    read: () => read(),
    async add(items) {
      if (items.length === 0) return;
      const at = now();
      await store.put(items.map(([id, value]) => ({ id, at, value })));
      if ((await names()).length > MOST_PACKS) await merge();
    },
    async remove(ids) {
      const { items } = await read();
      const held = ids.filter((id) => items.has(id));
      if (held.length === 0) return;
      const at = now();
      await store.put(held.map((id) => ({ id, at })));
      await merge();
    },
  };
}
