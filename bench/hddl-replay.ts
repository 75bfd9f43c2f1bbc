// Checks a plan against its HDDL problem in the plainest way: sets of strings, and nothing shared with the solver.
import type { Plan } from '../src/plan/schema.js';
import type { Atom, Condition, HtnProblem, Network, Parameter } from '../src/sources/hddl/problem.js';

type Values = Record<string, string>;

const ground = (args: string[], values: Values): string[] => args.map((arg) => values[arg] ?? arg);
const text = ({ name, args }: Atom, values: Values = {}): string => [name, ...ground(args, values)].join(' ');

export class Replay {
  private readonly state: Set<string>;

  constructor(private readonly problem: HtnProblem) {
    this.state = new Set(problem.initial.map((fact) => text(fact)));
  }

  /** Whether the action could run. If so, it has. */
  act({ name, args }: Atom): boolean {
    const operator = this.problem.operators.find((one) => one.name === name);
    const values =
      operator &&
      this.bind(
        operator.parameters,
        operator.parameters.map((one) => one.name),
        args,
      );
    if (!values || !this.holds(operator.precondition, values)) return false;
    const changes = operator.effects.flatMap((effect) =>
      [...this.assignments(effect.parameters, values)]
        .filter((each) => this.holds(effect.when, each))
        .map((each) => ({ fact: text(effect, each), adds: effect.adds })),
    );
    for (const { fact, adds } of changes) if (!adds) this.state.delete(fact);
    for (const { fact, adds } of changes) if (adds) this.state.add(fact);
    return true;
  }

  /** Whether the network, for `task`, gives exactly these subtasks and applies now. */
  applies(network: Network & { task?: Atom }, task: Atom | undefined, subtasks: Atom[]): boolean {
    const written = [...(network.task ? [network.task] : []), ...network.steps];
    const found = [...(task ? [task] : []), ...subtasks];
    const shape = (atoms: Atom[]): string => atoms.map(({ name, args }) => `${name}/${args.length}`).join();
    if (shape(written) !== shape(found)) return false;
    const values = this.bind(
      network.parameters,
      written.flatMap(({ args }) => args),
      found.flatMap(({ args }) => args),
    );
    if (!values) return false;
    const free = network.parameters.filter(({ name }) => !(name in values));
    return this.holds({ kind: 'exists', parameters: free, parts: [network.precondition] }, values);
  }

  holds(condition: Condition, values: Values = {}): boolean {
    switch (condition.kind) {
      case 'atom':
        return this.state.has(text(condition, values));
      case 'equal':
        return new Set(ground(condition.args, values)).size === 1;
      case 'typed':
        return this.objectsOf(condition.type).includes(ground(condition.args, values)[0]!);
      case 'not':
        return !this.holds(condition.parts[0], values);
      case 'and':
        return condition.parts.every((part) => this.holds(part, values));
      case 'or':
        return condition.parts.some((part) => this.holds(part, values));
      case 'forall':
      case 'exists': {
        const decisive = condition.kind === 'exists';
        for (const each of this.assignments(condition.parameters, values)) {
          if (this.holds(condition.parts[0], each) === decisive) return decisive;
        }
        return !decisive;
      }
    }
  }

  private objectsOf(type: string): string[] {
    return this.problem.objects.get(type) ?? [];
  }

  private *assignments([first, ...rest]: Parameter[], values: Values): Generator<Values> {
    if (!first) return yield values;
    for (const object of this.objectsOf(first.type)) yield* this.assignments(rest, { ...values, [first.name]: object });
  }

  private bind(parameters: Parameter[], terms: string[], objects: string[]): Values | undefined {
    const values: Values = {};
    const agrees = terms.every((term, at) => {
      if (!term.startsWith('?')) return term === objects[at];
      values[term] ??= objects[at]!;
      return values[term] === objects[at];
    });
    const typed = parameters.every(
      ({ name, type }) => !(name in values) || this.objectsOf(type).includes(values[name]!),
    );
    return agrees && typed && terms.length === objects.length ? values : undefined;
  }
}

interface Node {
  atom: Atom;
  id?: string;
  method?: string;
}

/** What is wrong with the plan's preconditions, goal or decomposition, or nothing. */
export function faultIn(plan: Plan, problem: HtnProblem): string | undefined {
  const children = new Map<string | undefined, { actions: Node[]; subGoals: Node[] }>();
  const under = (parent: string | undefined): { actions: Node[]; subGoals: Node[] } =>
    children.get(parent) ?? children.set(parent, { actions: [], subGoals: [] }).get(parent)!;
  for (const { taskId, tool = '', inputs, parent } of plan.tasks) {
    under(parent).actions.push({ id: taskId, atom: { name: tool, args: inputs?.['args'] as string[] } });
  }
  for (const { id, goal, parent } of plan.subGoals ?? []) {
    const [name = '', ...args] = goal.split(' ');
    under(parent).subGoals.push({ id, method: args.pop()?.slice(1, -1), atom: { name, args } });
  }

  const replay = new Replay(problem);
  const actions = new Set(problem.operators.map(({ name }) => name));
  const stack: Node[] = [];
  const expand = (network: Network, node?: Node): boolean => {
    const mine = under(node?.id);
    const left = { actions: mine.actions.toReversed(), subGoals: mine.subGoals.toReversed() };
    const subtasks = network.steps.flatMap(
      ({ name }) => (actions.has(name) ? left.actions : left.subGoals).pop() ?? [],
    );
    if (left.actions.length + left.subGoals.length > 0) return false;
    if (
      !replay.applies(
        network,
        node?.atom,
        subtasks.map(({ atom }) => atom),
      )
    )
      return false;
    stack.push(...subtasks.toReversed());
    return true;
  };

  if (!expand(problem.network)) return "the top tasks are not the problem's";
  let done = 0;
  for (let node = stack.pop(); node; node = stack.pop()) {
    if (node.method !== undefined) {
      const current = node;
      const applied = problem.methods.some((method) => method.name === current.method && expand(method, current));
      if (!applied) return `the method ${node.method} does not give ${text(node.atom)}`;
    } else if (plan.tasks[done++]?.taskId !== node.id) return `${node.id} is out of order`;
    else if (!replay.act(node.atom)) return `the precondition of ${text(node.atom)} fails`;
  }
  if (done < plan.tasks.length) return `${plan.tasks[done]?.taskId} is outside the hierarchy`;
  return replay.holds(problem.goal) ? undefined : 'the goal is not reached';
}
