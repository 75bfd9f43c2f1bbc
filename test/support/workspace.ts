import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export type Files = Record<string, string | Uint8Array>;

/** A temporary folder that holds these files. */
export async function createWorkspace(files: Files = {}) {
  const dir = await realpath(await mkdtemp(join(tmpdir(), 'planwright-test-')));
  const path = (name: string) => join(dir, name);
  async function write(name: string, content: string | Uint8Array) {
    await mkdir(dirname(path(name)), { recursive: true });
    await writeFile(path(name), content);
  }
  for (const [name, content] of Object.entries(files)) await write(name, content);
  const read = (name: string) => readFile(path(name), 'utf8');
  return { dir, path, write, read, remove: () => rm(dir, { recursive: true, force: true, maxRetries: 3 }) };
}
