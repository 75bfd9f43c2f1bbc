import { existsSync } from 'node:fs';
import { appendFile, mkdir, readFile, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { sha256 } from '../plan/hash.js';

const HOME = '.planwright';

/** The folder that holds a project's state. */
export function homeOf(workspace: string, env: NodeJS.ProcessEnv): string {
  return resolve(workspace, env['PLANWRIGHT_HOME'] || HOME);
}

/** Outside the project, where its test runner, linter and file watcher do not look. */
export function worktreesOf(workspace: string, env: NodeJS.ProcessEnv): string {
  const state = env['XDG_STATE_HOME'] || join(env['HOME'] || homedir(), '.local', 'state');
  return resolve(state, 'planwright', 'worktrees', `${basename(workspace)}-${sha256(workspace).slice(0, 8)}`);
}

/** What is downloaded once for all of a user's projects. */
export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return join(env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'planwright');
}

/** Creates the folder, for its owner alone, and hides it from git unless it may hold the user's own files too. */
export async function createHome(home: string): Promise<void> {
  const created = await mkdir(home, { recursive: true, mode: 0o700 });
  const ignore = join(home, '.gitignore');
  if ((created || basename(home) === HOME) && !existsSync(ignore)) await writeFile(ignore, '*\n');
}

/** The servers on which this project's workers have run, and so whose runs may need its stored values. */
export async function serversOf(home: string): Promise<{ file: string; names: string[] }> {
  const file = join(home, 'servers.txt');
  const text = existsSync(file) ? await readFile(file, 'utf8') : '';
  return { file, names: [...new Set(text.split(/\r?\n/).filter(Boolean))] };
}

export async function recordServer(home: string, name: string): Promise<void> {
  const { file, names } = await serversOf(home);
  if (names.includes(name)) return;
  await createHome(home);
  await appendFile(file, `${name}\n`);
}
