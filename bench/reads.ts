// Reads that answer at once, beside the durable peers, which checkpoint each to PostgreSQL.
import { randomUUID } from 'node:crypto';
import type { Task } from '../src/plan/schema.js';
import { startPostgres } from '../test/support/servers.js';
import { atLeast, type BenchContext, ensure, figure, figures, medianMs, type Row, scaled, under } from './harness.js';
import { loadPeer } from './peers.js';
import { besideBaseline } from './project.js';
import { call, type Waiter, withWaiter } from './waiter.js';

const WIDTH = 100;
const RUNS = 5;

/** Runs tasks that form a chain, if `width` is 1, or else are independent. */
type Engine = (tasks: Task[], width: number) => Promise<unknown>;

interface Peer {
  open(url: string, work: typeof call): Promise<{ run: Engine; close(): Promise<void> }>;
}

async function msOf(waiter: Waiter, engine: Engine, size: number, width: number, more = {}): Promise<number> {
  const tasks = Array.from({ length: size }, (_, n) => ({
    ...waiter.task(`t${n}`, 0),
    dependsOn: width === 1 && n > 0 ? [`t${n - 1}`] : [],
    ...more,
  }));
  return medianMs(async () => {
    await engine(tasks, width);
    const calls = waiter.takeCalls().length;
    ensure(calls === size, `${calls} calls were made for ${size} tasks.`);
  }, RUNS);
}

export function reads(context: BenchContext): Promise<Row[]> {
  const [[length], [size, count]] = [scaled(context, 150), scaled(context, 1000)];
  return withWaiter(async (waiter) => {
    const measure = async (engine: Engine): Promise<Record<'chain' | 'rate', number>> => ({
      chain: (await msOf(waiter, engine, length, 1)) / length,
      rate: (1000 * size) / (await msOf(waiter, engine, size, WIDTH)),
    });
    async function measurePeer(name: string): ReturnType<typeof measure> {
      const postgres = await startPostgres(randomUUID(), { fsync: true });
      try {
        const peer = await (await loadPeer<Peer>(name)).open(postgres.url, call);
        return await measure(peer.run).finally(() => peer.close());
      } finally {
        await postgres.stop();
      }
    }
    const [ours, before] = await besideBaseline(context, { allow: { hosts: [waiter.host] } }, async (project) => {
      await project.startServer();
      await project.startWorker();
      const engine: Engine = (tasks, maxParallel) => project.run({ plan: { execution: { maxParallel }, tasks } });
      const plain = await measure(engine);
      return { ...plain, guarded: (await msOf(waiter, engine, length, 1, { when: '${{ 1 < 2 }}' })) / length };
    });
    const [dbos, langGraph] = [await measurePeer('dbos'), await measurePeer('langgraph')];
    const all = (key: 'chain' | 'rate', unit = ''): string | undefined =>
      figures({ ours: ours[key], DBOS: dbos[key], LangGraph: langGraph[key], baseline: before?.[key] }, unit);
    const baseline = before ? ` (baseline: ${figure(before.guarded, 'ms')})` : '';
    return [
      under(
        `A chain of ${length} reads: time a task, over the faster peer's`,
        ours.chain / Math.min(dbos.chain, langGraph.chain),
        0.5,
        'x',
        all('chain', 'ms'),
      ),
      { work: 'The same with a `when` on each: time a task', result: figure(ours.guarded, 'ms') + baseline },
      atLeast(
        `${count} independent reads: tasks a second, over the faster peer's`,
        ours.rate / Math.max(dbos.rate, langGraph.rate),
        2,
        'x',
        all('rate'),
      ),
    ];
  });
}
