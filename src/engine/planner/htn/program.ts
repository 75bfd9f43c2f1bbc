// An HTN problem in numbers. Nothing is grounded in advance: variables are bound as the search meets them.
import {
  ANY_TYPE,
  type Atom,
  type Condition,
  type Effect,
  type HtnProblem,
  isVariable,
  type Network,
  type Parameter,
} from '../../../sources/hddl/problem.js';

/** An object, or `~slot` for the variable in that slot of its rule. */
export type Term = number;
/** By slot, an object or UNBOUND. */
export type Binding = number[];
export const UNBOUND = -1;

export interface Fact {
  predicate: number;
  args: Term[];
}

export type Test =
  | ({ kind: 'atom' } & Fact)
  | { kind: 'equal'; args: Term[] }
  | { kind: 'typed'; args: Term[]; type: number }
  | { kind: 'not' | 'and' | 'or'; parts: Test[] }
  | { kind: 'forall' | 'exists'; slots: Quantified[]; parts: Test[] };

export type Quantified = [slot: number, type: number];

export interface Conjunct {
  test: Test;
  /** It is tested once all these slots are bound. */
  slots: number[];
  /** Values are searched for while any of these is unbound. */
  binds: number[];
}

export interface Change extends Fact {
  adds: boolean;
  slots: Quantified[];
  when: Test;
}

export interface Subtask {
  task: number;
  args: Term[];
  /** What later steps need and this one cannot bring about, so that it must hold already. */
  guard: Conjunct[];
}

/** A method, or an action: the one way to carry out a primitive task, with changes in place of steps. */
export interface Rule {
  id: number;
  name: string;
  task: number;
  head: Term[];
  /** By slot. */
  types: number[];
  precondition: Conjunct[];
  steps: Subtask[];
  changes?: Change[];
  /** By position, the slots that nothing from there on reads. Forgetting them lets equal situations be recognised. */
  spent: number[][];
  /** By position, the fewest actions that the steps from there on can come to. */
  fewest: number[];
}

export interface Program {
  objects: string[];
  predicates: string[];
  tasks: string[];
  /** By type, its objects. */
  types: Set<number>[];
  /** By task, in order of preference. */
  rules: Rule[][];
  initial: Fact[];
  /** The problem's network, followed by `goal`. */
  root: Rule;
  /** An action that changes nothing, and has the goal as its precondition. */
  goal: Rule;
}

class Numbering extends Map<string, number> {
  of(name: string): number {
    if (!this.has(name)) this.set(name, this.size);
    return this.get(name)!;
  }
}

type Scope = Map<string, number>;
type Source = Network & { name: string; task: Atom; effects?: Effect[] };

export function usedSlots(terms: Term[]): number[] {
  return [...new Set(terms.filter((term) => term < 0).map((term) => ~term))];
}

function freeSlots(test: Test): number[] {
  if ('args' in test) return usedSlots(test.args);
  const inner = [...new Set(test.parts.flatMap(freeSlots))];
  return 'slots' in test ? inner.filter((slot) => !test.slots.some(([bound]) => bound === slot)) : inner;
}

function splitConjuncts(test: Test): Conjunct[] {
  if (test.kind === 'and') return test.parts.flatMap(splitConjuncts);
  const slots = freeSlots(test);
  return [{ test, slots, binds: slots }];
}

/** Each pass can only lower a count, and the counts only guide the search, so a very deep hierarchy may stop short. */
function countFewest(rules: Rule[][]): void {
  const byTask = rules.map(() => Infinity);
  for (let pass = 0, lowered = true; lowered && pass < 64; pass++) {
    lowered = false;
    for (const { task, steps, changes, fewest } of rules.flat()) {
      fewest[steps.length] = 0;
      for (let at = steps.length - 1; at >= 0; at--) fewest[at] = fewest[at + 1]! + byTask[steps[at]!.task]!;
      const total = changes ? 1 : fewest[0]!;
      lowered ||= total < byTask[task]!;
      byTask[task] = Math.min(byTask[task]!, total);
    }
  }
}

