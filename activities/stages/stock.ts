// Takes stock of what a run has really done, for the review of a revision and for the steps that follow it.
import { approvalsOwed, type GateState, gateWithin, isGate, type Terms } from '../../src/engine/replanner/approvals.js';
import { readsOf } from '../../src/engine/graph/index.js';
import { byId, sameCall } from '../../src/engine/replanner/content.js';
import { type Deed, Deeds, type Lineage } from '../../src/engine/replanner/deeds.js';
import { chooseHeirs, type Claimant, isSettled, workOf } from '../../src/engine/replanner/heirs.js';
import { mayWrite } from '../../src/engine/replanner/review.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import { evaluate } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { Task } from '../../src/plan/schema.js';
import { chunksOf } from '../../src/run/archive.js';
import { recordsIn, unchangedBy, type Version, versionIn } from '../../src/run/carry.js';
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
import { type Entry, readEntries, type RecordHead } from '../../src/contract/record.js';
import { isFinished, type TaskRecord, type Work } from '../../src/contract/status.js';
import type { Store } from '../../src/contract/stored.js';
import { inputValues } from '../../src/sources/plan-file.js';
import type { Activity } from '../runtime.js';
import { foresee } from './foresight.js';
import { unrecordedDeeds } from './unrecorded.js';

export interface Stock {
  history: StoredHistory;
  work: Work[];
  /** Tasks that have left the plan with work done that no other is known to take over, and how much. */
  abandoned: [string, number][];
  /** Finished tasks that start again. Their writes and items stay done. */
  reopened: string[];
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

async function withRecord(store: Store, history: StoredHistory, entries: Entry[]): Promise<StoredHistory> {
  const answers = [...answersIn(entries)];
  const writes = history.lineages.length > 0 ? await shelve(store, writesIn(entries)) : [];
  return { ...history, writes, answers: answers.length > 0 ? (await store.put(answers)).blob : undefined };
}

/** The history with which the same plan is taken up again. */
export async function historyForRetry(
  { store }: Activity,
  manifest: Manifest,
  record: RecordHead | undefined,
): Promise<StoredHistory> {
  return withRecord(store, await storedHistory(store, manifest), await readEntries(store, record));
}

function writtenTerms(task: Task, plan: Version): Pick<Terms, 'approvers' | 'quorum'> {
  const { approvers, quorum } = gateWithin(task)?.inputs ?? {};
  try {
    return evaluate(
      { ...(approvers && { approvers }), ...(quorum && { quorum }) },
      { inputs: inputValues(plan) },
    ) as Partial<Terms>;
  } catch (thrown) {
    // They come from a task's result, and are known once the gate has opened.
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    return {};
  }
}

/** Makes a function that says how a gate stands, by the record or, in a run that began without one, by its result. */
function gateReader(entries: Entry[], records: Map<string, TaskRecord>, started: Set<string>, plan: Version) {
  const byRoot = new Map<string, Entry[]>();
  for (const entry of entries.filter(({ gate }) => gate !== undefined)) {
    const root = rootOf(entry.taskId ?? '');
    if (!byRoot.get(root)?.push(entry)) byRoot.set(root, [entry]);
  }
  return (task: Task): Terms & { state: GateState } => {
    const { taskId } = task;
    const all = byRoot.get(taskId) ?? [];
    const own = all.filter((entry) => entry.taskId === taskId);
    const opened = all.findLast(({ type }) => type === 'gate-opened');
    const edited = own.findLast(({ type }) => type === 'edited');
    const data = own.findLast(({ type }) => type === 'gate-opened' || type === 'edited')?.data;
    const isEdited = edited && JSON.stringify(edited.data) === JSON.stringify(data);
    const prompt = own.find(({ type }) => type === 'gate-opened')?.comment;
    const edit = isEdited ? { by: edited.actor?.name, before: edited.before, prompt } : undefined;
    const { status, errors = [] } = records.get(taskId) ?? {};
    const stateOf = (): GateState => {
      if (status === 'succeeded' || all.some((entry) => entry.type === 'approved' && entry.taskId !== taskId))
        return 'approved';
      if (own.some(({ type }) => type === 'rejected') || errors.some(({ code }) => code === 'rejected'))
        return 'rejected';
      return opened || started.has(taskId) ? 'open' : 'unopened';
    };
    const { approvers, quorum } = opened ?? writtenTerms(task, plan);
    return { gate: taskId, state: stateOf(), approvers, quorum, data, edit };
  };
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
    pieces.set(
      group,
      (pieces.get(group) ?? new Set()).add(likeness.item?.within ?? likeness.item?.key ?? idempotencyKey),
    );
  }
  return new Map(Array.from(pieces, ([group, keys]) => [group, keys.size]));
}

