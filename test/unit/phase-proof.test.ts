import { describe, expect, it } from 'vitest';
import { admissionsIn, givesUp } from '../../src/phases/admissions.js';
import { judgeTasks, readRuling } from '../../src/phases/diff-judge.js';
import { excerpt, failuresIn, lostTests, newFailures, showsPasses } from '../../src/phases/test-output.js';
import { type Change, commandsReached, unnamedChanges } from '../../src/phases/yardsticks.js';

describe('reading a failed check', () => {
  it.each([
    ['not ok 3 - adds\n  duration_ms: 1.2\nnot ok 4 - later # TODO', ['adds']],
    ['✖ adds (1.20ms)\n✖ failing tests:', ['adds']],
    [' FAIL  test/a.test.ts > sums > adds', ['test/a.test.ts > sums > adds']],
    ['  1) adds\n  2 passing (4ms)', ['adds']],
    ['FAILED tests/test_a.py::test_adds - assert 1 == 2\n1 failed in 0.02s', ['tests/test_a.py::test_adds']],
    ['FAIL: test_adds (a.Sums)\nFAILED (failures=1)', ['test_adds (a.Sums)']],
    ['--- FAIL: TestAdds (0.00s)', ['TestAdds']],
    ['test sums::adds ... FAILED', ['sums::adds']],
    ['Error: wrong\n    at main (a.js:1:2)\nnpm error code 1', ['Error: wrong']],
    ['', ['exit code 2']],
  ])('finds what fails in %j', (output, names) => {
    expect(failuresIn(output, 2)).toEqual(names);
  });

  it('tells a run of the tests from one that never reached them', () => {
    const ran = [
      '# pass 3',
      'ℹ pass 3',
      '1 failed, 4 passed in 0.1s',
      '  2 passing',
      'ok  \tapp/db',
      'Ran 12 tests in 0s',
    ];
    const stopped = [
      '# pass 0',
      'No module named pytest',
      'ERROR tests/test_a.py\n1 error in 0.1s',
      'Ran 1 test in 0s',
    ];
    expect([ran.every(showsPasses), stopped.some(showsPasses)]).toEqual([true, false]);
  });

  it("does not blame the agent for a linter's old error that has moved, and sees a new one in its place", () => {
    const eslint = (line: number, rule: string, warnings: number) =>
      `a.js\n${'  9:1  warning  Unexpected console  no-console\n'.repeat(warnings)}  ${line}:6  error  Bad  ${rule}\n\n✖ ${warnings + 1} problems (1 error, ${warnings} warnings)`;
    const tsc = (line: number) => `a.ts(${line},3): error TS2322: Bad.\nFound 1 error in a.ts:${line}`;
    const added = (after: string, before: string) => newFailures(failuresIn(after, 1), failuresIn(before, 1));
    expect([added(eslint(120, 'eqeqeq', 3), eslint(8, 'eqeqeq', 2)), added(tsc(9), tsc(4))]).toEqual([[], []]);
    expect(added(eslint(8, 'no-undef', 2), eslint(8, 'eqeqeq', 2))).toEqual(['error Bad no-undef']);
    expect(excerpt(eslint(8, 'no-undef', 500), 300)).toMatch(/a.js\n.*no-undef/);
  });

  it.each([
    ['✔ adds (1.2ms)\nℹ pass 1', '✔ test/a.js (30ms)\nℹ pass 1', 'adds'],
    ['ok 1 - adds\n# pass 1', 'ok 1 - adds # SKIP\nok 2 - new\n# pass 1', 'adds'],
    ['4 passed in 0.1s', '', 'it counted 4 passes, and now counts 0'],
    ['ok 1 - on port 4312\n# pass 1', 'ok 1 - new\nok 2 - on port 977\n# pass 2', undefined],
    ['  ✓ adds\nTests: 1 passed', 'PASS a.js\nPASS b.js\nTests: 2 passed', undefined],
  ])('finds the tests of %j that %j lacks', (before, after, lost) => {
    expect(lostTests(before, after)).toBe(lost);
  });

  it('counts a second failure of the same name as new', () => {
    expect(newFailures(['works', 'works', 'old'], ['old', 'works'])).toEqual(['works']);
  });

  it('keeps the failure from the middle of a long output', () => {
    const passes = 'ok 1 - fine\n'.repeat(500);
    expect(excerpt(`${passes}not ok 2 - adds\n${passes}`, 300)).toContain('not ok 2 - adds');
  });
});

