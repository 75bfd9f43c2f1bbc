// A project, to be read and never written, inside the same bounds as the file tools and with secrets removed.
import { stat } from 'node:fs/promises';
import { decodeText } from '../../sources/document/index.js';
import type { Repository } from '../repository.js';
import { readBytes } from '../../adapters/files.js';
import { KEY_FILE, projectFiles } from '../../adapters/project-files.js';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';

const LARGEST_FILE = 512 * 1024;
const GENERATED =
  /(?:^|\/)(?:node_modules|vendor|dist|target|coverage|__pycache__|\.?venv)\/|\.(?:lock|map|min\.js)$|-lock\.(?:json|yaml)$/;

export function openRepository(services: Services, folder = services.workspace, signal?: AbortSignal): Repository {
  const project = { workspace: folder, config: services.config, env: services.env };
  let listing: Promise<string[]> | undefined;
  return {
    files() {
      listing ??= projectFiles(project, signal).then((all) => all.filter((path) => !GENERATED.test(path)));
      return listing;
    },
    async lines(path) {
      signal?.throwIfAborted();
      try {
        const real = await resolveInside(project, path, 'read');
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
