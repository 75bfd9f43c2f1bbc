import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';

/** The command line that runs one of our own modules, compiled or not. `path` has no extension, and is taken from `base`. */
export function nodeCommand(path: string, base: string): [string, ...string[]] {
  const extension = extname(base);
  const file = fileURLToPath(new URL(path + extension, base));
  if (extension === '.js') return [process.execPath, file];
  return [process.execPath, '--import', pathToFileURL(createRequire(base).resolve('tsx')).href, file];
}

/** The same as a thread, in which `--import` does not load tsx. */
export function nodeThread(path: string, base: string, workerData: unknown): Worker {
  const extension = extname(base);
  const file = new URL(path + extension, base);
  if (extension === '.js') return new Worker(file, { workerData, execArgv: [] });
  const api = JSON.stringify(import.meta.resolve('tsx/esm/api'));
  const source = `import(${api}).then(({ tsImport }) => tsImport(${JSON.stringify(file)}, ${JSON.stringify(base)}))`;
  return new Worker(source, { workerData, execArgv: [], eval: true });
}
