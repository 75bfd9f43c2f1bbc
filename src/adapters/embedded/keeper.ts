// A small process that stops the embedded server and worker once nobody needs them. Its argument is the idle time.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning } from '../process-id.js';
import { stopAll } from './index.js';
import { countActiveRuns, hasSchedules, type Server, tryPort } from './server.js';
import { pathsOf, readState, type State, withState } from './state.js';

const idleMs = Number(process.argv[2]) * 1000;
const project = { workspace: process.cwd(), env: process.env };
let activeAt = Date.now();

/** A schedule starts nothing on a server that has stopped. */
async function hasWork(server: Server): Promise<boolean> {
  return (await countActiveRuns(server, new Date(Date.now() - idleMs))) > 0 || hasSchedules(server);
}

async function isUnneeded({ server, users, usedAt }: State): Promise<boolean> {
  if (!server) return true;
  const serving = isRunning(server);
  // The worker would poll whichever server took the port next, and run another project's tasks.
  if (!serving && (await tryPort(server.port)) === undefined) return true;
  if (users.length > 0 || Date.now() - Math.max(usedAt, activeAt) < idleMs) return false;
  if (!serving || !(await hasWork(server).catch(() => true))) return true;
  activeAt = Date.now();
  return false;
}

async function stopIfUnneeded(state: State): Promise<boolean> {
  if (!(await isUnneeded(state))) return false;
  await stopAll(state);
  return true;
}

async function keep(): Promise<void> {
  let state = readState(project);
  while (existsSync(pathsOf(project).state)) {
    state = readState(project);
    // A dead server's port is tried only under the lock: trying it takes it, perhaps just as the server is restarted.
    const mayStop = !isRunning(state.server) || (await isUnneeded(state));
    if (mayStop && (await withState(project, stopIfUnneeded))) return;
    await sleep(500);
  }
  // The project was deleted, and with it the only record of these processes.
  await stopAll(state);
}

await keep();