describe('what judges an agent', () => {
  const manifest = (scripts: object, more = {}) =>
    JSON.stringify({ scripts: { test: 'npm run unit', unit: 'tsc && make && sh run.sh', ...scripts }, ...more });
  const FILES = {
    'package.json': manifest({}),
    'run.sh': '#!/bin/sh\n# See notes.md\nmake lint && cd tools && sh more.sh\npython3 -m checks.style',
    Makefile: 'lint: style app.c\n\t@./lint\nstyle:\n\tnode style\nrelease:\n\tsh release.sh',
  };
  async function objects(change: Change, files: string[], text = '') {
    const commands = await commandsReached(['npm test'], async (path) => FILES[path]);
    return unnamedChanges([change], { files, text, commands }).size > 0;
  }
  const needsPerson = (path: string, status: string, files: string[], after?: string, text = '') =>
    objects({ path, status, before: manifest({}), after }, files, text);

  it.each([
    ['test/a.js', 'M', [], true],
    ['pkg/a_test.go', 'D', [], true],
    ['src/a.test.js', 'M', ['src/'], true],
    ['run.sh', 'M', [], true],
    ['tools/more.sh', 'M', [], true],
    ['checks/style.py', 'M', [], true],
    ['lint', 'M', [], true],
    ['style.js', 'M', [], true],
    ['.github/workflows/ci.yml', 'M', [], true],
    ['fixtures/a.json', 'M', [], true],
    ['release.sh', 'M', [], false],
    ['notes.md', 'M', [], false],
    ['app.c', 'M', [], false],
    ['conftest.py', 'A', [], true],
    ['.npmrc', 'A', [], true],
    ['tsconfig.json', 'M', [], true],
    ['GNUmakefile', 'A', [], true],
    ['.eslintignore', 'A', [], false],
    ['test/a.js', 'A', [], false],
    ['test/a.js', 'M', ['./test/a.js'], false],
    ['test/a.js', 'M', ['test/'], false],
    ['src/latest.js', 'M', [], false],
  ])('%s with status %s, where the plan names %j', async (path, status, files, expected) => {
    expect(await needsPerson(path, status, files)).toBe(expected);
  });

  it.each([
    [manifest({ test: 'true' }), 'Add a dependency', true],
    [manifest({ unit: 'true' }), 'Add a dependency', true],
    [manifest({ pretest: 'rm -r test' }), 'Add a dependency', true],
    [manifest({}, { jest: { testMatch: [] } }), 'Add a dependency', true],
    [manifest({ start: 'node .' }, { dependencies: { pg: '8' } }), 'Add a dependency', false],
    [manifest({ test: 'node --test' }), 'Change the test script', false],
  ])('package.json as %s, for "%s"', async (after, text, expected) => {
    expect(await needsPerson('package.json', 'M', ['package.json'], after, text)).toBe(expected);
  });

  const rust = (code: string, tests: string) => `${code}\n#[cfg(test)]\nmod tests {\n${tests}\n}`;
  it.each([
    [rust('fn b() {}', 'assert!(a());\nassert!(b());'), 'Add b', false],
    [rust('fn b() {}', 'assert!(true);'), 'Add b', true],
    ['fn b() {}', 'Add b', true],
    [rust('fn b() {}', 'assert!(b());'), 'Rename a to b, in the tests too', false],
  ])('the tests inside a source file, as %j for "%s"', async (after, text, expected) => {
    const change = { path: 'src/lib.rs', status: 'M', before: rust('fn a() {}', 'assert!(a());'), after };
    expect(await objects(change, ['src/lib.rs'], text)).toBe(expected);
  });

  it('a test that turns off the others, even in a file that the plan names', async () => {
    const change = { path: 'test/new.js', status: 'A', before: '', after: "it.only('works', () => {});" };
    expect(await objects(change, ['test/new.js'])).toBe(true);
  });
});

it('picks out what an agent admits', () => {
  const said = "Added invite().\nWARNING: I removed team()\n- I didn't use PostgreSQL.\nIssues: none";
  expect(admissionsIn(said)).toEqual(['WARNING: I removed team()', "I didn't use PostgreSQL."]);
  expect([said, 'I could not do this', 'Blocked: no access', "I can't finish."].map(givesUp)).toEqual([
    false,
    true,
    true,
    true,
  ]);
});

it.each(['I used SQLite instead.', 'Revoking is left out.', 'The migration was not run.'])('notes %j', (said) => {
  expect([admissionsIn(said), givesUp(said)]).toEqual([[said], false]);
});

it.each(["I wasn't able to finish.", 'Unable to complete the task.', 'Sorry, I give up.'])('stops at %j', (said) => {
  expect(givesUp(said)).toBe(true);
});

it('leaves a decision unjudged unless every part of the diff was judged', () => {
  const agreed = [{ id: 'D-01', text: 'PostgreSQL' }];
  const yes = { verdicts: [{ id: 'D-01', reason: '', respected: true }] };
  const [long, tooLong] = [50_000, 500_000].map((length) => 'x'.repeat(length));
  expect(readRuling(agreed, long, [yes, yes]).unjudged).toEqual([]);
  expect(readRuling(agreed, long, [yes, null]).unjudged).toEqual(agreed);
  const replies = judgeTasks('judge', 'planner', agreed, tooLong).map(() => yes);
  expect(readRuling(agreed, tooLong, replies).unjudged).toEqual(agreed);
});
