// Says in words why a task of a revision would do something else than before.
import { referencesOf } from '../../plan/expressions/index.js';
import { asText, canonical, clip, type Json, own } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { buildGraph, readsOf } from '../graph/index.js';
import { alike, byId } from './content.js';
import { sentInputs } from './identity.js';

export type Version = Pick<Plan, 'tasks' | 'inputs'>;

const shown = (value: Json | undefined): string => (value === undefined ? 'nothing' : clip(asText(value), 150));

/** What a task does differently by its own definition. A shorter list is within what was approved. */
function ownDifference(was: Task, is: Task): string | undefined {
  const [had, has] = [was.forEach, is.forEach];
  const listed = new Set(Array.isArray(had) ? had.map(canonical) : []);
  const isPart =
    Array.isArray(had) &&
    Array.isArray(has) &&
    has.length <= had.length &&
    has.every((item) => listed.has(canonical(item)));
  const fields = (task: Task): Record<string, Json | undefined> => {
    const { type, tool, agent, when, outputs, forEach } = task;
    const inputs = Object.entries(sentInputs(task, task.inputs)).map(([name, value]) => [`inputs.${name}`, value]);
    return { type, tool, agent, when, outputs, forEach: isPart ? had : forEach, ...Object.fromEntries(inputs) };
  };
  const [before, after] = [fields(was), fields(is)];
  const names = Object.keys({ ...before, ...after }).filter((name) => !alike(before[name], after[name]));
  return (
    names.map((name) => `${name} was ${shown(before[name])} and is now ${shown(after[name])}`).join(', ') || undefined
  );
}

/** For each task that would do something else than before, or with other data, why. */
export function differences(before: Version, after: Version): Map<string, string> {
  const old = byId(before.tasks);
  const found = new Map<string, string>();
  const valueOf = ({ inputs }: Version, name: string): Json | undefined => own(inputs, name)?.default;
  for (const index of buildGraph(after).graph?.order ?? []) {
    const task = after.tasks[index] as Task;
    const was = old.get(task.taskId);
    const source = readsOf(task).find((id) => found.has(id));
    const input = referencesOf(task).inputs.find(
      (name) => canonical(valueOf(before, name)) !== canonical(valueOf(after, name)),
    );
    const reasons = [
      was ? ownDifference(was, task) : `it is new, with ${shown(sentInputs(task, task.inputs))}`,
      input && `the input ${input} was ${shown(valueOf(before, input))} and is now ${shown(valueOf(after, input))}`,
      source && `it reads "${source}" (${clip(found.get(source) ?? '', 300)})`,
    ].filter(Boolean);
    if (reasons.length > 0) found.set(task.taskId, reasons.join('; '));
  }
  return found;
}
