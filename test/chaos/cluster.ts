// A file-backed Temporal server and two workers, each of which can be killed and is then started again.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { DEV_SERVER_FLAGS } from '../../src/adapters/embedded/tuning.js';
import { freePort } from '../support/http-server.js';
import { until } from '../support/until.js';

function supervised(start, isReady) {
  let child;
  let log = '';
  async function launch() {
    const from = log.length;
    child = start();
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (log += chunk));
    const ready = await until(async () => (child.exitCode === null ? isReady(log.slice(from)) : 'ended'));
    if (ready === 'ended') throw new Error(`A process ended as it started:\n${log.slice(from)}`);
  }
  async function kill() {
    child?.kill('SIGKILL');
    await child;
    return child?.pid;
  }
  return { launch, kill, log: () => log };
}

export async function startCluster({ dir, build, temporal, config, bank }) {
  const address = `127.0.0.1:${await freePort()}`;
  const flag = join(dir, 'store-flag');
  await writeFile(flag, '');
  await writeFile(join(dir, 'planwright.config.yaml'), JSON.stringify(config));
  const env = {
    PATH: process.env.PATH,
    HOME: dir,
    TEMPORAL_ADDRESS: address,
    PLANWRIGHT_STORE: join(dir, 'store'),
    CHAOS_STORE_FLAG: flag,
    CHAOS_BUILD: build,
    CHAOS_BANK: bank,
  };
  const options = { cwd: dir, env, extendEnv: false, reject: false, buffer: false } as const;
  const flags = [
    '--headless',
    '--port',
    address.split(':')[1],
    '--db-filename',
    'temporal.db',
    '--sqlite-pragma',
    'journal_mode=WAL',
  ];
  const server = supervised(
    () => execa(temporal, ['server', 'start-dev', '--log-level', 'never', ...flags, ...DEV_SERVER_FLAGS], options),
    async () => !(await execa(temporal, ['workflow', 'count'], options)).failed,
  );
  const faults = new URL('store-faults.mjs', import.meta.url).href;
  const workers = [0, 1].map(() =>
    supervised(
      () => execa(process.execPath, ['--import', faults, join(build, 'cli/main.js'), 'worker'], options),
      (log) => log.includes('Worker ready'),
    ),
  );
  const close = () => Promise.all([server, ...workers].map((each) => each.kill()));
  try {
    await server.launch();
    await Promise.all(workers.map((worker) => worker.launch()));
  } catch (thrown) {
    await close();
    throw thrown;
  }
  return { env, server, workers, setStore: (state: '' | 'full' | 'down') => writeFile(flag, state), close };
}