export function compile(problem: HtnProblem): Program {
  const [objects, predicates, tasks, types] = [new Numbering(), new Numbering(), new Numbering(), new Numbering()];
  for (const name of problem.objects.get(ANY_TYPE) ?? []) objects.of(name);
  let ruleCount = 0;

  const terms = (args: string[], scope?: Scope): Term[] =>
    args.map((arg) => (isVariable(arg) ? ~scope!.get(arg)! : objects.of(arg)));
  const fact = ({ name, args }: Atom, scope?: Scope): Fact => ({
    predicate: predicates.of(`${name} ${args.length}`),
    args: terms(args, scope),
  });

  function compileRule({ name, task, parameters, precondition, steps, effects }: Source): Rule {
    const slotTypes: number[] = [];
    const declare = (declared: Parameter[], outer?: Scope): [Scope, Quantified[]] => {
      const slots = declared.map(({ type }): Quantified => [slotTypes.push(types.of(type)) - 1, types.of(type)]);
      return [new Map([...(outer ?? []), ...declared.map((one, at) => [one.name, slots[at]![0]] as const)]), slots];
    };
    const compileCondition = (condition: Condition, scope: Scope): Test => {
      if (condition.kind === 'atom') return { kind: 'atom', ...fact(condition, scope) };
      if (condition.kind === 'equal') return { kind: 'equal', args: terms(condition.args, scope) };
      if (condition.kind === 'typed')
        return { kind: 'typed', args: terms(condition.args, scope), type: types.of(condition.type) };
      if (!('parameters' in condition))
        return { kind: condition.kind, parts: condition.parts.map((part) => compileCondition(part, scope)) };
      const [inner, slots] = declare(condition.parameters, scope);
      return { kind: condition.kind, slots, parts: [compileCondition(condition.parts[0], inner)] };
    };

    const [scope] = declare(parameters);
    const head = terms(task.args, scope);
    const body = steps.map((step): Subtask => ({
      task: tasks.of(step.name),
      args: terms(step.args, scope),
      guard: [],
    }));
    const conjuncts = splitConjuncts(compileCondition(precondition, scope));
    const spent = [[], ...body].map((): number[] => []);
    const lastUse = new Map(body.flatMap((step, at) => usedSlots(step.args).map((slot) => [slot, at] as const)));
    parameters.forEach((_, slot) => {
      if (!head.includes(~slot)) spent[(lastUse.get(slot) ?? -1) + 1]!.push(slot);
      // No step will bind it, so it takes each object of its type.
      if (!lastUse.has(slot)) conjuncts.push({ test: { kind: 'and', parts: [] }, slots: [slot], binds: [slot] });
    });
    const changes = effects?.map((effect): Change => {
      const [inner, slots] = declare(effect.parameters, scope);
      return { ...fact(effect, inner), adds: effect.adds, slots, when: compileCondition(effect.when, inner) };
    });
    return {
      id: ruleCount++,
      name,
      task: tasks.of(task.name),
      head,
      types: slotTypes,
      precondition: conjuncts,
      steps: body,
      changes,
      spent,
      fewest: spent.map(() => Infinity),
    };
  }

  // No name in a file has a space, so these two clash with none.
  const [goalTask, rootTask] = [
    { name: 'the goal', args: [] },
    { name: 'the problem', args: [] },
  ];
  const goal = compileRule({
    name: '',
    task: goalTask,
    parameters: [],
    precondition: problem.goal,
    steps: [],
    effects: [],
  });
  const root = compileRule({
    name: '',
    task: rootTask,
    ...problem.network,
    steps: [...problem.network.steps, goalTask],
  });
  const all = [
    goal,
    root,
    ...problem.operators.map((one) =>
      compileRule({ ...one, task: { name: one.name, args: one.parameters.map(({ name }) => name) }, steps: [] }),
    ),
    ...problem.methods.map(compileRule),
  ];
  const rules = Array.from(tasks, (): Rule[] => []);
  for (const rule of all) rules[rule.task]!.push(rule);
  countFewest(rules);
  const initial = problem.initial.map((atom) => fact(atom));
  const members = [...types.keys()].map((type) => new Set(problem.objects.get(type)?.map((name) => objects.of(name))));
  return {
    objects: [...objects.keys()],
    predicates: [...predicates.keys()].map((key) => key.slice(0, key.lastIndexOf(' '))),
    tasks: [...tasks.keys()],
    types: members,
    rules,
    initial,
    root,
    goal,
  };
}
