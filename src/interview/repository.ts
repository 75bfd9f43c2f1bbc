// What can be learnt from a project's files without a model. All of it goes through `Repository`, which cannot write.
import { clip, isObject, own } from '../plan/json.js';
import { listed } from '../plan/suggest.js';
import { FUNCTION_WORDS, splitWords, stem } from '../text/words.js';
import { oneLine, plural } from '../text/format.js';
import { REFERENCE } from './forms.js';
import { blocks, bullets } from './sections.js';

export interface Repository {
  /** The project's own files, without what is built, vendored or ignored. */
  files(): Promise<string[]>;
  /** Nothing, for a file that is missing, out of bounds or not text. */
  lines(path: string): Promise<string[] | undefined>;
}

export interface Match {
  path: string;
  line: number;
  text: string;
}

const MOST_FILES_SEARCHED = 3000;

const LANGUAGES: Record<string, string> = {
  ts: 'TypeScript',
  tsx: 'TypeScript',
  js: 'JavaScript',
  jsx: 'JavaScript',
  mjs: 'JavaScript',
  cjs: 'JavaScript',
  py: 'Python',
  go: 'Go',
  rs: 'Rust',
  java: 'Java',
  kt: 'Kotlin',
  rb: 'Ruby',
  php: 'PHP',
  cs: 'C#',
  c: 'C',
  cpp: 'C++',
  swift: 'Swift',
  ex: 'Elixir',
  scala: 'Scala',
  sh: 'shell',
  sql: 'SQL',
  tf: 'Terraform',
  vue: 'Vue',
  svelte: 'Svelte',
};
const MANIFEST =
  /^(?:package\.json|pyproject\.toml|requirements\.txt|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|Gemfile|composer\.json|Makefile)$/;
const CONVENTIONS =
  /^(?:(?:AGENTS|CLAUDE|CONTRIBUTING|DEVELOPERS)\.md|\.editorconfig|\.?(?:eslint|prettier|oxlint|biome|ruff|rustfmt|golangci)[^/]*)$/;
const TEST = /(?:^|\/)(?:tests?|spec|__tests__)\/|[._](?:test|spec)\.|(?:^|\/)test_/;
const COMMON = new Set(
  splitWords(
    'add make create build implement support new want need use just quickly work today currently code project file',
  ).map(stem),
);

/** What the text's telling words begin with in any of their forms: `quer` for `query` and `queries`. */
function searchTerms(text: string): string[] {
  const stems = splitWords(text).flatMap((word) => (FUNCTION_WORDS.has(word) ? [] : stem(word)));
  return stems.filter((one) => one.length > 2 && !COMMON.has(one)).map((one) => one.replace(/(?<=...)i$/, ''));
}

function languageOf(path: string): string | undefined {
  return own(LANGUAGES, path.slice(path.lastIndexOf('.') + 1));
}

/** The references whose file, or whose lines, the project does not have. */
export async function brokenAmong(references: string[], repository: Repository): Promise<string[]> {
  const broken: string[] = [];
  for (const reference of references.filter((one) => one.trim() !== '')) {
    const [, path, from = 0, to = from] = REFERENCE.exec(reference.trim()) ?? [];
    const lines = path === undefined ? undefined : await repository.lines(path);
    if (!lines || Number(from) < 1 || Number(from) > Number(to) || Number(to) > lines.length) broken.push(reference);
  }
  return broken;
}

async function* textFiles(repository: Repository): AsyncIterable<[path: string, lines: string[]]> {
  const files = await repository.files();
  const codeFirst = [...files.filter(languageOf), ...files.filter((path) => !languageOf(path))];
  for (const path of codeFirst.slice(0, MOST_FILES_SEARCHED)) {
    const lines = await repository.lines(path);
    if (lines) yield [path, lines];
  }
}

const matchAt = (path: string, lines: string[], index: number): Match => ({
  path,
  line: index + 1,
  text: clip(oneLine(lines[index]!.slice(0, 400)), 120),
});

export async function linesWith(text: string, repository: Repository, most: number): Promise<Match[]> {
  const wanted = text.toLowerCase();
  const found: Match[] = [];
  for await (const [path, lines] of textFiles(repository)) {
    for (const [index, line] of lines.entries()) {
      if (line.toLowerCase().includes(wanted) && found.push(matchAt(path, lines, index)) >= most) return found;
    }
  }
  return found;
}

