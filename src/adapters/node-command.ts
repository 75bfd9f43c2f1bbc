import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

/** The command line that runs one of our own modules, compiled or not. `path` has no extension, and is taken from `base`. */
export function nodeCommand(path: string, base: string): [string, ...string[]] {
  const extension = extname(base);
  const file = fileURLToPath(new URL(path + extension, base));
  if (extension === '.js') return [process.execPath, file];
  return [process.execPath, '--import', pathToFileURL(createRequire(base).resolve('tsx')).href, file];
}
