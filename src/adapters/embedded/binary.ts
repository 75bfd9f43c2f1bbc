// Finds the `temporal` program, or gets it from its makers or from conda-forge.
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { cacheFolder } from '../home.js';
import { withLock } from '../lock.js';

const EXTENSION = process.platform === 'win32' ? '.exe' : '';
const CONDA_PROGRAMS = ['micromamba', 'mamba', 'conda'];

export const HOW_TO_GET_TEMPORAL =
  'Install the Temporal CLI (https://docs.temporal.io/cli) on PATH, or set PLANWRIGHT_TEMPORAL_BIN to its path, ' +
  'or set TEMPORAL_ADDRESS to use a server that is already running.';

/** Looks at the setting, PATH and the per-user cache, in that order, and installs nothing. */
export function findTemporal(env: NodeJS.ProcessEnv): string | undefined {
  const setting = env['PLANWRIGHT_TEMPORAL_BIN'];
  if (!setting) return onPath('temporal', env) ?? Object.values(cachedPaths(env)).find(isProgram);
  if (isProgram(setting)) return resolve(setting);
  throw new PlanwrightError('bad-connection-setting', `PLANWRIGHT_TEMPORAL_BIN is not a program: ${setting}`, {
    hint: 'Set it to the path of the `temporal` program, or unset it to have one found or fetched.',
  });
}

export async function ensureTemporal(env: NodeJS.ProcessEnv, say: (news: string) => void): Promise<string> {
  const found = findTemporal(env);
  if (found) return found;
  await mkdir(cacheFolder(env), { recursive: true });
  return withLock(join(cacheFolder(env), 'lock'), async () => findTemporal(env) ?? install(env, say));
}

async function install(env: NodeJS.ProcessEnv, say: (news: string) => void): Promise<string> {
  const paths = cachedPaths(env);
  const failures: string[] = [];
  const conda = CONDA_PROGRAMS.map((name) => onPath(name, env)).find(Boolean);
  if (conda) {
    say(`Installing the Temporal CLI from conda-forge into ${cacheFolder(env)} (once)...`);
    const failure = await installFromCondaForge(conda, join(cacheFolder(env), 'conda'), env);
    if (failure === undefined) return paths.conda;
    failures.push(`conda-forge: ${failure}`);
  }
  say(`Downloading the Temporal CLI into ${cacheFolder(env)} (once)...`);
  const { downloadTemporal } = await import('./download.js');
  try {
    await downloadTemporal(paths.downloaded, env);
    return paths.downloaded;
  } catch (cause) {
    const reasons = [...failures, messageOf(cause)].join('; ');
    throw new PlanwrightError('no-temporal', `The Temporal CLI is not installed and could not be fetched: ${reasons}`, {
      hint: HOW_TO_GET_TEMPORAL,
      cause,
    });
  }
}

/** Gives the reason when it fails. */
async function installFromCondaForge(
  conda: string,
  prefix: string,
  env: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  const { execa } = await import('execa');
  await rm(prefix, { recursive: true, force: true });
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '-c', 'conda-forge', 'temporalio-cli'];
  const result = await execa(conda, args, { env, extendEnv: false, reject: false, stdin: 'ignore' });
  if (!result.failed && isProgram(cachedPaths(env).conda)) return undefined;
  await rm(prefix, { recursive: true, force: true });
  return result.stderr.trim().split('\n').at(-1) || 'nothing was installed';
}

function cachedPaths(env: NodeJS.ProcessEnv): { downloaded: string; conda: string } {
  const name = `temporal${EXTENSION}`;
  return { downloaded: join(cacheFolder(env), name), conda: join(cacheFolder(env), 'conda', 'bin', name) };
}

export function onPath(name: string, env: NodeJS.ProcessEnv): string | undefined {
  // npm puts its packages' programs on PATH, and the Temporal CLI's makers publish none there.
  const folders = (env['PATH'] ?? '').split(delimiter).filter((folder) => folder && !folder.includes('node_modules'));
  return folders.map((folder) => resolve(folder, name + EXTENSION)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
