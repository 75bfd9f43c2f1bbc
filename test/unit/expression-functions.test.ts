import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { evaluate } from '../../src/plan/expressions/index.js';

const run = (source, inputs = {}) => evaluate(`\${{ ${source} }}`, { inputs });
const failsWith = (code, message = '') => expect.objectContaining({ code, message: expect.stringContaining(message) });

describe.each(['UTC', 'America/New_York', 'Australia/Lord_Howe'])('time, on a worker in %s', (zone) => {
  afterEach(() => vi.unstubAllEnvs());

  it.each([
    ['2025-08-19T00:00:00.123456+00:00', '2025-08-19T00:00:00.123Z'],
    ['2025-08-19t02:00:00.123456789+02:00', '2025-08-19T00:00:00.123Z'],
    ['2025-08-19T00:00:00.5', '2025-08-19T00:00:00.500Z'],
    ['2025-08-19 00:00:00', '2025-08-19T00:00:00.000Z'],
    ['2025-08-19 05:30:00+0530', '2025-08-19T00:00:00.000Z'],
    ['2025-08-18 19:00:00-05', '2025-08-19T00:00:00.000Z'],
    ['2024-02-29', '2024-02-29T00:00:00.000Z'],
    ['2016-12-31T23:59:60Z', '2017-01-01T00:00:00.000Z'],
    ['Tue, 19 Aug 2025 00:00:00 GMT', '2025-08-19T00:00:00.000Z'],
    ['Tue, 19 Aug 2025 02:00:00 +0200', '2025-08-19T00:00:00.000Z'],
    ['August 19, 2025 00:00:00', '2025-08-19T00:00:00.000Z'],
  ])('reads %s', (written, instant) => {
    vi.stubEnv('TZ', zone);
    expect(run('timestamp(inputs.written)', { written })).toBe(instant);
  });

  it('counts the days of the year in UTC', () => {
    vi.stubEnv('TZ', zone);
    expect(run("['2025-01-01', '2025-07-01T23:59:59Z', '2024-12-31'].map(t, timestamp(t).getDayOfYear())")).toEqual([
      0, 181, 365,
    ]);
  });
});

it.each([
  '2025-02-30T00:00:00Z',
  '2025-02-29',
  '2025-13-01T00:00:00Z',
  '2025-01-01T25:00:00Z',
  '2025-01-01T00:00:00+25:00',
  'Sun, 30 Feb 2025 02:00:00 GMT',
  'not a date, but number 1',
  '03/04/2025',
])('refuses the time %s', (written) => {
  expect(() => run('timestamp(inputs.written)', { written })).toThrow(failsWith('bad-expression', written));
});

describe('text', () => {
  it('is searched and cut as a list of its characters would be', () => {
    const characters = (maxLength) => fc.array(fc.constantFrom('a', 'a', 'b', '😀', '😁'), { maxLength });
    fc.assert(
      fc.property(characters(12), characters(3), fc.nat(), (whole, part, seed) => {
        const inputs = { whole: whole.join(''), part: part.join(''), from: seed % (whole.length + 1) };
        const places = [...whole.keys(), whole.length].filter((at) => part.every((one, i) => whole[at + i] === one));
        const calls = {
          'contains(inputs.part)': places.length > 0,
          'indexOf(inputs.part)': places[0] ?? -1,
          'indexOf(inputs.part, inputs.from)': places.find((at) => at >= inputs.from) ?? -1,
          'lastIndexOf(inputs.part)': places.at(-1) ?? -1,
          'lastIndexOf(inputs.part, inputs.from)': places.findLast((at) => at <= inputs.from) ?? -1,
          'substring(inputs.from)': whole.slice(inputs.from).join(''),
          'substring(0, inputs.from)': whole.slice(0, inputs.from).join(''),
          'split(inputs.part)': part.length === 0 ? whole : inputs.whole.split(inputs.part),
        };
        for (const [call, expected] of Object.entries(calls))
          expect(run(`inputs.whole.${call}`, inputs), call).toEqual(expected);
      }),
      { seed: 14, numRuns: 400 },
    );
  });

  it.each(['substring(4)', 'substring(-1)', 'substring(2, 1)', "indexOf('a', 4)"])(
    'refuses %s of three characters',
    (call) => {
      expect(() => run(`'a😀b'.${call}`)).toThrow(failsWith('bad-expression', 'out of range'));
    },
  );

  it('is searched for a part that all but matches everywhere', () => {
    const inputs = { a: 'a'.repeat(1e6), b: `${'a'.repeat(25e4)}b${'a'.repeat(25e4)}` };
    const calls =
      'a.contains(b), a.indexOf(b), a.lastIndexOf(b), size(a.split(b)), size(a.split(b, 2)), a.replace(b, b) == a';
    expect(run(`cel.bind(a, inputs.a, cel.bind(b, inputs.b, [${calls}]))`, inputs)).toEqual([
      false,
      -1,
      -1,
      1,
      1,
      true,
    ]);
  });

  it('matches a pattern, anywhere in it', () => {
    expect(
      run(String.raw`['ab-12'.matches(r'\d+$'), matches('AB', '(?i)^ab$'), '😀'.matches('^.$'), 'a'.matches('b')]`),
    ).toEqual([true, true, true, false]);
    expect(run("inputs.a.matches('^(a+)+$')", { a: `${'a'.repeat(1e5)}!` })).toBe(false);
    expect(() => run("inputs.a.matches('a[ab]{999}[cd]')", { a: 'ab'.repeat(1e5) })).toThrow(failsWith('too-costly'));
  });
});

describe('CSV', () => {
  it('is read with every cell as text', () => {
    expect(run('fromCsv(inputs.t)', { t: '\uFEFFid;name\r\n007;"a;b"\r\n;\r\n' })).toEqual([
      { id: '007', name: 'a;b' },
    ]);
    expect(run("fromCsv(inputs.t, ',')", { t: 'a,b;c\n1,2;3' })).toEqual([{ a: '1', 'b;c': '2;3' }]);
    expect(() => run('fromCsv(inputs.t)', { t: 'a,a\n1,2' })).toThrow(failsWith('bad-csv', 'two columns named "a"'));
  });

  it('is written so that no cell is a formula', () => {
    const rows = "[{'a': '=1+1', 'b': -5}, {'b': 7615917337495251231, 'c': [1]}]";
    expect(run(`toCsv(${rows})`)).toBe("a,b,c\n'=1+1,-5,\n,7615917337495251231,[1]\n");
    expect(run(`toCsv(${rows}, ['b'])`)).toBe('b\n-5\n7615917337495251231\n');
    expect(() => run('toCsv([1])')).toThrow(failsWith('bad-csv', 'not a map'));
  });

  it('is refused when the table would be vast', () => {
    const rows = Array.from({ length: 20_000 }, (_, index) => ({ [`c${index}`]: 1 }));
    expect(() => run('toCsv(inputs.rows)', { rows })).toThrow(failsWith('too-costly'));
  });
});

it.each(['fromJson(inputs.t)', 'bytes(inputs.t).json()'])('%s names deep nesting', (source) => {
  expect(() => run(source, { t: '['.repeat(20_000) + ']'.repeat(20_000) })).toThrow(failsWith('too-deep'));
});
