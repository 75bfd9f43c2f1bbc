// Takes stock of what a run has really done, for the review of a revision and for the steps that follow it.
import { type Entry, keysTo, readEntries } from '../../src/contract/record.js';
import { isFinished, type TaskRecord, type Work } from '../../src/contract/status.js';
import type { Store } from '../../src/contract/stored.js';
import { byId, sameCall } from '../../src/engine/replanner/content.js';
import { type Deed, Deeds, type Lineage } from '../../src/engine/replanner/deeds.js';
import { chooseHeirs, type Claimant, isSettled, workOf } from '../../src/engine/replanner/heirs.js';
import { mayWrite } from '../../src/engine/replanner/review.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import type { Task } from '../../src/plan/schema.js';
import { chunksOf } from '../../src/run/archive.js';
import { recordsIn, versionIn } from '../../src/run/carry.js';
import {
  answersIn,
  openHistory,
  readDeeds,
  type StoredHistory,
  storedHistory,
  writesIn,
} from '../../src/run/history.js';
import type { Manifest } from '../../src/run/manifest.js';
import type { StockInput } from '../../src/run/protocol.js';
import type { Activity } from '../runtime.js';
import { foresee } from './foresight.js';
import { type Revision, type Standing, standingAfter } from './standing.js';
import { unrecordedDeeds } from './unrecorded.js';

export interface Stock {
  history: StoredHistory;
  work: Work[];
  /** Tasks that have left the plan with work done that no other is known to take over, and how much. */
  abandoned: [string, number][];
  /** Finished tasks that start again. Their writes and items stay done. */
  reopened: string[];
  /** Tasks that start again under an id that has been used. */
  rekeyed: string[];
  /** Tasks that have begun, and go on as they are. */
  goingOn: string[];
  /** Those that do not, and that must have no step in flight when the revision takes over. */
  waitFor: string[];
  answers: Map<string, Entry[]>;
}

async function shelve(store: Store, deeds: Deed[]): Promise<string[]> {
  const blobs: string[] = [];
  for (const chunk of chunksOf(deeds, 5000)) blobs.push((await store.put(chunk)).blob);
  return blobs;
}

export async function withRecord(store: Store, history: StoredHistory, entries: Entry[]): Promise<StoredHistory> {
  const answers = [...answersIn(entries)];
  const writes = history.lineages.length > 0 ? await shelve(store, writesIn(entries)) : [];
  return { ...history, writes, answers: answers.length > 0 ? (await store.put(answers)).blob : undefined };
}

function finishedItems(records: TaskRecord[], version: number): Deed[] {
  return records.flatMap(({ taskId, finishedItem, output }): Deed[] => {
    if (!finishedItem) return [];
    const { kind, ...item } = finishedItem;
    return [{ taskId, version, kind, likeness: { item }, outcome: 'done', output }];
  });
}

/** Each piece of work once, however many versions have described it. */
function countDone(deeds: Deed[], groupOf: (root: string) => string): Map<string, number> {
  const pieces = new Map<string, Set<string | undefined>>();
  for (const { taskId, idempotencyKey, likeness } of deeds.filter(isSettled)) {
    const group = groupOf(rootOf(taskId));
    pieces.set(group, (pieces.get(group) ?? new Set()).add(keysTo(likeness.item)[0] ?? idempotencyKey));
  }
  return new Map(Array.from(pieces, ([group, keys]) => [group, keys.size]));
}

/** What the record does not hold: the finished items of tasks that start again, and the writes of an older run. */
async function otherDeeds(
  activity: Activity,
  revision: Revision,
  { gone, stands }: Standing,
  manifest: Manifest,
  all: TaskRecord[],
): Promise<Deed[]> {
  const { input, before, old, catalog, entries, records } = revision;
  const { unknownIds = [], runKey = '' } = input;
  const version = manifest.version ?? input.version ?? 0;
  const restarting = all.filter(({ taskId }) => gone.has(rootOf(taskId)) || !stands(rootOf(taskId)));
  const items = finishedItems(restarting, version);
  if (manifest.version !== undefined) return items;
  const recorded = new Set(entries.flatMap(({ likeness, taskId }) => (likeness ? [taskId] : [])));
  const unknown = unknownIds.map((taskId): TaskRecord => ({ taskId, status: 'unknown', attempts: 1 }));
  const unrecorded = [...all, ...unknown].filter(({ taskId, finishedItem }) => !recorded.has(taskId) && !finishedItem);
  const earlier = { catalog, inputs: before.inputs, result: records.get.bind(records), tasks: old, manifest, runKey };
  return [...items, ...(await unrecordedDeeds(activity, unrecorded, { ...earlier, version }))];
}

