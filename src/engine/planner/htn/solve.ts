import { type Checked, error } from '../../../plan/diagnostics.js';
import { LIMITS } from '../../../plan/limits.js';
import { type Atom, atomText, type HtnProblem } from '../../../sources/hddl/problem.js';
import { thousands } from '../../../text/format.js';
import { findLoops } from '../domain/search/loops.js';
import { addGuards } from './lookahead.js';
import { type Binding, compile, type Program, type Rule, type Term, type Test } from './program.js';
import { type Item, Search, type SearchOptions } from './search.js';
import { boundValue, OutOfSteps } from './world.js';

/** A task in the tree of a solution. The list is in execution order, each task before those that carry it out. */
export interface Decomposed extends Atom {
  /** The method that broke it down. An action has none. */
  method?: string;
  /** Its place in the list, or -1 for the problem's own tasks. */
  parent: number;
}

export interface SolveOptions {
  /** Keep to the order of the methods, so that the plan is the preferred one and not just the first to be found. */
  inOrder?: boolean;
  allowed?(action: Atom): boolean;
  /** For the longest attempt. Default `SEARCH_STEPS`. */
  steps?: number;
}

/** A count and not a time, so that the same problem has the same outcome on every machine. */
const SEARCH_STEPS = 60_000_000;
const STEPS_BETWEEN_PAUSES = 500_000;

type Priority = SearchOptions['priority'];

const depthFirst: Priority = () => 0;
const fewestLeft = ({ call, rule, at }: Item): number => call.rest + (rule.changes ? 1 : rule.fewest[at]!);
const shortestFirst: Priority = (item) => item.cost + fewestLeft(item);
const nearestEndFirst: Priority = (item) => item.cost + 4 * fewestLeft(item);

function nearestGoalFirst({ goal }: Program): Priority {
  const unmet: number[] = [];
  const binding = goal.types.map(() => -1);
  return ({ state }, world) => {
    unmet[state] ??= goal.precondition.filter(({ test }) => !world.holds(test, binding, state)).length;
    return unmet[state];
  };
}

/** No one order suits every domain, so several take turns, each starting afresh with more steps than before. */
function* attempts(program: Program, { inOrder, steps = SEARCH_STEPS }: SolveOptions): Generator<[Priority, number]> {
  if (inOrder) return yield [depthFirst, steps];
  for (const share of [1 / 50, 1 / 7, 1]) {
    if (share < 1) yield [shortestFirst, steps * share];
    yield [depthFirst, steps * share];
    yield [nearestEndFirst, steps * share];
    if (program.goal.precondition.length > 1) yield [nearestGoalFirst(program), steps * share];
  }
}

function groundAtom(name: string, terms: Term[], binding: Binding, { objects }: Program): Atom {
  return { name, args: terms.map((term) => objects[boundValue(term, binding)] ?? '?') };
}

function groundTask(rule: Rule, binding: Binding, program: Program): Atom {
  return groundAtom(program.tasks[rule.task]!, rule.head, binding, program);
}

interface Node {
  item: Item;
  /** What carried out its last step, when that was a tail call. */
  last?: Node;
}

function childNodes({ item, last }: Node): Node[] {
  const children = last ? [last] : [];
  for (let step = item; step.previous; step = step.previous) {
    let child: Node = { item: step.child! };
    for (let tail = child.item.call.tail; tail; tail = tail.caller.call.tail)
      child = { item: tail.caller, last: child };
    children.push(child);
  }
  return children.toReversed();
}

function unfold(solution: Item, program: Program): Checked<Decomposed[]> {
  const tree: Decomposed[] = [];
  const stack = childNodes({ item: solution.previous! })
    .map((node): [Node, number] => [node, -1])
    .toReversed();
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [node, parent] = next;
    const { rule, binding } = node.item;
    const at =
      tree.push({ ...groundTask(rule, binding, program), ...(!rule.changes && { method: rule.name }), parent }) - 1;
    if (at >= LIMITS.tasks) {
      const message = `The plan has more tasks and sub-goals than the limit of ${thousands(LIMITS.tasks)}.`;
      return { diagnostics: [error('too-large', message, { hint: 'Split the problem.' })] };
    }
    for (const child of childNodes(node).toReversed()) stack.push([child, at]);
  }
  return { value: tree, diagnostics: [] };
}

function testText(test: Test, binding: Binding, program: Program): string {
  if (test.kind === 'atom')
    return atomText(groundAtom(program.predicates[test.predicate]!, test.args, binding, program));
  if ('args' in test) return atomText(groundAtom(test.kind === 'equal' ? '=' : 'sortof', test.args, binding, program));
  return [test.kind, ...test.parts.map((part) => testText(part, binding, program))].join(' ');
}

function whatIsMissing({ deadEnd, world }: Search, program: Program): string {
  if (!deadEnd) return '';
  const { rule, conjuncts, binding, state } = deadEnd;
  const unmet = conjuncts.find((conjunct) => world.match([conjunct], binding, state, rule).next().done);
  const needs = (unmet ? [unmet] : conjuncts)
    .map(({ test }) => testText(test, binding, program))
    .filter((text) => text !== 'and');
  const who =
    rule === program.root || rule === program.goal ? 'the goal' : `"${atomText(groundTask(rule, binding, program))}"`;
  return needs.length === 0
    ? ''
    : ` The furthest attempt ended where ${who} needs "${needs.slice(0, 8).join('" and "')}".`;
}

/** Whether the search ended within its limit. It pauses now and then, so that the worker's heartbeats go out. */
async function completes(search: Search): Promise<boolean> {
  try {
    while (!search.run(STEPS_BETWEEN_PAUSES)) await new Promise((resume) => setTimeout(resume));
    return true;
  } catch (thrown) {
    if (thrown instanceof OutOfSteps) return false;
    throw thrown;
  }
}

export async function solve(problem: HtnProblem, options: SolveOptions = {}): Promise<Checked<Decomposed[]>> {
  const program = compile(problem);
  addGuards(program);
  const loops = findLoops(program.rules.map((ways) => ways.flatMap((rule) => rule.steps.map((step) => step.task))));
  const allowed =
    options.allowed &&
    ((rule: Rule, args: number[]): boolean =>
      rule === program.goal || options.allowed!(groundAtom(rule.name, args, [], program)));

  for (const [priority, limit] of attempts(program, options)) {
    const search = new Search(program, { priority, allowed, loops, limit });
    if (!(await completes(search))) continue;
    if (search.solution) return unfold(search.solution, program);
    search.world.limit = Infinity;
    const message = `"${problem.name}" is impossible: every way to break its tasks down was tried, and there is no plan.`;
    const hint = 'Check the facts that hold at the start, and the conditions of the methods and actions.';
    return { diagnostics: [error('impossible-goal', message + whatIsMissing(search, program), { hint })] };
  }
  const limit = thousands(options.steps ?? SEARCH_STEPS);
  const message = `No plan for "${problem.name}" was found within the search limit of ${limit} steps. There may still be one.`;
  return {
    diagnostics: [
      error('search-limit', message, {
        hint: 'Split the problem, or give its methods preconditions that rule out more.',
      }),
    ],
  };
}
