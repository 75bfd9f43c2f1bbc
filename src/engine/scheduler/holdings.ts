import type { Claims } from './state.js';

/** The folders that contain a normalised path, ending with the workspace, which is the empty path. */
export function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let cut = path.lastIndexOf('/'); cut > 0; cut = path.lastIndexOf('/', cut - 1)) folders.push(path.slice(0, cut));
  return path === '' ? folders : [...folders, ''];
}

function add(counts: Map<string, number>, key: string, amount: number): void {
  const total = (counts.get(key) ?? 0) + amount;
  if (total > 1e-9) counts.set(key, total);
  else counts.delete(key);
}

/** The resources and files that running tasks hold. */
export class Holdings {
  readonly #units = new Map<string, number>();
  readonly #paths = new Map<string, number>();
  readonly #pathsBelow = new Map<string, number>();

  change({ uses, files }: Claims, sign: 1 | -1): void {
    for (const [name, amount] of uses) add(this.#units, name, sign * amount);
    for (const path of files) {
      add(this.#paths, path, sign);
      for (const folder of foldersOf(path)) add(this.#pathsBelow, folder, sign);
    }
  }

  used(resource: string): number {
    return this.#units.get(resource) ?? 0;
  }

  /** The path whose release, or the release of something inside it, a claim on `path` must wait for. */
  conflict(path: string): string | undefined {
    if (this.#paths.has(path) || this.#pathsBelow.has(path)) return path;
    return foldersOf(path).find((folder) => this.#paths.has(folder));
  }
}
