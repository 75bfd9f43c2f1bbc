// What is done to a cluster. Each gives the names under which it is counted.
import { setTimeout as sleep } from 'node:timers/promises';
import { TASK_QUEUE } from '../../src/contract/messages.js';
import { expireHeartbeats } from '../support/heartbeats.js';
import type { Proxy } from '../support/proxy.js';
import type { Cluster } from './cluster.js';
import type { Dice } from './dice.js';

export const HEARTBEAT_SECONDS = 20;
const LONGEST_DELAY_MS = 1500;

export async function kill({ server, api, workers, setFolder }: Cluster, temporal, { pick }: Dice, number: number) {
  const victims = { server, API: api, worker: pick(workers) };
  const name = ['server', api && 'API'][number % 5] ?? 'worker';
  const victim = victims[name];
  const outage = number % 3 === 0 && !workers[0].toStore ? pick(['full', 'down']) : '';
  await setFolder(outage);
  const pid = await victim.kill();
  // A worker does not start without the server.
  victim.toServer?.mend();
  await victim.launch();
  await setFolder('');
  // This only saves time, so it does not matter if the server is not ready for it.
  await expireHeartbeats(temporal, TASK_QUEUE, pid).catch(() => {});
  return [`kills of the ${name}`, ...(outage ? ['store outages'] : [])];
}

export function networkOf({ workers }: Cluster, outside: { bank: Proxy; model: Proxy }) {
  const troubles = new Map<Proxy, number>();
  const mending: Promise<unknown>[] = [];
  const count = (links: Proxy[], by: number) => links.map((link) => troubles.set(link, (troubles.get(link) ?? 0) + by));

  async function mendAfter(links: Proxy[], seconds: number) {
    await sleep(seconds * 1000);
    for (const link of links) link.mend();
    await sleep(2 * LONGEST_DELAY_MS);
    count(links, -1);
  }

  /** Does not wait for the trouble to end, so that kills and other trouble fall within it. */
  function disturb({ pick, below, chance }: Dice, number: number) {
    const { toServer, toStore } = pick(workers);
    const choices: [string, Proxy[]][] = [
      ['a worker and the server', [toServer]],
      ['the workers and the bank', [outside.bank]],
      ['a worker and the server', [toServer]],
      toStore ? ['a worker and the store', [toStore]] : undefined,
      toStore ? ['a worker and both', [toServer, toStore]] : undefined,
      ['the workers and the model', [outside.model]],
    ].filter(Boolean);
    const [between, links] = choices[number % choices.length];
    const isDelay = number > 0 && chance(0.3);
    for (const link of links) {
      if (isDelay) link.delay(100 + below(LONGEST_DELAY_MS - 100));
      else link.cut();
    }
    count(links, 1);
    // As many outlast the heartbeat timeout as do not.
    mending.push(mendAfter(links, 1 + below(2 * HEARTBEAT_SECONDS)));
    return [`${isDelay ? 'delays' : 'partitions'} between ${between}`];
  }

  const isTroubled = () => [...troubles.values()].some((open) => open > 0);
  return {
    disturb,
    isTroubled,
    isBankTroubled: () => troubles.get(outside.bank) > 0,
    mended: () => Promise.all(mending),
  };
}

/** As docs/reliability.md says to. */
export async function upgrade(worker: Cluster['workers'][number], build: string) {
  await worker.kill('SIGTERM');
  worker.build = build;
  worker.toServer.mend();
  await worker.launch();
  return ['workers upgraded'];
}
