// The manual's reference is made from the code's own tables. `npx vitest run test/unit/reference.test.ts --update` rewrites it.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format } from 'oxfmt';
import { expect, test } from 'vitest';
import { LIMITS } from '../../src/plan/limits.js';
import { codes } from '../support/reference/codes.js';
import { commands } from '../support/reference/commands.js';
import { fields } from '../support/reference/fields.js';
import { LIMITED, limits } from '../support/reference/limits.js';
import { routes, tools } from '../support/reference/operations.js';
import { settings } from '../support/reference/settings.js';

const PARTS = { cli: commands, configuration: settings, errors: codes, fields, limits, mcp: tools, server: routes };
const GENERATED = /(?<=<!-- generated -->\n)[^]*(?=<!-- \/generated -->)/;

const pathOf = (name: string) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const style = JSON.parse(readFileSync(pathOf('.oxfmtrc.json'), 'utf8'));

test.each(Object.entries(PARTS))('the generated part of %s.md is up to date', async (name, make) => {
  const path = pathOf(`docs/${name}.md`);
  const page = readFileSync(path, 'utf8');
  expect(page).toMatch(GENERATED);
  const made = page.replace(GENERATED, () => `\n${make()}\n\n`);
  await expect((await format(path, made, style)).code).toMatchFileSnapshot(path);
});

test('every limit has its line', () => {
  expect(Object.keys(LIMITED).toSorted()).toEqual(Object.keys(LIMITS).toSorted());
});
