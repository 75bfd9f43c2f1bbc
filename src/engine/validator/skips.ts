// Which tasks may be skipped while another runs. Each task gets the conditions that must all hold for it to run.
import type { Plan, Task } from '../../plan/schema.js';
import { branchesOf, type Graph, neighbours, readsOf } from '../graph/index.js';

/** `+id` and `-id` are a conditional's branches, `=text` is a `when`, and `?id` and `!id` sum up what a task needs. */
type Conditions = readonly string[];

const ALWAYS: Conditions = [];
/** Past this many, conditions and alternatives are summed up under the task's own name, which keeps the work linear. */
const MOST_CONDITIONS = 24;

const subset = (a: Conditions, b: Conditions): boolean => a === b || a.every((condition) => b.includes(condition));
const opposite = (condition: string): string => condition.replace(/^[+-]/, (sign) => (sign === '+' ? '-' : '+'));

/** One list for "a or b", if there is one: the weaker of them, or what they share when they are two sides of a branch. */
function either(a: Conditions, b: Conditions): Conditions | undefined {
  if (subset(a, b)) return a;
  if (subset(b, a)) return b;
  const [only, ...more] = a.filter((condition) => !b.includes(condition));
  const areBranches = only !== undefined && more.length === 0 && a.length === b.length && b.includes(opposite(only));
  return areBranches ? a.filter((condition) => condition !== only) : undefined;
}

/** Adds an alternative, merged with every other that it can be. */
function withAlternative(options: Conditions[], next: Conditions): Conditions[] {
  for (const [index, option] of options.entries()) {
    const merged = either(option, next);
    if (merged) return withAlternative(options.toSpliced(index, 1), merged);
  }
  return [...options, next];
}

/** A task with dependencies runs if any of them did. */
function anyOf(parents: Conditions[], own: string): Conditions {
  if (parents.length === 0 || parents.some((conditions) => conditions.length === 0)) return ALWAYS;
  let options: Conditions[] = [];
  for (const parent of parents) {
    options = withAlternative(options, parent);
    if (options.length > MOST_CONDITIONS) return [own];
  }
  const [first = ALWAYS, ...others] = options;
  return others.length === 0
    ? first
    : [...first.filter((condition) => others.every((other) => other.includes(condition))), own];
}

/** Gives a test of whether `read` may be skipped when `reader` runs, or, with no reader, when the plan ends. */
export function skipTest(plan: Plan, graph: Graph): (read: number, reader?: number) => boolean {
  const branches = branchesOf(plan);
  if (branches.size === 0 && plan.tasks.every(({ when }) => when === undefined)) return () => false;
  const conditions = Array<Conditions>(plan.tasks.length).fill(ALWAYS);
  const conditionsOf = (node: number): Conditions => conditions[node] ?? ALWAYS;
  const choosers = (node: number): [string, boolean][] => Object.entries(branches.get(graph.ids[node] ?? '') ?? {});
  for (const node of graph.order) {
    const { taskId, when = true } = plan.tasks[node] as Task;
    const chosen = choosers(node).flatMap(([id, result]) => [
      ...conditionsOf(graph.indexOf(id)),
      `${result ? '+' : '-'}${id}`,
    ]);
    let needs =
      chosen.length > 0
        ? [...new Set(chosen)]
        : anyOf(Array.from(neighbours(graph.predecessors, node), conditionsOf), `?${taskId}`);
    const test = `=${String(when)
      .replace(/\$\{\{|\}\}/g, '')
      .trim()}`;
    if (test !== '=true' && !needs.includes(test)) needs = [...needs, test];
    conditions[node] = needs.length > MOST_CONDITIONS ? [`!${taskId}`] : needs;
  }
  return (read, reader) => {
    if (reader === undefined) return conditionsOf(read).length > 0;
    if (subset(conditionsOf(read), conditionsOf(reader))) return false;
    // A conditional that chooses the reader, and itself looks at the task, is taken to be the guard.
    return !choosers(reader).some(([id]) =>
      readsOf(plan.tasks[graph.indexOf(id)] as Task).includes(graph.ids[read] ?? ''),
    );
  };
}
