// Carries finished work over into a revised plan, or into a retry of the same one.
import { LISTED } from '../engine/scheduler/report.js';
import { ancestorsOf, rootOf } from '../engine/scheduler/rules.js';
import type { Carried, Origin } from '../engine/scheduler/types.js';
import { PlanwrightError } from '../plan/failure.js';
import { definitionOf } from '../plan/hash.js';
import { canonical, clip } from '../plan/json.js';
import type { Plan } from '../plan/schema.js';
import { chunksOf } from './archive.js';
import { remainingIn } from './checkpoint.js';
import type { Manifest, Page, PageEntry, Skeleton } from './manifest.js';
import { type Counts, emptyCounts, isFinished, type TaskRecord } from '../contract/status.js';
import { headOf, load, type Store } from '../contract/stored.js';

/** The error with which a task whose outcome was unknown before a retry is put to a person again. */
export const UNSETTLED = 'unsettled';

export interface CarryOptions {
  /** Tasks that the scheduler holds: those that must stay, and those that stay only if they are unchanged. */
  active?: string[];
  started?: string[];
  /** Those of them that have items or sub-tasks. */
  expanded?: string[];
  /** Finished tasks that can still be compensated. */
  undoable?: string[];
  redo?: string[];
  /** Tasks that have written, and start again. Their items may have changed places, so they need new keys. */
  rekeyed?: string[];
  /** Finished tasks that the revision left out. */
  retired?: string[];
  /** Retry this task alone, and leave other failures as they are. */
  only?: string;
  /** Also try again the items whose failure was tolerated. */
  failed?: boolean;
}

export type Version = Pick<Plan, 'tasks' | 'inputs'>;

/** Says of a task whether what it has done so far still counts after a revision. */
export function unchangedBy(before: Version, after: Version, redo: string[]): (id: string) => boolean {
  const [old, next] = [before, after].map(({ tasks }) => new Map(tasks.map((task) => [task.taskId, task])));
  const sameInputs = canonical(before.inputs) === canonical(after.inputs);
  const redone = new Set(redo);
  return (id) => {
    const [was, is] = [old?.get(id), next?.get(id)];
    if (!was || !is || !sameInputs || redone.has(id) || is.dependsOn?.some((each) => redone.has(each))) return false;
    return was === is || definitionOf(was) === definitionOf(is);
  };
}

export async function versionIn(store: Store, { pages }: Manifest): Promise<Version & { places: Map<string, number> }> {
  const version: Version = { tasks: [] };
  const places = new Map<string, number>();
  for (const [page, entry] of pages.entries()) {
    const { tasks, head } = await store.get<Page>(entry.page);
    version.inputs ??= (await load(store, head)).inputs;
    version.tasks.push(...tasks);
    for (const { taskId } of tasks) places.set(taskId, page);
  }
  return { ...version, places };
}

async function recordsOf(store: Store, blobs: string[]): Promise<TaskRecord[]> {
  return (await Promise.all(blobs.map((blob) => store.get<TaskRecord[]>(blob)))).flat();
}

/** All that is known of tasks that have ended. Where a task is there twice, the later one counts. */
export async function recordsIn(store: Store, { pages }: Manifest): Promise<TaskRecord[]> {
  const earlier = await recordsOf(
    store,
    pages.flatMap((page) => page.earlier ?? []),
  );
  const present = await recordsOf(
    store,
    pages.flatMap((page) => page.segments),
  );
  // A task of the plan that had finished, and has been taken up again, is finished no longer.
  return [...earlier.filter(({ taskId, status }) => taskId !== rootOf(taskId) || !isFinished(status)), ...present];
}

/** The failed items, with all that they are part of. Their failure cancelled some of what is within them. */
function failedItems(records: TaskRecord[], live: ReadonlySet<string>): Set<string> {
  const ended = new Set(records.map(({ taskId }) => taskId));
  const failed = records.filter(({ taskId, status }) => status === 'failed' && taskId.endsWith(']'));
  // An open for-each takes an item back. An open sub-plan cannot take back a task, whose items so stay failed for now.
  const canReturn = (line: string[]): boolean =>
    !live.has(line[0] ?? '') || line.find((id) => ended.has(id))?.endsWith(']') === true;
  const lines = failed.map(({ taskId }) => [...ancestorsOf(taskId), taskId]);
  return new Set(lines.filter(canReturn).flat());
}

/** What failed within a task that is no longer wanted must not come back with `retry --failed`. */
function givenUp(record: TaskRecord): TaskRecord {
  return record.status === 'failed' ? { ...record, status: 'cancelled', reason: 'a revision left it out' } : record;
}

