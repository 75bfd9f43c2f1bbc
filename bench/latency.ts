// Planning, and how closely a run follows its critical path.
import { seededRandom } from '../src/engine/random.js';
import type { Task } from '../src/plan/schema.js';
import type { RunRequest } from '../src/contract/messages.js';
import {
  atLeast,
  type BenchContext,
  ensure,
  figure,
  mean,
  figures,
  medianMs,
  type Row,
  scaled,
  timed,
  under,
} from './harness.js';
import { loadPeer } from './peers.js';
import { echoTask, randomEdges } from './plans.js';
import { besideBaseline } from './project.js';
import { call, type Waiter, withWaiter } from './waiter.js';

/** No two requests are alike, so nothing that an earlier one stored can be reused. */
function domainGoal(serial: number): RunRequest {
  const actions = randomEdges(5).map((before, n) => ({
    ...echoTask(n),
    inputs: { n, serial },
    needs: before.map((fact) => `f${fact}`),
    provides: [`f${n}`],
  }));
  const goals = [{ name: 'report', needs: actions.flatMap((action) => action.provides) }];
  return { goal: 'report', domain: { goals, actions } };
}

export async function publish(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 100);
  const [ours, before] = await besideBaseline(context, {}, async (project) => {
    await project.cli('up', '--no-ui');
    const client = await project.client();
    let serial = 0;
    const plan = async (): Promise<void> => {
      ensure((await client.plan(domainGoal(serial++))).tasks.length === 5, 'The published plan lacks tasks.');
    };
    const run = async (): Promise<void> => {
      ensure((await project.run(domainGoal(serial++))).status.counts.succeeded === 5, 'A run did not finish.');
    };
    const rateOf = async (work: () => Promise<void>): Promise<number> =>
      (1000 * size) / (await timed(() => Promise.all(Array.from({ length: size }, work)))).ms;
    for (let turn = 0; turn < 10; turn++) await plan();
    return { ms: await medianMs(plan, 31), planned: await rateOf(plan), ran: await rateOf(run) };
  });
  const work = `${count} goals at once: published a second`;
  const rates = figures({ ours: ours.planned, baseline: before?.planned });
  return [
    under('Goal to published plan, warm embedded server', ours.ms, 100, 'ms', figures({ baseline: before?.ms }, 'ms')),
    before
      ? atLeast(`${work}, over the baseline`, ours.planned / before.planned, 4, 'x', rates)
      : { work, result: figure(ours.planned) },
    {
      work: `${count} goals at once: published and run a second`,
      result: figures({ ours: ours.ran, baseline: before?.ran }) ?? '',
    },
  ];
}

type Engine = (tasks: Task[], work: (task: Task) => Promise<unknown>) => () => Promise<number>;
type LangGraph = Record<'stateGraph' | 'functional', Engine>;

const SKEWED = { layers: 10, width: 8, leastMs: 20, mostMs: 1000, secondEdge: 0.3, seeds: [1, 2, 3] };

function skewedDag(waiter: Waiter, seed: number): { tasks: Task[]; criticalPathMs: number } {
  const { layers, width, leastMs, mostMs, secondEdge } = SKEWED;
  const random = seededRandom(seed);
  const ends: number[] = [];
  const tasks = Array.from({ length: layers * width }, (_, n) => {
    const draw = (): number => n - (n % width) - width + Math.floor(random() * width);
    const before = n < width ? [] : [...new Set(random() < secondEdge ? [draw(), draw()] : [draw()])];
    const ms = Math.round(leastMs * (mostMs / leastMs) ** random());
    ends[n] = ms + Math.max(0, ...before.map((task) => ends[task]!));
    return { ...waiter.task(`t${n}`, ms), dependsOn: before.map((task) => `t${task}`) };
  });
  return { tasks, criticalPathMs: Math.max(...ends) };
}

/** From the first task's start to the last one's end, as the server that they call sees it, over the critical path. */
async function stretchOf(waiter: Waiter, engine: (tasks: Task[]) => Promise<unknown>): Promise<number> {
  await engine(Array.from({ length: 100 }, (_, n) => ({ ...waiter.task(`t${n}`, 30 + n), dependsOn: [] })));
  const ratios: number[] = [];
  for (const seed of SKEWED.seeds) {
    const { tasks, criticalPathMs } = skewedDag(waiter, seed);
    waiter.takeCalls();
    await engine(tasks);
    const calls = waiter.takeCalls();
    ensure(calls.length === tasks.length, `${calls.length} calls were made for ${tasks.length} tasks.`);
    ratios.push((Math.max(...calls.map(({ end }) => end)) - calls[0]!.start) / criticalPathMs);
  }
  return mean(ratios);
}

export async function skewed(context: BenchContext): Promise<Row[]> {
  const langGraph = await loadPeer<LangGraph>('langgraph');
  return withWaiter(async (waiter) => {
    const [ours, baseline] = await besideBaseline(context, { allow: { hosts: [waiter.host] } }, async (project) => {
      await project.startServer();
      await project.startWorker();
      return stretchOf(waiter, (tasks) => project.run({ plan: { execution: { maxParallel: tasks.length }, tasks } }));
    });
    const others = {
      baseline,
      "LangGraph's StateGraph": await stretchOf(waiter, (tasks) => langGraph.stateGraph(tasks, call)()),
      'its functional API': await stretchOf(waiter, (tasks) => langGraph.functional(tasks, call)()),
    };
    return [under('Skewed DAG: makespan over critical path', ours, 1.05, 'x', figures(others, 'x'))];
  });
}