/** The best line of each of the files that have most to do with the text. A word counts for more the rarer it is. */
export async function relatedTo(text: string, repository: Repository, most: number): Promise<Match[]> {
  const words = [...new Set(searchTerms(text))].slice(0, 20);
  const within = (haystack: string): string[] => {
    const lower = haystack.toLowerCase();
    return words.filter((word) => lower.includes(word));
  };
  const candidates: (Match & { words: string[] })[] = [];
  for await (const [path, lines] of textFiles(repository)) {
    const found = within(`${path}\n${lines.join('\n')}`);
    if (found.length === 0 || lines.length === 0) continue;
    const counts = lines.map((line) => within(line).length);
    const best = counts.reduce((top, count, index) => (count > counts[top]! ? index : top), 0);
    candidates.push({ ...matchAt(path, lines, best), words: [...found, ...within(path), ...within(lines[best]!)] });
  }
  const rarity = new Map(
    words.map((word) => [word, 1 / Math.sqrt(candidates.filter((one) => one.words.includes(word)).length)]),
  );
  const score = (one: (typeof candidates)[number]): number =>
    one.words.reduce((sum, word) => sum + rarity.get(word)!, 0) * (languageOf(one.path) ? 1 : 0.5);
  return candidates
    .toSorted((a, b) => score(b) - score(a))
    .slice(0, most)
    .map(({ words: _, ...match }) => match);
}

export const matchList = (matches: Match[]): string =>
  bullets(matches.map(({ path, line, text }) => `${path}:${line} ${text}`));

function dependencyNames(manifest: string[] = []): string[] {
  try {
    const { dependencies, devDependencies } = JSON.parse(manifest.join('\n'));
    return [dependencies, devDependencies].flatMap((group) => (isObject(group) ? Object.keys(group) : []));
  } catch {
    return [];
  }
}

function mainLanguages(files: string[]): string[] {
  const counts = new Map<string, number>();
  for (const language of files.flatMap((path) => languageOf(path) ?? []))
    counts.set(language, (counts.get(language) ?? 0) + 1);
  return [...counts]
    .toSorted((a, b) => b[1] - a[1])
    .slice(0, 3)
    .map(([language]) => language);
}

/** `summary` is for the user. `detail` adds what a model needs to name real files. */
export async function survey(request: string, repository: Repository): Promise<{ summary: string; detail: string }> {
  const files = await repository.files();
  if (files.length === 0)
    return { summary: 'The project has no files yet, so there is no stack or convention to follow.', detail: '' };
  const [languages, manifests, conventions] = [
    mainLanguages(files),
    files.filter((path) => MANIFEST.test(path)),
    files.filter((path) => CONVENTIONS.test(path)),
  ];
  const packages = dependencyNames(await repository.lines('package.json'));
  const tests = files.filter((path) => TEST.test(path));
  const related = await relatedTo(request, repository, 4);
  const sentences = [
    `The project has ${plural(files.length, 'file')}${languages.length > 0 ? `, with code in ${listed(languages)}` : ''}.`,
    manifests.length > 0 &&
      `It is set up by ${listed(manifests)}${packages.length > 0 ? `, and uses ${listed(packages)}` : ''}.`,
    tests.length > 0 ? `It has ${plural(tests.length, 'test file')}, such as ${tests[0]}.` : 'I found no tests.',
    conventions.length > 0 && `Its conventions are in ${listed(conventions)}.`,
  ];
  const openings = [
    files.find((path) => /^readme(?:\.\w+)?$/i.test(path)),
    ...conventions.filter((path) => path.endsWith('.md')),
    ...manifests,
  ]
    .flatMap((path) => path ?? [])
    .slice(0, 4);
  const excerpts = await Promise.all(
    openings.map(
      async (path) => `${path}: ${clip(oneLine((await repository.lines(path))?.slice(0, 40).join('\n') ?? ''), 800)}`,
    ),
  );
  const shallowFirst = files.toSorted((a, b) => a.split('/').length - b.split('/').length).slice(0, 80);
  return {
    summary: blocks(
      sentences.filter(Boolean).join(' '),
      related.length > 0 && `These look related:\n${matchList(related)}`,
    ),
    detail: blocks(`Files: ${shallowFirst.join(', ')}`, ...excerpts),
  };
}