/** Hands each task that is tried again to its parent, where that is still open. */
function handBack(again: Set<string>, recorded: Map<string, TaskRecord>): NonNullable<Carried['again']> {
  const parents = new Map<string, NonNullable<Carried['again']>[number]>();
  for (const taskId of again) {
    const id = ancestorsOf(taskId).at(-1);
    if (id === undefined || recorded.has(id) || !recorded.has(taskId)) continue;
    const parent = parents.get(id) ?? { id, items: [], failures: 0 };
    parents.set(id, parent);
    if (taskId.endsWith(']')) parent.items.push(Number(taskId.slice(id.length + 1, -1)));
    if (recorded.get(taskId)?.status === 'failed') parent.failures++;
  }
  return [...parents.values()];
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

/** Whether a task got far enough, since the last retry or replan, to replace what was known of it from before. */
function supersedes(newer: TaskRecord | undefined, older: TaskRecord): boolean {
  if (!newer) return false;
  if (older.status === 'unknown')
    return newer.errors?.some(({ code }) => code === UNSETTLED) || isFinished(newer.status);
  return newer.status === 'succeeded' || newer.status === 'unknown' || newer.memo !== undefined;
}

/** `next` is `before` for a retry. */
export async function carry(
  store: Store,
  before: Manifest,
  next: Manifest,
  { active = [], started = [], expanded = [], undoable = [], redo = [], only, failed, ...options }: CarryOptions,
): Promise<{ manifest: Manifest; carried: Carried }> {
  const version = await versionIn(store, next);
  const { places } = version;
  if (only !== undefined && !places.has(rootOf(only))) {
    throw new PlanwrightError('unknown-task', `The plan has no task "${only}".`, {
      hint: 'Retry the run without naming one.',
    });
  }
  const redone = new Set(redo);
  const isUnchanged = unchangedBy(next === before ? version : await versionIn(store, before), version, redo);
  const live = new Set([...active.filter((id) => places.has(id)), ...started.filter(isUnchanged)]);
  const taken = new Set(live);
  const filed = next.pages.map((): Filed => ({ records: [], earlier: [] }));
  const replaced: TaskRecord[] = [];
  const [progress, handedBack]: [Counts, Carried['again'] & {}] = [emptyCounts(), []];
  const carried: Carried = { kept: [], counts: emptyCounts(), progress, again: handedBack, remaining: 0, tasks: [] };
  const restarted = new Set([...redo, ...(options.rekeyed ?? []), ...expanded.filter((id) => !live.has(id))]);
  const retired = new Set(options.retired);

  for (const entry of before.pages) {
    const records = (await recordsOf(store, entry.segments)).map((record) =>
      retired.has(rootOf(record.taskId)) ? givenUp(record) : record,
    );
    const again = failed ? failedItems(records, live) : new Set<string>();
    const forEachs = new Set(records.flatMap(({ taskId }) => (taskId.endsWith(']') ? rootOf(taskId) : [])));
    const stays = ({ taskId, status }: TaskRecord): boolean =>
      (isFinished(status) && !again.has(taskId)) ||
      (only !== undefined && status !== 'cancelled' && taskId === rootOf(taskId) && taskId !== rootOf(only));
    const standing = new Set(records.filter(stays).map(({ taskId }) => taskId));
    const recorded = new Map(records.map((record) => [record.taskId, record]));
    handedBack.push(...handBack(again, recorded).filter(({ id }) => live.has(rootOf(id))));
    // They are filed last, and so prevail.
    const older = (await recordsOf(store, entry.earlier ? [entry.earlier] : [])).filter(
      (record) => !supersedes(recorded.get(record.taskId), record),
    );
    for (const record of [...records, ...older]) {
      const { taskId, status, attempts, reason } = record;
      const root = rootOf(taskId);
      const into = filed[places.get(root) ?? -1];
      if (redone.has(taskId) && isFinished(status)) replaced.push(record);
      const matters = standing.has(root) || live.has(root) || isUnchanged(root);
      if (taskId !== root && (!into || !matters)) restarted.add(root);
      if (!into || redone.has(root) || !matters) continue;
      const isRetried = [...ancestorsOf(taskId), taskId].some((id) => again.has(id) && recorded.has(id));
      const settled = (live.has(root) && !isRetried) || [taskId, ...ancestorsOf(taskId)].some((id) => standing.has(id));
      if (!settled || recorded.get(taskId) !== record) {
        if (record.memo || status === 'unknown') into.earlier.push(record);
        continue;
      }
      into.records.push(record);
      taken.add(taskId);
      carried.counts[status]++;
      if (!taskId.includes('/') && !forEachs.has(taskId)) progress[status]++;
      if (carried.tasks.length < LISTED.tasks)
        carried.tasks.push({ taskId, status, attempts, reason: reason && clip(reason, 300) });
      if (taskId === root && !isFinished(status))
        carried.error ??= { code: 'failed', message: reason ?? status, taskId };
    }
  }

  const pages: PageEntry[] = [];
  for (const [page, entry] of next.pages.entries()) pages.push(await refill(store, entry, filed[page] as Filed, taken));
  const pinned = replaced.length > 0 ? [(await store.put(replaced)).blob] : undefined;
  const originOf = (id: string): Origin => {
    const page = places.get(id) ?? 0;
    return { source: pages[page]?.page ?? '', page, pinned };
  };
  carried.kept = [...new Set([...live, ...undoable.filter((id) => taken.has(id))])].map((id) => [id, originOf(id)]);
  const times = new Map(before.redone);
  for (const id of restarted) times.set(id, (times.get(id) ?? 0) + 1);
  const manifest = { ...next, pages, redone: [...times] };
  const tasks = headOf(carried.tasks, LISTED.bytes);
  return { manifest, carried: { ...carried, tasks, remaining: remainingIn(manifest) } };
}
