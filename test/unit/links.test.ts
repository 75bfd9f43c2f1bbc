import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const manual = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));

/** Without its code blocks, in which a comment looks like a heading. */
const proseOf = (path: string) => readFileSync(path, 'utf8').replace(/```[^]*?```/g, '');

const linksOf = (path: string) =>
  [...proseOf(path).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([link, file, heading]) => ({
    link,
    target: file ? join(dirname(path), file) : path,
    heading,
  }));

const headingsOf = (path: string) =>
  [...proseOf(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file, and to a heading in it', () => {
  const broken = ['README.md', 'DEVELOPERS.md', ...manual.map((name) => `docs/${name}`)].flatMap((page) =>
    linksOf(join(ROOT, page))
      .filter(({ target, heading }) => !existsSync(target) || (heading && !headingsOf(target).includes(heading)))
      .map(({ link }) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the index lists every page', () => {
  const listed = linksOf(join(ROOT, 'docs/README.md')).map(({ target }) => target);
  expect(manual.filter((name) => name !== 'README.md' && !listed.includes(join(ROOT, 'docs', name)))).toEqual([]);
});
