// The seed fixes the plans and the order of the faults. Their timing is the machine's, so no two rounds are alike.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import { TASK_QUEUE } from '../../src/contract/messages.js';
import { expireHeartbeats } from '../support/heartbeats.js';
import { startHttpServer } from '../support/http-server.js';
import { startModelServer } from '../support/model-server.js';
import { startCluster } from './cluster.js';
import { Diary } from './diary.js';
import { type Dice, diceOf } from './dice.js';
import type { Findings } from './findings.js';
import { randomJob } from './jobs.js';
import { createOperator, type Operator } from './operator.js';
import { bankOf, modelOf, modelsAt } from './outside.js';

const RUNS_AT_ONCE = 12;
const ROLLED_OVER = "WorkflowType = 'planWorkflow' AND ExecutionStatus = 'ContinuedAsNew'";

export interface Round {
  seed: number;
  runs: number;
  kills: number;
  /** A compiled copy of the package, and the `temporal` program. */
  build: string;
  temporal: string;
  /** Every run is a copy of the job with this number. */
  only?: number;
  log?: (line: string) => void;
}

async function kill(cluster, temporal, { pick }: Dice, number: number) {
  const victim = number % 4 === 1 ? cluster.server : pick(cluster.workers);
  const store = number % 3 === 0 ? pick(['full', 'down']) : '';
  await cluster.setStore(store);
  const pid = await victim.kill();
  await victim.launch();
  await cluster.setStore('');
  // This only saves time, so it does not matter if the server is not ready for it.
  await expireHeartbeats(temporal, TASK_QUEUE, pid).catch(() => {});
  return [victim === cluster.server ? 'server kills' : 'worker kills', ...(store ? ['store outages'] : [])];
}

async function keepsRecord(client) {
  const task = { taskId: 'each', type: 'tool', tool: 'echo', forEach: [1], itemKey: '${{ item }}' };
  const run = await client.start({ plan: { tasks: [task] }, planOnly: true });
  return (await run.wait()).state === 'succeeded';
}

export async function chaosRound(
  { seed, runs, kills, build, temporal, only, log = () => {} }: Round,
  findings: Findings,
) {
  const dice = (stream: number) => diceOf(seed * 1_000_003 + stream);
  const [faults, weather] = [dice(-1), dice(-2)];
  const operators = new Map<string, Operator>();
  const operatorOf = (run: string) => operators.get(run);
  const answerAsBank = bankOf(weather, operatorOf);
  // The reply comes some time after the payment, so that a kill can fall between them.
  const bank = await startHttpServer((request) => sleep(weather.below(600), answerAsBank(request)));
  const model = await startModelServer(modelOf(weather, operatorOf));
  const config = {
    models: modelsAt(model.baseUrl),
    tools: [fileURLToPath(new URL('tools.mjs', import.meta.url))],
    allow: { hosts: [bank.host] },
    worker: { heartbeatTimeout: 20, rollOverEvents: 80 },
  };
  const dir = await mkdtemp(join(tmpdir(), 'planwright-chaos-'));
  const cluster = await startCluster({ dir, build, temporal, config, bank: bank.url });
  const { connect } = await import(join(build, 'client.js'));
  const client = await connect({ workspace: dir, env: cluster.env });
  try {
    const setting = { bank: bank.url, hasRecord: await keepsRecord(client), idle: () => sleep(300) };
    for (let at = 0; at < runs; at++) {
      const own = dice(only ?? at);
      const job = randomJob(own, `chaos-${at}`);
      operators.set(job.id, createOperator(client, new Diary(job), own, setting));
    }
    const dealt: string[][] = [];
    let [begun, ended] = [0, 0];
    // Kills are spread over the runs, and the last run waits for the last kill, so that all of them hit live work.
    const dueBy = (started) => Math.floor((started * kills) / runs);
    const running = pLimit(RUNS_AT_ONCE).map(operators.values(), async ({ operate }, at) => {
      while (at >= RUNS_AT_ONCE && dealt.length < dueBy(at - RUNS_AT_ONCE)) await sleep(100);
      begun++;
      await operate();
      if (++ended % 10 === 0) log(`${ended} of ${runs} runs, ${dealt.length} kills`);
    });
    while (dealt.length < kills && ended < runs) {
      await sleep(300 + faults.below(1200));
      if (bank.requests.length > 0 && dealt.length < dueBy(begun))
        dealt.push(await kill(cluster, client.session.temporal, faults, dealt.length));
    }
    await running;

    for (const { diary } of operators.values()) findings.judge(diary);
    for (const what of dealt.flat()) findings.add(what);
    findings.add('roll-overs', (await client.session.temporal.workflow.count(ROLLED_OVER)).count);
    const logs = cluster.workers.flatMap((worker) => worker.log().split('\n'));
    for (const line of logs) if (/Unexpected error|workflow task|activation/i.test(line)) log(line);
  } finally {
    await client.close();
    await Promise.all([cluster.close(), bank.close(), model.close()]);
    await rm(dir, { recursive: true, force: true });
  }
}