export async function takeStock(
  activity: Activity,
  manifests: [Manifest, Manifest],
  input: StockInput,
): Promise<Stock> {
  const { store, services } = activity;
  const { active = [], started = [], unknownIds = [], redo = [], dropped = [], author, answer, runKey = '' } = input;
  const [before, after] = [await versionIn(store, manifests[0]), await versionIn(store, manifests[1])];
  const [old, current] = [byId(before.tasks), byId(after.tasks)];
  const [oldVersion = input.version ?? 0, version = oldVersion + 1] = manifests.map((manifest) => manifest.version);
  const stored = await storedHistory(store, manifests[0]);
  const prior = openHistory(stored);
  const entries = await readEntries(store, input.record);
  const all = await recordsIn(store, manifests[0]);
  const records = new Map(all.filter(({ taskId }) => old.has(taskId)).map((record) => [record.taskId, record]));
  const catalog = await services.catalog({ tasks: [...before.tasks, ...after.tasks] });
  const begun = new Set([...active, ...started]);
  const isDone = (id: string): boolean => isFinished(records.get(id)?.status ?? 'pending');

  const gone = new Set([...dropped, ...[...old.keys()].filter((id) => !current.has(id))]);
  const gate = gateReader(entries, records, begun, before);
  const debts = approvalsOwed({ before, after, version, catalog, gone, gate, owed: (id) => prior.owed.get(id) ?? [] });
  const callsTheSame = (id: string): boolean =>
    current.has(id) && sameCall(old.get(id) as Task, current.get(id) as Task);
  // A task may have finished while the revision that changes it waited for review.
  const finishedSince = (input.waitedFor ?? []).filter((id) => current.has(id) && isDone(id) && !callsTheSame(id));
  const reopened = new Set([...redo, ...finishedSince, ...[...debts.outdated].filter(isDone)]);
  const isUnchanged = unchangedBy(before, after, [...reopened]);
  const owedNow = new Set([...debts.owed.values()].flat().flatMap((debt) => (debt.since === version ? debt.gate : [])));
  const isOutrun = (id: string): boolean =>
    owedNow.has(id) && isGate(current.get(id)) && current.get(id)?.forEach === undefined;
  const expanded = new Set(input.expanded);
  const isAsDefined = unchangedBy(before, after, []);
  // What only reads finishes with the results that it began with, unless one of those was its list.
  const readsOn = (task: Task): boolean =>
    expanded.has(task.taskId) &&
    isAsDefined(task.taskId) &&
    !mayWrite(task, catalog) &&
    !isGate(task) &&
    !readsOf({ ...task, inputs: undefined, outputs: undefined }).some((id) => reopened.has(id));
  const goesOn = new Set([...(answer ? active : []), ...after.tasks.filter(readsOn).map(({ taskId }) => taskId)]);
  const stands = (id: string): boolean =>
    goesOn.has(id) || (isDone(id) && current.has(id) && !reopened.has(id)) || (isUnchanged(id) && !isOutrun(id));

  const recorded = new Set(entries.flatMap(({ likeness, taskId }) => (likeness ? [taskId] : [])));
  const unknown = unknownIds.map((taskId): TaskRecord => ({ taskId, status: 'unknown', attempts: 1 }));
  const unrecorded =
    manifests[0].version === undefined
      ? [...all, ...unknown].filter(({ taskId, finishedItem }) => !recorded.has(taskId) && !finishedItem)
      : [];
  const earlier = {
    catalog,
    inputs: before.inputs,
    result: records.get.bind(records),
    tasks: old,
    manifest: manifests[0],
    runKey,
  };
  const harvest = [
    ...finishedItems(
      all.filter(({ taskId }) => gone.has(rootOf(taskId)) || !stands(rootOf(taskId))),
      oldVersion,
    ),
    ...(await unrecordedDeeds(activity, unrecorded, { ...earlier, version: oldVersion })),
  ];
  const deedList = [...writesIn(entries), ...(await readDeeds(store, stored.others)), ...harvest];
  const deeds = new Deeds(deedList);

  const revised =
    deedList.length === 0
      ? []
      : after.tasks.filter((task) => !stands(task.taskId) && (task.forEach !== undefined || mayWrite(task, catalog)));
  const lineages = new Map(stored.lineages.filter(([id]) => current.has(id)));
  const known = {
    catalog,
    inputs: after.inputs,
    result: (id: string) => (isDone(id) && stands(id) ? records.get(id) : undefined),
  };
  const claimants: Claimant[] = [];
  for (const task of revised) {
    const { taskId } = task;
    const [was, isWriter] = [old.get(taskId), mayWrite(task, catalog)];
    const { since = was ? 0 : version, redoBefore } = prior.lineage(taskId) ?? {};
    const lineage: Lineage = { since, changed: version, author, redoBefore };
    // A finished task that only reads, and is changed, is wanted anew.
    const isRerun = was && !isWriter && reopened.has(taskId) && !sameCall(was, { ...task, forEach: was.forEach });
    if (isRerun || (answer?.redo && answer.tasks.includes(taskId))) lineage.redoBefore = version;
    else if (answer?.tasks.includes(taskId)) lineage.reviewed = true;
    lineages.set(taskId, lineage);
    claimants.push({ taskId, isNew: !was, mayWrite: isWriter, candidates: await foresee(activity, task, known) });
  }

  const doers = [...new Set(deedList.map(({ taskId }) => rootOf(taskId)))];
  const heirless = doers.filter((id) => {
    const heir = prior.heir(id);
    return heir === null ? !current.has(id) || gone.has(id) : gone.has(heir);
  });
  const changed = doers.filter((id) => prior.heir(id) === id && !gone.has(id) && !stands(id));
  const inherited = stored.heirs.filter(([id, heir]) => heir !== null && !(current.has(id) && !old.has(id)));
  const heirs = new Map([...inherited, ...chooseHeirs({ gone: heirless, changed }, claimants, deeds)]);
  const others = [...stored.others, ...(await shelve(store, harvest))];
  const history = await withRecord(
    store,
    { ...stored, lineages: [...lineages], heirs: [...heirs], owed: [...debts.owed], others },
    entries,
  );
  const ancestry = openHistory(history);
  const done = countDone(deedList, (root) => ancestry.heir(root) ?? root);
  const restarted = [...begun].filter((id) => !stands(id));
  // A single step that is running has its inputs, and only a change to the task itself concerns it.
  const isAffected = (id: string): boolean => expanded.has(id) || !callsTheSame(id);
  return {
    history,
    work: claimants
      .map((claimant) => workOf(claimant, done.get(claimant.taskId) ?? 0, deeds, ancestry))
      .filter(({ again }) => again > 0),
    abandoned: [...done].filter(([id]) => old.has(id) && !current.has(id)),
    reopened: [...reopened],
    goingOn: [...begun].filter(stands),
    waitFor: restarted.filter(isAffected),
    answers: answersIn(entries),
  };
}
