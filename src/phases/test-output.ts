// Which tests a failing command names, so that an old failure can be told from a new one.
import { startOf, tailOf } from '../plan/characters.js';
import { someOf } from '../text/format.js';

/** TAP and Node; Vitest, Jest and Mocha; pytest and unittest; Go; Cargo; RSpec. */
const NAMED = [
  /^\s*not ok \d+ -? ?(?!.*# TODO)(.+)/,
  /^\s*(?:[✖✕×●]|FAIL\b:?|\d+\) )(?! *(?:failing tests:|Console$|\d+ problems? \())(.+)/,
  /^(?:FAILED|ERROR:?) (?!\()(.+?)(?: - .*)?$/,
  /^\s*--- FAIL: (\S+)/,
  /^test (\S+) \.\.\. FAILED/,
  /^rspec \S+ # (.+)/,
];
const TROUBLE = /error|fail|assert|panic|expected|wrong|✗/i;
const WARNING = /^\s*\d+:\d+\s+warning\s/;
/** Stack frames, and tallies, which change with every finding. */
const NOISE = /^\s*(?:at |npm (?:error|ERR!) )|^\W*(?:Found )?\d+ (?:problem|error|warning)s?\b/;
const VARYING =
  /^\s*\d+:\d+\b|\(\d+,\d+\)|\(?\b\d+(?:\.\d+)? ?m?s\b\)?|:\d+(?::\d+)?\b|\b0x[\da-f]+|\d{4}-\d\d-\d\dT\S+|\/tmp\/\S+/g;

const PASSES =
  /\b[1-9]\d* pass(?:ed|ing)\b|^\W*pass [1-9]|^\s*(?:ok\s|[✔✓]|--- PASS)|^Ran [1-9]\d* tests|^[1-9]\d* examples/m;

/** A failing command that shows none may have stopped before its tests, and then says nothing about them. */
export const showsPasses = (output: string): boolean => PASSES.test(output);

const TALLY = /\b(\d+) pass(?:ed|ing)\b|^\W*pass +(\d+)|^Ran (\d+) tests?\b|^(\d+) examples?\b/gm;
/** Jest and Vitest are left out, since whether they list a test depends on the others. */
const PASSED = /^\s*(?:ok \d+ (?:- )?(?!.*# SKIP)(.+)|✔ (.+)|--- PASS: (\S+)|test (\S+) \.\.\. ok$)/gm;

const captures = (output: string, pattern: RegExp): string[] =>
  [...output.matchAll(pattern)].map(([, ...groups]) => groups.find(Boolean) ?? '');

/** Describes the tests that passed in the first run and are missing from the second, if there are any. */
export function lostTests(before: string, after: string): string | undefined {
  const [had = 0, has = 0] = [before, after].map((output) =>
    captures(output, TALLY).reduce((sum, count) => sum + Number(count), 0),
  );
  // A name may hold a port, a seed or a date.
  const [known = [], seen = []] = [before, after].map((output) =>
    captures(output, PASSED).map((name) => steady(name).replace(/\S*\d\S*/g, '#')),
  );
  const gone = newFailures(known, seen);
  if (gone.length > 0) return someOf(gone, 10);
  return has < had ? `it counted ${had} passes, and now counts ${has}` : undefined;
}

const steady = (line: string): string => startOf(line, 300).replace(VARYING, '').replace(/\s+/g, ' ').trim();
const isTrouble = (line: string): boolean => TROUBLE.test(line) && !NOISE.test(line) && !WARNING.test(line);

export const namesFailure = (line: string): boolean => NAMED.some((pattern) => pattern.test(line));

/** Never empty. Where no test is named, the lines that speak of trouble stand in, and then the last line. */
export function failuresIn(output: string, exitCode: number): string[] {
  const lines = output.split(/\r?\n/).map((line) => startOf(line, 300));
  const candidates = [
    lines.flatMap((line) => NAMED.map((pattern) => pattern.exec(line)?.[1]).find(Boolean) ?? []),
    lines.filter(isTrouble),
    lines.filter((line) => line.trim() !== '' && !NOISE.test(line)).slice(-1),
  ];
  return (
    candidates.map((found) => found.map(steady).filter(Boolean)).find((found) => found.length > 0) ?? [
      `exit code ${exitCode}`,
    ]
  );
}

/** Equal names are counted, since two files may each have a test called "works". */
export function newFailures(after: readonly string[], before: readonly string[]): string[] {
  const known = new Map<string, number>();
  for (const name of before) known.set(name, (known.get(name) ?? 0) + 1);
  return after.filter((name) => {
    const count = known.get(name) ?? 0;
    known.set(name, count - 1);
    return count <= 0;
  });
}

/** At most about `length` characters: from the first failure on, or else without a linter's warnings, and the end. */
export function excerpt(output: string, length: number): string {
  if (output.length <= length) return output;
  const lines = output.split('\n');
  const first = lines.findIndex(namesFailure);
  const rest = (first < 0 ? lines.filter((line) => !WARNING.test(line)) : lines.slice(first)).join('\n');
  return rest.length <= length
    ? `…\n${rest}`
    : `${startOf(rest, Math.floor(length * 0.7))}\n…\n${tailOf(rest, Math.floor(length * 0.3))}`;
}
