// What can be learnt from a project's files without a model. All of it goes through `Repository`, which cannot write.
import { clip } from '../plan/json.js';
import { oneLine } from '../text/format.js';
import { languageOf } from '../text/languages.js';
import { REFERENCE } from '../text/reference.js';
import { FUNCTION_WORDS, splitWords, stem } from '../text/words.js';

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
  matches.map(({ path, line, text }) => `- ${path}:${line} ${oneLine(text)}`).join('\n');
