// Compares two versions of a plan with how far the run has come: which tasks stand, and which approvals are owed.
import type { Entry } from '../../src/contract/record.js';
import { isFinished, type TaskRecord } from '../../src/contract/status.js';
import type { Catalog } from '../../src/engine/catalog.js';
import { buildGraph, readsOf } from '../../src/engine/graph/index.js';
import {
  approvalsOwed,
  type GateState,
  gateWithin,
  isGate,
  type Owed,
  type Terms,
} from '../../src/engine/replanner/approvals.js';
import { sameCall } from '../../src/engine/replanner/content.js';
import { mayWrite } from '../../src/engine/replanner/review.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import { evaluate, type RunValues } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { Task } from '../../src/plan/schema.js';
import { definitionOf } from '../../src/plan/task-types/index.js';
import { unchangedBy, type Version } from '../../src/run/carry.js';
import type { History } from '../../src/run/history.js';
import type { StockInput } from '../../src/run/protocol.js';
import { inputValues } from '../../src/sources/plan-file.js';

export interface Revision {
  input: StockInput;
  before: Version;
  after: Version;
  old: Map<string, Task>;
  current: Map<string, Task>;
  /** The number of `after`. */
  version: number;
  run?: RunValues;
  catalog: Catalog;
  entries: Entry[];
  prior: History;
  /** Of the plan's own tasks, without items and sub-tasks. */
  records: Map<string, TaskRecord>;
}

export interface Standing {
  gone: Set<string>;
  owed: Map<string, Owed[]>;
  reopened: Set<string>;
  goingOn: string[];
  waitFor: string[];
  /** What the task has done, or is doing, counts in the new version as it is. */
  stands(id: string): boolean;
}

function writtenTerms(task: Task, plan: Version): Pick<Terms, 'approvers' | 'quorum' | 'selfApproval'> {
  const { approvers, quorum, selfApproval } = gateWithin(task)?.inputs ?? {};
  try {
    return evaluate(
      {
        ...(approvers && { approvers }),
        ...(quorum && { quorum }),
        ...(selfApproval !== undefined && { selfApproval }),
      },
      { inputs: inputValues(plan) },
    ) as Partial<Terms>;
  } catch (thrown) {
    // They come from a task's result, and are known once the gate has opened.
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    return {};
  }
}

/** Makes a function that says how a gate stands, by the record or, in a run that began without one, by its result. */
export function gateReader(
  entries: Entry[],
  records: Map<string, TaskRecord>,
  started: Set<string>,
  plan: Version,
): (task: Task) => Terms & { state: GateState } {
  const byRoot = new Map<string, Entry[]>();
  for (const entry of entries.filter(({ gate }) => gate !== undefined)) {
    const root = rootOf(entry.taskId ?? '');
    if (!byRoot.get(root)?.push(entry)) byRoot.set(root, [entry]);
  }
  return (task) => {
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
    const { approvers, quorum, selfApproval } = opened ?? writtenTerms(task, plan);
    return { gate: taskId, state: stateOf(), approvers, quorum, selfApproval, data, edit };
  };
}

const hasParts = (task: Task | undefined): boolean =>
  task !== undefined && (task.forEach !== undefined || definitionOf(task).text.subPlan !== undefined);

/** The finished tasks through which a new result of `sources` must pass, to reach every write that it decides. */
function carriersOf(sources: string[], { after, catalog }: Revision, isDone: (id: string) => boolean): string[] {
  if (sources.length === 0) return [];
  const order = Array.from(buildGraph(after).graph?.order ?? [], (index) => after.tasks[index] as Task);
  const stale = new Set(sources);
  for (const task of order) if (readsOf(task).some((id) => stale.has(id))) stale.add(task.taskId);
  const needed = new Set<string>();
  for (const task of order.filter(({ taskId }) => stale.has(taskId)).toReversed()) {
    const mayWriteMore = mayWrite(task, catalog) && (hasParts(task) || !isDone(task.taskId));
    // A single write is made once, and its result stands whatever it was made from.
    const passesOn = needed.has(task.taskId) && !mayWrite(task, catalog);
    if (mayWriteMore || passesOn) for (const id of [task.taskId, ...readsOf(task)]) needed.add(id);
    else needed.delete(task.taskId);
  }
  return [...needed].filter((id) => stale.has(id) && isDone(id));
}

export function standingAfter(revision: Revision): Standing {
  const { input, before, after, old, current, version, catalog, entries, prior, records } = revision;
  const { active = [], started = [], redo = [], dropped = [], waitedFor = [], answer } = input;
  const begun = new Set([...active, ...started]);
  const isDone = (id: string): boolean => isFinished(records.get(id)?.status ?? 'pending');

  const gone = new Set([...dropped, ...[...old.keys()].filter((id) => !current.has(id))]);
  const gate = gateReader(entries, records, begun, before);
  const debts = approvalsOwed({ before, after, version, catalog, gone, gate, owed: (id) => prior.owed.get(id) ?? [] });
  const callsTheSame = (id: string): boolean =>
    current.has(id) && sameCall(old.get(id) as Task, current.get(id) as Task);
  // A task may have finished while the revision that changes it waited for review.
  const finishedSince = waitedFor.filter((id) => current.has(id) && isDone(id) && !callsTheSame(id));
  const changed = [...redo, ...finishedSince, ...[...debts.outdated].filter(isDone)];
  const reopened = new Set([...changed, ...carriersOf(changed, revision, isDone).filter((id) => !gone.has(id))]);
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

  // A single step that is running has its inputs, and only a change to the task itself concerns it. A step that
  // is about to expand is no such step.
  const isSingle = (id: string): boolean => !expanded.has(id) && !hasParts(old.get(id));
  const waitFor = [...begun].filter((id) => !stands(id) && !(isSingle(id) && callsTheSame(id)));
  return { gone, owed: debts.owed, reopened, goingOn: [...begun].filter(stands), waitFor, stands };
}
