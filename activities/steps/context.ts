// Gathers what one step of one task needs: its definition, its progress so far and its dependencies' results.
import type { Catalog } from '../../src/engine/catalog.js';
import { tighten } from '../../src/engine/constraints.js';
import { readsOf } from '../../src/engine/graph/index.js';
import { identifyItems, type ItemList, type ListedItem } from '../../src/engine/replanner/identity.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import type { Origin } from '../../src/engine/scheduler/types.js';
import type { Scope } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { sha256 } from '../../src/plan/hash.js';
import type { Json, JsonObject } from '../../src/plan/json.js';
import type { Constraints, Task } from '../../src/plan/schema.js';
import { type History, openHistory, storedHistory } from '../../src/run/history.js';
import {
  derived,
  findRecords,
  type Head,
  homesOf,
  type ItemPlace,
  type Manifest,
  type Page,
  segmentAt,
} from '../../src/run/manifest.js';
import type { Handle, Known, StepRequest } from '../../src/run/protocol.js';
import type { TaskRecord } from '../../src/contract/status.js';
import { keep, load, type Reader, type Stored } from '../../src/contract/stored.js';
import { inputValues } from '../../src/sources/plan-file.js';
import type { Activity } from '../runtime.js';
import { tasksScope } from './scope.js';

/** What one step of a task leaves for the next. */
export interface Progress {
  /** Whose question the next approval answers. */
  asked?: 'policy' | 'task';
  /** A hash of the inputs that a person let through a policy gate. */
  approved?: string;
  /** The same of those that the open policy gate shows. */
  shown?: string;
  /** The items of a for-each. */
  list?: Stored<Json[]>;
  /** What `itemKey` gave for each. */
  keys?: Stored<Json[]>;
  /** The page of the sub-plan that is under way. */
  children?: string;
  /** The handler's own. */
  memo?: Stored<JsonObject>;
  replies?: Handle;
}

export interface Item extends ListedItem {
  place: ItemPlace;
}

export interface StepContext extends Activity {
  request: StepRequest;
  task: Task;
  head: Head;
  /** The plan's and the worker's, combined. */
  constraints: Constraints;
  catalog: Catalog;
  /** With no secrets. */
  scope: Scope;
  progress: Progress;
  /** For an item: the progress of its for-each. */
  parent?: Progress;
  /** The item that it is, or is part of. */
  item?: Item;
  /** The tasks of its sub-plan. */
  siblings?: ReadonlyMap<string, Task>;
  /** The approvals that it stands behind. */
  gates: string[];
  version?: number;
  history: History;
  /** What became of it before the run was retried or replanned. */
  earlier?: TaskRecord;
  idempotencyKey: string;
  /** The results of tasks that it reads or has expanded into. */
  find(ids: string[]): Promise<Map<string, Known>>;
}

const tasksOf = derived((page: Page) => new Map(page.tasks.map((task) => [task.taskId, task])));

const gatesOf = derived((page: Page) => new Map(page.gates));
const listsOf = derived((_items: Json[]) => new Map<string, ItemList>());

async function openItem(store: Reader, place: ItemPlace): Promise<Item> {
  const items = await load(store, place.list);
  const keys = place.keys && (await load(store, place.keys));
  const [lists, name] = [listsOf(items), JSON.stringify([place.keys, place.itemKey])];
  const list = lists.get(name) ?? identifyItems(items, keys, place.itemKey);
  lists.set(name, list);
  return { ...list.at(place.index, place.within && (await openItem(store, place.within))), place };
}

export function idempotencyKeyOf(runKey: string, { redone }: Manifest, id: string): string {
  const times = redone.find(([root]) => root === rootOf(id))?.[1] ?? 0;
  return sha256(JSON.stringify([runKey, id, times])).slice(0, 32);
}

