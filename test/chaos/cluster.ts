// A file-backed Temporal server, workers and the API. Each worker reaches the server and the store over links of its own.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { DEV_SERVER_FLAGS } from '../../src/adapters/embedded/tuning.js';
import { freePort } from '../support/http-server.js';
import { createProxy } from '../support/proxy.js';
import { startS3 } from '../support/servers.js';
import { supervised } from './supervised.js';
import { API_SETTINGS } from './through-api.js';

export interface Shape {
  /** A compiled copy of the package, and the `temporal` program. */
  build: string;
  temporal: string;
  workers: number;
  s3?: boolean;
  /** Every second run is operated through `planwright serve`. */
  api?: boolean;
  /** The workers begin on this build. */
  older?: string;
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

const STORE_FAULTS = new URL('store-faults.mjs', import.meta.url).href;

function temporalServer(temporal: string, port: number, options) {
  const flags = `--headless --log-level never --port ${port} --db-filename temporal.db --sqlite-pragma journal_mode=WAL`;
  return supervised(
    () => execa(temporal, ['server', 'start-dev', ...flags.split(' '), ...DEV_SERVER_FLAGS], options),
    async () => !(await execa(temporal, ['workflow', 'count'], options)).failed,
  );
}

async function workerOn(firstBuild: string, options) {
  const { TEMPORAL_ADDRESS: address, AWS_ENDPOINT_URL_S3: endpoint } = options.env;
  const toServer = await createProxy(address);
  const toStore = endpoint && (await createProxy(new URL(endpoint).host));
  const env = {
    ...options.env,
    TEMPORAL_ADDRESS: toServer.address,
    ...(toStore && { AWS_ENDPOINT_URL_S3: `http://${toStore.address}` }),
  };
  const start = () =>
    execa(process.execPath, ['--import', STORE_FAULTS, join(worker.build, 'cli/main.js'), 'worker'], {
      ...options,
      env: { ...env, CHAOS_BUILD: worker.build },
    });
  const worker = { ...supervised(start, (log) => log.includes('Worker ready')), build: firstBuild, toServer, toStore };
  return worker;
}

export async function startCluster(shape: Shape, dir: string, config: object, bank: string) {
  const [port, apiPort, flag] = [await freePort(), await freePort(), join(dir, 'store-flag')];
  const s3 = shape.s3 ? await startS3('runs') : undefined;
  await writeFile(flag, '');
  await writeFile(
    join(dir, 'planwright.config.yaml'),
    JSON.stringify({ ...config, ...(shape.api && API_SETTINGS.config) }),
  );
  const env = {
    PATH: process.env.PATH,
    HOME: dir,
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
    PLANWRIGHT_STORE: s3 ? 's3://runs/chaos' : join(dir, 'store'),
    ...(s3 && { ...s3.env, AWS_ENDPOINT_URL_S3: s3.endpoint }),
    ...API_SETTINGS.env,
    CHAOS_STORE_FLAG: flag,
    CHAOS_BUILD: shape.build,
    CHAOS_BANK: bank,
  };
  const options = {
    cwd: dir,
    env,
    extendEnv: false,
    reject: false,
    buffer: false,
    forceKillAfterDelay: false,
  } as const;
  const server = temporalServer(shape.temporal, port, options);
  const workers = await Promise.all(
    Array.from({ length: shape.workers }, () => workerOn(shape.older ?? shape.build, options)),
  );
  const serve = () =>
    execa(process.execPath, [join(shape.build, 'cli/main.js'), 'serve', `--port=${apiPort}`], options);
  const api = shape.api
    ? { ...supervised(serve, (log) => log.includes('Serving at')), url: `http://127.0.0.1:${apiPort}` }
    : undefined;

  const clients = api ? [api, ...workers] : workers;

  async function close() {
    await Promise.all([server, ...clients].map((each) => each.kill()));
    for (const link of workers.flatMap(({ toServer, toStore }) => [toServer, toStore])) link?.close();
    await s3?.stop();
  }
  try {
    await server.launch();
    await Promise.all(clients.map((each) => each.launch()));
  } catch (thrown) {
    await close();
    throw thrown;
  }
  /** A folder can fill or fail. A bucket fails on the way to it. */
  const setFolder = (state: string) => writeFile(flag, state);
  return { env, server, workers, api, setFolder, close };
}
