import { describe, expect, it } from 'vitest';
import { covers, overlap } from '../../src/phases/paths.js';
import { globMatcher } from '../../src/text/glob.js';
import { readSections } from '../../src/text/markdown.js';
import { splitWords, stem } from '../../src/text/words.js';

describe('a glob', () => {
  it.each([
    ['src/*.{ts,tsx}', 'src/a.tsx', true],
    ['src/*.{ts,tsx}', 'src/deep/notes.md', false],
    ['src/*.{ts,tsx}', 'src/notes.md', false],
    ['src/*.ts', 'src/deep/a.ts', false],
    ['src/**/*.ts', 'src/a.ts', true],
    ['src/**/*.ts', 'src/.deep/er/a.ts', true],
    ['src/**/a.ts', 'src/data.ts', false],
    ['src/{a,b}.ts', 'src/c.ts', false],
    ['*.md', 'docs/a.md', true],
    ['{**/*.ts,**/*.js}', 'a.js', true],
    ['app/(shop)/[id]/*.tsx', 'app/(shop)/[id]/page.tsx', true],
    ['app/[id]/*.tsx', 'app/i/page.tsx', false],
    ['!*.md', 'a.txt', false],
    [String.raw`src\*.ts`, 'src/a.ts', true],
  ])('%s against %s is %s, for search_files and in a phase', (glob, path, expected) => {
    expect([globMatcher(glob)(path), covers(glob, path)]).toEqual([expected, expected]);
  });

  it('never backtracks', () => {
    expect(globMatcher(`${'*a'.repeat(40)}*b`)('a'.repeat(250))).toBe(false);
  });

  it('takes in what a matching folder holds, in a phase', () => {
    expect(covers('src/*', 'src/deep/notes.md')).toBe(true);
  });

  it.each([
    ['src/*.{ts,tsx}', 'src/*.md', false],
    ['src/*.{ts,tsx}', 'src/**/*.test.ts', true],
    ['src/*.ts', 'docs/*.ts', false],
    ['src/**/a.ts', 'src/*.ts', true],
  ])('%s overlapping %s is %s', (a, b, expected) => {
    expect([overlap(a, b), overlap(b, a)]).toEqual([expected, expected]);
  });
});

describe('words', () => {
  it('are the same however they were typed', () => {
    expect(splitWords('Cafe\u0301, ＣＡＦÉ_2 退款')).toEqual(['café', 'café', '2', '退', '款']);
  });

  it.each(['query queries', 'validate validation validated', 'architect architecture', 'run running'])(
    '%s share a stem',
    (forms) => expect(new Set(splitWords(forms).map(stem)).size).toBe(1),
  );
});

it('finds headings under a tag and after an open fence, and none in code', () => {
  const text = '# A\n<details>\n## B\n~~~\n# code\n~~~\n```sh\n## C\n';
  const outline = readSections(text).map(({ title, children }) => [title, children.length]);
  expect(Object.fromEntries(outline)).toEqual({ A: 2, B: 0, C: 0 });
});
