// What must be readable for installed programs to run: the system's folders, and tool chains wherever PATH has them.
import { accessSync, constants, readdirSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { contains, realOf } from '../workspace.js';
import { foldersAbove, isFile, statOf } from './mounts.js';
import type { Project } from './view.js';

export const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/opt', '/sys', '/nix', '/snap'];

/** Never the whole of `~/.local` or `~/.cargo`, which hold keys too. */
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'include', 'pyvenv.cfg', 'ssl', 'Cellar', 'opt', 'tools', 'global'];
/** Where programs on PATH are only links or launchers. */
const IN_HOME = [
  '.rustup',
  '.tool-versions',
  '.cache/node/corepack',
  '.local/pipx/venvs',
  '.local/share/claude/versions',
  '.local/share/mise/installs',
  '.local/share/pipx/venvs',
  '.local/share/uv/python',
  '.local/share/uv/tools',
];
const SCRIPT = /\.(?:[cm]?[jt]s|py|rb|sh|php|pl|jar)$/;

export function foldersOn(path = ''): string[] {
  return path.split(delimiter).flatMap((folder) => (isAbsolute(folder) ? resolve(folder) : []));
}

/** The worker's PATH, without the folders in which a contained program could have left a program of its own. */
export function trustedPath({ workspace, env, config }: Project): string {
  const writable = [workspace, ...(config.sandbox?.write ?? [])].filter((folder) => folder !== sep);
  const untrusted = writable.flatMap((folder) => [folder, realOf(folder) ?? folder]);
  return foldersOn(env['PATH'] ?? process.env['PATH'])
    .filter((folder) => !untrusted.some((each) => contains(each, folder)))
    .join(delimiter);
}

let privateFiles: string[] | undefined;

/** What only some may read in `/etc`, such as a service's environment. The sandbox's user is still the worker's. */
export function privateSystemFiles(): string[] {
  function within(folder: string): string[] {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (!(entry.isFile() || entry.isDirectory()) || !isReadable(path)) return [];
      if (((statOf(path)?.mode ?? 0) & constants.S_IROTH) === 0) return [path];
      return entry.isDirectory() ? within(path) : [];
    });
  }
  privateFiles ??= within('/etc');
  return privateFiles;
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function installationOf(folder: string): string[] {
  const parent = dirname(folder);
  // The shims of pyenv, rbenv and asdf call their manager, and those of npm lead into its packages.
  if (['shims', '.bin'].includes(basename(folder))) return [folder, parent];
  return basename(folder) === 'bin' ? [folder, ...BESIDE_BIN.map((name) => join(parent, name))] : [folder];
}

export function toolChains(path: string | undefined, home: string): string[] {
  const folders = new Set([...foldersOn(path), dirname(process.execPath)]);
  return [...[...folders].flatMap(installationOf), ...IN_HOME.map((name) => join(home, name))];
}

/** The program and the scripts that a command names. */
export function filesNamedBy([program = '', ...args]: string[], cwd: string, path: string | undefined): string[] {
  const places = program.includes('/') ? [resolve(cwd, program)] : foldersOn(path).map((it) => join(it, program));
  const scripts = args.filter((argument) => SCRIPT.test(argument)).map((script) => resolve(cwd, script));
  return [...places.filter(isFile).slice(0, 1), ...scripts.filter(isFile)];
}

/** A file, with its neighbours and the packages that Node would find from it. */
export function codeAround(file: string, real: string): string[] {
  const packages = foldersAbove(real).flatMap((folder) => [join(folder, 'node_modules'), join(folder, 'package.json')]);
  return [...packages, ...installationOf(dirname(file)), ...installationOf(dirname(real)), file];
}
