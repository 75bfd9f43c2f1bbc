// An approval covers the writes that stood behind its gate when it was asked for, fed by the same data.
import { canonical } from '../../plan/json.js';
import type { Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { Stored } from '../../contract/stored.js';
import { readPlanValue } from '../../sources/plan-file.js';
import type { Catalog } from '../catalog.js';
import { buildGraph, neighbours } from '../graph/index.js';
import type { Grant } from '../scheduler/types.js';
import { byId, downstreamOf, targetOf } from './content.js';
import { differences, type Version } from './differences.js';
import { mayWrite } from './review.js';

export interface Terms {
  gate: string;
  approvers?: string[];
  quorum?: number;
  selfApproval?: boolean;
  /** What it showed, as its approvers left it. */
  data?: Stored;
  edit?: { by?: string; before?: Stored; prompt?: string };
}

/** An approval that a task's writes lack, until the gate's own approvers give it in the version `since` or later. */
export interface Owed extends Terms {
  since: number;
  round?: Grant['round'];
  /** What has changed, in words. */
  why: string;
}

export type GateState = 'unopened' | 'open' | 'approved' | 'rejected';

const NEAREST_GATES = 8;

export function isGranted(debt: Owed, grants: Grant[] = []): boolean {
  const { gate, since, round = 0, approvers, quorum = 1, selfApproval } = debt;
  const isRecent = (grant: Grant): boolean => grant.version >= since && (grant.round ?? 0) >= round;
  const counted = (grant: Grant): number => {
    if (selfApproval === false && grant.selfApproval !== false) return 0;
    // Its gate has checked the groups, which a name does not show.
    if (!approvers || canonical(grant.approvers) === canonical(approvers)) return Math.max(grant.by.length, 1);
    return grant.by.filter((name) => approvers.includes(name)).length;
  };
  return grants.some((grant) => grant.gate === gate && isRecent(grant) && counted(grant) >= quorum);
}

export const isGate = (task: Task | undefined): boolean => task !== undefined && definitionOf(task).isGate === true;

/** The task if it is an approval, or else the first approval in its sub-plan. */
export function gateWithin(task: Task): Task | undefined {
  if (isGate(task)) return task;
  const { subPlan } = definitionOf(task).text;
  const { value } = subPlan !== undefined && task.inputs?.[subPlan] ? readPlanValue(task.inputs[subPlan]) : {};
  return value?.tasks.map(gateWithin).find(Boolean);
}

/** For each task that may write, the nearest approvals that it waits for. The tasks must be linked. */
export function gatesBefore(tasks: Task[], catalog: Catalog): Map<string, string[]> {
  const found = new Map<string, string[]>();
  const graph = tasks.some(isGate) ? buildGraph({ tasks }).graph : undefined;
  const passedOn: string[][] = [];
  for (const index of graph?.order ?? []) {
    const task = tasks[index] as Task;
    const inherited = Array.from(graph ? neighbours(graph.predecessors, index) : [], (each) => passedOn[each] ?? []);
    const gates = [...new Set(inherited.flat())].slice(0, NEAREST_GATES);
    passedOn[index] = isGate(task) ? [task.taskId, ...gates] : gates;
    if (gates.length > 0 && mayWrite(task, catalog)) found.set(task.taskId, gates);
  }
  return found;
}

/** The tasks that a revision may cause to be skipped, or to have no items. */
function newlySkippable({ before, after }: Revised, changes: ReadonlyMap<string, string>): Set<string> {
  const old = byId(before.tasks);
  const andAfter = (ids: string[]): Set<string> => new Set([...ids, ...downstreamOf(after.tasks, ids)]);
  const deciders = after.tasks.filter((task) => task.when !== undefined || definitionOf(task).chooses);
  const undecided = andAfter(deciders.map(({ taskId }) => taskId));
  const isRewired = ({ taskId, dependsOn }: Task): boolean =>
    undecided.has(taskId) && canonical(dependsOn) !== canonical(old.get(taskId)?.dependsOn);
  const lists = after.tasks.filter(({ taskId, forEach }) => forEach !== undefined && changes.has(taskId));
  const changed = [...deciders.filter(({ taskId }) => changes.has(taskId)), ...after.tasks.filter(isRewired)];
  return new Set([
    ...andAfter(changed.map(({ taskId }) => taskId)),
    ...lists.filter(isGate).map(({ taskId }) => taskId),
  ]);
}

export interface Revised {
  before: Version;
  after: Version;
  version: number;
  catalog: Catalog;
  /** The tasks of `before` that its reviser left out. */
  gone: ReadonlySet<string>;
  /** What the tasks of `before` owed. */
  owed(root: string): Owed[];
  /** How a gate of `before` stands. */
  gate(task: Task): Terms & { state: GateState };
}

/** What each task of the revision owes, and the gates whose data is no longer what they showed. */
export function approvalsOwed(revised: Revised): { owed: Map<string, Owed[]>; outdated: Set<string> } {
  const { before, after, version, catalog, gone } = revised;
  const [old, current] = [byId(before.tasks), byId(after.tasks)];
  const gates = before.tasks.filter(gateWithin);
  const debtors = before.tasks.filter(({ taskId }) => revised.owed(taskId).length > 0);
  const owed = new Map<string, Owed[]>();
  const outdated = new Set<string>();
  if (gates.length + debtors.length === 0) return { owed, outdated };
  const changes = differences(before, after);
  const skippable = newlySkippable(revised, changes);
  const writers = after.tasks.filter((task) => mayWrite(task, catalog));
  const owe = (id: string, debt: Owed): void => {
    const same = (each: Owed): boolean =>
      each.gate === debt.gate &&
      canonical(each.approvers) === canonical(debt.approvers) &&
      each.selfApproval === debt.selfApproval;
    owed.set(id, [...(owed.get(id) ?? []).filter((each) => !same(each)), debt]);
  };
  /** A new write may be one of these under another name, if any of them has gone or it goes to the same place. */
  const standsFor = (task: Task, earlier: Task[]): boolean =>
    old.has(task.taskId) && !changes.has(task.taskId)
      ? earlier.some(({ taskId }) => taskId === task.taskId)
      : earlier.some(
          (each) =>
            each.taskId === task.taskId ||
            (!old.has(task.taskId) && (gone.has(each.taskId) || targetOf(each) === targetOf(task))),
        );

  for (const debtor of debtors) {
    for (const task of writers.filter((each) => standsFor(each, [debtor]))) {
      const why = changes.get(task.taskId);
      for (const debt of revised.owed(debtor.taskId)) owe(task.taskId, why ? { ...debt, since: version, why } : debt);
    }
  }
  const unopened = after.tasks.filter(
    (task) => gateWithin(task) && !(old.has(task.taskId) && revised.gate(task).state !== 'unopened'),
  );
  const askedAnyway = downstreamOf(
    after.tasks,
    unopened.map(({ taskId }) => taskId),
  );
  for (const gate of gates) {
    const { state, ...terms } = revised.gate(gate);
    const isNamed = terms.approvers !== undefined || (terms.quorum ?? 1) > 1 || terms.selfApproval === false;
    if (state === 'unopened' && !isNamed) continue;
    const successor = current.get(gate.taskId);
    const rule = (task?: Task): string => {
      const { approvers, quorum, selfApproval = true } = (task && gateWithin(task))?.inputs ?? {};
      return canonical([approvers, quorum, selfApproval]);
    };
    const wasBehind = downstreamOf(before.tasks, [gate.taskId]);
    const guarded = before.tasks.filter(
      (task) => (wasBehind.has(task.taskId) || task === gate) && mayWrite(task, catalog),
    );
    const isBehind = downstreamOf(after.tasks, successor && gateWithin(successor) ? [gate.taskId] : []);
    for (const task of writers) {
      const { taskId } = task;
      const behind = isBehind.has(taskId);
      if (!behind && !standsFor(task, guarded)) continue;
      if (!isNamed && (askedAnyway.has(taskId) || (!behind && state === 'open'))) continue;
      // A sub-plan that is changed asks its own gates again.
      const asked = behind || (taskId === gate.taskId && gateWithin(task) !== undefined);
      const keepsRule = asked && rule(gate) === rule(successor) && !(behind && skippable.has(gate.taskId));
      const stale =
        changes.get(taskId) ??
        (behind && changes.has(gate.taskId) ? `"${gate.taskId}" has changed: ${changes.get(gate.taskId)}` : undefined);
      const joined = behind && !wasBehind.has(taskId) ? 'it did not stand behind the gate' : undefined;
      const escaped = state !== 'approved' && !keepsRule ? 'it no longer waits for these approvers' : undefined;
      const why = keepsRule && (state === 'unopened' || !behind) ? undefined : (stale ?? joined ?? escaped);
      // Data that nobody approved, and that the write no longer uses, would pass for what is now being asked about.
      const shown = stale !== undefined && state !== 'approved' ? { data: undefined, edit: undefined } : {};
      if (why !== undefined) owe(taskId, { ...terms, ...shown, since: version, why });
      if (why !== undefined && behind && changes.has(gate.taskId)) outdated.add(gate.taskId);
    }
  }
  return { owed, outdated };
}
