/* oxlint-disable typescript/no-non-null-assertion -- every index into these arrays is in range by construction */
import { type Diagnostic, error } from '../../plan/diagnostics.js';
import { LIMITS } from '../../plan/limits.js';
import type { Plan, Task } from '../../plan/schema.js';
import { taskHints } from './hints.js';
import { type IdIndex, indexTasks } from './ids.js';

export { branchesOf, linkPlan, readsOf } from './link.js';

/** Compressed rows: node `i` has the neighbours `nodes[start[i]]` up to `nodes[start[i + 1]]`. */
export interface Edges {
  start: Int32Array;
  nodes: Int32Array;
}

/** Node `i` is `plan.tasks[i]`. */
export interface Graph {
  ids: string[];
  /** -1 when there is no such task. */
  indexOf: (id: string) => number;
  /** Every task after its dependencies, and otherwise as near to the plan's own order as that allows. */
  order: Int32Array;
  predecessors: Edges;
  successors: Edges;
}

const NONE: string[] = [];
const SHOWN_IN_CYCLE = 20;

export function neighbours({ start, nodes }: Edges, node: number): Int32Array {
  return nodes.subarray(start[node], start[node + 1]);
}

function duplicateError(ids: string[], node: number): Diagnostic {
  const details = { taskId: ids[node], path: ['tasks', node, 'taskId'], hint: 'Give each task an id of its own.' };
  return error('duplicate-id', `More than one task has the id "${ids[node]}".`, details);
}

function resolve(tasks: Task[], { ids, indexOf }: IdIndex, diagnostics: Diagnostic[]): Edges {
  const start = new Int32Array(tasks.length + 1);
  const nodes = new Int32Array(tasks.reduce((sum, task) => sum + (task.dependsOn?.length ?? 0), 0));
  const lastUser = new Int32Array(tasks.length).fill(-1);
  const hintFor = taskHints(ids);
  let count = 0;
  for (let node = 0; node < tasks.length; node++) {
    const dependsOn = tasks[node]!.dependsOn ?? NONE;
    for (let position = 0; position < dependsOn.length; position++) {
      const name = dependsOn[position]!;
      const dependency = indexOf(name);
      if (dependency < 0) {
        if (diagnostics.length > LIMITS.diagnostics) continue;
        const taskId = ids[node]!;
        const details = { taskId, path: ['tasks', node, 'dependsOn', position], hint: hintFor(name) };
        diagnostics.push(
          error('unknown-dependency', `"${taskId}" depends on "${name}", which is not a task.`, details),
        );
      } else if (lastUser[dependency] !== node) {
        lastUser[dependency] = node;
        nodes[count++] = dependency;
      }
    }
    start[node + 1] = count;
  }
  return { start, nodes: nodes.subarray(0, count) };
}

function reverse({ start, nodes }: Edges): Edges {
  const size = start.length - 1;
  const reversed = { start: new Int32Array(size + 1), nodes: new Int32Array(nodes.length) };
  for (let edge = 0; edge < nodes.length; edge++) reversed.start[nodes[edge]! + 1]!++;
  for (let node = 0; node < size; node++) reversed.start[node + 1]! += reversed.start[node]!;
  const next = reversed.start.slice();
  for (let node = 0; node < size; node++) {
    for (let edge = start[node]!; edge < start[node + 1]!; edge++) reversed.nodes[next[nodes[edge]!]!++] = node;
  }
  return reversed;
}

/** Depth first, on a stack of its own. Cycles that share no task are each reported, and every task in them waits for the next. */
function sort({ start, nodes }: Edges, onCycle: (cycle: Int32Array) => void): Int32Array {
  const size = start.length - 1;
  const order = new Int32Array(size);
  const stack = new Int32Array(size);
  const next = start.slice();
  // 0: not seen. -1: done. Otherwise one more than the node's place on the stack.
  const state = new Int32Array(size);
  let placed = 0;
  for (let root = 0; root < size; root++) {
    if (state[root] !== 0) continue;
    stack[0] = root;
    state[root] = 1;
    let depth = 1;
    let reportedDepth = 0;
    while (depth > 0) {
      const node = stack[depth - 1]!;
      if (next[node] === start[node + 1]) {
        state[node] = -1;
        order[placed++] = node;
        if (--depth < reportedDepth) reportedDepth = depth;
        continue;
      }
      const dependency = nodes[next[node]!++]!;
      if (state[dependency] === 0) {
        stack[depth] = dependency;
        state[dependency] = ++depth;
      } else if (state[dependency]! > reportedDepth) {
        onCycle(stack.subarray(state[dependency]! - 1, depth));
        reportedDepth = depth;
      }
    }
  }
  return order;
}

function cycleError(cycle: Int32Array, tasks: Task[]): Diagnostic {
  const first = cycle[0]!;
  const { taskId, dependsOn = NONE } = tasks[first]!;
  const names = Array.from(cycle.subarray(0, SHOWN_IN_CYCLE), (node) => tasks[node]!.taskId);
  if (cycle.length > SHOWN_IN_CYCLE) names.push(`(${cycle.length - SHOWN_IN_CYCLE} more)`);
  const problem = cycle.length === 1 ? `"${taskId}" depends on itself` : 'Tasks wait for each other in a cycle';
  return error('cycle', `${problem}: ${[...names, taskId].join(' -> ')}.`, {
    taskId,
    path: ['tasks', first, 'dependsOn', dependsOn.indexOf(names[1] ?? taskId)],
    hint: 'Remove one of these dependencies. An expression that reads a task also depends on it.',
  });
}

export interface GraphResult {
  /** Absent if an id is repeated or unknown, or tasks form a cycle. */
  graph?: Graph;
  diagnostics: Diagnostic[];
}

const graphs = new WeakMap<Task[], Graph>();

/** Reads `dependsOn` alone, so link the plan first. The graph is remembered for as long as that list of tasks lives. */
export function buildGraph({ tasks }: Pick<Plan, 'tasks'>): GraphResult {
  const known = graphs.get(tasks);
  if (known?.ids.length === tasks.length) return { graph: known, diagnostics: [] };
  const index = indexTasks(tasks);
  const { ids, indexOf, repeats } = index;
  const diagnostics = repeats.slice(0, LIMITS.diagnostics).map((node) => duplicateError(ids, node));
  const predecessors = resolve(tasks, index, diagnostics);
  const order = sort(predecessors, (cycle) => {
    if (diagnostics.length <= LIMITS.diagnostics) diagnostics.push(cycleError(cycle, tasks));
  });
  if (diagnostics.length > 0) return { diagnostics };

  const graph = { ids, indexOf, order, predecessors, successors: reverse(predecessors) };
  graphs.set(tasks, graph);
  return { graph, diagnostics };
}