function lineageOf(task: Task, { input, old, version, catalog, prior }: Revision, { reopened }: Standing): Lineage {
  const { author, answer } = input;
  const was = old.get(task.taskId);
  const { since = was ? 0 : version, redoBefore } = prior.lineage(task.taskId) ?? {};
  const lineage: Lineage = { since, changed: version, author, redoBefore };
  const wasShown = answer?.tasks.includes(task.taskId);
  // A finished task that only reads, and is changed, is wanted anew.
  const isRerun =
    was && !mayWrite(task, catalog) && reopened.has(task.taskId) && !sameCall(was, { ...task, forEach: was.forEach });
  if (isRerun || (wasShown && answer?.redo)) return { ...lineage, redoBefore: version };
  return wasShown ? { ...lineage, reviewed: true } : lineage;
}

async function claimantsOf(
  activity: Activity,
  tasks: Task[],
  { after, old, catalog, records, run }: Revision,
  { stands }: Standing,
): Promise<Claimant[]> {
  const result = (id: string): TaskRecord | undefined =>
    isFinished(records.get(id)?.status ?? 'pending') && stands(id) ? records.get(id) : undefined;
  const claimants: Claimant[] = [];
  for (const task of tasks) {
    const candidates = await foresee(activity, task, { catalog, inputs: after.inputs, run, result });
    claimants.push({
      taskId: task.taskId,
      isNew: !old.has(task.taskId),
      mayWrite: mayWrite(task, catalog),
      candidates,
    });
  }
  return claimants;
}

/** The tasks whose deeds another may take over: those that have left the plan, and those that have changed. */
function inNeedOfHeirs(
  deeds: Deed[],
  { current, prior }: Revision,
  { gone, stands }: Standing,
): Record<'gone' | 'changed', string[]> {
  const doers = [...new Set(deeds.map(({ taskId }) => rootOf(taskId)))];
  const startsAgain = (id: string): boolean => current.has(id) && !gone.has(id) && !stands(id);
  const isHeirless = (id: string): boolean => {
    const heir = prior.heir(id);
    return heir === null || gone.has(heir);
  };
  return { gone: doers.filter((id) => isHeirless(id) && !startsAgain(id)), changed: doers.filter(startsAgain) };
}

export async function takeStock(
  activity: Activity,
  [manifest, next]: [Manifest, Manifest],
  input: StockInput,
): Promise<Stock> {
  const { store, services } = activity;
  const [before, after] = [await versionIn(store, manifest), await versionIn(store, next)];
  const [old, current] = [byId(before.tasks), byId(after.tasks)];
  const stored = await storedHistory(store, manifest);
  const entries = await readEntries(store, input.record);
  const all = await recordsIn(store, manifest);
  const catalog = await services.catalog({ tasks: [...before.tasks, ...after.tasks] });
  const records = new Map(all.filter(({ taskId }) => old.has(taskId)).map((record) => [record.taskId, record]));
  const version = next.version ?? (manifest.version ?? input.version ?? 0) + 1;
  const revision = {
    input,
    before,
    after,
    old,
    current,
    version,
    run: next.run,
    catalog,
    entries,
    records,
    prior: openHistory(stored),
  };
  const standing = standingAfter(revision);

  const fresh = await otherDeeds(activity, revision, standing, manifest, all);
  const deedList = [...writesIn(entries), ...(await readDeeds(store, stored.others)), ...fresh];
  const deeds = new Deeds(deedList);
  const mayRepeat = (task: Task): boolean =>
    !standing.stands(task.taskId) && (task.forEach !== undefined || mayWrite(task, catalog));
  const revised = deedList.length === 0 ? [] : after.tasks.filter(mayRepeat);
  const claimants = await claimantsOf(activity, revised, revision, standing);

  const lineages = new Map(stored.lineages.filter(([id]) => current.has(id)));
  for (const task of revised) lineages.set(task.taskId, lineageOf(task, revision, standing));
  const needy = inNeedOfHeirs(deedList, revision, standing);
  const heirs = new Map(stored.heirs.filter(([id]) => !(current.has(id) && !old.has(id))));
  for (const id of needy.changed) heirs.delete(id);
  for (const [id, heir] of chooseHeirs(needy, claimants, deeds)) heirs.set(id, heir);
  const others = [...stored.others, ...(await shelve(store, fresh))];
  const changes = { lineages: [...lineages], heirs: [...heirs], owed: [...standing.owed], others };
  const history = await withRecord(store, { ...stored, ...changes }, entries);

  const ancestry = openHistory(history);
  const doers = new Set(deedList.map(({ taskId }) => rootOf(taskId)));
  const done = countDone(deedList, (root) => ancestry.heir(root) ?? root);
  return {
    history,
    work: claimants
      .map((claimant) => workOf(claimant, done.get(claimant.taskId) ?? 0, deeds, ancestry))
      .filter(({ again }) => again > 0),
    abandoned: [...done].filter(([id]) => old.has(id) && !current.has(id)),
    reopened: [...standing.reopened],
    rekeyed: revised.map(({ taskId }) => taskId).filter((id) => doers.has(id)),
    goingOn: standing.goingOn,
    waitFor: standing.waitFor,
    answers: answersIn(entries),
  };
}
