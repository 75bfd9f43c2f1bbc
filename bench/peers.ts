import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

const FOLDER = new URL('peers/', import.meta.url);

/** Imports a module from peers/, after installing that folder's own packages if need be. */
export async function loadPeer<T>(name: string): Promise<T> {
  if (!existsSync(new URL('node_modules/.package-lock.json', FOLDER))) {
    console.error('Installing the peers into bench/peers.');
    await execa('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: fileURLToPath(FOLDER) });
  }
  return (await import(new URL(`${name}.js`, FOLDER).href)) as T;
}
