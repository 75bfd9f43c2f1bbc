import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readCsv, writeCsv } from '../../src/plan/csv.js';

const ROWS = [
  { id: '007', name: 'José', amount: '1.10' },
  { id: '008', name: 'Ann', amount: '' },
];

describe('reading CSV', () => {
  it.each([
    ['commas', 'id,name,amount\n007,José,1.10\n008,Ann,\n'],
    ['semicolons and a mark', '\uFEFFid;name;amount\r\n007;José;1.10\r\n008;Ann;\r\n'],
    ['tabs', 'id\tname\tamount\n007\tJosé\t1.10\n008\tAnn\t'],
    ['bars', 'id|name|amount\r007|José|1.10\r008|Ann|\r'],
    ['a sep line', 'sep=^\r\nid^name^amount\r\n007^José^1.10\n008^Ann^\n'],
    ['empty rows', '\n;;\nid;name;amount\n\n007;José;1.10\n ; ;\n008;Ann;\n;;\n\n'],
    ['empty columns', ',id,name,amount,,\n,007,José,1.10,,\n,008,Ann,\n'],
    ['quotes', '"id","name","amount"\n"007","José","1.10"\n"008","Ann",""\n'],
    ['typed spaces', 'id, name, amount\n007, "José", 1.10\n008, Ann, \n'],
  ])('reads %s', (_, text) => {
    expect(readCsv(text)).toEqual(ROWS);
  });

  it.each([
    ['a;b\n1,5;x, y, z\n', [{ a: '1,5', b: 'x, y, z' }]],
    [
      'a,b\n5" disk, x \n"1\n2","say ""no"""\n',
      [
        { a: '5" disk', b: ' x ' },
        { a: '1\n2', b: 'say "no"' },
      ],
    ],
    ['note\na;b\nc\nd\n', [{ note: 'a;b' }, { note: 'c' }, { note: 'd' }]],
    ['__proto__,b\n1,2\n', [JSON.parse('{"__proto__":"1","b":"2"}')]],
    ['a,b\n', []],
    ['', []],
  ])('keeps the cells of %j', (text, rows) => {
    expect(readCsv(text)).toEqual(rows);
  });

  it.each([
    ['Refunds\n\nid;name\n1;a\n2;b\n', 'Line 1, "Refunds", looks like a title above the header: line 3'],
    ['Refunds,,\nid,name,x\n1,a,b\n', 'Line 1, "Refunds", looks like a title'],
    ['id,name,id\n1,2,3\n', 'two columns named "id"'],
    ['id,name\n1,a\n2\n', 'Line 3, which starts with "2", has 1 cell, but the header on line 1 has 2'],
    ['id,name\n1,a\n2,b,c\n', 'Line 3, which starts with "2", has 3 cells'],
    [',name\n0,a\n', 'Column 1 has no name on line 1, but holds "0" on line 2'],
    ['id,name\n1,a\nid,name\n', 'Line 3 repeats the header'],
    ['id,name\n1,a\n2,"b\n3,c\n', 'A quote on or after line 3 is never closed'],
    ['a,b;c\n1,2;3\n', 'separated by "," or by ";"'],
  ])('refuses %j', (text, message) => {
    expect(() => readCsv(text)).toThrow(message);
  });
});

describe('writing CSV', () => {
  it('writes every key, and any value', () => {
    expect(
      writeCsv([
        { a: 1, b: null },
        { c: [1, 2], a: false },
      ]),
    ).toBe('a,b,c\n1,,\nfalse,,"[1,2]"\n');
    expect(writeCsv([], { columns: ['a', 'b'], delimiter: ';' })).toBe('a;b\n');
    expect(() => writeCsv([1])).toThrow('Row 1 is the number 1, not a map.');
  });

  it('keeps a formula as text, and a negative number as a number', () => {
    const cells = ['=1+1', '+1555', '@x', '-2+3', 'a;=1', '-5.20', -3];
    expect(writeCsv(cells.map((cell) => ({ '=h': cell })))).toBe(`'=h\n'=1+1\n'+1555\n'@x\n'-2+3\n"a;=1"\n-5.20\n-3\n`);
  });

  it('writes what it reads back', () => {
    const cell = fc.string({ unit: fc.constantFrom(...',;|\t"\n\r 0é'.split('')) }).map((text) => `x${text}`);
    const table = fc.array(fc.record({ a: cell, b: cell }, { noNullPrototype: true }));
    fc.assert(
      fc.property(table, (rows) => {
        expect(readCsv(writeCsv(rows))).toEqual(rows);
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});
