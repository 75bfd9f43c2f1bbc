// Moves results from the scheduler to the store, and tasks from the store to the scheduler.
import { fold } from '../engine/scheduler/rules.js';
import type { Admission, Event, NodeSpec, Upstream } from '../engine/scheduler/types.js';
import { findRecords, homesOf, type Manifest, type PageEntry, type Skeleton } from './manifest.js';
import type { TaskRecord } from '../contract/status.js';
import type { Reader, Store } from '../contract/stored.js';

const ADMISSION = { nodes: 1000, batches: 32, bytes: 400_000 };

export type Admit = Extract<Event, { type: 'admit' }>;

/** An ended task, or an ended batch with the blob of its members' records. */
export type Ended = { page: number } & ({ record: TaskRecord } | { batch: true; segment?: string });

export function editable(manifest: Manifest): Manifest {
  return { ...manifest, pages: manifest.pages.map((entry) => ({ ...entry })) };
}

export async function flush(store: Store, { pages }: Manifest, ended: Ended[]): Promise<void> {
  const byPage = new Map<PageEntry, TaskRecord[]>();
  for (const each of ended) {
    const entry = pages[each.page];
    if (!entry) continue;
    const records = byPage.get(entry) ?? [];
    byPage.set(entry, records);
    if ('record' in each) records.push(each.record);
    else Object.assign(entry, { closed: true, segments: entry.segments.concat(each.segment ?? []) });
  }
  for (const [entry, records] of byPage) {
    if (records.length > 0) entry.segments = [...entry.segments, (await store.put(records)).blob];
    const [first = 0, last = -1] = entry.followers ?? [];
    for (const follower of pages.slice(first, last + 1)) follower.stale = true;
  }
}

/** The node as the scheduler needs it: dependencies that have a record are folded into `upstream`. */
export function withUpstream(
  spec: NodeSpec,
  endOf: (id: string) => Pick<TaskRecord, 'status' | 'branch'> | undefined,
): NodeSpec {
  const upstream: Upstream = {};
  const deps = spec.deps?.filter((id) => {
    const ended = endOf(id);
    if (ended) fold(upstream, spec.branches, id, ended);
    return !ended;
  });
  if (deps?.length === spec.deps?.length) return spec;
  return { ...spec, deps, reads: spec.reads?.filter((id) => !endOf(id)), upstream };
}

async function admitBatch(
  store: Reader,
  manifest: Manifest,
  entry: PageEntry,
  skeleton: Skeleton,
): Promise<NodeSpec[]> {
  if (!skeleton.after?.every((page) => manifest.pages[page]?.closed)) return [];
  if ((await findRecords(store, manifest, skeleton.homes)).size < skeleton.homes.length) return [];
  const size = entry.left;
  entry.left = 0;
  return skeleton.nodes.map((node) => ({ ...node, size }));
}

/** A task waits in the store until what it needs from other pages has ended, so a blocked page takes no room. */
async function admitPage(store: Reader, manifest: Manifest, number: number, entry: PageEntry): Promise<NodeSpec[]> {
  const skeleton = await store.get<Skeleton>(entry.skeleton);
  if (entry.batch) return admitBatch(store, manifest, entry, skeleton);
  const homes = homesOf(skeleton);
  const admitted = new Set(skeleton.nodes.filter((_, at) => entry.admitted?.[at] === '1').map(({ id }) => id));
  const records = await findRecords(store, manifest, [
    ...homes,
    ...Array.from(admitted, (id): [string, number] => [id, number]),
  ]);
  // A batch that ended without running leaves no records.
  const endOf = (id: string): Pick<TaskRecord, 'status'> | undefined =>
    records.get(id) ?? (manifest.pages[homes.get(id) ?? number]?.closed ? { status: 'cancelled' } : undefined);
  const nodes: NodeSpec[] = [];
  for (const spec of skeleton.nodes) {
    if (admitted.has(spec.id) || spec.deps?.some((id) => !admitted.has(id) && !endOf(id))) continue;
    admitted.add(spec.id);
    nodes.push(withUpstream(spec, endOf));
  }
  entry.left -= nodes.length;
  entry.admitted = entry.left === 0 ? undefined : skeleton.nodes.map(({ id }) => (admitted.has(id) ? 1 : 0)).join('');
  return nodes;
}

export function remainingIn({ pages }: Manifest): number {
  return pages.reduce((sum, { left }) => sum + left, 0);
}

export async function admit(store: Reader, manifest: Manifest, wanted: boolean): Promise<Admit> {
  const pages: Admission[] = [];
  const isDue = ({ stale, left }: PageEntry): boolean => stale && left > 0;
  let room = wanted ? 1 : 0;
  for (const [page, entry] of manifest.pages.entries()) {
    if (room <= 0) break;
    if (!isDue(entry)) continue;
    entry.stale = false;
    const nodes = await admitPage(store, manifest, page, entry);
    if (nodes.length === 0) continue;
    pages.push({ source: entry.page, page, nodes });
    const share = entry.batch ? 1 / ADMISSION.batches : nodes.length / ADMISSION.nodes;
    room -= Math.max(share, JSON.stringify(nodes).length / ADMISSION.bytes);
  }
  return { type: 'admit', pages, remaining: remainingIn(manifest), more: manifest.pages.some(isDue) };
}
