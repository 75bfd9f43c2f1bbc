import { analyzePlan } from '../src/engine/analyzer/index.js';
import { estimateCost, estimatePlan } from '../src/engine/estimator/index.js';
import { buildGraph } from '../src/engine/graph/index.js';
import { domainPlanner } from '../src/engine/planner/domain/index.js';
import { validatePlan } from '../src/engine/validator/index.js';
import type { Plan, Task } from '../src/plan/schema.js';
import { atLeast, type BenchContext, ensure, figure, medianMs, type Row, scaled, under } from './harness.js';
import { loadPeer } from './peers.js';
import { benchCatalog, echoTask, echoTasks, randomEdges } from './plans.js';

/** A copy of the list, so that no call finds a graph that an earlier one left in a cache. */
const afresh = (plan: Plan): Plan => ({ ...plan, tasks: [...plan.tasks] });

export async function inMemory(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 10_000);
  const catalog = await benchCatalog(context);
  const edges = randomEdges(size);
  const actions = edges.map((before, n) => ({
    ...echoTask(n),
    needs: before.map((fact) => `f${fact}`),
    provides: [`f${n}`],
  }));
  const domain = { goals: [{ name: 'everything', needs: actions.flatMap((action) => action.provides) }], actions };
  const goal = { text: 'everything', inputs: {}, constraints: {}, analysis: analyzePlan({ tasks: [] }, catalog) };
  const models = (): never => ensure(false, 'The domain planner called a model.') as never;
  const generate = (): void => {
    const { plan } = domainPlanner.create({ ...goal, domain: { ...domain } }, { catalog, models });
    ensure(plan?.tasks.length === size, 'The generated plan lacks tasks.');
  };

  const withModels = (task: Task, n: number): Task =>
    n % 2 === 0 ? task : { ...task, type: 'llm', tool: undefined, inputs: { prompt: `Summarise part ${n}.` } };
  const plan: Plan = { constraints: { budgetUsd: 5000 }, tasks: echoTasks(edges).map(withModels) };
  const ms = {
    generate: await medianMs(generate),
    graph: await medianMs(() => ensure(buildGraph(afresh(plan)).graph, 'The graph was refused.')),
    validate: await medianMs(() => ensure(validatePlan(afresh(plan), catalog).length === 0, 'The plan was refused.')),
    cost: await medianMs(() => ensure(estimateCost(afresh(plan), catalog).costUsd.expected > 0, 'The cost is 0.')),
    estimate: await medianMs(() => estimatePlan(afresh(plan), catalog), 5),
  };
  return [
    under(`${count} tasks: generate from a domain`, ms.generate, 200, 'ms'),
    under(
      `${count} tasks: validate the DAG`,
      ms.graph,
      20,
      'ms',
      `${figure(ms.validate, 'ms')} with every other check`,
    ),
    under(`${count} tasks: estimate the cost`, ms.cost, 50, 'ms', `${figure(ms.estimate, 'ms')} with the duration`),
  ];
}

type Sorter = (tasks: Task[]) => number;

export async function dagPeers(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 100_000);
  const peers = await loadPeer<Record<'withGraphology' | 'withToposort', Sorter>>('dag');
  // Parsed from text like a real plan, so that its ids are the flat strings that a parser gives.
  const tasks = JSON.parse(JSON.stringify(echoTasks(randomEdges(size)))) as Task[];
  const time = (sort: Sorter, runs: number): Promise<number> =>
    medianMs(() => ensure(sort([...tasks]) === size, 'A task was lost in sorting.'), runs);
  const ours = await time((list) => buildGraph({ tasks: list }).graph?.order.length ?? 0, 11);
  const against = async (peer: string, sort: Sorter, target: number): Promise<Row> => {
    const theirs = await time(sort, 3);
    const detail = `${figure(ours, 'ms')} against ${figure(theirs, 'ms')}`;
    return atLeast(`${count} tasks: DAG validation against ${peer}`, theirs / ours, target, 'x', detail);
  };
  return [await against('graphology-dag', peers.withGraphology, 10), await against('toposort', peers.withToposort, 2)];
}
