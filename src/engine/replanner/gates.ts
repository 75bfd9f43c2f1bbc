// Tells a model that its revision goes round an approval, while it can still write another. All tasks here are linked.
import { type Diagnostic, error } from '../../plan/diagnostics.js';
import type { Task } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';
import type { PlanState } from '../planner/planner.js';
import { byId, downstreamOf, novelTasks, targetOf } from './content.js';
import { mayWrite } from './review.js';

const gatesIn = (tasks: Task[]): Task[] => tasks.filter((task) => task.type === 'approval');
const idsOf = (tasks: Task[]): string[] => tasks.map((task) => task.taskId);

function novelWrites({ plan }: PlanState, tasks: Task[], catalog: Catalog): Task[] {
  return novelTasks(tasks, byId(plan.tasks)).filter((task) => mayWrite(task, catalog));
}

/** Those of `candidates` that stood behind the gate, by their id or by what they write to, and no longer do. */
function freed(gate: Task, candidates: Task[], state: PlanState, tasks: Task[], catalog: Catalog): Task[] {
  const wasGated = downstreamOf(state.plan.tasks, [gate.taskId]);
  const targets = new Set(
    state.plan.tasks.filter((task) => wasGated.has(task.taskId) && mayWrite(task, catalog)).map(targetOf),
  );
  // A new gate can be answered by anyone, so it cannot stand in for one that names its approvers.
  const isStrict = ['approvers', 'quorum', 'selfApproval'].some((term) => gate.inputs?.[term] !== undefined);
  const old = byId(state.plan.tasks);
  const standing = idsOf(gatesIn(tasks)).filter((id) => id === gate.taskId || !(isStrict || old.has(id)));
  const isGated = downstreamOf(tasks, standing);
  return candidates.filter(
    (task) =>
      task.type !== 'approval' &&
      !isGated.has(task.taskId) &&
      (old.has(task.taskId) ? wasGated.has(task.taskId) : targets.has(targetOf(task))),
  );
}

/** A model may answer a rejection by asking again or by giving the work up, never by doing it unasked. */
export function bypassedGates(state: PlanState, tasks: Task[], catalog: Catalog): Diagnostic[] {
  const writing = novelWrites(state, tasks, catalog);
  return gatesIn(state.plan.tasks).flatMap((gate) => {
    const candidates = Object.hasOwn(state.finished, gate.taskId) ? writing : tasks;
    return freed(gate, candidates, state, tasks, catalog).map(({ taskId }) =>
      error('gate-bypassed', `"${taskId}" would run without the approval that "${gate.taskId}" stood for.`, {
        taskId,
        hint: 'Keep the approval under its id and make this depend on it, or remove this.',
      }),
    );
  });
}
