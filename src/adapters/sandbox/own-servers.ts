// The Temporal server takes orders from whoever reaches it, so no list of hosts opens it to a contained program.
import { readdir, readFile, readlink } from 'node:fs/promises';
import { readState } from '../embedded/state.js';
import type { Project } from './view.js';

const LISTENING = '0A';

/** The dev server has a port for each of its services, and tells of none but the first. */
async function portsOf(pid: number): Promise<number[]> {
  const descriptors = await readdir(`/proc/${pid}/fd`).catch(() => []);
  const held = new Set(await Promise.all(descriptors.map((fd) => readlink(`/proc/${pid}/fd/${fd}`).catch(() => ''))));
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'utf8').catch(() => '')),
  );
  return tables
    .flatMap((table) => table.split('\n').map((line) => line.trim().split(/\s+/)))
    .filter((fields) => fields[3] === LISTENING && held.has(`socket:[${fields[9]}]`))
    .map((fields) => Number.parseInt(fields[1]?.split(':')[1] ?? '', 16));
}

/** `isLocal` says that the URL's host is this machine. */
export async function isTemporal(
  { workspace, env }: Project,
  url: URL,
  port: number,
  isLocal: boolean,
): Promise<boolean> {
  const address = `temporal://${env['TEMPORAL_ADDRESS']?.trim().toLowerCase()}`;
  const named = env['TEMPORAL_ADDRESS'] && URL.canParse(address) ? new URL(address) : undefined;
  if (named && Number(named.port || 7233) === port && (isLocal || named.hostname === url.hostname)) return true;
  if (!isLocal) return false;
  const { server, worker, uiPort } = readState({ workspace, env });
  return [server?.port, worker?.port, uiPort, ...(server ? await portsOf(server.pid) : [])].includes(port);
}
