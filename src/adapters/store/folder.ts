import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { createHome } from '../home.js';
import { codeOf } from '../system-error.js';
import { type Backend, BLOB_NAME } from './backend.js';

async function syncFolder(path: string): Promise<void> {
  // Not every system can: there the rename is as durable as it gets.
  const handle = await open(path).catch(() => undefined);
  await handle?.sync().catch(() => undefined);
  await handle?.close();
}

export function folderBackend(folder: string, home: string): Backend {
  const pathOf = (blob: string): string => join(folder, blob.slice(0, 2), blob);
  const fail = (cause: unknown): never => {
    const full = ['ENOSPC', 'EDQUOT'].includes(codeOf(cause));
    throw new PlanwrightError(
      full ? 'store-full' : 'store-unavailable',
      `The store ${folder} failed: ${messageOf(cause)}`,
      {
        hint: full
          ? 'Free some space; `planwright gc` removes what no run needs.'
          : 'Check that the worker can read and write it.',
        retryable: true,
        cause,
      },
    );
  };
  const unlessMissing = (cause: unknown): undefined => (codeOf(cause) === 'ENOENT' ? undefined : fail(cause));

  return {
    read: (blob) => readFile(pathOf(blob)).catch(unlessMissing),

    async write(blob, content) {
      const path = pathOf(blob);
      const temporary = `${path}.${randomUUID()}.tmp`;
      try {
        const made = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
        if (made && folder.startsWith(home + sep)) await createHome(home);
        await writeFile(temporary, content, { flush: true });
        await rename(temporary, path);
        await syncFolder(dirname(path));
      } catch (cause) {
        await rm(temporary, { force: true }).catch(() => undefined);
        fail(cause);
      }
    },

    async *list() {
      const shards = ((await readdir(folder).catch(unlessMissing)) ?? []).filter((name) => /^[\da-f]{2}$/.test(name));
      const listings = await Promise.all(shards.map((shard) => readdir(join(folder, shard)).catch(unlessMissing)));
      for (const blob of listings.flatMap((names) => names ?? [])) {
        const stats = BLOB_NAME.test(blob) && (await stat(pathOf(blob)).catch(unlessMissing));
        if (stats) yield { blob, bytes: stats.size, modifiedAt: stats.mtimeMs };
      }
    },

    delete: (blob) => rm(pathOf(blob), { force: true }).catch(fail),
  };
}
