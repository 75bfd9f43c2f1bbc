// Revisions that are refused, however valid they are as plans. All take linked tasks.
import { type Diagnostic, error } from '../../plan/diagnostics.js';
import { clip } from '../../plan/json.js';
import type { Task } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';
import type { PlanState, Setback } from '../planner/planner.js';
import { isRepeatable, writes } from '../traits.js';
import { downstreamOf, novelTasks, sameCall } from './content.js';
import { mayWrite } from './review.js';

type Failure = Setback & { task: Task };

/** News from outside, such as "the service is back", makes what failed before it worth another try. */
export function standingFailures({ setbacks, finished }: PlanState): Failure[] {
  const news = setbacks.findLastIndex(({ trigger }) => trigger === 'external-event');
  return setbacks
    .slice(news + 1)
    .filter(
      (setback): setback is Failure => setback.task !== undefined && !Object.hasOwn(finished, setback.task.taskId),
    );
}

/** A call that failed may come again once, after new work that could remove the cause, or with more time. */
export function repeatedFailures(state: PlanState, tasks: Task[], old: Map<string, Task>): Diagnostic[] {
  const failures = standingFailures(state);
  let prepared: Set<string> | undefined;
  return tasks.flatMap((task) => {
    const { taskId, timeout = 0 } = task;
    const same = failures.filter((failure) => sameCall(failure.task, task));
    const last = same.at(-1);
    if (!last || Object.hasOwn(state.finished, taskId) || state.active.includes(taskId)) return [];
    if (last.trigger === 'timeout' && timeout > (last.task.timeout ?? 0)) return [];
    // The worker's policy and resources are the validator's to judge, and may have changed again.
    if (last.trigger === 'policy-change') return [];
    prepared ??= downstreamOf(
      tasks,
      novelTasks(tasks, old).map((one) => one.taskId),
    );
    if (prepared.has(taskId) && (same.length === 1 || last.trigger === 'rejection')) return [];
    const earlier = last.task.taskId === taskId ? '' : ` as "${last.task.taskId}"`;
    const message = `"${taskId}" makes the same call that already failed${earlier}: ${clip(last.reason, 300)}`;
    return error('repeated-failure', message, {
      taskId,
      hint: 'Use another tool or other arguments, or first remove the cause.',
    });
  });
}

/** The new writes that do not wait for one which may or may not have happened, each with that one. */
function overtaking(state: PlanState, tasks: Task[], old: Map<string, Task>, catalog: Catalog): [string, string][] {
  const open = state.active.flatMap((id) => old.get(id) ?? []).filter((task) => writes(task, catalog));
  const added = open.length === 0 ? [] : novelTasks(tasks, old).filter((task) => mayWrite(task, catalog));
  return open.flatMap((first) => {
    const isUnknown = state.unknown?.includes(first.taskId) ?? !isRepeatable(first, catalog);
    if (!isUnknown || added.length === 0) return [];
    const waiting = downstreamOf(tasks, [first.taskId]);
    return added
      .filter(({ taskId }) => !waiting.has(taskId))
      .map(({ taskId }): [string, string] => [taskId, first.taskId]);
  });
}

/** While a write may or may not have happened, no new one may stand in for it. One that waits for it is safe. */
export function secondWrites(state: PlanState, tasks: Task[], old: Map<string, Task>, catalog: Catalog): Diagnostic[] {
  return overtaking(state, tasks, old, catalog).map(([taskId, first]) =>
    error('second-write', `"${taskId}" would write while it is not known whether "${first}" already has.`, {
      taskId,
      hint: `Make it depend on "${first}", or leave it out. A person resolves "${first}".`,
    }),
  );
}

export function behindDoubts(state: PlanState, tasks: Task[], old: Map<string, Task>, catalog: Catalog): Task[] {
  const firsts = new Map<string, string[]>();
  for (const [taskId, first] of overtaking(state, tasks, old, catalog))
    if (taskId !== first) firsts.set(taskId, [...(firsts.get(taskId) ?? []), first]);
  return tasks.map((task) => {
    const more = firsts.get(task.taskId);
    return more ? { ...task, dependsOn: [...(task.dependsOn ?? []), ...more] } : task;
  });
}
