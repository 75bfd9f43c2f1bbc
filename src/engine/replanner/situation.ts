// What a model is told about a run that it is to revise.
import { clip, own } from '../../plan/json.js';
import type { Constraints, Task } from '../../plan/schema.js';
import { describeConstraints } from '../analyzer/plan.js';
import { selectTools, usableTools } from '../planner/tool-search.js';
import type { Catalog } from '../catalog.js';
import { describeTask, paragraphs, section } from '../planner/model/prompt.js';
import { type Detail, ROOM } from '../planner/model/signature.js';
import type { Brief } from '../planner/model/write.js';
import type { Goal, PlanState, Setback } from '../planner/planner.js';

const SHOWN_TASKS = { brief: 12, full: 60 };

const INSTRUCTIONS = `Revise the plan so that it still achieves the goal. Write only the tasks to add or replace: a task with an existing id replaces it, and is what later tasks then refer to. List in remove the tasks that are no longer wanted. A failed task is removed unless you replace it. Finished tasks stay: use their results and do not repeat them. Do not repeat a call that failed.`;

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

export function situationOf(
  state: PlanState,
  failed: Task[],
  constraints: Constraints,
  catalog: Catalog,
  detail: Detail,
): { goal: Goal; brief: Brief } {
  const { goal, plan, finished, setbacks } = state;
  const [active, gone] = [new Set(state.active), new Set(failed.map((task) => task.taskId))];
  const shown = (wanted: (id: string) => boolean): Task[] => {
    const tasks = plan.tasks.filter(({ taskId }) => wanted(taskId) && !gone.has(taskId));
    return nearestFirst(tasks, failed, SHOWN_TASKS[detail]);
  };
  const done = shown((id) => Object.hasOwn(finished, id));
  const pending = shown((id) => !Object.hasOwn(finished, id) && !active.has(id));
  const withResult = (task: Task): string => {
    const { status, preview = '' } = own(finished, task.taskId) ?? {};
    return `${describeTask(task)}\n  ${status}: ${clip(preview, 500)}`;
  };
  const ask = paragraphs(
    section('Finished', done.map(withResult)),
    section('Under way, and not to be changed or done twice', shown((id) => active.has(id)).map(describeTask)),
    section('Still to run', pending.map(describeTask)),
    section(
      'Already done or decided. The engine does not repeat a done write',
      (state.record ?? []).map((line) => `- ${line}`),
    ),
    section('What went wrong or changed, latest last', setbacks.slice(-10).map(describeSetback)),
    INSTRUCTIONS,
  );

  // The goal may have changed, and a plan file's analysis names only the tools that it already uses.
  const usable = usableTools(catalog, constraints);
  const inUse = usable.filter(({ name }) => [...failed, ...pending, ...done].some((task) => task.tool === name));
  const likeFailed = failed.map(({ tool = '' }) => `${tool} ${own(catalog.tools, tool)?.description ?? ''}`);
  const queries = [...likeFailed, setbacks.at(-1)?.reason ?? '', goal.text];
  const tools = selectTools(usable, queries, ROOM[detail].tools + inUse.length, inUse);
  const analysis = {
    ...goal.analysis,
    ...(goal.text !== plan.goal && { requiredOutputs: [], dependencies: [], risks: [] }),
    constraints: describeConstraints(constraints),
    availableTools: tools.map((tool) => tool.name),
  };
  const withAgents = plan.tasks.some((task) => task.type === 'agent');
  return {
    goal: { ...goal, constraints, analysis },
    brief: { ask, withAgents, linear: false, removable: pending.map((task) => task.taskId) },
  };
}
