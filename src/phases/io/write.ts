// Writes planning files without losing what a user put in them.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import { readBytes, toPosix, writeAtomically } from '../../adapters/files.js';
import { createHome } from '../../adapters/home.js';
import { withLock } from '../../adapters/lock.js';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';
import { readText } from './folder.js';

export interface Change {
  /** From the planning folder. */
  path: string;
  content: string;
  /** The hash of the text that it was made from: null if there was no file, absent if any text may be replaced. */
  replaces?: string | null;
}

export type Written = {
  /** From the workspace. */
  written: string[];
  /** The folder that holds the replaced files, byte for byte. */
  backup: string | null;
};

/** Writes nothing unless every file is as it was read, or is already as it should be. */
export async function writeChanges(services: Services, dir: string, changes: Change[]): Promise<Written> {
  await createHome(services.home);
  const shown = (path: string): string => toPosix(join(dir, path));
  return withLock(join(services.home, 'planning-lock'), async () => {
    const files = await Promise.all(
      changes.map(async (change) => {
        const real = await resolveInside(services, join(dir, change.path), 'write');
        return { ...change, real, before: existsSync(real) ? readText(real) : undefined };
      }),
    );
    const due = files.filter(({ before, content }) => before !== content);
    const edited = due.filter(
      ({ before, replaces }) => replaces !== undefined && replaces !== (before === undefined ? null : sha256(before)),
    );
    if (edited.length > 0) {
      throw new PlanwrightError(
        'edited-meanwhile',
        `${edited.map(({ path }) => shown(path)).join(', ')} changed since it was read, so nothing was written.`,
        {
          hint: 'Your edit is kept. Run the command again, and it starts from there.',
        },
      );
    }
    const replaced = due.filter(({ before }) => before !== undefined);
    const texts = replaced.map(({ path, before }) => ({ path, before }));
    const backup = join(services.home, 'replaced', sha256(JSON.stringify(texts)).slice(0, 12));
    for (const { path, real } of replaced) await writeAtomically(join(backup, path), await readBytes(real));
    for (const { real, content } of due) await writeAtomically(real, content);
    return {
      written: changes.map(({ path }) => shown(path)),
      backup: replaced.length > 0 ? toPosix(relative(services.workspace, backup)) : null,
    };
  });
}
