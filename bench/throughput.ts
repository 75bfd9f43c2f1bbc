import { atLeast, type BenchContext, figure, type Row, scaled } from './harness.js';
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
