// The methods of a domain file, whose facts and tasks are written as words: `hosted ?service eu-1`.
import { type Diagnostic, error, type Path } from '../../plan/diagnostics.js';
import { referencesOf } from '../../plan/expressions/index.js';
import { suggest } from '../../plan/suggest.js';
import {
  ALWAYS,
  ANY_TYPE,
  type Atom,
  type Condition,
  type Effect,
  type HtnProblem,
  isVariable,
  type Operator,
  type Parameter,
} from '../hddl/problem.js';
import type { Action, Domain, DomainGoal } from './schema.js';

export function isHierarchical({ goals, methods }: Domain): boolean {
  return methods !== undefined || goals.some((goal) => goal.steps !== undefined);
}

export function parseAtom(text: string): Atom {
  const [name = '', ...args] = text.trim().split(/\s+/);
  return { name, args };
}

export function parameterNames({ parameters = [] }: Action): string[] {
  return parameters.map((name) => (isVariable(name) ? name : `?${name}`));
}

function findVariables(texts: string[] = []): string[] {
  return [...new Set(texts.flatMap((text) => parseAtom(text).args.filter(isVariable)))];
}

function untyped(names: string[]): Parameter[] {
  return names.map((name) => ({ name, type: ANY_TYPE }));
}

function toCondition(needs: string[] = []): Condition {
  const parts = needs.map((text): Condition => {
    const atom = { kind: 'atom', ...parseAtom(text.replace(/^\s*not\s/, '')) } as const;
    return /^\s*not\s/.test(text) ? { kind: 'not', parts: [atom] } : atom;
  });
  return { kind: 'and', parts };
}

function toOperator(action: Action): Operator {
  const effects = (texts: string[] = [], adds: boolean): Effect[] =>
    texts.map((text) => ({ ...parseAtom(text), adds, parameters: [], when: ALWAYS }));
  return {
    name: action.taskId,
    parameters: untyped(parameterNames(action)),
    precondition: toCondition(action.needs),
    effects: [...effects(action.removes, false), ...effects(action.provides, true)],
  };
}

export function toHtnProblem({ facts = [], actions, methods = [] }: Domain, goal: DomainGoal): HtnProblem {
  const { name, needs = [], steps = [] } = goal;
  const texts = [
    ...facts,
    ...needs,
    ...steps,
    ...actions.flatMap((action) => [action.needs, action.provides, action.removes].flatMap((list) => list ?? [])),
    ...methods.flatMap((method) => [method.task, ...(method.needs ?? []), ...method.steps]),
  ];
  const words = texts.flatMap((text) => parseAtom(text.replace(/^\s*not\s/, '')).args);
  return {
    name,
    objects: new Map([[ANY_TYPE, [...new Set(words.filter((word) => !isVariable(word)))]]]),
    operators: actions.map(toOperator),
    methods: methods.map((method) => ({
      name: method.description ?? '',
      task: parseAtom(method.task),
      parameters: untyped(findVariables([method.task, ...(method.needs ?? []), ...method.steps])),
      precondition: toCondition(method.needs),
      steps: method.steps.map(parseAtom),
    })),
    initial: facts.map(parseAtom),
    network: { parameters: untyped(findVariables(steps)), precondition: ALWAYS, steps: steps.map(parseAtom) },
    goal: toCondition(needs),
  };
}

export function* checkHierarchy(domain: Domain): Generator<Diagnostic> {
  if (!isHierarchical(domain)) return;
  const { goals, actions, methods = [], facts } = domain;
  const arity = new Map(actions.map((action) => [action.taskId, action.parameters?.length ?? 0]));
  const ids = new Set(arity.keys());
  for (const { name, args } of methods.map((method) => parseAtom(method.task))) {
    if (!arity.has(name)) arity.set(name, args.length);
  }

  function* checkTask(text: string, path: Path): Generator<Diagnostic> {
    const { name, args } = parseAtom(text);
    const expected = arity.get(name);
    if (expected === undefined) {
      const hint = suggest(name, [...arity.keys()]);
      yield error('unknown-step', `"${name}" is neither an action nor the task of a method.`, { path, hint });
    } else if (expected !== args.length) {
      const hint = 'Arguments are the words after the name.';
      yield error('wrong-arguments', `"${name}" takes ${expected} arguments, and is given ${args.length}.`, {
        path,
        hint,
      });
    }
  }
  function* checkDeclared(used: string[], declared: string[], path: Path, hint: string): Generator<Diagnostic> {
    for (const name of used)
      if (!declared.includes(name)) yield error('bad-reference', `"${name}" has no value here.`, { path, hint });
  }

  yield* checkDeclared(findVariables(facts), [], ['facts'], 'The facts that hold at the start take no variables.');
  for (const [at, { needs, steps = [] }] of goals.entries()) {
    yield* checkDeclared(
      findVariables(needs),
      [],
      ['goals', at, 'needs'],
      'The facts that a goal needs take no variables.',
    );
    for (const [step, text] of steps.entries()) yield* checkTask(text, ['goals', at, 'steps', step]);
  }
  for (const [at, action] of actions.entries()) {
    const used = [action.needs, action.provides, action.removes].flatMap((list) => findVariables(list));
    const read = referencesOf(action).args.map((name) => `?${name}`);
    const hint = `Add it to the "parameters" of "${action.taskId}".`;
    yield* checkDeclared([...new Set([...used, ...read])], parameterNames(action), ['actions', at], hint);
  }
  for (const [at, { task, steps }] of methods.entries()) {
    const path = ['methods', at, 'task'];
    const { name } = parseAtom(task);
    if (ids.has(name)) {
      yield error('duplicate-id', `"${name}" is both an action and the task of a method.`, {
        path,
        hint: 'Rename one of them.',
      });
    } else yield* checkTask(task, path);
    for (const [step, text] of steps.entries()) yield* checkTask(text, ['methods', at, 'steps', step]);
  }
}
