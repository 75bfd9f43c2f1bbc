// A model revises a plan by a patch, so that what it leaves alone keeps every field, and a large plan fits a prompt.
import { error } from '../../plan/diagnostics.js';
import { referencesIn } from '../../plan/expressions/index.js';
import { clip, type JsonObject, own } from '../../plan/json.js';
import type { Task, TaskType } from '../../plan/schema.js';
import { describeConstraints } from '../analyzer/plan.js';
import { selectTools, usableTools } from '../analyzer/tools.js';
import { linkPlan } from '../graph/index.js';
import { HOW_TO_CONFIGURE } from '../model.js';
import { withBranchesIn } from '../planner/domain/assemble.js';
import { plannerModel } from '../planner/model/choice.js';
import { describeTask, paragraphs, section } from '../planner/model/prompt.js';
import { detailFor, ROOM } from '../planner/model/signature.js';
import { lastTasks, outputsOf, writeTasks } from '../planner/model/write.js';
import type { Draft, PlanningContext, PlanState, Setback } from '../planner/planner.js';
import { constraintsInForce } from './constraints.js';
import { byId, sameCall } from './content.js';
import { bypassedGates } from './gates.js';
import { standingFailures } from './guards.js';

const SHOWN_TASKS = { brief: 12, full: 60 };

const INSTRUCTIONS = `Revise the plan so that it still achieves the goal. Write only the tasks to add or replace: a task with an existing id replaces it, and is what later tasks then refer to. List in remove the tasks that are no longer wanted. A failed task is removed unless you replace it. Finished tasks stay: use their results and do not repeat them. Do not repeat a call that failed.`;

/** Inputs that are not the model's to choose, such as who must approve. */
const SETTINGS: Partial<Record<TaskType, string[]>> = {
  approval: ['approvers', 'quorum', 'expiresIn'],
  llm: ['model', 'system', 'schema', 'maxTokens'],
  agent: ['model', 'maxTurns'],
  script: ['env', 'cwd'],
};

function describeSetback({ trigger, reason, task }: Setback): string {
  return `- ${trigger}: ${clip(reason, 1000)}${task ? `\n  in ${describeTask(task)}` : ''}`;
}

/** The tasks nearest to the failure come first, in case not all fit. */
function nearestFirst(tasks: Task[], failed: Task[], limit: number): Task[] {
  if (tasks.length <= limit) return tasks;
  const ids = new Set(failed.map((task) => task.taskId));
  const needed = new Set(failed.flatMap((task) => task.dependsOn ?? []));
  const near = tasks.filter(({ taskId, dependsOn = [] }) => needed.has(taskId) || dependsOn.some((id) => ids.has(id)));
  return [...new Set([...near, ...tasks])].slice(0, limit);
}

/** A replacement stays in its place and under its condition. The same tool also keeps its policies. */
function replacing(old: Task, task: Task): Task {
  const { when, parent, priority, uses, files, timeout, retry, forEach, maxItems, outputs, compensate } = old;
  const isSameTool = old.type === task.type && old.tool === task.tool && old.agent === task.agent;
  const kept = {
    when,
    parent,
    priority,
    uses,
    files,
    ...(isSameTool && { timeout, retry, forEach, maxItems, outputs, compensate }),
  };
  const defined = Object.fromEntries(Object.entries(kept).filter(([, value]) => value !== undefined));
  const settings = Object.entries(old.inputs ?? {}).filter(
    ([name]) => isSameTool && SETTINGS[old.type]?.includes(name),
  );
  const replacement = { ...defined, ...task, inputs: { ...task.inputs, ...Object.fromEntries(settings) } };
  return sameCall(old, replacement) ? { ...old, ...replacement } : replacement;
}

