// Takes the same plan up again. A retry of tolerated failures changes a result, which an approval may have rested on.
import { type Entry, readEntries } from '../../src/contract/record.js';
import { isFinished } from '../../src/contract/status.js';
import { buildGraph, readsOf } from '../../src/engine/graph/index.js';
import { gateWithin, isGate, type Owed } from '../../src/engine/replanner/approvals.js';
import { downstreamOf } from '../../src/engine/replanner/content.js';
import { mayWrite } from '../../src/engine/replanner/review.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import type { Task } from '../../src/plan/schema.js';
import { recordsIn, versionIn } from '../../src/run/carry.js';
import { type StoredHistory, storedHistory } from '../../src/run/history.js';
import type { Manifest } from '../../src/run/manifest.js';
import type { AdoptInput } from '../../src/run/protocol.js';
import type { Activity } from '../runtime.js';
import { gateReader } from './standing.js';
import { withRecord } from './stock.js';

/** `sources`, and the tasks that read from them through any chain. `ordered` has each task after those that it reads. */
function fedBy(sources: string[], ordered: Task[], reads: (task: Task) => string[]): Set<string> {
  const fed = new Set(sources);
  for (const task of ordered) if (reads(task).some((id) => fed.has(id))) fed.add(task.taskId);
  return fed;
}

/** The writes that the new results would reach past an opened gate, and the tasks that must run for it to show them. */
async function outrunApprovals(
  { store, services }: Activity,
  manifest: Manifest,
  { active = [], started = [] }: AdoptInput,
  entries: Entry[],
): Promise<{ debts: [string, Owed][]; redo: string[] }> {
  const plan = await versionIn(store, manifest);
  const gates = plan.tasks.filter(gateWithin);
  if (gates.length === 0) return { debts: [], redo: [] };
  const all = await recordsIn(store, manifest);
  const items = all.filter(({ taskId }) => taskId.endsWith(']'));
  const retrying = new Set(items.filter(({ status }) => status === 'failed').map(({ taskId }) => rootOf(taskId)));
  const hasList = new Set(items.map(({ taskId }) => rootOf(taskId)));
  const records = new Map(all.map((record) => [record.taskId, record]));
  const isDone = (id: string): boolean => isFinished(records.get(id)?.status ?? 'pending') && !retrying.has(id);
  const stillReads = (task: Task): string[] =>
    isDone(task.taskId) ? [] : readsOf(hasList.has(task.taskId) ? { ...task, forEach: undefined } : task);
  const ordered = Array.from(buildGraph(plan).graph?.order ?? [], (index) => plan.tasks[index] as Task);
  const catalog = await services.catalog(plan);
  const standingOf = gateReader(entries, records, new Set([...active, ...started]), plan);

  const debts: [string, Owed][] = [];
  const redo = new Set<string>();
  for (const gate of gates) {
    const { state, data: _data, edit: _edit, ...terms } = standingOf(gate);
    if (state === 'unopened') continue;
    const behind = downstreamOf(plan.tasks, [gate.taskId]);
    // What comes to light behind a gate was not known when it was asked, either.
    const sources = [...retrying].filter((id) => !behind.has(id) && id !== gate.taskId);
    const fed = fedBy(sources, ordered, stillReads);
    const writers = ordered.filter(
      (task) => fed.has(task.taskId) && behind.has(task.taskId) && mayWrite(task, catalog),
    );
    const why = 'it reads the results of failed items that have been tried again';
    for (const { taskId } of writers) debts.push([taskId, { ...terms, since: manifest.version ?? 0, why }]);
    if (writers.length === 0 || !isGate(gate) || gate.forEach !== undefined) continue;
    const stale = fedBy(sources, ordered, readsOf);
    const shown = new Set([gate.taskId]);
    for (const task of ordered.toReversed()) {
      if (!shown.has(task.taskId) || retrying.has(task.taskId) || mayWrite(task, catalog)) continue;
      redo.add(task.taskId);
      for (const id of readsOf(task)) if (stale.has(id)) shown.add(id);
    }
  }
  return { debts, redo: [...redo] };
}

export async function retried(
  activity: Activity,
  manifest: Manifest,
  input: AdoptInput,
): Promise<[StoredHistory, AdoptInput]> {
  const { store } = activity;
  const entries = await readEntries(store, input.record);
  const history = await withRecord(store, await storedHistory(store, manifest), entries);
  const { debts = [], redo = [] } = input.failed ? await outrunApprovals(activity, manifest, input, entries) : {};
  if (debts.length === 0) return [history, input];
  const round = (history.round ?? 0) + 1;
  const owed = new Map(history.owed);
  for (const [taskId, debt] of debts) owed.set(taskId, [...(owed.get(taskId) ?? []), { ...debt, round }]);
  // A task that follows a gate which is asked again goes on: started anew, it would forget the writes that it has made.
  const active = [...(input.active ?? []), ...(input.started ?? []).filter((id) => !redo.includes(id))];
  return [
    { ...history, round, owed: [...owed] },
    { ...input, redo, active, started: [] },
  ];
}
