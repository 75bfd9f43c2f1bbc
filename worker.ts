import { existsSync } from 'node:fs';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  type InjectedSinks,
  type NativeConnection,
  Worker,
  type WorkerOptions as TemporalOptions,
  type WorkerPlugin,
} from '@temporalio/worker';
import { createActivities } from './activities/index.js';
import { Slots } from './activities/slots.js';
import { phaseTools } from './src/phases/worker/index.js';
import type { ConfigFile, WithSettings } from './src/adapters/config/index.js';
import { expandVariables } from './src/adapters/config/variables.js';
import { connectionSettings } from './src/adapters/connection.js';
import { payloadCodecs } from './src/adapters/encryption.js';
import { openServices, type Services } from './src/adapters/services.js';
import { signingKeys } from './src/adapters/signing-key.js';
import { StandIn } from './src/adapters/stand-in/index.js';
import { watchOpenGates } from './src/adapters/telemetry/open-gates.js';
import { installRuntime } from './src/adapters/telemetry/runtime.js';
import { openTracing } from './src/adapters/telemetry/tracing.js';
import type { Tool } from './src/adapters/define-tool.js';
import { connectWorker } from './src/adapters/worker-connection.js';
import type { Planner } from './src/engine/planner/planner.js';
import { CHECKS_UNSIGNED } from './src/contract/identity.js';
import { TASK_QUEUE } from './src/contract/messages.js';
import type { RunSinks } from './src/run/protocol.js';

export interface EngineOptions {
  /** The folder that scripts and file tools work in. Default: the current one. */
  workspace?: string;
  /** Default: `process.env`. */
  env?: NodeJS.ProcessEnv;
  /** Default: `planwright.config.yaml` in the workspace. */
  configFile?: string;
  /** Used in place of the file. */
  config?: ConfigFile;
  tools?: Tool[];
  /** Strategies besides the built-in ones. One with a built-in's name replaces it. */
  planners?: Planner[];
  /** Whether the server is the project's own, where scripts are allowed by default. */
  embedded?: boolean;
  /** The server to which heartbeats go while a tool keeps the thread busy. Default: `TEMPORAL_ADDRESS`. */
  address?: string;
}

export interface WorkerOptions extends EngineOptions {
  /** Default: the server in `TEMPORAL_ADDRESS`, or else the embedded one. */
  connection?: NativeConnection;
  namespace?: string;
  taskQueue?: string;
  /** The path of a prebuilt workflow bundle. Default: the package's own. */
  workflowBundle?: string;
  /** How long running tasks may go on after `shutdown`. Default: the configuration's `worker.shutdownGrace`. */
  graceSeconds?: number;
}

export interface PlanwrightWorker {
  /** Resolves once the worker has stopped. */
  run(): Promise<void>;
  /** Takes no new tasks, and interrupts running ones after the grace period. Of several calls, the soonest wins. */
  shutdown(graceSeconds?: number): void;
}

export interface Engine {
  /** To spread into `Worker.create`, beside workflows that include `planwright/workflows`. */
  options: Pick<TemporalOptions, 'dataConverter' | 'sinks' | 'maxHeartbeatThrottleInterval' | 'plugins'> & {
    activities: object;
  };
  /** Interrupts running tasks. */
  interrupt(): void;
  /** Ends MCP servers and database connections. Call it once the worker has stopped. */
  close(): Promise<void>;
}

const TEMPORAL_SLOTS = 100;

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

/** A plugin, since a host's own `interceptors` would replace ours. A prebuilt bundle has its interceptors in it. */
const interceptorPlugin: WorkerPlugin = {
  name: 'planwright',
  configureWorker(options) {
    if (options.workflowBundle || !options.workflowsPath) return options;
    const ours = beside(`workflows/interceptors${extname(import.meta.url)}`);
    const workflowModules = [ours, ...(options.interceptors?.workflowModules ?? [])];
    return { ...options, interceptors: { ...options.interceptors, workflowModules } };
  },
};

/** The host's limit on activities is also that on the steps of its sprints. A tuner has no fixed one. */
const slotsPlugin = (slots: Slots): WorkerPlugin => ({
  name: 'planwright-slots',
  configureWorker(options) {
    if (!options.tuner) slots.limit = options.maxConcurrentActivityTaskExecutions ?? TEMPORAL_SLOTS;
    return options;
  },
});

const identityPlugin = ({ config }: Services): WorkerPlugin => ({
  name: 'planwright-identity',
  configureWorker: (options) => ({
    ...options,
    patchActivationCallback: (patch) =>
      patch.patchId === CHECKS_UNSIGNED
        ? config.identity === 'required'
        : (options.patchActivationCallback?.(patch) ?? true),
  }),
});

function servicesFor({
  workspace = process.cwd(),
  env = process.env,
  ...rest
}: WithSettings<EngineOptions>): Promise<Services> {
  const { configFile, config, tools, embedded } = rest;
  return openServices({ workspace, env, configFile, config, tools, embedded });
}