function patched(tasks: Task[], written: Task[], removed: Set<string>): Task[] {
  const replacements = new Map(written.map((task) => [task.taskId, task]));
  const stays = (id: string): boolean => replacements.has(id) || !removed.has(id);
  const used = new Set<Task>();
  const kept = tasks.flatMap((task) => {
    const replacement = replacements.get(task.taskId);
    if (!replacement) return stays(task.taskId) ? withBranchesIn(task, stays) : [];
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

export async function reviseByModel(state: PlanState, context: PlanningContext): Promise<Draft> {
  const { plan, finished, setbacks } = state;
  const { catalog } = context;
  const constraints = constraintsInForce(state, catalog);
  const { value: model, diagnostics } = plannerModel(catalog, constraints);
  if (!model) {
    const hint = `Send an edited plan with \`planwright replan\`, or plan from a domain. Or: ${HOW_TO_CONFIGURE}`;
    const nobody = error('no-model', 'Revising this plan takes a domain or a model, and there is neither.', { hint });
    return { final: true, diagnostics: diagnostics[0]?.code === 'no-model' ? [nobody] : diagnostics };
  }
  const detail = detailFor(model);
  const active = new Set(state.active);
  const failures = standingFailures(state).filter(({ trigger }) => trigger !== 'policy-change');
  const failed = plan.tasks.filter(
    (task) =>
      !active.has(task.taskId) && failures.some((one) => one.task.taskId === task.taskId && sameCall(one.task, task)),
  );
  const shown = (wanted: (id: string) => boolean): Task[] =>
    nearestFirst(
      plan.tasks.filter((task) => wanted(task.taskId) && !failed.includes(task)),
      failed,
      SHOWN_TASKS[detail],
    );
  const done = shown((id) => Object.hasOwn(finished, id));
  const pending = shown((id) => !Object.hasOwn(finished, id) && !active.has(id));
  const result = ({ taskId }: Task): string =>
    `${own(finished, taskId)?.status}: ${clip(own(finished, taskId)?.preview ?? '', 500)}`;
  const ask = paragraphs(
    section(
      'Finished',
      done.map((task) => `${describeTask(task)}\n  ${result(task)}`),
    ),
    section('Under way, and not to be changed or done twice', shown((id) => active.has(id)).map(describeTask)),
    section('Still to run', pending.map(describeTask)),
    section('What went wrong or changed, latest last', setbacks.slice(-10).map(describeSetback)),
    INSTRUCTIONS,
  );

  // The goal may have changed, and a plan file's analysis names only the tools that it already uses.
  const usable = usableTools(catalog, constraints);
  const inUse = usable.filter(({ name }) => [...failed, ...pending, ...done].some((task) => task.tool === name));
  const likeFailed = failed.map(({ tool = '' }) => `${tool} ${own(catalog.tools, tool)?.description ?? ''}`);
  const queries = [...likeFailed, setbacks.at(-1)?.reason ?? '', state.goal.text];
  const availableTools = selectTools(usable, queries, ROOM[detail].tools + inUse.length, inUse).map(
    (tool) => tool.name,
  );
  const outdated = state.goal.text !== plan.goal && { requiredOutputs: [], dependencies: [], risks: [] };
  const analysis = {
    ...state.goal.analysis,
    ...outdated,
    constraints: describeConstraints(constraints),
    availableTools,
  };
  const goal = { ...state.goal, constraints, analysis };
  const removable = pending.map((task) => task.taskId);
  const withAgents = plan.tasks.some((task) => task.type === 'agent');
  const { tasks: written, remove = [], ...draft } = await writeTasks(goal, context, { ask, removable, withAgents });
  if (!written) return draft;

  const removed = new Set([
    ...remove.filter((id) => !Object.hasOwn(finished, id) && !active.has(id)),
    ...failed.map((task) => task.taskId),
  ]);
  const tasks = linkPlan({ tasks: patched(plan.tasks, written, removed) }).tasks;
  const gaveUp =
    written.length === 0 &&
    failures.some((one) => one.trigger !== 'rejection' && failed.some((task) => task.taskId === one.task.taskId));
  const faults = [
    ...bypassedGates(state, tasks, catalog),
    ...(gaveUp
      ? [
          error('bad-reply', 'Nothing takes the place of the failed task.', {
            hint: 'Replace it, or say in missing what is lacking.',
          }),
        ]
      : []),
  ];
  return {
    ...draft,
    plan: { ...plan, goal: goal.text, tasks, outputs: outputsFor(state, tasks) },
    diagnostics: [...draft.diagnostics, ...faults],
  };
}
