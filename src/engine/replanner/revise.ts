// A model revises a plan by a patch, so that what it leaves alone keeps every field, and a large plan fits a prompt.
import { type Diagnostic, error } from '../../plan/diagnostics.js';
import { referencesIn } from '../../plan/expressions/index.js';
import type { JsonObject } from '../../plan/json.js';
import type { Task, TaskType } from '../../plan/schema.js';
import { linkPlan } from '../graph/index.js';
import { HOW_TO_CONFIGURE } from '../model.js';
import { keepPlannedBranches } from '../planner/domain/assemble.js';
import { plannerModel } from '../planner/model/choice.js';
import { detailFor } from '../planner/model/signature.js';
import { lastTasks, outputsOf, writeTasks } from '../planner/model/write.js';
import type { Draft, PlanningContext, PlanState } from '../planner/planner.js';
import { constraintsInForce } from './constraints.js';
import { byId, sameCall } from './content.js';
import { bypassedGates } from './gates.js';
import { standingFailures } from './guards.js';
import { mayWrite } from './review.js';
import { situationOf } from './situation.js';

/** Inputs that are not the model's to choose, such as who must approve. */
const SETTINGS: Partial<Record<TaskType, string[]>> = {
  approval: ['approvers', 'quorum', 'selfApproval', 'expiresIn'],
  llm: ['model', 'system', 'schema', 'maxTokens', 'effort'],
  agent: ['model', 'maxTurns', 'maxTokens', 'effort'],
  script: ['env', 'cwd'],
};

/** A replacement stays in its place and under its condition. The same tool also keeps its policies. */
function replacing(old: Task, task: Task): Task {
  const { when, parent, priority, uses, files, timeout, retry, forEach, itemKey, maxItems, outputs, compensate } = old;
  const isSameTool = old.type === task.type && old.tool === task.tool && old.agent === task.agent;
  const kept = {
    when,
    parent,
    priority,
    uses,
    files,
    ...(isSameTool && { timeout, retry, forEach, itemKey, maxItems, outputs, compensate }),
  };
  const defined = Object.fromEntries(Object.entries(kept).filter(([, value]) => value !== undefined));
  const settings = Object.entries(old.inputs ?? {}).filter(
    ([name]) => isSameTool && SETTINGS[old.type]?.includes(name),
  );
  // The same list has the same items, whatever is now done with them.
  const key = itemKey !== undefined && task.forEach === forEach && { itemKey };
  const replacement = { ...defined, ...key, ...task, inputs: { ...task.inputs, ...Object.fromEntries(settings) } };
  return sameCall(old, replacement) ? { ...old, ...replacement } : replacement;
}

function patched(tasks: Task[], written: Task[], removed: Set<string>): Task[] {
  const replacements = new Map(written.map((task) => [task.taskId, task]));
  const stays = (id: string): boolean => replacements.has(id) || !removed.has(id);
  const used = new Set<Task>();
  const kept = tasks.flatMap((task) => {
    const replacement = replacements.get(task.taskId);
    if (!replacement) return stays(task.taskId) ? keepPlannedBranches(task, stays) : [];
    used.add(replacement);
    return replacing(task, replacement);
  });
  return [...kept, ...written.filter((task) => !used.has(task))];
}

/** Outputs whose tasks are gone give way to those of the new last tasks. */
function outputsFor({ plan }: PlanState, tasks: Task[]): JsonObject | undefined {
  if (!plan.outputs) return undefined;
  const [old, current] = [byId(plan.tasks), byId(tasks)];
  const kept = Object.entries(plan.outputs).filter(([, value]) =>
    referencesIn(value).tasks.every((id) => current.has(id)),
  );
  return { ...outputsOf(lastTasks(tasks).filter(({ taskId }) => !old.has(taskId))), ...Object.fromEntries(kept) };
}

function nobodyToAsk(): Diagnostic {
  return error('no-model', 'Revising this plan takes a domain or a model, and there is neither.', {
    hint: `Send an edited plan with \`planwright replan\`, or plan from a domain. Or: ${HOW_TO_CONFIGURE}`,
  });
}

export async function reviseByModel(state: PlanState, context: PlanningContext): Promise<Draft> {
  const { plan, finished, active } = state;
  const constraints = constraintsInForce(state, context.catalog);
  const { value: model, diagnostics } = plannerModel(context.catalog, constraints);
  if (!model) return { final: true, diagnostics: diagnostics[0]?.code === 'no-model' ? [nobodyToAsk()] : diagnostics };

  const current = byId(plan.tasks);
  const failures = standingFailures(state).filter(({ trigger, task }) => {
    const now = current.get(task.taskId);
    return trigger !== 'policy-change' && now !== undefined && sameCall(task, now) && !active.includes(task.taskId);
  });
  const failed = failures.map(({ task }) => task);
  const { goal, brief } = situationOf(state, failed, constraints, context.catalog, detailFor(model));
  const seen = Object.values(finished).map(({ preview }) => preview);
  const { tasks: written, remove = [], ...draft } = await writeTasks(goal, context, { ...brief, seen });
  if (!written) return draft;

  const unwanted = remove.filter((id) => !Object.hasOwn(finished, id) && !active.includes(id));
  const removed = new Set([...unwanted, ...failed.map((task) => task.taskId)]);
  const { tasks } = linkPlan({ tasks: patched(plan.tasks, written, removed) });
  const faults = bypassedGates(state, tasks, context.catalog);
  if (written.length === 0 && failures.some(({ trigger }) => trigger !== 'rejection')) {
    const hint = 'Replace it, or say in missing what is lacking.';
    faults.push(error('bad-reply', 'Nothing takes the place of the failed task.', { hint }));
  }
  // A write that has begun stays a fact. Leaving it out says that another task may be taking over from it.
  const retired = new Set(remove.filter((id) => !written.some(({ taskId }) => taskId === id)));
  const wanted = tasks.filter((task) => !(retired.has(task.taskId) && mayWrite(task, context.catalog)));
  return {
    ...draft,
    whole: true,
    plan: { ...plan, goal: goal.text, tasks: wanted, outputs: outputsFor(state, wanted) },
    diagnostics: [...draft.diagnostics, ...faults],
  };
}
