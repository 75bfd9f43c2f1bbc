import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { defaultPayloadConverter } from '@temporalio/common';
import type { RunStatus } from '../src/contract/status.js';
import type { BareWork } from './bare/workflow.js';
import { atLeast, type BenchContext, ensure, figure, median, type Row, scaled, timed } from './harness.js';
import { unbatchedTasks } from './plans.js';
import { BUILD, inProject, type Project } from './project.js';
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
const ROUNDS = 3;

/** The inputs that a run gave its tasks' activities, as its history has them. */
async function recordedInputs(project: Project, runId: string): Promise<unknown[]> {
  const { events } = await (await project.client()).run(runId).handle.fetchHistory();
  return (events ?? []).flatMap(({ activityTaskScheduledEventAttributes: scheduled }) => {
    const payload = scheduled?.activityType?.name === 'runTask' ? scheduled.input?.payloads?.[0] : undefined;
    return payload ? [defaultPayloadConverter.fromPayload(payload)] : [];
  });
}

export function unbatched(context: BenchContext): Promise<Row[]> {
  const [size] = scaled(context, 1000);
  return inProject(context, {}, async (project) => {
    await project.startServer();
    await project.startWorker();
    await project.startWorker([fileURLToPath(new URL('bare/worker.js', import.meta.url)), BUILD]);
    const { temporal } = (await project.client()).session;
    const runPlan = async (count: number): Promise<RunStatus> =>
      (await project.run({ plan: { execution: { maxParallel: IN_FLIGHT }, tasks: unbatchedTasks(count) } })).status;
    const runBare = (activity: string, inputs: unknown[], count = size): Promise<number> => {
      const work: BareWork = { activity, inputs, count, inFlight: IN_FLIGHT };
      return temporal.workflow.execute('bare', { taskQueue: 'bare', workflowId: randomUUID(), args: [work] });
    };
    // This also warms both workers up.
    const inputs = await recordedInputs(project, (await runPlan(Math.ceil(size / 2))).id);
    await runBare('runTask', inputs, inputs.length);

    const contenders = [
      async () => (await runPlan(size)).counts.succeeded,
      () => runBare('runTask', inputs),
      () => runBare('nothing', [null]),
    ];
    const rates = contenders.map((): number[] => []);
    // In turns, so that all meet the same server.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [place, contender] of contenders.entries()) {
        const { value: succeeded, ms } = await timed(contender);
        ensure(succeeded === size, `${succeeded} of ${size} tasks succeeded.`);
        rates[place]?.push((1000 * size) / ms);
      }
    }
    const [ours = NaN, same = NaN, empty = NaN] = rates.map(median);
    const detail = `${figure(ours)} against ${figure(same)} a second; ${figure(empty)} with empty activities`;
    return [atLeast('Unbatched tasks: against a bare Temporal workflow', ours / same, 0.8, 'x', detail)];
  });
}
