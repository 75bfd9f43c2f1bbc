import { randomUUID } from 'node:crypto';
import { mkdir, open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, sep } from 'node:path';
import type { Code } from '../plan/codes.js';
import { messageOf } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';
import { LIMITS, tooLarge } from '../plan/limits.js';
import { codeOf } from './system-error.js';

const CAUSES: Record<string, [cause: string, hint: string]> = {
  ENOENT: ['it does not exist', 'Check the path.'],
  ENOTDIR: ['a part of its path is not a folder', 'Check the path.'],
  EISDIR: ['it is a folder', 'Name a file.'],
  EACCES: ['permission was denied', 'Check its owner and its mode.'],
  EROFS: ['the file system is read-only', 'Choose another place.'],
  ENOSPC: ['the disk is full', 'Free some space and try again.'],
};

function failure(code: Code, what: string, cause: unknown): PlanwrightError {
  if (cause instanceof PlanwrightError) return cause;
  const [why, hint] = CAUSES[codeOf(cause)] ?? [messageOf(cause)];
  return new PlanwrightError(code, `${what}: ${why}.`, { hint, cause });
}

/** Reads a file or a pipe, up to `limit` bytes. Fails with `file-not-found`, `unreadable-file` or `too-large`. */
export async function readBytes(path: string, limit: number = LIMITS.fileBytes): Promise<Buffer> {
  try {
    const file = await open(path);
    try {
      const stats = await file.stat();
      if (stats.size > limit) throw tooLarge(path, limit);
      if (stats.isFile()) return await file.readFile();
      const chunks: Buffer[] = [];
      let size = 0;
      for await (const chunk of file.createReadStream({ autoClose: false }) as AsyncIterable<Buffer>) {
        size += chunk.length;
        if (size > limit) throw tooLarge(path, limit);
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } finally {
      await file.close();
    }
  } catch (cause) {
    throw failure(codeOf(cause) === 'ENOENT' ? 'file-not-found' : 'unreadable-file', `Cannot read ${path}`, cause);
  }
}

/** Leaves the old content or the new, never a part. Makes missing folders, follows a link, and keeps the mode. */
export async function writeAtomically(path: string, content: string | Uint8Array): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const temporary = join(dirname(target), `.${basename(target).slice(0, 64)}.${randomUUID()}.tmp`);
  try {
    const existing = await stat(path).catch(() => undefined);
    // A pipe or a device, such as /dev/stdout, must not be replaced.
    if (existing && !existing.isFile()) return await writeFile(path, content);
    await mkdir(dirname(target), { recursive: true });
    await writeFile(temporary, content, { mode: existing?.mode, flush: true });
    await rename(temporary, target);
  } catch (cause) {
    await rm(temporary, { force: true }).catch(() => undefined);
    throw failure('unwritable-file', `Cannot write ${path}`, cause);
  }
}

export function toPosix(path: string): string {
  return path.replaceAll(sep, '/');
}
