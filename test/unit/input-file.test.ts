import iconv from 'iconv-lite';
import { describe, expect, it } from 'vitest';
import { writeJson } from '../../src/plan/json-text.js';
import { readInputFile } from '../../src/sources/input-file.js';

const ROWS = [
  { id: '007', name: 'José “Pepe”' },
  { id: '008', name: 'two\nlines' },
];
const table = (delimiter) => `id${delimiter}name\r\n007${delimiter}José “Pepe”\r\n008${delimiter}"two\r\nlines"\r\n`;
const lines = ROWS.map((row) => JSON.stringify(row)).join('\r\n\r\n');
const list = (content, file) => readInputFile(Buffer.from(content), file, 'array');

describe('an array input', () => {
  it.each([
    ['rows.csv', table(',')],
    ['ROWS.CSV', `\uFEFFsep=;\r\n${table(';')};\r\n`],
    ['rows.tsv', table('\t')],
    ['rows.txt', iconv.encode(table('\t'), 'utf16le', { addBOM: true })],
    ['rows.jsonl', `\uFEFF${lines}\r\n`],
    ['rows.json', lines],
    ['rows.txt', JSON.stringify(ROWS, null, 2)],
  ])('is read from %s (%#)', (file, content) => {
    expect(list(content, file)).toEqual({ value: ROWS, diagnostics: [] });
  });

  it('is read from Windows-1252, with a warning', () => {
    expect(list(iconv.encode(table(';'), 'win1252'), 'rows.csv')).toMatchObject({
      value: ROWS,
      diagnostics: [{ severity: 'warning', code: 'encoding', file: 'rows.csv' }],
    });
  });

  it('keeps every digit of JSON Lines', () => {
    expect(writeJson(list('{"id":7615917337495251231}\n', 'a.ndjson').value)).toBe('[{"id":7615917337495251231}]');
  });

  it.each([
    ['a.csv', `Refunds\r\n\r\n${table(';')}`, 'Line 1, "Refunds", looks like a title'],
    ['a.csv', '\n', 'The file is empty'],
    ['a.jsonl', '{"a":1}\n\n{"a":\n', 'Line 3 is not JSON'],
    ['a.txt', 'ann\nbob\n', 'could be a header or an item'],
    ['a.xlsx', 'PK\x03\x04\0\0', 'not a text file'],
  ])('is refused from %s with %j', (file, content, message) => {
    expect(list(content, file).diagnostics).toMatchObject([
      { severity: 'error', file, message: expect.stringContaining(message) },
    ]);
  });
});

it('a table is text for an input of any other type', () => {
  for (const type of [undefined, 'string', 'any'])
    expect(readInputFile(Buffer.from('a,b\r\n1,2'), 'a.csv', type).value).toBe('a,b\n1,2');
});
