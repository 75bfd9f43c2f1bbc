// Carries finished work over into a revised plan, or into a retry of the same one.
import { rootOf } from '../engine/scheduler/rules.js';
import type { Carried, Origin } from '../engine/scheduler/types.js';
import { PlanwrightError } from '../plan/failure.js';
import { definitionOf } from '../plan/hash.js';
import { canonical, clip } from '../plan/json.js';
import type { Task } from '../plan/schema.js';
import { chunksOf } from './archive.js';
import { remainingIn } from './checkpoint.js';
import type { Manifest, Page, PageEntry, Skeleton } from './manifest.js';
import { emptyCounts, isFinished, type TaskRecord } from './status.js';
import { load, type Store } from './stored.js';

const LISTED_TASKS = 1000;

export interface CarryOptions {
  /** Tasks that the scheduler holds: those that must stay, and those that stay only if they are unchanged. */
  active?: string[];
  started?: string[];
  /** Finished tasks that can still be compensated. */
  undoable?: string[];
  redo?: string[];
  /** Retry this task alone, and leave other failures as they are. */
  only?: string;
}

interface Place {
  page: number;
  task: Task;
  /** The values of the plan's inputs. */
  inputs: string;
}

async function placesIn(store: Store, { pages }: Manifest): Promise<Map<string, Place>> {
  const places = new Map<string, Place>();
  let inputs: string | undefined;
  for (const [page, entry] of pages.entries()) {
    const { tasks, head } = await store.get<Page>(entry.page);
    inputs ??= canonical((await load(store, head)).inputs);
    for (const task of tasks) places.set(task.taskId, { page, task, inputs });
  }
  return places;
}

function ancestorsOf(id: string): string[] {
  return Array.from(id.matchAll(/[/[]/g), ({ index }) => id.slice(0, index));
}

async function recordsOf(store: Store, blobs: string[]): Promise<TaskRecord[]> {
  return (await Promise.all(blobs.map((blob) => store.get<TaskRecord[]>(blob)))).flat();
}

async function refill(store: Store, entry: PageEntry, filed: Filed, taken: Set<string>): Promise<PageEntry> {
  const segments: string[] = [];
  for (const records of chunksOf(filed.records, 2000)) segments.push((await store.put(records)).blob);
  const earlier = filed.earlier.length > 0 ? (await store.put(filed.earlier)).blob : undefined;
  const ids = entry.batch
    ? (await store.get<Page>(entry.page)).tasks.map(({ taskId }) => taskId)
    : (await store.get<Skeleton>(entry.skeleton)).nodes.map(({ id }) => id);
  const left = ids.filter((id) => !taken.has(id)).length;
  const admitted = entry.batch || left === 0 ? undefined : ids.map((id) => (taken.has(id) ? 1 : 0)).join('');
  return {
    ...entry,
    segments,
    earlier,
    left,
    admitted,
    stale: true,
    closed: entry.batch && left === 0 ? true : undefined,
  };
}

interface Filed {
  records: TaskRecord[];
  earlier: TaskRecord[];
}

/** `next` is `before` for a retry. */
export async function carry(
  store: Store,
  before: Manifest,
  next: Manifest,
  { active = [], started = [], undoable = [], redo = [], only }: CarryOptions,
): Promise<{ manifest: Manifest; carried: Carried }> {
  const places = await placesIn(store, next);
  const oldPlaces = next === before ? places : await placesIn(store, before);
  if (only !== undefined && !places.has(rootOf(only))) {
    throw new PlanwrightError('unknown-task', `The plan has no task "${only}".`, {
      hint: 'Retry the run without naming one.',
    });
  }
  const redone = new Set(redo);
  const isUnchanged = (id: string): boolean => {
    const [old, now] = [oldPlaces.get(id), places.get(id)];
    if (!old || !now || redone.has(id) || now.task.dependsOn?.some((each) => redone.has(each))) return false;
    return old === now || (old.inputs === now.inputs && definitionOf(old.task) === definitionOf(now.task));
  };
  const live = new Set([...active.filter((id) => places.has(id)), ...started.filter(isUnchanged)]);
  const taken = new Set(live);
  const filed = next.pages.map((): Filed => ({ records: [], earlier: [] }));
  const carried: Carried = { kept: [], counts: emptyCounts(), remaining: 0, tasks: [] };

  for (const entry of before.pages) {
    const records = await recordsOf(store, entry.segments);
    const stays = ({ taskId, status }: TaskRecord): boolean =>
      isFinished(status) || (only !== undefined && status !== 'cancelled' && rootOf(taskId) !== rootOf(only));
    const standing = new Set(records.filter(stays).map(({ taskId }) => taskId));
    const recorded = new Set(records.map(({ taskId }) => taskId));
    const older = (await recordsOf(store, entry.earlier ? [entry.earlier] : [])).filter(
      ({ taskId }) => !recorded.has(taskId),
    );
    for (const record of [...records, ...older]) {
      const { taskId, status, attempts, reason } = record;
      const root = rootOf(taskId);
      const into = filed[places.get(root)?.page ?? -1];
      if (!into || redone.has(root) || !(standing.has(root) || live.has(root) || isUnchanged(root))) continue;
      const settled = live.has(root) || standing.has(taskId) || ancestorsOf(taskId).some((id) => standing.has(id));
      if (!settled || !recorded.has(taskId)) {
        if (record.memo || status === 'unknown') into.earlier.push(record);
        continue;
      }
      into.records.push(record);
      taken.add(taskId);
      carried.counts[status]++;
      if (carried.tasks.length < LISTED_TASKS)
        carried.tasks.push({ taskId, status, attempts, reason: reason && clip(reason, 300) });
      if (taskId === root && !isFinished(status))
        carried.error ??= { code: 'failed', message: reason ?? status, taskId };
    }
  }

  const pages: PageEntry[] = [];
  for (const [page, entry] of next.pages.entries()) pages.push(await refill(store, entry, filed[page] as Filed, taken));
  const originOf = (id: string): Origin => {
    const page = places.get(id)?.page ?? 0;
    return { source: pages[page]?.page ?? '', page };
  };
  carried.kept = [...new Set([...live, ...undoable.filter((id) => taken.has(id))])].map((id) => [id, originOf(id)]);
  const times = new Map(before.redone);
  for (const id of redo) times.set(id, (times.get(id) ?? 0) + 1);
  const manifest = { ...next, pages, redone: [...times] };
  return { manifest, carried: { ...carried, remaining: remainingIn(manifest) } };
}
