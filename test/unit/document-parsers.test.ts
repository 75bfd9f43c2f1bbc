import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { json } from '../../src/plan/schema.js';
import { Builder, SyntaxProblem } from '../../src/sources/document/builder.js';
import { parseFullYaml } from '../../src/sources/document/full-yaml.js';
import { readDocument } from '../../src/sources/document/index.js';
import { parseQuickYaml, UNFAMILIAR } from '../../src/sources/document/quick-yaml.js';
import { readPlanFile } from '../../src/sources/plan-file.js';

const runs = (numRuns: number) => ({ seed: 8, numRuns });

const AWKWARD = [
  ...':-?#&*!|>\'"%@`,[]{}\\ \n\t'.split(''),
  ': ',
  ' #',
  '- ',
  '---',
  '${{',
  'a',
  'b',
  'é',
  '😀',
  'null',
  '1',
];
const text = fc.array(fc.constantFrom(...AWKWARD), { maxLength: 5 }).map((parts) => parts.join(''));
const word = fc.oneof(fc.constantFrom('a', 'b c', 'taskId', '__proto__', 'constructor'), text);
const { data } = fc.letrec((self) => ({
  data: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(word, fc.integer(), fc.constantFrom(null, true, false, 1.5, -0.25, 1e-7)),
    fc.array(self('data'), { maxLength: 4 }),
    fc.array(fc.tuple(word, self('data')), { maxLength: 4 }).map((entries) => Object.fromEntries(entries)),
  ),
}));
const style = fc.record({
  indent: fc.constantFrom(2, 4),
  indentSeq: fc.boolean(),
  lineWidth: fc.constantFrom(0, 20, 80),
  collectionStyle: fc.constantFrom('any', 'any', 'flow'),
  defaultStringType: fc.constantFrom('PLAIN', 'PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE', 'BLOCK_LITERAL'),
  defaultKeyType: fc.constant('PLAIN'),
});

const PIECES = [
  ['a: ', 'b: ', 'c:', 'k :', '"q": ', "'s': ", '<<: ', '- ', '- ', '-', '? ', ': ', '&x ', '&y ', '*x', '*y'],
  ['1', '01', 'w', 'two words', 'a:b', 'a#b', '-1', '~', '"d\\n"', "'it''s'", '"', "'", '!!str ', '|', '>-', '|+'],
  ['[', ']', '{', '}', ', ', '[1, w]', '{a: 1}', '{}', ' # c', '#', ' ', '\t', '---', '...'],
].flat();
const line = fc.tuple(fc.constantFrom(0, 0, 0, 1, 2, 2, 4), fc.array(fc.constantFrom(...PIECES), { maxLength: 3 }));
const soup = fc
  .array(line, { maxLength: 5 })
  .map((lines) => lines.map(([indent, pieces]) => ' '.repeat(indent) + pieces.join('')).join('\n'));
const edited = fc
  .tuple(data, style, fc.nat(), fc.nat(3), fc.constantFrom('', '\n', '\n  ', ...PIECES))
  .map(([value, options, at, cut, insert]) => {
    const source = stringify([value, { a: value }], options);
    return source.slice(0, at % source.length) + insert + source.slice((at % source.length) + cut);
  });

function outcome(read: () => unknown) {
  try {
    return JSON.stringify(read());
  } catch (thrown) {
    if (thrown instanceof SyntaxProblem || thrown === UNFAMILIAR) return undefined;
    throw thrown;
  }
}

describe('the YAML parsers', () => {
  it('read what the yaml package writes as that package does', () => {
    fc.assert(
      fc.property(data, style, (value, options) => {
        const source = stringify({ value }, options);
        const expected = outcomeOfLibrary(source);
        fc.pre(expected !== undefined);
        expect(JSON.stringify(readDocument(source, json).value), source).toBe(expected);
      }),
      runs(400),
    );
  });

  it.each([
    ['fragments in any order', soup, 3000],
    ['documents with a slip in them', edited, 500],
  ])('agree with each other on %s', (_, sources, count) => {
    let answered = 0;
    fc.assert(
      fc.property(sources, (source) => {
        const quick = outcome(() => parseQuickYaml(source, new Builder()));
        if (quick === undefined) return;
        answered++;
        expect(quick).toBe(outcome(() => parseFullYaml({ text: source, offset: 0, depth: 0 }, new Builder())));
      }),
      runs(count),
    );
    expect(answered).toBeGreaterThan(count / 10);
  });
});

function outcomeOfLibrary(source: string) {
  try {
    return JSON.stringify(parse(source, { logLevel: 'error' }));
  } catch {
    return undefined;
  }
}

describe('the JSON parser', () => {
  it('reads what JSON.parse reads, with or without comments and trailing commas', () => {
    fc.assert(
      fc.property(data, fc.constantFrom('', '  ', '\t'), (value, indent) => {
        const source = JSON.stringify([value], null, indent);
        const commented = `// top\n${source.replace(/([^,[{])\n/g, '$1, /* c */ // "\n')}`;
        expect(JSON.stringify(readDocument(source, json, 'a.json').value)).toBe(JSON.stringify([value]));
        expect(JSON.stringify(readDocument(commented, json, 'a.json').value)).toBe(JSON.stringify([value]));
      }),
      runs(300),
    );
  });

  it('refuses a document that is cut short, wherever that is', () => {
    fc.assert(
      fc.property(data, fc.nat(), (value, at) => {
        const source = JSON.stringify({ value });
        const read = readDocument(source.slice(0, 1 + (at % (source.length - 1))), json, 'a.json');
        expect(read.diagnostics).toMatchObject([{ code: 'syntax', line: 1 }]);
      }),
      runs(300),
    );
  });
});

describe('reading', () => {
  it('gives a plan or an error, and never throws, whatever the file holds', () => {
    const contents = fc.oneof(
      soup,
      edited,
      fc.uint8Array(),
      data.map((value) => JSON.stringify({ tasks: [value] })),
    );
    fc.assert(
      fc.property(contents, (content) => {
        const { value, diagnostics } = readPlanFile(content, 'a.yaml');
        expect(diagnostics.some(({ severity }) => severity === 'error')).toBe(value === undefined);
      }),
      runs(600),
    );
  });
});
