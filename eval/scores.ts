import { linkPlan } from '../src/engine/graph/index.js';
import type { Plan } from '../src/plan/schema.js';
import type { ToolGraph } from './datasets.js';

/** Over sets, as in TaskBench. Two empty sets agree fully. */
function f1(found: string[], gold: string[]): number {
  const [ours, theirs] = [new Set(found), new Set(gold)];
  if (ours.size + theirs.size === 0) return 1;
  return (2 * [...ours].filter((item) => theirs.has(item)).length) / (ours.size + theirs.size);
}

/** A task that calls no tool counts under its type, and so as a wrong node. */
export function toolGraph(plan: Plan): ToolGraph {
  const { tasks } = linkPlan(plan);
  const names = new Map(tasks.map((task) => [task.taskId, task.tool ?? task.type]));
  const nameOf = (id: string): string => names.get(id) ?? id;
  return {
    nodes: tasks.map((task) => task.tool ?? task.type),
    edges: tasks.flatMap(({ taskId, dependsOn = [] }) =>
      dependsOn.map((id): [string, string] => [nameOf(id), nameOf(taskId)]),
    ),
  };
}

export function score(plan: Plan | undefined, gold: ToolGraph): { nodeF1: number; edgeF1: number } {
  if (!plan) return { nodeF1: 0, edgeF1: 0 };
  const { nodes, edges } = toolGraph(plan);
  return { nodeF1: f1(nodes, gold.nodes), edgeF1: f1(edges.map(String), gold.edges.map(String)) };
}
