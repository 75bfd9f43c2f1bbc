// What is known on disk about a project's embedded processes. It changes only under `withState`.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createHome, homeOf } from '../home.js';
import { withLock } from '../lock.js';
import { isRunning, type ProcessId } from '../process-id.js';
import type { Fingerprint } from './fingerprint.js';

export interface Project {
  workspace: string;
  env: NodeJS.ProcessEnv;
}

export interface State {
  /** Of the folder that this was saved in. A folder that is moved keeps it, and a copy has another. */
  inode?: string;
  server?: ProcessId & { port: number; ui: boolean; binary: string };
  /** Kept while the server is down, so that links to runs keep working. */
  uiPort?: number;
  keeper?: ProcessId;
  worker?: ProcessId & { port: number; taskQueue: string; fingerprint: Fingerprint };
  /** The API and the console: the one that `open` started, and the latest `serve`. */
  api?: ProcessId & { url: string; fingerprint: Fingerprint };
  apiInForeground?: ProcessId & { url: string };
  /** Background workers that were replaced and are finishing their tasks. */
  retired: ProcessId[];
  /** Connected programs, which keep the server up. One with a task queue is a worker of the user's own. */
  users: (ProcessId & { token: string; taskQueue?: string })[];
  usedAt: number;
  /** Task queues whose worker has tools that a background worker would lack, and so must not be stood in for. */
  reserved?: string[];
  /** The server was stopped on purpose, so a command that only watches leaves it so. */
  stopped?: boolean;
}

export type Paths = Record<'folder' | 'state' | 'database' | 'serverLog' | 'workerLog', string>;

export function pathsOf({ workspace, env }: Project): Paths {
  const home = homeOf(workspace, env);
  const folder = join(home, 'server');
  return {
    folder,
    state: join(folder, 'state.json'),
    database: join(folder, 'temporal.db'),
    serverLog: join(home, 'server.log'),
    workerLog: join(home, 'worker.log'),
  };
}

export function readState(project: Project): State {
  const { state: path, folder } = pathsOf(project);
  const inode = statSync(folder, { bigint: true, throwIfNoEntry: false })?.ino.toString();
  // A power cut can leave the file empty, and ends every process that it named.
  const saved: Partial<State> = JSON.parse((existsSync(path) && readFileSync(path, 'utf8')) || '{}');
  const { retired = [], users = [], usedAt = 0, reserved } = saved;
  // The processes that a copy names are the original's, and may still be running.
  if (saved.inode !== undefined && saved.inode !== inode) return { inode, retired: [], users: [], usedAt, reserved };
  return { ...saved, inode, retired: retired.filter(isRunning), users: users.filter(isRunning), usedAt };
}

/** Call `save` straight after starting a process: were this one killed, nobody else would know of it. */
export async function withState<T>(
  project: Project,
  change: (state: State, save: () => Promise<void>) => T | Promise<T>,
): Promise<T> {
  const paths = pathsOf(project);
  await createHome(homeOf(project.workspace, project.env));
  await mkdir(paths.folder, { recursive: true, mode: 0o700 });
  return withLock(join(paths.folder, 'lock'), async () => {
    const state = readState(project);
    const save = async (): Promise<void> => {
      await writeFile(`${paths.state}.new`, JSON.stringify(state, null, 2));
      await rename(`${paths.state}.new`, paths.state);
    };
    try {
      return await change(state, save);
    } finally {
      await save();
    }
  });
}
