// A project of its own for a test: a folder, a task queue on the shared dev server, a client and workers.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { execa } from 'execa';
import { inject } from 'vitest';
import { connect, type Run } from '../../client.js';
import type { ConfigFile } from '../../src/adapters/config/index.js';
import type { RunRequest } from '../../src/contract/messages.js';
import type { createWorker } from '../../worker.js';
import { cleanEnv, type CliOptions, runCli, spawnCli } from './cli.js';
import { expireHeartbeats, HEARTBEAT_SECONDS } from './heartbeats.js';
import { until } from './until.js';
import { createWorkspace, type Files } from './workspace.js';

type WorkerOptions = NonNullable<Parameters<typeof createWorker>[0]>;

export interface HarnessOptions extends Pick<WorkerOptions, 'tools' | 'planners'> {
  /** Written to planwright.config.yaml. Scripts are allowed unless it says otherwise. */
  config?: ConfigFile;
  files?: Files;
  /** Created for this harness. Default: `default`, which all share. */
  namespace?: string;
  /** For the workers, the client and the CLI. */
  env?: NodeJS.ProcessEnv;
  /** Default `in-process`. A `subprocess` can be killed. */
  worker?: 'in-process' | 'subprocess' | 'none';
}

export type Harness = Awaited<ReturnType<typeof createHarness>>;

export async function createHarness({ config, files, worker = 'in-process', ...options }: HarnessOptions = {}) {
  const settings = {
    ...config,
    allow: { scripts: true, ...config?.allow },
    worker: { heartbeatTimeout: HEARTBEAT_SECONDS, ...config?.worker },
  };
  const configText = JSON.stringify(settings, null, 2);
  const workspace = await createWorkspace({ 'planwright.config.yaml': configText, ...files });
  const address = inject('temporalAddress');
  const { namespace = 'default' } = options;
  if (options.namespace) await createNamespace(address, namespace);
  const taskQueue = `test-${randomUUID()}`;
  const env = {
    ...cleanEnv(),
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
    PLANWRIGHT_TASK_QUEUE: taskQueue,
    // A busy test machine is not a missing worker.
    PLANWRIGHT_WORKER_TIMEOUT: '100',
    ...options.env,
  };
  const client = await connect({ workspace: workspace.dir, env });
  const inProject = (more: CliOptions = {}) => ({ cwd: workspace.dir, ...more, env: { ...env, ...more.env } });
  const stops: (() => Promise<void>)[] = [];
  const subprocesses: ReturnType<typeof spawnWorker>[] = [];
  const killSubprocesses = () => Promise.all(subprocesses.map((subprocess) => subprocess.kill()));

  const harness = {
    ...workspace,
    address,
    taskQueue,
    env,
    client,
    start: (request: RunRequest, id?: string) => client.start(request, { id }),
    /** Starts a run and gives its status once it has ended or needs a person. */
    run: async (request: RunRequest, id?: string) => (await client.start(request, { id })).wait(),
    /** Waits until the task is among those that wait, even while others still run. */
    gate: (run: Run, taskId: string) =>
      until(async () => (await run.status()).waiting.find((waiting) => waiting.taskId === taskId)),
    cli: (args: string[], more?: CliOptions) => runCli(args, inProject(more)),
    spawnCli: (args: string[], more?: CliOptions) => spawnCli(args, inProject(more)),

    async startWorker(more: WorkerOptions = {}) {
      const { tools, planners } = options;
      const stop = await startInProcess(address, {
        namespace,
        taskQueue,
        workspace: workspace.dir,
        env,
        tools,
        planners,
        ...more,
      });
      stops.push(stop);
      return { stop };
    },

    async spawnWorker(more?: CliOptions) {
      const subprocess = spawnWorker(inProject(more));
      subprocesses.push(subprocess);
      await subprocess.ready();
      return subprocess;
    },

    /** Stops the workers in this process. */
    stopWorkers: () => Promise.all(stops.map((stop) => stop())),

    /** Sends SIGKILL to every worker subprocess, and has the server notice at once. */
    async killWorker() {
      await killSubprocesses();
      for (const { pid } of subprocesses) await expireHeartbeats(client.session.temporal, taskQueue, pid);
    },

    async restartWorker() {
      await harness.killWorker();
      return harness.spawnWorker();
    },

    /** Everything that the worker subprocesses have printed. */
    workerLog: () => subprocesses.map((subprocess) => subprocess.log()).join(''),

    async close() {
      await Promise.all([killSubprocesses(), harness.stopWorkers()]);
      await client.close();
      await workspace.remove();
    },
  };
  if (worker === 'in-process') await harness.startWorker();
  if (worker === 'subprocess') await harness.spawnWorker();
  return harness;
}

/** It has none of our search attributes, like a server that nobody has prepared. */
async function createNamespace(address: string, namespace: string) {
  const temporal = (...args: string[]) =>
    execa(inject('temporalBinary'), [...args, '--namespace', namespace, '--address', address], {
      env: cleanEnv(),
      extendEnv: false,
      reject: false,
    });
  await temporal('operator', 'namespace', 'create');
  await until(async () => !(await temporal('workflow', 'count')).failed);
}

async function startInProcess(address: string, options: WorkerOptions) {
  const [{ NativeConnection }, { quietenTemporal }, planwright] = await Promise.all([
    import('@temporalio/worker'),
    import('./runtime.js'),
    import('../../worker.js'),
  ]);
  const workflowBundle = join(inject('build'), 'workflow-bundle.js');
  quietenTemporal();
  const connection = await NativeConnection.connect({ address });
  const worker = await planwright.createWorker({ connection, workflowBundle, graceSeconds: 0, ...options });
  const running = worker.run();
  let stopped: Promise<void> | undefined;
  return () => {
    if (!stopped) worker.shutdown();
    return (stopped ??= running.finally(() => connection.close()));
  };
}

function spawnWorker(options: CliOptions) {
  const child = spawnCli(['worker'], options);
  let log = '';
  child.stdout.on('data', (chunk) => (log += chunk));
  child.stderr.on('data', (chunk) => (log += chunk));
  return {
    pid: child.pid,
    log: () => log,
    ready: () =>
      until(() => {
        if (child.exitCode !== null) throw new Error(`The worker ended:\n${log}`);
        return log.includes('Worker ready');
      }),
    /** Gives the exit code. It does not wait for the output to close, which orphaned scripts can hold open. */
    async kill(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      await until(() => child.exitCode !== null || child.signalCode !== null);
      return child.exitCode;
    },
  };
}
