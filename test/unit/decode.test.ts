import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import { decodeFile, decodeText } from '../../src/sources/document/decode.js';

const WIDE = ['utf16le', 'utf16be', 'utf32le', 'utf32be'];
const anyText = (unit) => fc.string({ unit }).map((text) => text.replace(/[\0\uFEFF]/g, ''));

it('never reads valid UTF-8 as anything else', () => {
  const examples = ['é', 'a:', '😀', 'BMI,é', '\x1b[31mé', '\uFFFD', '<?xml version="1.0" encoding="utf-16"?><a/> '];
  const property = fc.property(fc.oneof(anyText('grapheme'), anyText('binary'), anyText('binary-ascii')), (text) => {
    expect(decodeFile(Buffer.from(text))).toEqual({ text });
  });
  fc.assert(property, { seed: 1, numRuns: 1000, examples: examples.map((text) => [text]) });
});

it('gives back any text that has a byte order mark', () => {
  const property = fc.property(anyText('grapheme'), fc.constantFrom('utf8', ...WIDE), (text, encoding) => {
    expect(decodeFile(iconv.encode(`a${text}`, encoding, { addBOM: true }))).toEqual({
      text: `a${text}`,
      hadMark: true,
    });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('gives back any plan in UTF-16 or UTF-32 that has no mark', () => {
  const property = fc.property(anyText('grapheme'), fc.constantFrom(...WIDE), (goal, encoding) => {
    const plan = `tasks: []\ngoal: ${goal}`;
    expect(decodeText(iconv.encode(plan, encoding))).toBe(plan);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it.each([
  'José',
  'BMI,Name\n22,José',
  'MZ;Köln',
  'ID3,Müller',
  'n\r\nJosé\r\n',
  '“5 €” – Größe',
  `${'a,b\n'.repeat(100_000)}é,x\n`,
])('reads Windows-1252, and says so (%#)', (text) => {
  expect(decodeFile(iconv.encode(text, 'win1252'))).toEqual({ text, codePage: 'windows-1252' });
});

it.each([
  ['UTF-16 that is cut short', iconv.encode('tasks: []', 'utf16le', { addBOM: true }).subarray(0, -1)],
  ['UTF-8 that is cut short', Buffer.from('José and 😀').subarray(0, -1)],
  ['a byte that Windows-1252 lacks', Buffer.from('caf\x9d au lait', 'latin1')],
  ['a bitmap', Buffer.from('424d3a000000000000003600000028000000ff', 'hex')],
  ['a picture', Buffer.from('89504e470d0a1a0aff00', 'hex')],
])('refuses %s rather than lose a byte', (_, bytes) => {
  expect(() => decodeText(bytes)).toThrow(expect.objectContaining({ code: 'not-text' }));
});
