// Each starts from the same list of tasks as Planwright, and gives how many it put in order.
import graphology from 'graphology';
import { topologicalSort } from 'graphology-dag';
import toposort from 'toposort';

export function withGraphology(tasks) {
  const graph = new graphology.DirectedGraph();
  for (const { taskId } of tasks) graph.addNode(taskId);
  for (const { taskId, dependsOn } of tasks) for (const before of dependsOn) graph.addEdge(before, taskId);
  return topologicalSort(graph).length;
}

export function withToposort(tasks) {
  const edges = [];
  for (const { taskId, dependsOn } of tasks) for (const before of dependsOn) edges.push([before, taskId]);
  return toposort.array(
    tasks.map((task) => task.taskId),
    edges,
  ).length;
}
