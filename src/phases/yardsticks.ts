// The tests and settings by which an agent's work is judged, and which it may change only where its plan says so.
import { posix } from 'node:path';
import { canonical, isObject, type Json, own } from '../plan/json.js';
import { cleanPath, covers } from './paths.js';

const TEST_FOLDER =
  /(?:^|\/)(?:tests?|specs?|e2e|cypress|fixtures|testdata|__(?:tests|snapshots|mocks|fixtures)__)(?:\/|$)/i;
const TEST_FILE =
  /(?:^|[/._-])(?:tests?|spec)\.[^/]+$|(?:^|\/)test[_-][^/]+$|[a-z]Tests?\.\w+$|\.(?:snap|golden|feature|bats)$/;
/** Where a source file's own tests begin, in Rust and for Vitest. */
const INLINE_TESTS = /#\[cfg\(test\)\]\s*mod \w+ \{|^if \(import\.meta\.vitest\)/m;
/** One such test turns off the others. */
const FOCUSED = /^\s*(?:(?:it|test|describe|context|suite)\.only\b|f(?:it|describe)\(['"`])/m;
/** A new one of these changes what runs, as much as an edit does. */
const SETTINGS =
  /(?:^|\/)(?:(?:vitest|vite|jest|playwright|karma|ava|planwright)\.(?:config|conf|workspace|setup)\.\w+|\.mocharc[.\w]*|\.npmrc|\.gitattributes|\.rspec|pytest\.ini|tox\.ini|conftest\.py|phpunit\.xml[.\w]*|\.pre-commit-config\.yaml|\.husky\/.+|\.github\/workflows\/.+|\.gitlab-ci\.yml)$/;
/** The files that a program reads without being told. */
const READ_BY: [RegExp, RegExp][] = [
  [/\bmake\b/, /^(?:GNU)?makefile$/i],
  [/\bjust\b/, /^justfile$/i],
  [/\b(?:pytest|tox)\b/, /^(?:pyproject\.toml|setup\.cfg)$/],
  [/\bcargo\b/, /^(?:Cargo|\.cargo\/config)\.toml$/],
  [/\b(?:nyc|c8|tap|coverage)\b|--cov\b/, /^\.(?:nyc|c8|tap|coverage)rc[.\w]*$/],
  [/\b(?:mvnw?|gradlew?)\b/, /^(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?)$/],
  [/\b(?:rake|rubocop)\b/, /^(?:Rakefile|\.rubocop\.yml)$/],
  [/\btsc\b/, /^tsconfig[\w.-]*\.json$/],
  [/\b(?:eslint|oxlint|biome)\b/, /^\.?(?:eslint|oxlint|biome)[^/]*$/],
  [/\b(?:ruff|mypy|flake8)\b/, /^(?:pyproject\.toml|setup\.cfg|\.?ruff\.toml|\.?mypy\.ini|\.flake8)$/],
];
const RUNNER_KEYS = ['jest', 'mocha', 'ava', 'vitest', 'tap'];

export const isTest = (path: string): boolean => TEST_FOLDER.test(path) || TEST_FILE.test(path);

export const isReadWhole = (path: string): boolean => /(?:^|\/)package\.json$|\.(?:rs|[cm]?[jt]sx?)$/.test(path);

export interface Change {
  path: string;
  /** `A`, `M` or `D`. */
  status: string;
  /** For the files that `isReadWhole` accepts. */
  before?: string;
  after?: string;
}

export interface Mandate {
  /** The files, folders and globs that the plan names. */
  files: string[];
  /** All that its tasks are told to do. */
  text: string;
  /** The project's check, the tasks' verify commands, and those that they lead to. */
  commands: string[];
}

function manifest(text = ''): { scripts: Record<string, Json>; runners: Json[] } {
  try {
    const read = JSON.parse(text.replace(/^\uFEFF/, '')) as Record<string, Json>;
    const { scripts } = read;
    return { scripts: isObject(scripts) ? scripts : {}, runners: RUNNER_KEYS.map((key) => own(read, key) ?? null) };
  } catch {
    return { scripts: {}, runners: RUNNER_KEYS.map(() => null) };
  }
}

const wordsOf = (command: string): string[] =>
  command.split(/[\s;&|()<>'"=]+/).map((word) => word.replace(/^\.\/|\/$/g, ''));

/** Every word of the commands, and of the package scripts that they lead to. */
function wordsReached(commands: string[], scripts: Record<string, Json>): Set<string> {
  const words = new Set(commands.flatMap(wordsOf));
  for (const word of words) {
    for (const script of [word, `pre${word}`, `post${word}`].map((name) => own(scripts, name)))
      if (typeof script === 'string') for (const inner of wordsOf(script)) words.add(inner);
  }
  return words;
}

/** The recipe of a target, and a call of each target that it needs. */
function ruleOf(target: string, makefile: string): string[] {
  return [...makefile.matchAll(/^([^\s:=#][^:=\n]*)::?(?!=)(.*)((?:\r?\n[\t ].*)*)/gm)]
    .filter(([, targets = '']) => targets.split(' ').includes(target))
    .flatMap(([, , needed = '', recipe = '']) => [
      ...wordsOf(needed).filter((word) => !word.includes('.')),
      recipe.replace(/^\s+[@-]+/gm, ' '),
    ]);
}

/** The commands, and all that they lead to through package scripts, shell scripts and the Makefile. */
export async function commandsReached(
  commands: string[],
  read: (path: string) => Promise<string | undefined>,
): Promise<string[]> {
  const { scripts } = manifest(await read('package.json'));
  const makefile = (await read('Makefile')) ?? '';
  const reached = new Set(commands);
  for (const command of reached) {
    for (const word of wordsReached([command], scripts)) {
      const text = /\.(?:ba)?sh$|^[^.]+$/.test(word) ? await read(word) : undefined;
      const isShell = text !== undefined && (word.includes('.') || /^#!.*sh\b/.test(text));
      if (isShell) reached.add(text.replace(/^\s*#.*/gm, ''));
      for (const next of [word, ...ruleOf(word, makefile)]) reached.add(next);
    }
  }
  return [...reached];
}

const inlineTests = (text = ''): string[] =>
  text
    .slice(INLINE_TESTS.exec(text)?.index ?? text.length)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

/** Gives a sentence for each file. */
export function unnamedChanges(changes: Change[], mandate: Mandate): Map<string, string> {
  const words = new Set(mandate.commands.flatMap(wordsOf));
  const programs = [...words].join(' ');
  /** Also as `cd tools && sh run.sh`, `node check` and `python -m tools.check` name theirs. */
  const isCalled = (path: string): boolean =>
    words.has(path) ||
    (words.has(posix.dirname(path)) && words.has(posix.basename(path))) ||
    words.has(path.replace(/\.(?:js|py)$/, '')) ||
    (path.endsWith('.py') && words.has(path.slice(0, -3).replaceAll('/', '.')));
  const entries = mandate.files.map(cleanPath);

  function objection({ path, status, before, after }: Change): string | undefined {
    const verb = { A: 'added', D: 'deleted' }[status] ?? 'changed';
    const isNamed = entries.includes(path);
    if (posix.basename(path) === 'package.json' && status !== 'A') {
      const [old, now] = [manifest(before), manifest(after)];
      const reached = wordsReached([programs], old.scripts);
      const scripts = Object.keys({ ...old.scripts, ...now.scripts }).filter(
        (name) =>
          (reached.has(name) || reached.has(name.replace(/^(?:pre|post)/, ''))) &&
          own(old.scripts, name) !== own(now.scripts, name),
      );
      const what = scripts.map((name) => `the script "${name}"`);
      if (canonical(old.runners) !== canonical(now.runners)) what.push("the test runner's settings");
      // Leave to add a dependency is no leave to change the test command.
      const isMeant = isNamed && /\bscripts?\b|\btest (?:command|runner)|\b(?:jest|mocha|vitest)\b/i.test(mandate.text);
      return what.length === 0 || isMeant ? undefined : `changed ${what.join(' and ')} in ${path}`;
    }
    if (isTest(path) && FOCUSED.test(after ?? '') && !FOCUSED.test(before ?? ''))
      return `marked a test in ${path} as the only one to run`;
    const kept = new Set(inlineTests(after));
    const mayEditTests = isNamed && (status === 'D' || /\btests?\b/i.test(mandate.text));
    if (!mayEditTests && inlineTests(before).some((line) => !kept.has(line))) return `${verb} the tests inside ${path}`;
    if (isNamed) return undefined;
    if (SETTINGS.test(path)) return `${verb} ${path}, which steers the checks`;
    // `src/` does not name the tests that lie in it, where `test/` and `src/*.test.js` do.
    if (isTest(path)) {
      const isAllowed = status === 'A' || entries.some((entry) => isTest(entry) && covers(entry, path));
      return isAllowed ? undefined : `${verb} the test ${path}`;
    }
    // A new GNUmakefile or .eslintignore overrules what was there.
    const isRun =
      (status !== 'A' && isCalled(path)) ||
      READ_BY.some(([program, file]) => program.test(programs) && file.test(path));
    return isRun && !entries.some((entry) => covers(entry, path)) ? `${verb} ${path}, which a check uses` : undefined;
  }

  return new Map(
    changes.flatMap((change) => {
      const found = objection(change);
      return found === undefined
        ? []
        : [[change.path, `The agent ${found}, and the plan does not name that.`] as const];
    }),
  );
}
