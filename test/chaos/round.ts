// The seed fixes the plans and the order of the faults. Their timing is the machine's, so no two rounds are alike.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import { startHttpServer } from '../support/http-server.js';
import { startModelServer } from '../support/model-server.js';
import { createProxy } from '../support/proxy.js';
import { type Shape, startCluster } from './cluster.js';
import { Diary } from './diary.js';
import { type Dice, diceOf } from './dice.js';
import { HEARTBEAT_SECONDS, kill, networkOf, upgrade } from './faults.js';
import type { Findings } from './findings.js';
import { randomJob, smaller, unrevised } from './jobs.js';
import { createOperator, type Operator } from './operator.js';
import { bankOf, modelOf, modelsAt } from './outside.js';
import { clientThrough } from './through-api.js';

const USUAL = { atOnce: 12, idleMs: 300, rollOverEvents: 80 };
const SMALL = { atOnce: 24, idleMs: 1200, rollOverEvents: 160 };
const ROLLED_OVER = "WorkflowType = 'planWorkflow' AND ExecutionStatus = 'ContinuedAsNew'";

export interface Round extends Shape {
  seed: number;
  runs: number;
  kills: number;
  /** Partitions and delays. */
  cuts: number;
  /** Every run is a copy of the job with this number. */
  only?: number;
  small?: boolean;
  log?: (line: string) => void;
}

async function startOutside(weather: Dice, operatorOf: (run: string) => Operator, rollOverEvents: number) {
  const answerAsBank = bankOf(weather, operatorOf);
  // The reply comes some time after the payment, so that a kill can fall between them.
  const bank = await startHttpServer((request) => sleep(weather.below(600), answerAsBank(request)));
  const model = await startModelServer(modelOf(weather, operatorOf));
  const { host, pathname } = new URL(model.baseUrl);
  const links = { bank: await createProxy(bank.host), model: await createProxy(host) };
  const config = {
    models: modelsAt(`http://${links.model.address}${pathname}`),
    tools: [fileURLToPath(new URL('tools.mjs', import.meta.url))],
    allow: { hosts: [links.bank.address] },
    worker: { heartbeatTimeout: HEARTBEAT_SECONDS, rollOverEvents },
  };
  async function close() {
    for (const link of Object.values(links)) link.close();
    await Promise.all([bank.close(), model.close()]);
  }
  return { links, config, bankUrl: `http://${links.bank.address}`, isInUse: () => bank.requests.length > 0, close };
}

async function keepsRecord(client) {
  const task = { taskId: 'each', type: 'tool', tool: 'echo', forEach: [1], itemKey: '${{ item }}' };
  const run = await client.start({ plan: { tasks: [task] }, planOnly: true });
  return (await run.wait()).state === 'succeeded';
}

/** What Temporal knows of a run that stands still. */
async function troubleOf(temporal, id: string) {
  const handle = temporal.workflow.getHandle(id);
  const [{ raw }, { events }] = await Promise.all([handle.describe(), handle.fetchHistory()]);
  const failures = events.flatMap(
    (event) => event.workflowTaskFailedEventAttributes ?? event.workflowTaskTimedOutEventAttributes ?? [],
  );
  return `${id} stands still: ${JSON.stringify({ task: raw.pendingWorkflowTask, failures: failures.slice(-3) })}`;
}

/** Spreads faults evenly over a share of the runs. Each is due when `after` runs have begun. */
const spread = (count: number, runs: number, deal: (number: number) => Promise<string[]> | string[]) =>
  Array.from({ length: count }, (_, number) => ({ after: ((number + 1) * runs) / count, deal: () => deal(number) }));

export async function chaosRound(round: Round, findings: Findings) {
  const { seed, runs, build, older, only, log = () => {} } = round;
  const dice = (stream: number) => diceOf(seed * 1_000_003 + stream);
  const { atOnce, idleMs, rollOverEvents } = round.small ? SMALL : USUAL;
  const idle = (unchangedMs: number) => sleep(idleMs + Math.min(unchangedMs, 1700));
  const operators = new Map<string, Operator>();
  const outside = await startOutside(dice(-2), (run) => operators.get(run), rollOverEvents);
  const dir = await mkdtemp(join(tmpdir(), 'planwright-chaos-'));
  const cluster = await startCluster(round, dir, outside.config, outside.bankUrl);
  const network = networkOf(cluster, outside.links);
  const clientOn = async (one) => (await import(join(one, 'client.js'))).connect({ workspace: dir, env: cluster.env });
  const [client, olderClient] = [await clientOn(build), older && (await clientOn(older))];
  try {
    const { temporal } = client.session;
    const hasRecord = older !== undefined || (await keepsRecord(client));
    const setting = { bank: outside.bankUrl, idle, isBankTroubled: network.isBankTroubled };

    function operatorFor(at: number) {
      const own = dice(only ?? at);
      const whole = randomJob(own, `chaos-${at}`);
      const job = round.small ? smaller(whole) : whole;
      // The older build repeats writes after a revision, which is not what an upgrade is tried for.
      if (cluster.workers.some((worker) => worker.build !== build)) {
        findings.add('runs begun before the upgrade ended');
        return createOperator(olderClient, new Diary(unrevised(job)), own, { ...setting, hasRecord: false });
      }
      const isRemote = cluster.api && at % 2 === 1;
      if (isRemote) findings.add('runs through the API');
      const chosen = isRemote ? clientThrough(cluster.api.url) : client;
      return createOperator(chosen, new Diary(job), own, { ...setting, hasRecord });
    }

    const order = dice(-1);
    const faults = [
      ...spread(round.kills, runs, (number) => kill(cluster, temporal, order, number)),
      ...spread(round.cuts, runs, (number) => network.disturb(order, number)),
      ...spread(older ? round.workers : 0, runs / 2, (number) => upgrade(cluster.workers[number], build)),
    ].toSorted((a, b) => a.after - b.after);
    let [begun, ended, dealt] = [0, 0, 0];
    const running = pLimit(atOnce).map(Array(runs).keys(), async (at) => {
      // Later runs wait for the faults that are due, so that all of those hit live work.
      while (faults[0]?.after <= at - atOnce) await sleep(100);
      const operator = operatorFor(at);
      operators.set(operator.diary.job.id, operator);
      begun++;
      const [dealtBefore, wasTroubled] = [dealt, network.isTroubled()];
      await operator.operate();
      if (wasTroubled || dealt > dealtBefore) findings.add('runs open during a kill or a cut');
      const { complaints, job } = operator.diary;
      if (complaints.some((text) => text.startsWith('dead end'))) log(await troubleOf(temporal, job.id));
      if (++ended % 10 === 0) log(`${ended} of ${runs} runs, ${faults.length} faults to come`);
    });
    while (faults.length > 0 && (ended < runs || outside.isInUse())) {
      await sleep(300 + order.below(1200));
      if (!outside.isInUse() || faults[0].after > begun) continue;
      dealt++;
      for (const what of await faults[0].deal()) findings.add(what);
      faults.shift();
    }
    await running;
    // What a link still holds may be a payment.
    await network.mended();

    for (const { diary } of operators.values()) findings.judge(diary);
    findings.add('roll-overs', (await temporal.workflow.count(ROLLED_OVER)).count);
    const logs = cluster.workers.flatMap((worker) => worker.log().split('\n'));
    for (const line of logs) if (/Unexpected error|workflow task|activation/i.test(line)) log(line);
  } finally {
    await Promise.all([client.close(), olderClient?.close()]);
    await Promise.all([cluster.close(), outside.close()]);
    await rm(dir, { recursive: true, force: true });
  }
}