async function engineOf(
  services: Services,
  standIn: StandIn,
  planners: Planner[] = [],
  slots = new Slots(),
): Promise<Engine> {
  const stopping = new AbortController();
  services.tools.add(phaseTools(services));
  // A tool module that does not load should stop the worker now, not fail a run later.
  await services.catalog({ tasks: [] });
  if (services.config.identity === 'required') await signingKeys(services, 'messages');
  const tracing = await openTracing(services);
  const sinks: InjectedSinks<RunSinks> = {
    planwright: { runEnded: { fn: ({ workflowId }, run) => tracing.runEnded(workflowId, run) } },
  };
  return {
    options: {
      sinks,
      plugins: [interceptorPlugin, slotsPlugin(slots), identityPlugin(services)],
      activities: createActivities(services, planners, tracing, standIn, stopping.signal, slots),
      dataConverter: { payloadCodecs: payloadCodecs(services.config, services.env) },
      // Cancellation reaches an activity in the reply to a heartbeat.
      maxHeartbeatThrottleInterval: '1s',
    },
    interrupt: () => stopping.abort(),
    async close() {
      await Promise.all([services.close(), tracing.close(), standIn.close()]);
    },
  };
}

async function startStandIn(
  standIn: StandIn,
  { env, config }: Services,
  options: WithSettings<EngineOptions>,
): Promise<void> {
  const { address: usual, transport } = connectionSettings(env);
  const address = options.address ?? usual;
  const warm = [config.tools, options.tools, options.planners].some((own) => own?.length);
  if (address) await standIn.start({ address, transport, warm });
}

/** Planwright's activities and settings, for a Temporal worker that you create yourself. */
export async function createEngine(options: WithSettings<EngineOptions> = {}): Promise<Engine> {
  const services = await servicesFor({ embedded: false, ...options });
  const standIn = new StandIn();
  const engine = await engineOf(services, standIn, options.planners);
  await startStandIn(standIn, services, options);
  return engine;
}

function workflowsOf(bundle: string | undefined): Pick<TemporalOptions, 'workflowBundle' | 'workflowsPath'> {
  const codePath = bundle ?? beside('workflow-bundle.js');
  if (existsSync(codePath)) return { workflowBundle: { codePath } };
  // Run from source, where there is no build.
  return { workflowsPath: beside('workflows/index.ts') };
}

function deploymentOf({ config, env }: Services): TemporalOptions['workerDeploymentOptions'] {
  if (!config.worker.deployment) return undefined;
  const { name, buildId, pinned = true } = config.worker.deployment;
  return {
    useWorkerVersioning: true,
    version: { deploymentName: name, buildId: expandVariables(buildId, env, 'worker.deployment.buildId') },
    defaultVersioningBehavior: pinned ? 'PINNED' : 'AUTO_UPGRADE',
  };
}

export async function createWorker(options: WithSettings<WorkerOptions> = {}): Promise<PlanwrightWorker> {
  const services = await servicesFor({ ...options, embedded: options.embedded ?? (options.connection && false) });
  const { workspace, env, config } = services;
  const workerDeploymentOptions = deploymentOf(services);
  installRuntime(services);
  const standIn = new StandIn();
  const slots = new Slots();
  const engine = await engineOf(services, standIn, options.planners, slots);
  const { connection, namespace, taskQueue = TASK_QUEUE } = options;
  const reserve = Boolean(options.tools?.length || options.planners?.length);
  const link = connection
    ? { connection, address: options.address, namespace, taskQueue, close: async () => {} }
    : await connectWorker({ workspace, env, taskQueue: options.taskQueue, reserve });
  const close = (): Promise<unknown> => Promise.all([engine.close(), link.close()]);
  const creating = Worker.create({
    ...engine.options,
    ...workflowsOf(options.workflowBundle),
    workerDeploymentOptions,
    connection: link.connection,
    namespace: namespace ?? link.namespace,
    taskQueue: link.taskQueue,
    maxConcurrentActivityTaskExecutions: config.worker.maxActivities,
    maxConcurrentLocalActivityExecutions: config.worker.maxActivities,
    maxConcurrentActivityTaskPolls: Math.min(20, config.worker.maxActivities),
    // How long a run waits for a worker that has died before another takes it.
    stickyQueueScheduleToStartTimeout: '2s',
    // The grace period is ours, so that `shutdown` can choose it.
    shutdownGraceTime: '30 days',
  });
  const standing = startStandIn(standIn, services, { ...options, address: link.address });
  const [worker] = await Promise.all([creating, standing]).catch(async (thrown: unknown) => {
    await close();
    throw thrown;
  });
  let stopRequested = false;
  return {
    async run() {
      const stopWatching =
        config.telemetry.metricsPort === undefined ? undefined : watchOpenGates(worker.options, link.connection);
      const running = worker.run().finally(stopWatching).finally(close);
      if (stopRequested) worker.shutdown();
      await running;
    },
    shutdown(graceSeconds = options.graceSeconds ?? config.worker.shutdownGrace) {
      stopRequested = true;
      slots.isClosing = true;
      if (worker.getState() === 'RUNNING') worker.shutdown();
      setTimeout(() => engine.interrupt(), graceSeconds * 1000).unref();
    },
  };
}
