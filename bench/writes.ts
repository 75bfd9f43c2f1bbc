// A chain of writes, each of which needs its round trip through Temporal, beside a workflow that does nothing else.
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { type BenchContext, ensure, figures, medianMs, type Row, scaled, under } from './harness.js';
import { besideBaseline, inProject } from './project.js';
import { withWaiter } from './waiter.js';

const RUNS = 3;

export function writes(context: BenchContext): Promise<Row[]> {
  const [length] = scaled(context, 150);
  return withWaiter(async (waiter) => {
    const url = waiter.task('', 0).inputs?.['url'] as string;
    const tasks = Array.from({ length }, (_, n) => ({
      taskId: `t${n}`,
      type: 'http' as const,
      inputs: { method: 'POST', url, body: { n } },
      dependsOn: n > 0 ? [`t${n - 1}`] : [],
    }));
    async function msOf(chain: () => Promise<unknown>): Promise<number> {
      const checked = async (): Promise<void> => {
        await chain();
        ensure(waiter.takeCalls().length === length, 'Not every write was made once.');
      };
      return (await medianMs(checked, RUNS)) / length;
    }
    const [ours, baseline] = await besideBaseline(context, { allow: { hosts: [waiter.host] } }, async (project) => {
      await project.startServer();
      await project.startWorker();
      return msOf(() => project.run({ plan: { tasks } }));
    });
    const [bare, confirmed] = await inProject(context, {}, async (project) => {
      await project.startServer();
      await project.startWorker([fileURLToPath(new URL('bare/worker.js', import.meta.url))]);
      const { workflow } = (await project.client()).session.temporal;
      const chainOf = (activity: string) => () =>
        workflow.execute('bare', { taskQueue: 'bare', workflowId: randomUUID(), args: [activity, url, length] });
      return [await msOf(chainOf('post')), await msOf(chainOf('confirmAndPost'))];
    });
    const detail = figures({ ours, bare, 'bare with a confirmed heartbeat': confirmed, baseline }, 'ms');
    return [under(`A chain of ${length} writes: time a task, over bare Temporal's`, ours / bare, 1.1, 'x', detail)];
  });
}
