// The linter's own rules, tried on a copy of its configuration: they must refuse what they are there to refuse.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { createWorkspace } from '../support/workspace.js';

const ROOT = join(import.meta.dirname, '../..');
const LAYERS = 'planwright(layers)';
const IMPURE = 'eslint(no-restricted-imports)';

const CASES: [file: string, code: string, refusedBy?: string][] = [
  ['src/phases/down.ts', "export * from '../engine/catalog.js';"],
  ['src/engine/up.ts', "export * from '../phases/ids.js';", LAYERS],
  ['src/engine/type.ts', "import type { A } from '../run/paging.js';\nexport type B = A;", LAYERS],
  ['src/engine/inline-type.ts', "export type B = import('../run/paging.js').A;", LAYERS],
  ['src/engine/graph/lazy.ts', "export const lazy = import('../planner/planner.js');", LAYERS],
  ['src/client/top.ts', "export * from '../../client.js';", LAYERS],
  ['src/new/unlisted.ts', "export * from '../plan/json.js';", LAYERS],
  ['cli/tests.ts', "export * from '../test/support/until.js';", LAYERS],
  ['src/phases/io/reads.ts', "export * from 'node:fs';"],
  ['src/phases/reads.ts', "export * from 'node:fs';", IMPURE],
  ['workflows/reads.ts', "export * from '../src/interview/io/work.js';", IMPURE],
  ['src/plan/statement.ts', 'export let a = 0;\na += 1;'],
  ['src/plan/hidden.ts', 'let a = 0;\nexport const b = (a += 1);', 'planwright(no-assignment-in-expression)'],
];

it('refuses imports against the order, I/O in a pure folder, and hidden assignments', async () => {
  const { options: _, ...config } = JSON.parse(readFileSync(join(ROOT, '.oxlintrc.json'), 'utf8'));
  const { dir, remove } = await createWorkspace({
    ...Object.fromEntries(CASES),
    '.oxlintrc.json': JSON.stringify(config),
    'scripts/lint-rules.mjs': readFileSync(join(ROOT, 'scripts/lint-rules.mjs')),
  });
  onTestFinished(remove);
  const { stdout } = await execa('oxlint', ['--format', 'json'], {
    cwd: dir,
    preferLocal: true,
    localDir: ROOT,
    reject: false,
  });
  const found = JSON.parse(stdout).diagnostics.map(({ filename, code }) => `${filename} ${code}`);
  expect(found.toSorted()).toEqual(CASES.flatMap(([file, , rule]) => (rule ? `${file} ${rule}` : [])).toSorted());
});
