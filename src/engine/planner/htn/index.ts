import { z } from 'zod';
import { type Checked, type Diagnostic, error } from '../../../plan/diagnostics.js';
import type { Plan, Task } from '../../../plan/schema.js';
import { definitionOf } from '../../../plan/task-types/index.js';
import { planSettings } from '../../../sources/domain/actions.js';
import { parseAtom, toHtnProblem } from '../../../sources/domain/hierarchy.js';
import { readHddl } from '../../../sources/hddl/index.js';
import { ALWAYS, type Atom, atomText, type HtnProblem } from '../../../sources/hddl/problem.js';
import type { Catalog } from '../../catalog.js';
import { planBackward } from '../domain/backward.js';
import { whatStops } from '../domain/judge.js';
import { NO_PROGRESS, type Progress, readProgress } from '../domain/progress.js';
import { domainGoal } from '../domain/select.js';
import type { Draft, Goal, Planner } from '../planner.js';
import { solve } from './solve.js';
import { atomTaskId, domainTasks, firstTaskId, hddlTasks, layOut, type Placed } from './tasks.js';

/** Where a problem came from, and how its actions become tasks. */
interface Source {
  problem: HtnProblem;
  inOrder: boolean;
  /** By action, why it may not be used. */
  barred: Map<string, string>;
  build(placed: Placed[]): Plan;
}

const hddlOptions = z.object({ domain: z.string(), problem: z.string() });

function fromHddl(goal: Goal, catalog: Catalog): Checked<Source> {
  const texts = hddlOptions.safeParse(goal.options?.['hddl']);
  if (!texts.success) {
    const hint = 'Give the text of each file: {"hddl": {"domain": "...", "problem": "..."}}.';
    return { diagnostics: [error('bad-hddl', 'HDDL needs both a domain and a problem.', { hint })] };
  }
  const { value: problem, diagnostics } = readHddl(texts.data);
  if (!problem) return { diagnostics };
  const { forbidden } = whatStops({}, goal, catalog);
  const barred = barredAmong(
    problem.operators.map(({ name }) => ({ taskId: name, type: 'tool', tool: name })),
    forbidden,
  );
  return { value: { problem, inOrder: false, barred, build: (placed) => ({ tasks: hddlTasks(placed) }) }, diagnostics };
}

function barredAmong(actions: Task[], why: (action: Task) => string | undefined): Map<string, string> {
  return new Map(actions.flatMap((action) => (why(action) === undefined ? [] : [[action.taskId, why(action)!]])));
}

/** Finished work is a fact, even if the new plan would not have done it: the rest must still hold up after it. */
async function followsOn(problem: HtnProblem, placed: Placed[], { settled }: Progress): Promise<boolean> {
  const plain = new Map(
    problem.operators.flatMap(({ name, parameters }) =>
      parameters.length > 0 ? [] : [[atomTaskId({ name, args: [] }), name]],
    ),
  );
  const actions = new Set(problem.operators.map(({ name }) => name));
  const done = [...settled.values()].map((task) => parseAtom(plain.get(firstTaskId(task.taskId)) ?? task.name ?? ''));
  const rest = placed.filter(({ taskId }) => !settled.has(taskId)).map(({ atom }) => atom);
  const steps = [...done.filter(({ name }) => actions.has(name)), ...rest];
  const replay = await solve(
    { ...problem, methods: [], network: { parameters: [], precondition: ALWAYS, steps } },
    { inOrder: true },
  );
  return replay.value !== undefined;
}

/** The finished tasks as they were, and then the others. */
function afterSettled(tasks: Task[], { settled }: Progress): Task[] {
  const [first, ...rest] = tasks.filter((task) => !settled.has(task.taskId));
  const awaited = new Set([...settled.values()].flatMap((task) => task.dependsOn ?? []));
  const ends = [...settled.keys()].filter((id) => !awaited.has(id));
  const next = first ? [{ ...first, dependsOn: [...new Set([...(first.dependsOn ?? []), ...ends])] }] : [];
  // A conditional's branches follow the new plan.
  const conditionals = new Map(
    tasks.filter((task) => definitionOf(task).branches).map((task) => [task.taskId, task.inputs]),
  );
  const kept = [...settled.values()].map((task) =>
    conditionals.has(task.taskId) ? { ...task, inputs: conditionals.get(task.taskId) } : task,
  );
  return [...kept, ...next, ...rest];
}

async function decompose(source: Source, goal: Goal, progress: Progress): Promise<Draft> {
  const { problem, inOrder, barred } = source;
  const avoided = new Map([...progress.avoided].map(([taskId, why]) => [firstTaskId(taskId), why]));
  const refused = new Set<string>();
  const allowed = (action: Atom): boolean => {
    const why = barred.get(action.name) ?? avoided.get(atomTaskId(action)) ?? avoided.get(action.name);
    if (why !== undefined && refused.size < 5) refused.add(` "${atomText(action)}" ${why}.`);
    return why === undefined;
  };
  const refusal = (diagnostics: Diagnostic[]): Draft => ({
    diagnostics: diagnostics.map((one) => ({ ...one, message: one.message + [...refused].join('') })),
    final: true,
  });

  const { value: tree, diagnostics } = await solve(problem, {
    inOrder,
    ...(barred.size + avoided.size > 0 && { allowed }),
  });
  if (!tree) return refusal(diagnostics);
  const { placed, subGoals } = layOut(tree);
  const plan: Plan = { goal: goal.text, ...source.build(placed), subGoals, metadata: { agentId: 'domain' } };
  if (progress.settled.size === 0) return { plan, final: true };

  if (!(await followsOn(problem, placed, progress))) {
    const hint = 'Start a new run from facts that describe how things stand now.';
    return refusal([
      error('impossible-goal', `The other plan for "${problem.name}" cannot follow the work already done.`, { hint }),
    ]);
  }
  const known = new Set(subGoals.map(({ id }) => id));
  const earlier = progress.subGoals.filter(({ id }) => !known.has(id));
  return {
    plan: { ...plan, tasks: afterSettled(plan.tasks, progress), subGoals: [...earlier, ...subGoals] },
    final: true,
  };
}

async function plan(goal: Goal, catalog: Catalog, progress: Progress): Promise<Draft> {
  if (goal.options?.['hddl'] !== undefined) {
    const { value: source, diagnostics } = fromHddl(goal, catalog);
    return source ? decompose(source, goal, progress) : { diagnostics, final: true };
  }
  const { value: selected } = domainGoal(goal);
  // A goal with no steps has nothing to break down. The backward search plans it, or says why there is no goal.
  if (!selected?.wanted.steps) return planBackward(goal, catalog, progress);
  const { domain, wanted } = selected;
  const source: Source = {
    problem: toHtnProblem(domain, wanted),
    inOrder: true,
    barred: barredAmong(domain.actions, whatStops(domain, goal, catalog).forbidden),
    build: (placed) => ({ ...planSettings(domain), ...domainTasks(placed, domain, wanted) }),
  };
  return decompose(source, goal, progress);
}

/** Breaks tasks down by methods, with preconditions, effects and backtracking. It calls no model. */
export const htnPlanner = {
  name: 'htn',
  create: (goal, { catalog }): Promise<Draft> => plan(goal, catalog, NO_PROGRESS),
  replan: (state, { catalog }): Promise<Draft> => plan(state.goal, catalog, readProgress(state)),
} satisfies Planner;
