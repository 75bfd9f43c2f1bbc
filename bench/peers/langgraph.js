// Both keep their checkpoints in memory, which is LangGraph's fastest setting. `tasks` is in topological order.
import { randomUUID } from 'node:crypto';
import { Annotation, END, entrypoint, MemorySaver, START, StateGraph, task } from '@langchain/langgraph';

const settings = (tasks) => ({ recursionLimit: tasks.length + 10, configurable: { thread_id: randomUUID() } });

export function stateGraph(tasks, work) {
  const builder = new StateGraph(Annotation.Root({ done: Annotation({ reducer: (a, b) => a + b, default: () => 0 }) }));
  for (const each of tasks) builder.addNode(each.taskId, async () => (await work(each), { done: 1 }));
  const awaited = new Set(tasks.flatMap((each) => each.dependsOn));
  for (const { taskId, dependsOn } of tasks) {
    builder.addEdge(dependsOn.length > 1 ? dependsOn : (dependsOn[0] ?? START), taskId);
    if (!awaited.has(taskId)) builder.addEdge(taskId, END);
  }
  const graph = builder.compile({ checkpointer: new MemorySaver() });
  return async () => (await graph.invoke({ done: 0 }, settings(tasks))).done;
}

export function functional(tasks, work) {
  const step = task('step', async (each) => work(each));
  const flow = entrypoint({ name: 'flow', checkpointer: new MemorySaver() }, async () => {
    const started = new Map();
    for (const each of tasks) {
      const ready = Promise.all(each.dependsOn.map((id) => started.get(id)));
      started.set(
        each.taskId,
        ready.then(() => step(each)),
      );
    }
    return (await Promise.all(started.values())).length;
  });
  return () => flow.invoke({}, settings(tasks));
}
