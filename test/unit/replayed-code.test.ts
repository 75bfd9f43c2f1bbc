// What the workflows import is replayed from history, so a file joins this list only on purpose.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, it } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');

it('replays these files, and no library but the Temporal SDK', async () => {
  const reached = new Set(['workflows/index.ts', 'workflows/interceptors.ts']);
  const libraries = new Set<string>();
  for (const file of reached) {
    const source = readFileSync(join(ROOT, file), 'utf8');
    const imports = source.matchAll(/^(?:import|export) (?!type )(?:[^;']*? from )?'([^']+)';/gm);
    for (const [, name] of imports) {
      if (name.startsWith('.')) reached.add(posix.join(posix.dirname(file), name).replace(/\.js$/, '.ts'));
      else libraries.add(name);
    }
  }
  expect([...libraries].filter((name) => !/^@temporalio\/(workflow|common)\b/.test(name))).toEqual([]);
  const outside = [...reached].filter((file) => !file.startsWith('workflows/')).toSorted();
  await expect(`${outside.join('\n')}\n`).toMatchFileSnapshot('../fixtures/replayed-files.txt');
});