function definitionIn(page: Page, { id, undoes }: StepRequest): Task {
  const task = tasksOf(page).get(rootOf((undoes ?? id).slice(page.prefix?.length)));
  if (!task) throw new PlanwrightError('unknown-task', `The stored plan has no task "${id}".`);
  return undoes !== undefined && task.compensate ? { ...task.compensate, taskId: task.taskId } : task;
}

export function saveProgress({ store, progress }: StepContext, changes: Progress): Promise<Stored> {
  return keep(store, { ...progress, ...changes } as Json, 4096);
}

export async function openStep(activity: Activity, request: StepRequest): Promise<StepContext> {
  const { store, services } = activity;
  const { id, origin, undoes, item } = request;
  const [page, manifest] = await Promise.all([store.get<Page>(origin.source), store.get<Manifest>(request.results)]);
  const task = definitionIn(page, request);
  const head = await load(store, page.head);
  const known = new Map(request.known.map((each) => [each.taskId, each]));
  for (const blob of origin.pinned ?? [])
    for (const [each, record] of await segmentAt(store, blob)) known.set(each, record);
  async function find(ids: string[], from?: Origin['former']): Promise<Map<string, Known>> {
    const stored = ids.filter((each) => !known.has(each));
    const homes = stored.map((each): [string, number] => [each, homesOf(page).get(each) ?? (from ?? origin).page]);
    const results = from ? await store.get<Manifest>(from.results) : manifest;
    const found: Map<string, Known> = await findRecords(store, results, homes);
    for (const each of ids) if (known.has(each)) found.set(each, known.get(each) as Known);
    return found;
  }

  const earlierBlob = manifest.pages[origin.page]?.earlier;
  const earlier = earlierBlob === undefined ? undefined : (await segmentAt(store, earlierBlob)).get(id);
  const progressIn = async (memo?: Stored): Promise<Progress> => (memo ? load(store, memo as Stored<Progress>) : {});
  const prefix = page.prefix ?? '';
  const reads = readsOf(undoes === undefined ? task : { ...task, taskId: '' }).map((each) => prefix + each);
  const records = await find(undoes === undefined ? reads : [...reads, undoes], origin.former);
  const undone = undoes === undefined ? undefined : records.get(undoes);
  // For an item, `tasks.ID` is the item's own result, since the whole list may never have been finished.
  if (undone) records.set(prefix + task.taskId, { ...undone, taskId: prefix + task.taskId });
  const scope: Scope = {
    run: manifest.run,
    inputs: inputValues(head),
    tasks: await tasksScope(store, records, prefix),
  };
  if (undone) scope.output = scope.tasks?.[task.taskId]?.output;
  const parent = item && (await progressIn(item.list));
  if (item && parent?.list)
    Object.assign(scope, { index: item.index, item: (await load(store, parent.list))[item.index] });

  const place = parent?.list
    ? { list: parent.list, keys: parent.keys, itemKey: task.itemKey, index: item?.index ?? 0, within: head.item }
    : head.item;

  const catalog = await services.catalog({ tasks: [task] });
  // A sub-plan has the constraints of the version that began it, and a revision may have tightened those since.
  const latest = page.prefix === undefined ? head : await load(store, (await load(store, manifest.outputs)).head);
  const ownGates = (gatesOf(page).get(task.taskId) ?? []).map((gate) => prefix + gate);
  const history = openHistory(await storedHistory(store, manifest));
  const renewed = (history.owed.get(rootOf(id)) ?? []).map(({ gate }) => gate);
  return {
    ...activity,
    request,
    task,
    head,
    constraints: tighten(head.constraints, latest.constraints, catalog.constraints),
    catalog,
    scope,
    progress: await progressIn(request.memo ?? earlier?.memo),
    parent,
    item: place && (await openItem(store, place)),
    siblings: page.prefix === undefined ? undefined : tasksOf(page),
    gates: [...new Set([...ownGates, ...(head.gates ?? []), ...renewed])],
    version: manifest.version,
    history,
    earlier,
    idempotencyKey: idempotencyKeyOf(request.run.key, manifest, id),
    find,
  };
}
