// Which tests a failing command names, so that an old failure can be told from a new one.
import { startOf, tailOf } from '../plan/characters.js';

/** TAP and Node; Vitest, Jest and Mocha; pytest and unittest; Go; Cargo; RSpec. */
const NAMED = [
  /^\s*not ok \d+ -? ?(?!.*# TODO)(.+)/,
  /^\s*(?:[✖✕×●]|FAIL\b:?|\d+\) )(?! *(?:failing tests:|Console$))(.+)/,
  /^(?:FAILED|ERROR:?) (?!\()(.+?)(?: - .*)?$/,
  /^\s*--- FAIL: (\S+)/,
  /^test (\S+) \.\.\. FAILED/,
  /^rspec \S+ # (.+)/,
];
const TROUBLE = /error|fail|assert|panic|expected|wrong|✗/i;
const NOISE = /^\s*(?:at |npm (?:error|ERR!) )/;
const VARYING = /\(?\b\d+(?:\.\d+)? ?m?s\b\)?|:\d+(?::\d+)?\b|\b0x[\da-f]+|\d{4}-\d\d-\d\dT\S+|\/tmp\/\S+/g;

const PASSES =
  /\b[1-9]\d* pass(?:ed|ing)\b|^\W*pass [1-9]|^\s*(?:ok\s|[✔✓]|--- PASS)|^Ran [1-9]\d* tests|^[1-9]\d* examples/m;

/** A failing command that shows none may have stopped before its tests, and then says nothing about them. */
export const showsPasses = (output: string): boolean => PASSES.test(output);

export const namesFailure = (line: string): boolean => NAMED.some((pattern) => pattern.test(line));

/** Never empty. Where no test is named, the lines that speak of trouble stand in, and then the last line. */
export function failuresIn(output: string, exitCode: number): string[] {
  const lines = output.split(/\r?\n/).map((line) => startOf(line, 300));
  const steady = (texts: string[]): string[] => texts.map((text) => text.replace(VARYING, '').trim()).filter(Boolean);
  const candidates = [
    lines.flatMap((line) => NAMED.map((pattern) => pattern.exec(line)?.[1]).find(Boolean) ?? []),
    lines.filter((line) => TROUBLE.test(line) && !NOISE.test(line)),
    lines.filter((line) => line.trim() !== '' && !NOISE.test(line)).slice(-1),
  ];
  return candidates.map(steady).find((found) => found.length > 0) ?? [`exit code ${exitCode}`];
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

/** At most about `length` characters: from the first failure on, and the end. */
export function excerpt(output: string, length: number): string {
  if (output.length <= length) return output;
  const lines = output.split('\n');
  const rest = lines.slice(Math.max(0, lines.findIndex(namesFailure))).join('\n');
  return rest.length <= length
    ? `…\n${rest}`
    : `${startOf(rest, Math.floor(length * 0.7))}\n…\n${tailOf(rest, Math.floor(length * 0.3))}`;
}
