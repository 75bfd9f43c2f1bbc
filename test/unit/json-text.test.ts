import { describe, expect, it } from 'vitest';
import { checkJsonSchema, fitLongs } from '../../src/engine/validator/index.js';
import { evaluate } from '../../src/plan/expressions/index.js';
import { packJson, readJson, unpackJson, writeJson } from '../../src/plan/json-text.js';
import { canonical } from '../../src/plan/json.js';
import { integerOf, withDigits } from '../../src/plan/long-integer.js';
import { readInputFile } from '../../src/sources/input-file.js';
import { bindInputs } from '../../src/sources/plan-file.js';

const DIGITS = '7615917337495251231';
const ID = integerOf(DIGITS);

describe('JSON text', () => {
  it.each([
    DIGITS,
    `{"id":${DIGITS},"text":"${DIGITS}","in":"a \\" ${DIGITS} \\\\","${DIGITS}":[-${DIGITS},9007199254740991]}`,
    `{"__proto__":${DIGITS},"constructor":{"__proto__":[9007199254740992]}}`,
    `[${'9'.repeat(400)},1.2345678901234567,1e+21,"\\\\u0037${DIGITS}"]`,
  ])('writes back what it read: %s', (text) => {
    expect(writeJson(readJson(text))).toBe(text);
    expect(writeJson(unpackJson(packJson(readJson(text))))).toBe(text);
  });

  it.each(['1e400', '-1E+400', `${'9'.repeat(400)}.5`])('refuses %s, which would become null', (number) => {
    const cause = `The number ${number.slice(0, 40)}`;
    const text = `{"text":"2e400","rows":[${'9'.repeat(400)},${number}]}`;
    expect(() => readJson(text)).toThrow(cause);
    expect(() => evaluate('${{ fromJson(item) }}', { item: text })).toThrow(cause);
    const refusal = [{ severity: 'error', message: expect.stringContaining(cause) }];
    for (const file of ['a.json', 'a.jsonl', 'a.txt']) {
      expect(readInputFile(Buffer.from(`[${text}]`), file, 'array').diagnostics).toMatchObject(refusal);
    }
    for (const type of ['object', 'array'] as const) {
      expect(bindInputs({ inputs: { a: { type } } }, { a: text }).diagnostics).toMatchObject(refusal);
    }
  });

  it('leaves such a number to YAML, where it may be a hash', () => {
    expect(readInputFile(Buffer.from('[12e4567, abc]'), 'a.yaml', 'array').value).toEqual(['12e4567', 'abc']);
  });

  it('shows a long integer as its digits to whatever does not know of it', () => {
    const text = `{"id":"${DIGITS}"}`;
    expect([JSON.stringify({ id: ID }), canonical({ id: ID })]).toEqual([text, text]);
    expect(JSON.parse(packJson({ id: ID }))).toEqual({ id: DIGITS });
    expect(withDigits([{ id: ID }])).toStrictEqual([{ id: DIGITS }]);
  });

  it('packs any other value as JSON.stringify does, so a blob keeps its name and a double its type', () => {
    const value = { large: 1e20, text: DIGITS };
    expect(packJson(value)).toBe(JSON.stringify(value));
    expect(unpackJson(packJson(value))).toStrictEqual(value);
  });

  it('refuses deep nesting by name', () => {
    const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
    expect(writeJson(readJson(nested(1024)))).toBe(nested(1024));
    for (const depth of [1025, 20_000]) {
      expect(() => readJson(nested(depth))).toThrow(expect.objectContaining({ code: 'too-deep' }));
    }
  });
});

describe('a long integer in an expression', () => {
  it.each([
    ['item', DIGITS],
    ['int(item)', DIGITS],
    [`int('${DIGITS}')`, DIGITS],
    [`fromJson('{"id":${DIGITS}}')`, `{"id":${DIGITS}}`],
    ['toJson([item])', `"[${DIGITS}]"`],
    ['string(item)', `"${DIGITS}"`],
    [`'#' + item + '.'`, `"#${DIGITS}."`],
    [
      `[item == '${DIGITS}', item == ${DIGITS}, item in ['${DIGITS}'], item == 7615917337495251232]`,
      '[true,true,true,false]',
    ],
    [`[item.startsWith('76'), size(item), item.substring(0, 2), {'${DIGITS}': 1}[item]]`, '[true,19,"76",1]'],
    [
      '[item + 1, item - 1.0, item % 10, -item, item * 10]',
      `[7615917337495251232,7615917337495251230,1,-${DIGITS},${DIGITS}0]`,
    ],
    ['[item < item + 1, item > 5.5, int(item) + 1.0 > item]', '[true,true,true]'],
    ['[item + 1, 3, item].sort()', `[3,${DIGITS},7615917337495251232]`],
    ['[item, 1].sum()', '7615917337495251232'],
    ['[item / 1e18 > 7.6, int(item) / 10]', '[true,761591733749525123]'],
  ])('%s', (source, expected) => {
    expect(writeJson(evaluate(`\${{ ${source} }}`, { item: ID }))).toBe(expected);
  });
});

it('gives a long integer the form that a schema asks for', () => {
  const nullable = (type) => ({ anyOf: [{ type }, { type: 'null' }] });
  const properties = { a: { type: 'integer' }, b: nullable('integer'), c: nullable('string'), d: {}, e: {} };
  const schema = { type: 'object', properties };
  const fitted = fitLongs(schema, { a: ID, b: DIGITS, c: ID, d: ID, e: DIGITS });
  expect(writeJson(fitted)).toBe(`{"a":${DIGITS},"b":${DIGITS},"c":"${DIGITS}","d":${DIGITS},"e":"${DIGITS}"}`);
  expect(checkJsonSchema(schema, fitted)).toEqual([]);
});
