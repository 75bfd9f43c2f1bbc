import fc from 'fast-check';
import { expect, test } from 'vitest';
import { extractJson } from '../../src/engine/structured/extract.js';
import { strictSchema } from '../../src/engine/structured/strict.js';
import { readJson } from '../../src/plan/json-text.js';
import { strictnessFault } from '../support/planning-script.js';

const seeded = { seed: 12, numRuns: 300 };
const objects = fc
  .dictionary(fc.string(), fc.jsonValue(), { minKeys: 1 })
  .map((value) => JSON.parse(JSON.stringify(value)));

test('any object is found whatever surrounds it, and a draft in thinking never is', () => {
  const surroundings = fc.constantFrom<(json: string, draft: string) => string>(
    (json) => `\`\`\`json\n${json}\n\`\`\``,
    (json) => `As in [1], here it is: ${json} Anything else?`,
    (json, draft) => `<think>Perhaps ${draft}</think>${json}`,
    (json, draft) => `Perhaps ${draft}\n</think>\n${json}`,
  );
  fc.assert(
    fc.property(objects, objects, surroundings, (value, draft, surround) => {
      expect(extractJson(surround(JSON.stringify(value), JSON.stringify(draft)))).toEqual(
        readJson(JSON.stringify(value)),
      );
    }),
    seeded,
  );
});

test('no part of a reply that was cut off is taken for the whole', () => {
  fc.assert(
    fc.property(objects, fc.nat(), (value, cut) => {
      const text = JSON.stringify({ tasks: [value, value] });
      expect(extractJson(text.slice(0, cut % text.length))).toBeUndefined();
    }),
    seeded,
  );
});

test('a schema is made strict, and the reply is turned back into what the original describes', () => {
  const { schema, restore } = strictSchema({
    type: 'object',
    properties: {
      count: { type: 'integer', minimum: 1 },
      note: { type: 'string', maxLength: 5 },
      extra: { type: 'object' },
      choice: { oneOf: [{ $ref: '#/$defs/named' }, { type: 'number' }] },
    },
    required: ['count', 'extra', 'choice'],
    $defs: { named: { type: 'object', properties: { name: { type: 'string' } } } },
  });
  expect(strictnessFault(schema)).toBeUndefined();
  expect(JSON.stringify(schema)).toContain('minimum 1.');
  expect(restore({ count: 2, note: null, extra: '{"a":[1]}', choice: { name: null } })).toEqual({
    count: 2,
    extra: { a: [1] },
    choice: {},
  });
});

test('a list at the root is wrapped, and a schema that contains itself ends', () => {
  expect(strictSchema({ type: 'array', items: { type: 'string' } }).restore({ value: ['a'] })).toEqual(['a']);
  const tree = { type: 'object', properties: { children: { type: 'array', items: { $ref: '#' } } } };
  expect(strictnessFault(strictSchema(tree).schema)).toBeUndefined();
});

test('keeps the text in a list of anything, whether or not the model wrote its items as JSON text', () => {
  const { restore } = strictSchema({ type: 'array' });
  const meant = ['3.10', 'null', '[1]', 2, { a: 1 }];
  expect(restore({ value: meant.map((item) => JSON.stringify(item)) })).toEqual(meant);
  expect(restore({ value: meant })).toEqual(meant);
});
