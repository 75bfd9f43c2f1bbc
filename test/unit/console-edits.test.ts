import { expect, it } from 'vitest';
import { applyEdits, type Edits, type Path, withEdit } from '../../console/data/edits.js';
import { readJson, writeJson } from '../../src/plan/json-text.js';

function edited(json: string, ...changes: [Path, string | null][]) {
  const edits = changes.reduce<Edits>((sofar, [path, text]) => withEdit(sofar, path, text), new Map());
  const { value, ...counts } = applyEdits(readJson(json), edits);
  return { json: writeJson(value), ...counts };
}

it('changes only what was touched, and counts rows by their first position', () => {
  const rows = '{"rows":[{"id":9007199254740993,"n":1},null,{"n":3},{"n":4,"x":[]}],"note":"a"}';
  expect(edited(rows, [['rows', 2, 'n'], '9'], [['rows', 2], null], [['rows', 3, 'n'], '0'])).toEqual({
    json: '{"rows":[{"id":9007199254740993,"n":1},null,{"n":0,"x":[]}],"note":"a"}',
    changed: 1,
    removed: 1,
    invalid: 0,
  });
});

it.each([
  ['"01"', '007', '"007"'],
  ['"a"', 'true', '"true"'],
  ['1', ' 12.50 ', '12.5'],
  ['1', '9007199254740995', '9007199254740995'],
  ['true', 'false', 'false'],
  ['null', 'soon', '"soon"'],
])('in place of %s, %s becomes %s', (original, typed, result) => {
  expect(edited(`[${original}]`, [[0], typed])).toMatchObject({ json: `[${result}]`, changed: 1 });
});

it.each([
  ['1', ''],
  ['1', '1,000'],
  ['1', '1e999'],
  ['true', 'no'],
  ['[1]', '[1,'],
])('in place of %s, "%s" is refused', (original, typed) => {
  expect(edited(`[${original}]`, [[0], typed])).toMatchObject({ json: `[${original}]`, invalid: 1 });
});

it('fills a field that a row lacks, whatever its name', () => {
  expect(edited('[{}]', [[0, '__proto__'], '5']).json).toBe('[{"__proto__":5}]');
});
