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
  median,
  medianMs,
  type Row,
  scaled,
  timed,
  under,
} from './harness.js';
import { loadPeer } from './peers.js';
import { chainEdges, echoTask, echoTasks, randomEdges } from './plans.js';
import { inProject } from './project.js';
import { type Waiter, withWaiter } from './waiter.js';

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

export function publish(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 100);
  return inProject(context, {}, async (project) => {
    await project.cli('up', '--no-ui');
    const client = await project.client();
    let serial = 0;
    const plan = async (): Promise<void> => {
      ensure((await client.plan(domainGoal(serial++))).tasks.length === 5, 'The published plan lacks tasks.');
    };
    for (let run = 0; run < 10; run++) await plan();
    const ms = await medianMs(plan, 31);
    const planned = await timed(() => Promise.all(Array.from({ length: size }, plan)));
    const ran = await timed(() => Promise.all(Array.from({ length: size }, () => project.run(domainGoal(serial++)))));
    const finished = ran.value.filter(({ status }) => status.counts.succeeded === 5).length;
    const rate = (time: number): string => figure((1000 * size) / time);
    return [
      under('Goal to published plan, warm embedded server', ms, 200, 'ms'),
      {
        work: `${count} plans started at once`,
        result: `${finished} finish; ${rate(planned.ms)} a second published, ${rate(ran.ms)} a second published and run`,
        target: 'all finish',
        met: finished === size,
      },
    ];
  });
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

const call = async (task: Task): Promise<string> => (await fetch(task.inputs?.['url'] as string)).text();

export async function skewed(context: BenchContext): Promise<Row[]> {
  const langGraph = await loadPeer<LangGraph>('langgraph');
  return withWaiter((waiter) =>
    inProject(context, { allow: { hosts: [waiter.host] } }, async (project) => {
      await project.startServer();
      await project.startWorker();
      const engines = {
        ours: (tasks: Task[]) => project.run({ plan: { execution: { maxParallel: tasks.length }, tasks } }),
        stateGraph: (tasks: Task[]) => langGraph.stateGraph(tasks, call)(),
        functional: (tasks: Task[]) => langGraph.functional(tasks, call)(),
      };
      /** From the first task's start to the last one's end, as the server that they call sees it. */
      async function stretchOf(engine: (tasks: Task[]) => Promise<unknown>): Promise<number> {
        await engine(Array.from({ length: 100 }, (_, n) => ({ ...waiter.task(`t${n}`, 1), dependsOn: [] })));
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
      const ours = await stretchOf(engines.ours);
      const stateGraph = await stretchOf(engines.stateGraph);
      const functional = await stretchOf(engines.functional);

      const chain = echoTasks(chainEdges(100));
      const perTask = async (run: () => Promise<unknown>): Promise<string> => {
        const times = [(await timed(run)).ms, (await timed(run)).ms, (await timed(run)).ms];
        return figure(median(times) / chain.length, 'ms');
      };
      const overhead = await perTask(() => project.run({ plan: { tasks: chain } }));
      const peerOverhead = await perTask(langGraph.stateGraph(chain, () => Promise.resolve()));
      return [
        under('Skewed DAG: makespan over critical path', ours, 1.12, 'x'),
        atLeast("Skewed DAG: against LangGraph's StateGraph", stateGraph / ours, 1.5, 'x'),
        { work: "Skewed DAG: against LangGraph's functional API", result: figure(functional / ours, 'x') },
        { work: 'Overhead for each task of a chain', result: `${overhead} (StateGraph: ${peerOverhead})` },
      ];
    }),
  );
}
