// The Temporal dev server, backed by a file and reachable on loopback only.
import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir, rename, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { tieToThisProcess, untie } from '../process-group.js';
import { isRunning, type ProcessId } from '../process-id.js';
import { ensureTemporal } from './binary.js';
import { startDetached, stop, untilLogged } from './processes.js';
import { pathsOf, type Project, type State } from './state.js';
import { DEV_SERVER_FLAGS } from './tuning.js';

export type Server = NonNullable<State['server']>;

export const HOST = '127.0.0.1';
const USUAL_PORT = 7233;
const RETENTION = `${3653 * 24}h`;
// The server prints its address once it holds the port. An answer on that port could come from anyone's server.
const LISTENING = /Server:\s+\S+:\d+/;

export async function startServer(
  project: Project,
  state: State,
  { ui, onNotice, save }: { ui: boolean; onNotice: (news: string) => void; save: () => Promise<void> },
): Promise<Server> {
  const binary = await ensureTemporal(project.env, onNotice);
  const { database, serverLog } = pathsOf(project);
  if (!existsSync(database)) await createDatabase(project, binary);
  const connected = state.users.length > 0 || isRunning(state.worker);
  const preferred = [connected ? state.server?.port : undefined, USUAL_PORT];
  for (let lastTry = false; ; lastTry = true) {
    const port = await freePort(lastTry ? [] : preferred);
    if (ui) state.uiPort = await freePort([state.uiPort]);
    const uiFlags = ui ? ['--ui-ip', HOST, '--ui-port', String(state.uiPort)] : ['--headless'];
    const flags = ['--db-filename', database, '--sqlite-pragma', 'journal_mode=WAL', ...uiFlags];
    const server = { ...(await launch(project, binary, port, flags)), port, ui, binary };
    state.server = server;
    await save();
    try {
      await untilLogged(server, serverLog, LISTENING, 'The embedded Temporal server');
      return server;
    } catch (thrown) {
      // Another project may have taken the port between our look and the server's start.
      if (lastTry) throw thrown;
    }
  }
}

/** A server of its own sets the retention: a running one would apply its cached 24 hours to the first runs. */
async function createDatabase(project: Project, binary: string): Promise<void> {
  const { database, serverLog } = pathsOf(project);
  const draft = `${database}.${process.pid}`;
  await removeDrafts(project);
  const port = await freePort([]);
  const server = await launch(project, binary, port, ['--db-filename', draft, '--headless']);
  // It is in no state file, so nobody else could stop it.
  tieToThisProcess(server.pid);
  try {
    await untilLogged(server, serverLog, LISTENING, 'The embedded Temporal server');
    await temporal({ binary, port }, ['operator', 'namespace', 'update', '--retention', RETENTION]);
    await stop(server, 0);
    // A journal belongs to the file that it was written for.
    for (const suffix of ['-wal', '-shm', '-journal']) await rm(database + suffix, { force: true });
    if (existsSync(`${draft}-journal`)) await rename(`${draft}-journal`, `${database}-journal`);
    await rename(draft, database);
  } finally {
    await stop(server, 0);
    untie(server.pid);
    await removeDrafts(project);
  }
}

/** Also those of a first start that was interrupted. */
async function removeDrafts(project: Project): Promise<void> {
  const { folder, database } = pathsOf(project);
  const isDraft = (name: string): boolean =>
    name.replace(/\.\d+(-journal|-wal|-shm)?$/, '.PID') === `${basename(database)}.PID`;
  for (const name of (await readdir(folder)).filter(isDraft)) await rm(join(folder, name), { force: true });
}

function launch(project: Project, binary: string, port: number, flags: string[]): Promise<ProcessId> {
  const { folder, serverLog } = pathsOf(project);
  const where = ['--ip', HOST, '--port', String(port), '--log-level', 'error'];
  return startDetached([binary, 'server', 'start-dev', ...where, ...flags, ...DEV_SERVER_FLAGS], {
    cwd: folder,
    env: withoutTemporalSettings(project.env),
    log: serverLog,
  });
}

/** Open runs, and those that closed after `since`. */
export async function countActiveRuns(server: Server, since = new Date()): Promise<number> {
  const query = `ExecutionStatus = "Running" OR CloseTime > "${since.toISOString()}"`;
  const reply: { count?: string } = JSON.parse(
    await temporal(server, ['workflow', 'count', '-q', query, '-o', 'json']),
  );
  return Number(reply.count ?? 0);
}

export async function hasSchedules(server: Server): Promise<boolean> {
  return (await temporal(server, ['schedule', 'list', '-o', 'jsonl'])).trim() !== '';
}

async function temporal({ binary, port }: Pick<Server, 'binary' | 'port'>, args: string[]): Promise<string> {
  const target = ['--address', `${HOST}:${port}`, '--namespace', 'default'];
  // A profile in the user's own Temporal settings could add TLS or an API key.
  const env = { ...withoutTemporalSettings(process.env), TEMPORAL_CONFIG_FILE: `${binary}.no-settings` };
  return (await promisify(execFile)(binary, [...args, ...target], { env, timeout: 60_000 })).stdout;
}

function withoutTemporalSettings(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('TEMPORAL_')));
}

async function freePort(preferred: (number | undefined)[]): Promise<number> {
  // Below the range from which outgoing connections take their ports, so that ours is still free after a restart.
  const random = Array.from({ length: 20 }, () => randomInt(20_000, 32_000));
  for (const port of [...preferred, ...random, 0]) {
    const free = port === undefined ? undefined : await tryPort(port);
    if (free !== undefined) return free;
  }
  throw new Error(`No port is free on ${HOST}.`);
}

/** Gives the port if it could be taken. Port 0 stands for any. */
export function tryPort(port: number): Promise<number | undefined> {
  return new Promise((resolve) => {
    const listener = createServer().once('error', () => resolve(undefined));
    listener.listen(port, HOST, () => {
      const address = listener.address();
      listener.close(() => resolve(typeof address === 'object' ? address?.port : undefined));
    });
  });
}
