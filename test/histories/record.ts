// npm run histories: records this version's histories and store, for every later version to replay.
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { connect } from '../../client.js';
import { compile, ROOT } from '../../scripts/compile.js';
import { ensureTemporal } from '../../src/adapters/embedded/binary.js';
import { VERSION } from '../../src/adapters/version.js';
import { startCluster } from '../chaos/cluster.js';
import { startHttpServer } from '../support/http-server.js';
import { usualReply } from '../support/interview.js';
import { startModelServer } from '../support/model-server.js';
import { planningScript } from '../support/planning-script.js';
import { echo } from '../support/plans.js';
import { scenes } from './scenes.js';

/** They name the machine, and play no part in a replay. */
const LOCAL = new Set(['identity', 'stackTrace', 'workerInstanceKey']);

async function historiesIn({ workflow }) {
  const histories = [];
  for await (const { workflowId, runId, type } of workflow.list()) {
    const json = historyToJSON(await workflow.getHandle(workflowId, runId).fetchHistory());
    const history = JSON.parse(json, (key, value) => (LOCAL.has(key) ? undefined : key === 'name' && /@.*-[\da-f]{32}$/.test(value) ? 'sticky' : value));
    histories.push({ workflowId, type, history });
  }
  return histories.toReversed();
}

async function filesIn(store: string) {
  const names = (await readdir(store, { recursive: true })).filter((name) => /[\da-f]{64}$/.test(name));
  return Object.fromEntries(await Promise.all(names.map(async (name) => [name, await readFile(join(store, name), 'base64')])));
}

const build = join(ROOT, '.build', `histories-${process.pid}`);
const dir = await mkdtemp(join(tmpdir(), 'planwright-histories-'));
await compile(build, ['--noCheck', '--declaration', 'false']);
const planning = planningScript({ plans: [{ status: 429 }, { tasks: [{ ...echo('a'), tool: 'eco' }] }, { tasks: [echo('a')] }] });
const model = await startModelServer((seen, index) => (seen.text.includes('Greet') ? planning(seen, index) : usualReply(seen)));
let release;
const held = new Promise((resolve) => (release = () => resolve({})));
const webhook = await startHttpServer(({ path }) => (path === '/held' ? held : {}));
const config = { models: { default: model.entry() }, allow: { scripts: true, hosts: [webhook.host] }, webhooks: [{ url: webhook.url }, { url: `${webhook.url}/all`, events: ['waiting', 'ended'] }], worker: { rollOverEvents: 160 } };
const cluster = await startCluster({ build, temporal: await ensureTemporal(process.env, console.error), workers: 1 }, dir, config, '');
const client = await connect({ workspace: dir, env: cluster.env });
try {
  for (const [id, play] of Object.entries(scenes)) await play(client, id, { url: webhook.url, release });
  const recording = { histories: await historiesIn(client.session.temporal), store: await filesIn(join(dir, 'store')) };
  await writeFile(new URL(`${VERSION}.json.gz`, import.meta.url), gzipSync(JSON.stringify(recording), { level: 9 }));
  for (const { workflowId, history } of recording.histories) console.log(workflowId, history.events.length, history.events.at(-1).eventType);
} finally {
  await client.close();
  await Promise.all([cluster.close(), model.close(), webhook.close()]);
  await Promise.all([dir, build].map((folder) => rm(folder, { recursive: true, force: true })));
}
