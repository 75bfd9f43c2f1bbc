// The workspace, to be read and never written, inside the same bounds as the file tools and with secrets removed.
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { decodeText } from '../../sources/document/index.js';
import type { Repository } from '../repository.js';
import { readBytes } from '../../adapters/files.js';
import { Git } from '../../adapters/git.js';
import type { Services } from '../../adapters/services.js';
import { searchFiles } from '../../adapters/tools/search.js';
import { fenceOf, resolveInside } from '../../adapters/workspace.js';

const LARGEST_FILE = 512 * 1024;
const MOST_FILES = 50_000;
const GENERATED =
  /(?:^|\/)(?:node_modules|vendor|dist|target|coverage|__pycache__|\.?venv)\/|\.(?:lock|map|min\.js)$|-lock\.(?:json|yaml)$/;
const KEY_FILE = /\.(?:pem|key|p12|pfx)$|(?:^|\/)(?:id_(?:rsa|ed25519|ecdsa)|\.npmrc|\.netrc|\.pgpass)$/;

export function openRepository(services: Services, signal: AbortSignal): Repository {
  let listing: Promise<string[]> | undefined;

  async function list(): Promise<string[]> {
    const fence = await fenceOf(services);
    const tracked = await new Git(services.workspace, services.env).files().catch(() => []);
    const all = tracked.length > 0 ? tracked : (await searchFiles(services, { limit: MOST_FILES }, signal)).files;
    return all.filter(
      (path) => !GENERATED.test(path) && !KEY_FILE.test(path) && !fence.refusal(join(fence.root, path), 'read'),
    );
  }

  return {
    files() {
      listing ??= list();
      return listing;
    },
    async lines(path) {
      signal.throwIfAborted();
      try {
        const real = await resolveInside(services, path, 'read');
        if (KEY_FILE.test(real) || !(await stat(real)).isFile()) return undefined;
        const text = decodeText(await readBytes(real, LARGEST_FILE));
        return text.includes('\0')
          ? undefined
          : services
              .redact(text)
              .replace(/\r?\n$/, '')
              .split(/\r?\n/);
      } catch {
        return undefined;
      }
    },
  };
}
