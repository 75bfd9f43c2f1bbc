import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { ROOT } from '../../scripts/compile.js';
import { DEFINITIONS } from '../../src/plan/task-types/index.js';

test('the compiler refuses a definition that forgets its cost, denial or text rules, and an unlisted code', async () => {
  const folder = join(ROOT, 'test/fixtures/compiler');
  const { stdout } = await execa('tsc', ['--pretty', 'false'], { cwd: folder, preferLocal: true, reject: false });
  const errors = stdout.split(/\n(?=\S)/);
  const expected = readFileSync(join(folder, 'forgetful.ts'), 'utf8')
    .split('\n')
    .flatMap((line, index) => {
      const [, reason] = line.split('// refused for ');
      return reason ? expect.stringMatching(new RegExp(`^forgetful\\.ts\\(${index + 1},[^]*${reason}`)) : [];
    });
  expect(expected).toHaveLength(6);
  expect(errors).toEqual(expected);
}, 120_000);

test('sql is named in at most five source files', () => {
  const inFolders = ['src', 'workflows', 'activities', 'operations', 'cli'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)),
  );
  const naming = [...readdirSync(ROOT), ...inFolders].filter(
    (file) => file.endsWith('.ts') && /\bsql\b/i.test(readFileSync(join(ROOT, file), 'utf8')),
  );
  expect(naming).toContain(join('src/plan/task-types/database.ts'));
  expect(naming.length, naming.join(', ')).toBeLessThanOrEqual(5);
});

test('a definition names only inputs that it has', () => {
  for (const { name, inputs, text, payload = [], synonyms = {} } of DEFINITIONS) {
    const { code, secrets, prose = [], commandLine, subPlan, jsonSchema } = text;
    const named = [
      ...(code === 'none' ? [] : [code.input]),
      ...(secrets === 'all' ? [] : secrets),
      ...[commandLine, subPlan, jsonSchema].filter((input) => input !== undefined),
      ...prose,
      ...payload,
      ...Object.keys(synonyms),
    ];
    expect(inputs instanceof z.ZodObject ? Object.keys(inputs.shape) : [], name).toEqual(expect.arrayContaining(named));
  }
});
