// A project's own Temporal server and background worker: found if they run, started if they do not.
import { randomUUID } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { PlanwrightError } from '../../plan/failure.js';
import { secondsFrom } from '../connection.js';
import { nodeCommand } from '../node-command.js';
import { identify, isRunning, type ProcessId } from '../process-id.js';
import { compare, type Fingerprint, fingerprintOf } from './fingerprint.js';
import { signal, startDetached, stop, untilLogged } from './processes.js';
import { countActiveRuns, HOST, type Server, startServer } from './server.js';
import { pathsOf, type Project, readState, type State, withState } from './state.js';

/** Tells a background worker to take no new tasks and to end when its present ones have. */
export const RETIRE_SIGNAL = 'SIGHUP';
export const WORKER_READY = 'Worker ready';

const WORKER_STOP_MS = 20_000;
const SERVER_STOP_MS = 5000;

export interface Embedded {
  address: string;
  ui?: string;
  serverPid: number;
  workerPid?: number;
}

interface WorkerSettings {
  taskQueue: string;
  configFile?: string;
  /** The files that a worker reads when it starts. */
  files: string[];
  /** Replace a worker that was started with other settings. */
  refresh: boolean;
  /** Start it even where a worker with tools of its own has been. */
  reclaim?: boolean;
}

export interface UpOptions {
  /** Default true. It counts only when the server has to be started. */
  ui?: boolean;
  /** Without it, the server alone is started. */
  worker?: WorkerSettings;
  /** Throw, if the server was stopped on purpose. */
  unlessStopped?: boolean;
  onNotice?: (news: string) => void;
}

export function up(project: Project, options: UpOptions = {}): Promise<Embedded> {
  return withState(project, (state, save) => bringUp(project, state, save, options));
}

/** Keeps the server up until `leave`. With a task queue, this process takes the background worker's place on it. */
export function attach(
  project: Project,
  { taskQueue, reserve, ...options }: UpOptions & { taskQueue?: string; reserve?: boolean } = {},
): Promise<Embedded & { leave(): Promise<void> }> {
  const token = randomUUID();
  async function leave(): Promise<void> {
    if (!existsSync(pathsOf(project).state)) return;
    await withState(project, (state) => {
      state.users = state.users.filter((user) => user.token !== token);
      state.usedAt = Date.now();
    });
  }
  return withState(project, async (state, save) => {
    const embedded = await bringUp(project, state, save, options);
    state.users.push({ ...identify(process.pid), token, taskQueue });
    if (taskQueue !== undefined) setReserved(state, taskQueue, reserve === true);
    if (state.worker?.taskQueue === taskQueue) retireWorker(state);
    return { ...embedded, leave };
  });
}

/** Gives whether anything was running. */
export async function down(project: Project): Promise<boolean> {
  return existsSync(pathsOf(project).state) && withState(project, stopAll);
}

export async function stopAll(state: State, save?: () => Promise<void>): Promise<boolean> {
  state.stopped = true;
  await save?.();
  const workers = [state.worker, ...state.retired];
  const wasRunning = [state.server, state.api, ...workers].some(isRunning);
  // It has no state to save, and on its way out would wait for the lock that is held here.
  await stop(state.api, 0);
  if (state.keeper?.pid !== process.pid) await stop(state.keeper, 0);
  // Workers go first: they need the server to record how their tasks ended.
  await Promise.all(workers.map((worker) => stop(worker, isRunning(state.server) ? WORKER_STOP_MS : 1000)));
  await stop(state.server, SERVER_STOP_MS);
  state.worker = undefined;
  state.keeper = undefined;
  return wasRunning;
}

/** Whether the server has ever been started, and so may hold runs. */
export function hasDatabase(project: Project): boolean {
  return existsSync(pathsOf(project).database);
}

/** Starts nothing. */
export function findEmbedded(project: Project): Embedded | undefined {
  const state = readState(project);
  return state.server && !state.stopped && isRunning(state.server) ? describe(state, state.server) : undefined;
}

