// Takes back what a program did to paths that no mount could hold: those that were missing, and links.
import { readlinkSync } from 'node:fs';
import { rename, symlink } from 'node:fs/promises';
import { exists } from './mounts.js';

/** A link's target, '' for anything else, and undefined for nothing. */
function stateOf(path: string): string | undefined {
  if (!exists(path)) return undefined;
  try {
    return readlinkSync(path);
  } catch {
    return '';
  }
}

/** Gives a function that puts the paths back as they are now, and says what it had to do. */
export function guard(paths: string[]): () => Promise<string[]> {
  const before = new Map(paths.map((path) => [path, stateOf(path)]));
  return async () => {
    const changed = [...before].filter(([path, state]) => stateOf(path) !== state);
    for (const [path, target] of changed) {
      // Renamed and not removed, in case it was the user who made it just then.
      await rename(path, `${path}.refused-${Date.now()}`).catch(() => undefined);
      if (target) await symlink(target, path).catch(() => undefined);
    }
    return changed.map(
      ([path]) => `The sandbox took back a change to ${path}, which steers the worker or git. No setting allows that.`,
    );
  };
}
