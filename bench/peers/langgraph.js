// LangGraph's two ways to write a graph. `tasks` is in topological order.
import { randomUUID } from 'node:crypto';
import { Annotation, END, entrypoint, MemorySaver, START, StateGraph, task } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';

const settings = (tasks, more) => ({
  recursionLimit: tasks.length + 10,
  configurable: { thread_id: randomUUID() },
  ...more,
});

export function stateGraph(tasks, work, checkpointer = new MemorySaver(), more = {}) {
  const builder = new StateGraph(Annotation.Root({ done: Annotation({ reducer: (a, b) => a + b, default: () => 0 }) }));
  for (const each of tasks) builder.addNode(each.taskId, async () => (await work(each), { done: 1 }));
  const awaited = new Set(tasks.flatMap((each) => each.dependsOn));
  for (const { taskId, dependsOn } of tasks) {
    builder.addEdge(dependsOn.length > 1 ? dependsOn : (dependsOn[0] ?? START), taskId);
    if (!awaited.has(taskId)) builder.addEdge(taskId, END);
  }
  const graph = builder.compile({ checkpointer });
  return async () => (await graph.invoke({ done: 0 }, settings(tasks, more))).done;
}

export function functional(tasks, work, checkpointer = new MemorySaver(), more = {}) {
  const step = task('step', async (each) => work(each));
  const flow = entrypoint({ name: 'flow', checkpointer }, async () => {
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
  return () => flow.invoke({}, settings(tasks, more));
}

/** A chain is a `StateGraph`, and independent tasks use the functional API, which is the quicker of the two for them. */
export async function open(url, work) {
  const saver = PostgresSaver.fromConnString(url);
  await saver.setup();
  const run = (tasks, width) =>
    (width === 1 ? stateGraph : functional)(tasks, work, saver, { durability: 'sync', maxConcurrency: width })();
  return { run, close: () => saver.end() };
}
