import { describe, expect, it } from 'vitest';
import { admissionsIn, givesUp } from '../../src/phases/admissions.js';
import { judgeTasks, readRuling } from '../../src/phases/diff-judge.js';
import { excerpt, failuresIn, newFailures, showsPasses } from '../../src/phases/test-output.js';
import { unnamedChanges } from '../../src/phases/yardsticks.js';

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
  const needsPerson = (path: string, status: string, files: string[], after?: string, text = '') =>
    unnamedChanges(
      [{ path, status, before: manifest({}), after }],
      { files, text, commands: ['npm test'] },
      manifest({}),
    ).size > 0;

  it.each([
    ['test/a.js', 'M', [], true],
    ['pkg/a_test.go', 'D', [], true],
    ['src/a.test.js', 'M', ['src/'], true],
    ['run.sh', 'M', [], true],
    ['conftest.py', 'A', [], true],
    ['.npmrc', 'A', [], true],
    ['tsconfig.json', 'M', [], true],
    ['GNUmakefile', 'A', [], true],
    ['.eslintignore', 'A', [], false],
    ['test/a.js', 'A', [], false],
    ['test/a.js', 'M', ['./test/a.js'], false],
    ['test/a.js', 'M', ['test/'], false],
    ['src/latest.js', 'M', [], false],
  ])('%s with status %s, where the plan names %j', (path, status, files, expected) => {
    expect(needsPerson(path, status, files)).toBe(expected);
  });

  it.each([
    [manifest({ test: 'true' }), 'Add a dependency', true],
    [manifest({ unit: 'true' }), 'Add a dependency', true],
    [manifest({ pretest: 'rm -r test' }), 'Add a dependency', true],
    [manifest({}, { jest: { testMatch: [] } }), 'Add a dependency', true],
    [manifest({ start: 'node .' }, { dependencies: { pg: '8' } }), 'Add a dependency', false],
    [manifest({ test: 'node --test' }), 'Change the test script', false],
  ])('package.json as %s, for "%s"', (after, text, expected) => {
    expect(needsPerson('package.json', 'M', ['package.json'], after, text)).toBe(expected);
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

it('leaves a decision unjudged unless every part of the diff was judged', () => {
  const agreed = [{ id: 'D-01', text: 'PostgreSQL' }];
  const yes = { verdicts: [{ id: 'D-01', reason: '', respected: true }] };
  const [long, tooLong] = [50_000, 500_000].map((length) => 'x'.repeat(length));
  expect(readRuling(agreed, long, [yes, yes]).unjudged).toEqual([]);
  expect(readRuling(agreed, long, [yes, null]).unjudged).toEqual(agreed);
  const replies = judgeTasks('judge', 'planner', agreed, tooLong).map(() => yes);
  expect(readRuling(agreed, tooLong, replies).unjudged).toEqual(agreed);
});
