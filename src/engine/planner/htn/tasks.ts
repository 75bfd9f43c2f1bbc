// Turns a solution's tree into the tasks and sub-goals of a plan.
import {
  literal,
  outputTemplate,
  type Rename,
  renameInTask,
  renameReferences,
  taskReference,
} from '../../../plan/expressions/index.js';
import { mapTask } from '../../../plan/expressions/templates.js';
import { sha256 } from '../../../plan/hash.js';
import type { JsonObject } from '../../../plan/json.js';
import { LIMITS } from '../../../plan/limits.js';
import type { Plan, Task } from '../../../plan/schema.js';
import { actionTask } from '../../../sources/domain/actions.js';
import { parameterNames, parseAtom } from '../../../sources/domain/hierarchy.js';
import type { Action, Domain, DomainGoal } from '../../../sources/domain/schema.js';
import { type Atom, atomText } from '../../../sources/hddl/problem.js';
import { BRANCHES, branchOf } from '../../graph/link.js';
import type { Decomposed } from './solve.js';

const REPEAT = /:\d+$/;

/** Made from the action and its arguments, so that a task keeps its id when the plan is revised. */
export function atomTaskId({ name, args }: Atom): string {
  const wanted = [name, ...args].join('-');
  const id = wanted.replace(/[^\p{L}\p{N}_.-]/gu, '_').replace(/^[.-]/, '_');
  const room = LIMITS.taskIdLength - 20;
  return id === wanted && id.length <= room
    ? id
    : `${id.slice(0, room).replace(/\p{Surrogate}/gu, '')}-${sha256(wanted).slice(0, 8)}`;
}

/** A task's id without the count that tells repeats apart. */
export function firstTaskId(taskId: string): string {
  return taskId.replace(REPEAT, '');
}

export interface Placed {
  atom: Atom;
  taskId: string;
  parent?: string;
}

export function layOut(tree: Decomposed[]): { placed: Placed[]; subGoals: NonNullable<Plan['subGoals']> } {
  const counts = new Map<string, number>();
  const ids = tree.map((node) => {
    const id = atomTaskId(node);
    const count = (counts.get(id) ?? 0) + 1;
    counts.set(id, count);
    return count === 1 ? id : `${id}:${count}`;
  });
  const placed: Placed[] = [];
  const subGoals: NonNullable<Plan['subGoals']> = [];
  tree.forEach(({ name, args, method, parent }, at) => {
    const within = parent < 0 ? {} : { parent: ids[parent]! };
    if (method === undefined) placed.push({ atom: { name, args }, taskId: ids[at]!, ...within });
    else subGoals.push({ id: ids[at]!, goal: atomText({ name, args }) + (method && ` (${method})`), ...within });
  });
  return { placed, subGoals };
}

export function hddlTasks(placed: Placed[]): Task[] {
  return placed.map(({ atom, ...place }, at) => ({
    ...place,
    ...(atom.args.length > 0 && { name: atomText(atom) }),
    type: 'tool',
    tool: atom.name,
    inputs: { args: literal(atom.args) },
    ...(at > 0 && { dependsOn: [placed[at - 1]!.taskId] }),
  }));
}

function withArguments(
  action: Action,
  { args }: Atom,
): { substitute(word: string): string; facts(texts?: string[]): Atom[] } {
  const parameters = parameterNames(action);
  const substitute = (word: string): string => args[parameters.indexOf(word)] ?? word;
  const facts = (texts: string[] = []): Atom[] =>
    texts.map(parseAtom).map((fact) => ({ ...fact, args: fact.args.map(substitute) }));
  return { substitute, facts };
}

/** Writes an argument out as text, where a reviewer and the checks of hosts and paths can see it. */
function withConstants(task: Task): Task {
  return mapTask(task, (template, [field]) =>
    field === 'when' || field === 'forEach' ? template : template.replace(/\$\{\{ "([^"\\${}]*)" \}\}/g, '$1'),
  );
}

/** A conditional's branches name actions: each stands for the next task that is one. */
function withBranches(task: Task, placed: Placed[], at: number): Task {
  const next = (name: string): string[] => {
    const found = placed.find(({ atom }, later) => later > at && atom.name === name);
    return found ? [found.taskId] : [];
  };
  const branches = BRANCHES.filter((branch) => branchOf(task, branch).length > 0).map((branch) => [
    branch,
    branchOf(task, branch).flatMap(next),
  ]);
  return branches.length === 0 ? task : { ...task, inputs: { ...task.inputs, ...Object.fromEntries(branches) } };
}

export function domainTasks(placed: Placed[], domain: Domain, goal: DomainGoal): Pick<Plan, 'tasks' | 'outputs'> {
  const actions = new Map(domain.actions.map((action) => [action.taskId, action]));
  /** By a fact's text, and by its name alone, the latest task to provide it. */
  const providers = new Map<string, string>();
  const given = new Set(domain.facts?.map((fact) => parseAtom(fact).name));
  const latest = new Map<string, string>();
  const resolver =
    (needs: Atom[]): Rename =>
    (root, name) => {
      if (root === 'tasks') return latest.has(name) ? taskReference(latest.get(name)!) : undefined;
      if (root !== 'facts') return undefined;
      const provider = providers.get(atomText(needs.find((need) => need.name === name) ?? { name, args: [] }));
      if (provider !== undefined) return `${taskReference(provider)}.output`;
      return given.has(name) ? 'true' : undefined;
    };

  const optional = new Set<string>();
  let before: string[] = [];
  const tasks = placed.map(({ atom, ...place }, at) => {
    const action = actions.get(atom.name)!;
    const { substitute, facts } = withArguments(action, atom);
    const resolve = resolver(facts(action.needs));
    const renamed = renameInTask(actionTask(action), (root, name) => {
      if (root === 'args') return JSON.stringify(substitute(`?${name}`));
      return root === 'tasks' && name === atom.name && !latest.has(name)
        ? taskReference(place.taskId)
        : resolve(root, name);
    });
    const named = atom.args.length > 0 && {
      name: atomText(atom),
      ...(action.name && { description: action.description ?? action.name }),
    };
    const task = withBranches({ ...withConstants(renamed), ...place, ...named, dependsOn: before }, placed, at);

    latest.set(atom.name, task.taskId);
    for (const fact of facts(action.provides)) providers.set(atomText(fact), task.taskId).set(fact.name, task.taskId);
    for (const branch of BRANCHES) for (const id of branchOf(task, branch)) optional.add(id);
    // A task whose dependencies were all skipped is skipped too, so the next also waits for one that is sure to run.
    before = task.when !== undefined || optional.has(task.taskId) ? [...before, task.taskId] : [task.taskId];
    return task;
  });

  const wanted = (goal.needs ?? []).map(parseAtom);
  const provided = wanted.map(atomText).filter((fact) => providers.has(fact));
  const outputs: JsonObject = goal.outputs
    ? renameReferences(goal.outputs, resolver(wanted))
    : Object.fromEntries(provided.map((fact) => [fact, outputTemplate(providers.get(fact)!)]));
  return { tasks, outputs };
}
