import { expect, it } from 'vitest';
import { checkJsonSchema } from '../../src/engine/validator/index.js';
import { readJson } from '../../src/plan/json-text.js';

const DRAFT_4 = { $schema: 'http://json-schema.org/draft-04/schema#', id: 'http://example.com/price' };

it.each([
  [{ multipleOf: 0.01 }, [19.99, 0.07, 1e21, -4.35, 0], [19.995, 1e-9]],
  [{ items: { multipleOf: 2 } }, [readJson('[7615917337495251232]')], [readJson('[7615917337495251231]')]],
  [
    { uniqueItems: true },
    [readJson('[7615917337495251231, 7615917337495251232]'), [1, '1']],
    [
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
    ],
  ],
  [{ maximum: '9223372036854775807' }, [readJson('9223372036854775807')], [1e19]],
  [{ ...DRAFT_4, minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false }, [1, 5], [0, 6]],
  [{ items: { maximum: 5, exclusiveMaximum: true } }, [[4]], [[5]]],
  [{ pattern: String.raw`^\d{3}\-\d{4}$` }, ['555-0100'], ['5550100', '555-0100\n']],
  [{ pattern: String.raw`^(?!0)\d\-\d$` }, ['1-2'], ['0-2']],
  [{ pattern: String.raw`^(\p{Letter})\1$` }, ['éé'], ['éa']],
  [{ pattern: String.raw`^\S\s[\s.].$` }, ['a\u00a0\u3000😀', 'a .b'], ['\u00a0  a', 'a  \r', 'a bb']],
  [{ pattern: '^.{1,2000}$' }, ['a'], ['']],
  [{ pattern: '^(a+)+$' }, ['aaa'], [`${'a'.repeat(5000)}!`]],
  [{ patternProperties: { '^(a+)+$': false, '^b': false } }, [{ [`${'a'.repeat(5000)}!`]: 1 }], [{ aa: 1 }, { b: 1 }]],
])('checks against %j', (schema, fitting, unfitting) => {
  for (const value of fitting) expect(checkJsonSchema(schema, value)).toEqual([]);
  for (const value of unfitting) expect(checkJsonSchema(schema, value)[0]).toMatch(/must|boolean schema/);
});

it('gives up on a pattern that backtracks without end, and goes on working', () => {
  const schema = { pattern: '^(?=a)(a+)+$' };
  expect(checkJsonSchema(schema, `${'a'.repeat(100)}!`)).toEqual([expect.stringContaining('limit of 3 seconds')]);
  expect(checkJsonSchema(schema, 'aaa')).toEqual([]);
});

it('refuses a pattern that is none', () => {
  expect(checkJsonSchema({ pattern: '(' }, 'a')).toEqual([expect.stringContaining('the schema is not valid')]);
});
