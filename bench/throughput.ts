import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { atLeast, type BenchContext, ensure, figure, median, type Row, scaled, timed } from './harness.js';
import { unbatchedTasks } from './plans.js';
import { inProject } from './project.js';
import { withWaiter } from './waiter.js';

const WAITING = { slots: 4, ms: 500 };

export function twoWorkers(context: BenchContext): Promise<Row[]> {
  const [size] = scaled(context, 96);
  return withWaiter((waiter) => {
    const config = { allow: { hosts: [waiter.host] }, worker: { maxActivities: WAITING.slots } };
    return inProject(context, config, async (project) => {
      const run = async (count: number, ms: number): Promise<number> => {
        const tasks = Array.from({ length: count }, (_, n) => waiter.task(`t${n}`, ms));
        return (await project.run({ plan: { execution: { maxParallel: 64 }, tasks } })).ms / 1000;
      };
      async function withAnotherWorker(): Promise<number> {
        await project.startWorker();
        await run(32, 50);
        return run(size, WAITING.ms);
      }
      await project.startServer();
      const one = await withAnotherWorker();
      const two = await withAnotherWorker();
      const detail = `${figure(two, 's')} against ${figure(one, 's')}`;
      return [atLeast('Tasks that wait: two workers against one', one / two, 1.8, 'x', detail)];
    });
  });
}

const IN_FLIGHT = 100;

export function unbatched(context: BenchContext): Promise<Row[]> {
  const [size] = scaled(context, 1000);
  return inProject(context, {}, async (project) => {
    await project.startServer();
    await project.startWorker();
    await project.startWorker([fileURLToPath(new URL('bare/worker.js', import.meta.url))]);
    const { temporal } = (await project.client()).session;
    const plan = { execution: { maxParallel: IN_FLIGHT }, tasks: unbatchedTasks(size) };
    async function rateOf(run: () => Promise<unknown>): Promise<number> {
      const { value, ms } = await timed(run);
      ensure(value === size, `${String(value)} of ${size} tasks succeeded.`);
      return (1000 * size) / ms;
    }
    const rates = { ours: [] as number[], bare: [] as number[] };
    // In turns, so that both meet the same server. The first round warms the workers up.
    for (let round = 0; round < 4; round++) {
      rates.ours.push(await rateOf(async () => (await project.run({ plan })).status.counts.succeeded));
      const options = { taskQueue: 'bare', workflowId: randomUUID(), args: [size, IN_FLIGHT] };
      rates.bare.push(await rateOf(() => temporal.workflow.execute('bare', options)));
    }
    const [ours, bare] = [median(rates.ours.slice(1)), median(rates.bare.slice(1))];
    const detail = `${figure(ours)} against ${figure(bare)} a second`;
    return [atLeast('Unbatched tasks: against a bare Temporal workflow', ours / bare, 0.8, 'x', detail)];
  });
}
