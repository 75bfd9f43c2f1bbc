import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify, isRunning } from './process-id.js';
import { codeOf } from './system-error.js';

/**
 * The lock is a folder holding one file, named for its owner. Renaming onto a folder works only while that is absent
 * or empty, and a dead owner is removed by name, so two waiters can never both take over from it.
 */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const { pid, started } = identify(process.pid);
  const owner = `${pid}_${started}_${randomUUID()}`;
  while (!(await acquire(path, owner))) {
    await evictDeadOwners(path);
    await sleep(25);
  }
  try {
    return await work();
  } finally {
    await release(path, owner);
  }
}

async function acquire(path: string, owner: string): Promise<boolean> {
  const claim = `${path}.${owner}`;
  await mkdir(claim);
  await writeFile(join(claim, owner), '');
  try {
    await rename(claim, path);
    return true;
  } catch (thrown) {
    await rm(claim, { recursive: true });
    if (['ENOTEMPTY', 'EEXIST', 'EPERM'].includes(codeOf(thrown))) return false;
    throw thrown;
  }
}

async function evictDeadOwners(path: string): Promise<void> {
  for (const owner of await readdir(path).catch(() => [])) {
    const [pid, started = ''] = owner.split('_');
    if (!isRunning({ pid: Number(pid), started })) await release(path, owner);
  }
}

async function release(path: string, owner: string): Promise<void> {
  await rm(join(path, owner), { force: true });
  // Fails, rightly, when the next owner is already in.
  await rmdir(path).catch(() => {});
}
