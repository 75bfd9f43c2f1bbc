import type { Run } from '../client.js';
import { seededRandom } from '../src/engine/random.js';
import { canonical, type JsonObject } from '../src/plan/json.js';
import type { Task } from '../src/plan/schema.js';
import { thousands } from '../src/text/format.js';
import { type BenchContext, ensure, figure, figures, type Row, scaled, timed, under } from './harness.js';
import { echoTask } from './plans.js';
import { besideBaseline, inProject, type Project, until } from './project.js';
import { withWaiter } from './waiter.js';

/** How many of the tasks `t0`, `t1`, ... have exactly one record, which succeeded with the expected output. */
async function countRight(run: Run, size: number, expected: (n: number) => JsonObject): Promise<number> {
  const seen = new Uint8Array(size);
  for await (const { taskId, status, output } of run.records()) {
    if (!/^t\d+$/.test(taskId)) continue;
    const n = Number(taskId.slice(1));
    const isRight = status === 'succeeded' && output && canonical(await run.load(output)) === canonical(expected(n));
    seen[n]! += isRight ? 1 : 2;
  }
  return seen.reduce((right, times) => right + Number(times === 1), 0);
}

function allRight(work: string, right: number, size: number, detail: string): Row {
  return { work, result: `${thousands(right)} right (${detail})`, target: 'all', met: right === size };
}

/** Each task reads the output of one that is drawn from all those before it. */
function largePlan(size: number): { tasks: Task[]; expected: (n: number) => JsonObject } {
  const random = seededRandom(size);
  const sources = Int32Array.from({ length: size }, (_, n) => Math.floor(random() * n));
  const tasks = Array.from(sources, (from, n) =>
    n === 0 ? echoTask(n) : { ...echoTask(n, [from]), inputs: { n, from: `\${{ tasks.t${from}.output.n }}` } },
  );
  return { tasks, expected: (n): JsonObject => (n === 0 ? { n } : { n, from: sources[n]! }) };
}

async function measureLarge(project: Project, size: number): Promise<Record<'seconds' | 'running' | 'gb', number>> {
  const { tasks, expected } = largePlan(size);
  await project.startServer();
  const worker = await project.startWorker();
  const { status, ms } = await project.run({ plan: { tasks } });
  const peakMb = await worker.stop();
  const right = await countRight((await project.client()).run(status.id), size, expected);
  ensure(right === size, `Only ${right} of ${size} results are right.`);
  return { seconds: ms / 1000, running: status.seconds ?? NaN, gb: peakMb / 1024 };
}

export async function scattered(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 100_000);
  const [ours, before] = await besideBaseline(context, {}, (project) => measureLarge(project, size));
  const result = figures({ ours: ours.seconds, baseline: before?.seconds }, 's') ?? '';
  return [{ work: `${count} tasks with scattered data edges: request to result`, result }];
}

export async function million(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 1_000_000);
  const { seconds, running, gb } = await inProject(context, {}, (project) => measureLarge(project, size));
  return [
    under(`${count} such tasks: request to result`, seconds, 30, 's', `${figure(running, 's')} after publishing`),
    under(`${count} such tasks: the worker's memory`, gb, 1, 'GB'),
  ];
}

export function millionKilled(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 1_000_000);
  return inProject(context, {}, async (project) => {
    const { tasks, expected } = largePlan(size);
    await project.startServer();
    await project.startWorker();
    const client = await project.client();
    const start = performance.now();
    const run = await client.start({ plan: { tasks } });
    let done = 0;
    await until(async () => {
      const { counts, state } = await run.status();
      ensure(state === 'planning' || state === 'running', `The run ${state} before it could be killed.`);
      done = counts.succeeded;
      return done >= size / 4;
    });
    await project.crash();
    await project.startServer();
    await project.startWorker();
    const resumed = (await project.client()).run(run.id);
    await resumed.handle.result();
    const detail = `killed after ${thousands(done)}; ${figure((performance.now() - start) / 1000, 's')} in all`;
    const right = await countRight(resumed, size, expected);
    return [allRight(`${count} such tasks: results with worker and server killed`, right, size, detail)];
  });
}

export function rollOver(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 20_000);
  return withWaiter((waiter) =>
    inProject(context, { allow: { hosts: [waiter.host] }, worker: { rollOverEvents: 200 } }, async (project) => {
      await project.startServer();
      await project.startWorker();
      const client = await project.client();
      const slow: Task = { ...waiter.task('slow'), timeout: 3600, estimate: { duration: 1800 } };
      const tasks: Task[] = [
        { taskId: 'gate', type: 'approval' },
        slow,
        ...Array.from({ length: size }, (_, n) => ({ ...echoTask(n), timeout: 30 })),
      ];
      const run = await client.start({ plan: { execution: { maxParallel: 100 }, tasks } });
      // The slow task ends only after all the others have, so any stall behind it would be for good.
      const { ms } = await timed(() =>
        until(async () => {
          const { counts, state, error } = await run.status();
          ensure(state === 'planning' || state === 'running', `The run is ${state}. ${error?.message ?? ''}`);
          return counts.succeeded >= size;
        }, 1000),
      );
      waiter.release();
      ensure((await run.approve('gate', { by: 'bench' })).verdict === 'accepted', 'The gate did not stay open.');
      await run.handle.result();
      ensure(waiter.takeCalls().length === 1, 'The slow task did not run exactly once.');
      let rollOvers = -1;
      for await (const _ of client.session.temporal.workflow.list({ query: `WorkflowId = '${run.id}'` })) rollOvers++;
      const detail = `${figure(ms / 1000, 's')}, ${rollOvers} roll-overs`;
      const right = await countRight(run, size, (n) => ({ n }));
      return [allRight(`${count} tasks with timeouts, beside an open gate and a slow task`, right, size, detail)];
    }),
  );
}
