// The interview's first look at a project, which takes no model.
import { isObject } from '../plan/json.js';
import { listed } from '../plan/suggest.js';
import { guidance, isManifest } from '../research/guidance.js';
import { matchList, relatedTo, type Repository } from '../research/repository.js';
import { languageOf } from '../text/languages.js';
import { plural } from '../text/format.js';
import { blocks } from './sections.js';

const CONVENTIONS =
  /^(?:(?:AGENTS|CLAUDE|CONTRIBUTING|DEVELOPERS)\.md|\.editorconfig|\.?(?:eslint|prettier|oxlint|biome|ruff|rustfmt|golangci)[^/]*)$/;
const TEST = /(?:^|\/)(?:tests?|spec|__tests__)\/|[._](?:test|spec)\.|(?:^|\/)test_/;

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
export async function survey(
  request: string,
  repository: Repository,
  room = 16_000,
): Promise<{ summary: string; detail: string }> {
  const files = await repository.files();
  if (files.length === 0)
    return { summary: 'The project has no files yet, so there is no stack or convention to follow.', detail: '' };
  const [languages, manifests, conventions] = [
    mainLanguages(files),
    files.filter((path) => !path.includes('/') && isManifest(path)),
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
  const shallowFirst = files.toSorted((a, b) => a.split('/').length - b.split('/').length).slice(0, 80);
  return {
    summary: blocks(
      sentences.filter(Boolean).join(' '),
      related.length > 0 && `These look related:\n${matchList(related)}`,
    ),
    detail: blocks(
      `Files: ${shallowFirst.join(', ')}`,
      ...(await guidance(
        repository,
        room,
        related.map(({ path }) => path),
      )),
    ),
  };
}
