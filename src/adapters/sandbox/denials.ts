// The kernel does not tell of what it refuses. This reads a program's complaints, and names the setting that would help.
import { dirname, relative, resolve } from 'node:path';
import { hostList } from '../../engine/hosts.js';
import { homeFolder, type SandboxConfig } from '../config/containment.js';
import { contains, realOf } from '../workspace.js';
import { foldersAbove, isFolder, type Mounts } from './mounts.js';
import { type Reach, refusalOf } from './reach.js';
import type { Project } from './view.js';

const MOST_DENIALS = 3;
const LONGEST_LINE = 1000;
const WRITING = /read-only file system|resource busy|EROFS|EBUSY|cannot create/i;
const MAKING_FOLDER = /mkdir|create directory/i;
const READING = /permission denied|no such file|not found|cannot (?:find|open)|can't (?:cd|open)|EACCES|ENOENT/i;
const QUOTED = /['"‘`]([^'"’`]+)['"’`]/g;
const UNREACHED =
  /(?:EAI_AGAIN|ENOTFOUND|ECONNREFUSED|ENETUNREACH|resolve host(?:name)?:?|translate host name|connect to(?: host)?) "?([\w.-]+)"?(?:(?::| port )(\d+))?/gi;

export interface Scene {
  project: Project;
  settings: SandboxConfig;
  mounts: Mounts;
  reach: Reach;
  cwd: string;
}

function pathDenial({ project, settings, mounts }: Scene, named: string, line: string): string | undefined {
  const isWrite = WRITING.test(line);
  // These lead elsewhere for the worker than for the program.
  if (/^\/(?:dev|proc)\//.test(named)) return undefined;
  const existing = realOf(named);
  const path = existing ?? named;
  const { access, reason } = mounts.over(path);
  const parent = foldersAbove(path).find(isFolder);
  // A folder in /tmp that is not the sandbox's own is as much out of reach as any other.
  const isOutside = access === 'scratch' && parent !== undefined && mounts.over(dirname(parent)).access === 'scratch';
  const isRefused = isWrite
    ? (access !== 'write' && access !== 'scratch') || isOutside
    : existing !== undefined && !mounts.shows(path);
  if (!isRefused || (existing === undefined && parent === undefined)) return undefined;
  if (reason) return `The sandbox refused ${path}, which ${reason}. No setting allows that.`;
  const [folder, home] = [dirname(project.config.file), homeFolder(project.env)];
  const written = (each: string): string => {
    if (contains(folder, each)) return `./${relative(folder, each)}`;
    return contains(home, each) ? `~/${relative(home, each)}` : each;
  };
  const key = isWrite ? 'write' : 'read';
  const paths = [...settings[key], existing ?? (MAKING_FOLDER.test(line) ? path : dirname(path))].map(written);
  const setting = `sandbox: { ${key}: [${paths.map((it) => (/^[\w./~-]+$/.test(it) ? it : `'${it}'`)).join(', ')}] }`;
  return `The sandbox refused to ${key} ${path}. To allow it, add "${setting}" to planwright.config.yaml.`;
}

function pathsIn(line: string): string[] {
  const quoted = [...line.matchAll(QUOTED)].map(([, text = '']) => text);
  const bare = line.split(/\s+/).map((word) => word.replace(/[:,]$/, ''));
  // In `cat: /a b/c: No such file`, the path is all that stands between the colons.
  const between = line.split(': ').map((part) => part.replace(/^cannot \w+ /, ''));
  const spaced = between.filter((part) => /^\.{0,2}\/.* /.test(part));
  const whole = [...quoted, ...spaced];
  return whole.some((it) => it.includes('/'))
    ? whole
    : [...whole, ...bare.slice(1).filter((word) => /^[^'"]*[./]\w/.test(word))];
}

/** Python, among others, does not say what it tried to reach. */
function unnamedHost(output: string, { listed }: Reach): string | undefined {
  const add = (host: string): string =>
    `"sandbox: { hosts: ${hostList([...listed, host])} }" to planwright.config.yaml`;
  if (/connection refused/i.test(output))
    return `In the sandbox, localhost is the program's own. To reach a port of this machine, add ${add('localhost:PORT')}.`;
  if (/failure in name resolution|network is unreachable/i.test(output))
    return `The sandbox reaches only listed hosts, through the proxy in HTTPS_PROXY. To list one, add ${add('HOST')}.`;
  return undefined;
}

export function denialsIn(output: string, scene: Scene): string[] {
  const lines = output.split('\n').filter((line) => line.length <= LONGEST_LINE);
  const paths = lines
    .filter((line) => WRITING.test(line) || READING.test(line))
    .slice(-20)
    .flatMap((line) => pathsIn(line).map((path) => pathDenial(scene, resolve(scene.cwd, path), line)));
  const hosts = [...lines.join('\n').matchAll(UNREACHED)].map(([, name, port]) => {
    const address = `http://${name}${port ? `:${port}` : ''}`;
    if (!URL.canParse(address) || !/\.|^localhost$/.test(name ?? '')) return undefined;
    const url = new URL(address);
    const direct = `The sandbox reaches ${url.host} only through the proxy in HTTPS_PROXY, which the program did not use.`;
    return refusalOf(scene.reach, url) ?? (port ? undefined : direct);
  });
  const unnamed = hosts.length === 0 ? unnamedHost(lines.join('\n'), scene.reach) : undefined;
  return [...new Set([...paths, ...hosts, unnamed].filter((denial) => denial !== undefined))].slice(0, MOST_DENIALS);
}
