import { referencesOf } from '../../plan/expressions/index.js';
import { own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { listed } from '../../plan/suggest.js';
import type { Catalog } from '../catalog.js';
import { agentOf, hostOf, writes } from '../traits.js';
import { byId, novelTasks } from './content.js';

const NEGLIGIBLE_USD = 1e-6;

/** Also through tasks that only the run will know: an agent's calls, or a sub-plan's. */
export function mayWrite(task: Task, catalog: Catalog): boolean {
  if (writes(task, catalog) || task.type === 'workflow') return true;
  if (task.type !== 'agent') return false;
  const { agents, capability, tools = agentOf(task, catalog)?.tools ?? [] } = task.inputs ?? {};
  if (agents !== undefined || capability !== undefined || !Array.isArray(tools)) return true;
  return tools.some((name) => typeof name !== 'string' || (own(catalog.tools, name)?.writes ?? true));
}

function newly(before: Task[], novel: Task[], of: (task: Task) => string[]): string[] {
  const now = [...new Set(novel.flatMap(of))];
  const known = new Set(now.length > 0 ? before.flatMap(of) : []);
  return now.filter((name) => !known.has(name));
}

/** A step that is run with other policies, or to undo another, can write where it did not before. */
function writesMore(old: Task | undefined, task: Task, catalog: Catalog): boolean {
  if (old === task) return false;
  const undoes = task.compensate && writes(task.compensate, catalog);
  if (undoes && JSON.stringify(task.compensate) !== JSON.stringify(old?.compensate)) return true;
  return old !== undefined && mayWrite(task, catalog) && (old.when !== task.when || old.idempotent !== task.idempotent);
}

/** Why a person must see a revision before it runs. Empty when it risks no more than what they accepted. */
export function reviewNeeded(before: Plan, after: Plan, catalog: Catalog): string[] {
  const [old, current] = [byId(before.tasks), byId(after.tasks)];
  const novel = novelTasks(after.tasks, old);
  const writing = [
    ...novel.filter((task) => mayWrite(task, catalog)),
    ...after.tasks.filter((task) => writesMore(old.get(task.taskId), task, catalog)),
  ];
  const gates = before.tasks.filter((task) => task.type === 'approval');
  const found = {
    'adds or changes writes': [...new Set(writing.map((task) => task.taskId))],
    'reaches new hosts': newly(before.tasks, novel, (task) => [hostOf(task) ?? []].flat()),
    'uses new secrets': newly(before.tasks, novel, (task) => referencesOf(task).secrets),
    'removes or changes approvals': novelTasks(gates, current).map((task) => task.taskId),
  };
  const reasons = Object.entries(found).flatMap(([what, names]) =>
    names.length > 0 ? `It ${what}: ${listed(names)}.` : [],
  );
  const rise = (bound: 'expected' | 'max'): number =>
    (after.estimate?.costUsd[bound] ?? 0) - (before.estimate?.costUsd[bound] ?? 0);
  const more = Math.max(rise('expected'), rise('max'));
  return more > NEGLIGIBLE_USD ? [...reasons, `It can cost $${Number(more.toPrecision(2))} more.`] : reasons;
}