async function bringUp(
  project: Project,
  state: State,
  save: () => Promise<void>,
  options: UpOptions,
): Promise<Embedded> {
  const { ui = true, worker, onNotice = () => {} } = options;
  if (options.unlessStopped && state.stopped) {
    throw new PlanwrightError('no-server', 'The embedded server has been stopped.', {
      hint: 'Open runs go on when `planwright up`, or any command that needs the server, starts it again.',
    });
  }
  const idle = secondsFrom(project.env, 'PLANWRIGHT_IDLE_TIMEOUT', 30 * 60);
  state.stopped = false;
  const running = isRunning(state.server) ? state.server : undefined;
  if (!running) onNotice("Starting this project's Temporal server...");
  // The keeper comes first, so that a server whose start is interrupted still stops when it is idle.
  if (!isRunning(state.keeper)) {
    // A keeper that finds no state takes the project for deleted.
    await save();
    state.keeper = await startDetached([...nodeCommand('./keeper', import.meta.url), String(idle)], {
      cwd: project.workspace,
      env: project.env,
    });
    await save();
  }
  const server = running ?? (await startServer(project, state, { ui, onNotice, save }));
  if (state.worker?.port !== server.port) await stop(state.worker, 0);
  if (worker?.reclaim) setReserved(state, worker.taskQueue, false);
  const taken = [...state.users.map((user) => user.taskQueue), ...(state.reserved ?? [])];
  if (worker && !taken.includes(worker.taskQueue)) {
    const fingerprint = fingerprintFor(project, worker);
    if (await isOutdated(state, server, worker, fingerprint)) {
      onNotice('The settings have changed: starting a new worker. The old one finishes the tasks that it has.');
      retireWorker(state);
    }
    if (!isRunning(state.worker)) {
      state.worker = {
        ...(await startWorker(project, server, worker)),
        port: server.port,
        taskQueue: worker.taskQueue,
        fingerprint,
      };
      await save();
      await untilLogged(state.worker, pathsOf(project).workerLog, new RegExp(WORKER_READY), 'The worker');
    }
  }
  state.usedAt = Date.now();
  return describe(state, server);
}

function setReserved(state: State, taskQueue: string, reserved: boolean): void {
  const others = state.reserved?.filter((name) => name !== taskQueue) ?? [];
  state.reserved = reserved ? [...others, taskQueue] : others;
}

function fingerprintFor(project: Project, settings: WorkerSettings): Fingerprint {
  const fingerprint = fingerprintOf(settings.files, project.env);
  // An upgrade or a rebuild of Planwright itself is a change too.
  const installed = statSync(new URL(import.meta.url)).mtimeMs;
  return { ...fingerprint, files: `${fingerprint.files}-${installed}` };
}

async function isOutdated(
  { worker }: State,
  server: Server,
  settings: WorkerSettings,
  now: Fingerprint,
): Promise<boolean> {
  if (!worker || !isRunning(worker)) return false;
  if (worker.taskQueue !== settings.taskQueue) return true;
  const difference = settings.refresh ? compare(worker.fingerprint, now) : 'same';
  // A command from a terminal that lacks a key must not take that key from the runs that are using it.
  return difference === 'fewer' ? (await countActiveRuns(server)) === 0 : difference === 'changed';
}

function startWorker({ workspace, env }: Project, server: Server, settings: WorkerSettings): Promise<ProcessId> {
  const config = settings.configFile ? ['--config', settings.configFile] : [];
  return startDetached(
    [
      ...nodeCommand('../../../cli/main', import.meta.url),
      'worker',
      '--background',
      `${HOST}:${server.port}`,
      ...config,
    ],
    {
      cwd: workspace,
      env: { ...env, PLANWRIGHT_TASK_QUEUE: settings.taskQueue },
      log: pathsOf({ workspace, env }).workerLog,
    },
  );
}

function retireWorker(state: State): void {
  if (!state.worker) return;
  const { pid, started } = state.worker;
  signal({ pid, started }, process.platform === 'win32' ? 'SIGTERM' : RETIRE_SIGNAL);
  state.retired.push({ pid, started });
  state.worker = undefined;
}

function describe(state: State, server: Server): Embedded {
  const worker = state.users.find((user) => user.taskQueue !== undefined) ?? state.worker;
  return {
    address: `${HOST}:${server.port}`,
    ui: server.ui ? `http://${HOST}:${state.uiPort}` : undefined,
    serverPid: server.pid,
    workerPid: isRunning(worker) ? worker?.pid : undefined,
  };
}
