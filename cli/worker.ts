// A worker as a process: its signals and its health endpoint.
import { setFlagsFromString } from 'node:v8';
import { setTimeout as sleep } from 'node:timers/promises';
import { RETIRE_SIGNAL, WORKER_READY } from '../src/adapters/embedded/index.js';
import { tryPort } from '../src/adapters/embedded/server.js';
import { serveHealth } from '../src/adapters/health.js';
import { proxyGlobalFetch } from '../src/adapters/outbound.js';
import { installRuntime } from '../src/adapters/telemetry/runtime.js';
import { connectWorker } from '../src/adapters/worker-connection.js';
import { createWorker } from '../worker.js';
import type { CommonOptions } from './command.js';
import { configFileOf, withServices } from './connect.js';
import { print, say } from './output.js';

export interface WorkerOptions extends CommonOptions {
  healthPort?: number;
  background?: string;
}

const EXIT_MS = 2000;
const HANDOVER_MS = 3000;
const RETIREMENT_SECONDS = 7 * 86_400;

export async function runWorker(options: WorkerOptions): Promise<void> {
  // On a large machine V8 lets the heap grow fourfold between collections: gigabytes, after one large plan.
  setFlagsFromString('--heap-growing-percent=35');
  proxyGlobalFetch(process.env);
  const { background } = options;
  const { config, redact } = await withServices(options, async (services) => services);
  const settings = config.worker;
  const link = await connectWorker({
    workspace: process.cwd(),
    env: process.env,
    background,
    onNotice: say,
    // The first connection would otherwise install Temporal's own runtime, with its signal handlers.
    async beforeConnecting(embedded) {
      const metricsPort = embedded ? await inherit(config.telemetry.metricsPort) : config.telemetry.metricsPort;
      installRuntime({ config: { ...config, telemetry: { ...config.telemetry, metricsPort } }, redact });
    },
  });
  const { connection, address, namespace, taskQueue, embedded } = link;
  const port = options.healthPort ?? (background ? undefined : settings.healthPort);
  let stopping = false;
  let closeHealth: (() => void) | undefined;
  try {
    const worker = await createWorker({
      connection,
      address,
      namespace,
      taskQueue,
      embedded,
      configFile: configFileOf(options),
    });
    if (port !== undefined) closeHealth = await serveHealth({ port, connection, isStopping: () => stopping });
    const stop = (graceSeconds: number): void => {
      say(graceSeconds > 0 ? 'Stopping: no new tasks are taken, and running ones may finish.' : 'Stopping now.');
      stopping = true;
      worker.shutdown(graceSeconds);
    };
    // A second Ctrl-C ends the grace.
    process.on('SIGINT', () => stop(stopping ? 0 : settings.shutdownGrace));
    process.on('SIGTERM', () => stop(settings.shutdownGrace));
    process.on(RETIRE_SIGNAL, () => stop(background ? RETIREMENT_SECONDS : settings.shutdownGrace));
    const running = worker.run();
    say(`${WORKER_READY}: task queue ${taskQueue}, namespace ${namespace}, at ${address}.`);
    if (options.json) print(options, { address, namespace, taskQueue, pid: process.pid, healthPort: port }, () => '');
    await running;
    say('Worker stopped.');
  } finally {
    closeHealth?.();
    await link.close();
    // A user's tool may have left a socket or a timer open.
    setTimeout(() => process.exit(), EXIT_MS).unref();
  }
}

/** The worker that this one replaces holds the port until its last task has ended, and runs must not wait for that. */
async function inherit(port: number | undefined): Promise<number | undefined> {
  if (port === undefined) return undefined;
  for (const deadline = Date.now() + HANDOVER_MS; Date.now() < deadline; await sleep(100)) {
    if ((await tryPort(port)) !== undefined) return port;
  }
  say(`Port ${port} is in use, so this worker serves no metrics. Restart it once the port is free.`);
  return undefined;
}
