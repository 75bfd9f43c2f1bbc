// The seed fixes the plans and the order of the faults. Their timing is the machine's, so no two rounds are alike.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { connect } from '../../client.js';
import { seededRandom } from '../../src/engine/random.js';
import { diceOf } from '../support/scheduler-world.js';
import { historiesOf, violationsOf } from './check.js';
import { startCluster } from './cluster.js';
import { randomJob } from './jobs.js';
import { operate } from './operator.js';
import { PRICES, startLedger, startModel } from './outside.js';

const RUNS_AT_ONCE = 12;
const PATIENCE_MS = 600_000;

export interface Round {
  seed: number;
  runs: number;
  kills: number;
  /** A compiled copy of the package, and the `temporal` program. */
  build: string;
  temporal: string;
  log?: (line: string) => void;
}

async function kill(cluster, dice, number: number) {
  const victim = number % 4 === 1 ? cluster.server : dice.pick(cluster.workers);
  const store = number % 3 === 0 ? dice.pick(['full', 'down']) : '';
  await cluster.setStore(store);
  await victim.kill();
  await victim.launch();
  await cluster.setStore('');
  return { server: victim === cluster.server, store };
}

export async function chaosRound({ seed, runs, kills, build, temporal, log = () => {} }: Round) {
  const [planning, faults, weather] = [0, 1, 2].map((stream) => diceOf(seededRandom(seed * 3 + stream)));
  const dir = await mkdtemp(join(tmpdir(), 'planwright-chaos-'));
  const ledger = await startLedger(weather);
  const jobs = Array.from({ length: runs }, (_, at) => randomJob(planning, `chaos-${at}`, ledger.url));
  const model = await startModel(weather, (id) => jobs.find((job) => job.id === id).drafted);
  const entry = (name) => model.entry({ model: name, price: { input: 0, output: PRICES[name] } });
  const models = { default: entry('task'), planner: entry('planner') };
  const config = { models, allow: { hosts: [ledger.host] }, worker: { heartbeatTimeout: 4, rollOverEvents: 80 } };
  const cluster = await startCluster({ dir, build, temporal, config });
  const client = await connect({ workspace: dir, env: cluster.env });
  try {
    const dealt = [];
    let [begun, ended] = [0, 0];
    // Kills are spread over the runs, and the last run waits for the last kill, so that all of them hit live work.
    const dueBy = (started) => Math.floor((started * kills) / runs);
    const running = pLimit(RUNS_AT_ONCE).map(jobs, async (job, at) => {
      while (at >= RUNS_AT_ONCE && dealt.length < dueBy(at - RUNS_AT_ONCE)) await sleep(100);
      begun++;
      const diary = await operate(client, job, ledger, PATIENCE_MS);
      if (++ended % 10 === 0) log(`${ended} of ${runs} runs, ${dealt.length} kills`);
      return diary;
    });
    while (dealt.length < kills && ended < runs) {
      await sleep(300 + faults.below(1200));
      if (ledger.entries.length > 0 && dealt.length < dueBy(begun))
        dealt.push(await kill(cluster, faults, dealt.length));
    }
    const diaries = await running;
    const violations = [];
    let rollOvers = 0;
    for (const diary of diaries) {
      const histories = await historiesOf(client.session.temporal.workflow, diary);
      rollOvers += histories.length - diary.runIds.length;
      violations.push(...violationsOf(diary, histories, ledger.entries, model.bills));
    }
    const sum = (count) => diaries.reduce((total, diary) => total + count(diary), 0);
    return {
      runs,
      kills: dealt.length,
      serverKills: dealt.filter(({ server }) => server).length,
      storeOutages: dealt.filter(({ store }) => store).length,
      writes: ledger.entries.length,
      modelCalls: model.requests.length,
      answers: sum(({ accepted }) => accepted.size),
      unknownOutcomes: sum(({ resolved }) => resolved),
      topUps: sum(({ budgets }) => budgets.length - 1),
      replans: sum(({ status }) => Math.max(0, status.plans.length - 1)),
      retries: sum(({ runIds }) => Math.max(0, runIds.length - 1)),
      rollOvers,
      violations,
    };
  } finally {
    await client.close();
    await Promise.all([cluster.close(), ledger.close(), model.close()]);
    await rm(dir, { recursive: true, force: true });
  }
}
