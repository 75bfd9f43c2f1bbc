import { expect, test } from 'vitest';
import { seededRandom } from '../../src/engine/random.js';
import { createScheduler, nextWake, report, step } from '../../src/engine/scheduler/index.js';
import { backoffSeconds } from '../../src/engine/scheduler/rules.js';
import { claimedPath } from '../../src/engine/skeleton/index.js';
import { diceOf, playRun } from '../support/scheduler-world.js';

const retry = { strategy: 'exponential', maxAttempts: 3, delay: 1, maxDelay: 3600 };
const POLICY = { maxParallel: 16, onFailure: 'stop', maxReplans: 3, resources: {}, retry };
const done = { kind: 'succeeded', output: { value: null } };

function begin(specs, policy = {}, budgetUsd = 5) {
  const scheduler = createScheduler(budgetUsd);
  const tickets = new Map();
  const send = (event, now = 0) => {
    const starts = step(scheduler, event, now).filter(({ type }) => type === 'start');
    for (const { id, ticket } of starts) tickets.set(id, ticket);
    return starts.map(({ id }) => id);
  };
  send({
    type: 'begin',
    policy: { ...POLICY, ...policy },
  });
  const nodes = specs.map((spec, rank) => ({ type: 'tool', rank, ...spec }));
  const first = send({ type: 'admit', pages: [{ source: '', page: 0, nodes }], remaining: 0, more: false });
  const end = (id, outcome = done) => send({ type: 'outcome', id, ticket: tickets.get(id), outcome });
  return { scheduler, first, send, end };
}

test('in 1,500 random runs nothing is repeated, overspent, overdrawn, wrongly approved or left stuck', () => {
  const runs = Array.from({ length: 1500 }, (_, seed) => ({ seed, ...playRun(diceOf(seededRandom(seed))) }));
  expect(runs.filter(({ faults }) => faults.length > 0).slice(0, 3)).toEqual([]);
  for (const state of ['succeeded', 'failed', 'cancelled']) {
    expect(runs.filter(({ finished }) => finished === state).length).toBeGreaterThan(50);
  }
});

test('the highest priority takes a free slot, and a task that lacks a resource does not block the others', () => {
  const specs = [{ id: 'a', uses: { db: 1 } }, { id: 'b', uses: { db: 1 }, priority: 5 }, { id: 'c' }, { id: 'd' }];
  const { first, end } = begin(specs, { maxParallel: 2, resources: { db: 1 } });
  expect(first).toEqual(['b', 'c']);
  expect(end('c')).toEqual(['d']);
  expect(end('b')).toEqual(['a']);
});

test('in a lane a resource is kept idle for the task that the optimizer put first', () => {
  const specs = [{ id: 'a' }, { id: 'b', deps: ['a'], uses: { db: 1 } }, { id: 'c', uses: { db: 1 } }];
  expect(begin(specs, { resources: { db: 1 } }).first).toEqual(['a', 'c']);
  const { first, end } = begin(specs, { resources: { db: 1 }, lanes: ['db'] });
  expect([first, end('a'), end('b')]).toEqual([['a'], ['b'], ['c']]);
});

test('a file, its other spellings and its folder never run together', () => {
  const paths = ['src/a.ts', './src/x/../A.ts', 'src/', 'src/**/*.ts', 'docs/a.ts'];
  const { first, end } = begin(paths.map((path, at) => ({ id: `t${at}`, files: [claimedPath(path)] })));
  expect([first, end('t0'), end('t1'), end('t2')]).toEqual([['t0', 't4'], ['t1'], ['t2'], ['t3']]);
});

test('a skip travels down a chain of any length', () => {
  const chain = Array.from({ length: 20_000 }, (_, at) => ({ id: `t${at}`, deps: at === 0 ? [] : [`t${at - 1}`] }));
  const { scheduler, end } = begin(chain);
  end('t0', { kind: 'skipped', reason: 'no' });
  expect(report(scheduler)).toMatchObject({ state: 'succeeded', counts: { skipped: 20_000 } });
  expect(report(scheduler).tasks).toHaveLength(1000);
});

test('a long Retry-After is a timer with a visible resume time', () => {
  const { scheduler, end, send } = begin([{ id: 'a' }]);
  end('a', {
    kind: 'failed',
    error: { code: 'x', message: '429' },
    retryable: true,
    effect: 'none',
    retryAfterSeconds: 18_000,
  });
  expect(report(scheduler)).toMatchObject({
    state: 'running',
    waiting: [{ reason: 'retry-at', until: '1970-01-01T05:00:00.000Z' }],
  });
  expect(send({ type: 'tick' }, nextWake(scheduler) - 1)).toEqual([]);
  expect(send({ type: 'tick' }, nextWake(scheduler))).toEqual(['a']);
});

test("a sub-plan's timeout covers all its tasks", () => {
  const { scheduler, end, send } = begin([{ id: 'sub', within: 5 }]);
  end('sub', {
    kind: 'expand',
    expansion: { nodes: [{ id: 'sub/a', type: 'tool', rank: 0 }], source: '', tolerate: 0 },
  });
  send({ type: 'tick' }, nextWake(scheduler));
  end('sub/a', { kind: 'aborted' });
  expect(report(scheduler)).toMatchObject({ state: 'failed', error: { code: 'timeout', taskId: 'sub' } });
});

test('a plan that was never approved does not run when its approved revision cannot take over', () => {
  const gate = { reason: 'review', prompt: 'Run it?' };
  const scheduler = createScheduler(5);
  const nodes = [{ id: 'a', type: 'tool', rank: 0 }];
  const commands = [
    { type: 'review', gate },
    { type: 'begin', policy: POLICY },
    { type: 'admit', pages: [{ source: '', page: 0, nodes }], remaining: 0, more: false },
    { type: 'replan', cause: { trigger: 'external-event', reason: 'Not like this' } },
    { type: 'review', gate },
  ].flatMap((event) => step(scheduler, event, 0));
  commands.push(
    ...step(scheduler, { type: 'vote', vote: { gate: scheduler.review.token, approve: true } }, 0),
    ...step(scheduler, { type: 'keep-plan', error: { code: 'blob-missing', message: 'Gone.' }, unwritten: false }, 0),
  );
  expect([commands.filter(({ type }) => type === 'start'), scheduler.finished]).toEqual([[], 'failed']);
});

test("after a cancel, an unknown outcome inside a compensation's sub-plan waits for a person", () => {
  const { scheduler, end, send } = begin([{ id: 'a', undo: { type: 'workflow' } }, { id: 'b' }]);
  end('a');
  send({ type: 'cancel' });
  end('b', { kind: 'aborted' });
  const nodes = [{ id: 'a/compensate/refund', type: 'http', rank: 0, unsafe: true }];
  end('a/compensate', { kind: 'expand', expansion: { nodes, source: '', tolerate: 0 } });
  end('a/compensate/refund', { kind: 'interrupted' });
  expect(report(scheduler)).toMatchObject({ state: 'waiting', waiting: [{ reason: 'unknown-outcome' }] });
});

test('a status fits in one payload however long its texts are', () => {
  const ids = Array.from({ length: 1100 }, (_, at) => `${at}`.padEnd(500, 'x'));
  const { scheduler, end, send } = begin(
    ids.map((id) => ({ id })),
    { onFailure: 'continue' },
  );
  const gate = { reason: 'approval', prompt: '', approvers: ['語'.repeat(3900)] };
  const failure = { kind: 'failed', error: { code: 'x', message: '語'.repeat(300) }, retryable: false, effect: 'none' };
  ids.forEach((id, at) => end(id, at < 100 ? { kind: 'gate', gate } : failure));
  for (const taskId of ids.slice(0, 100)) send({ type: 'vote', vote: { taskId, approve: true, answerId: taskId } });
  const status = report(scheduler);
  expect(Buffer.byteLength(JSON.stringify(status))).toBeLessThan(1_300_000);
  expect(status.answers.at(-1).answerId).toBe(ids[99]);
});

test.each([
  ['immediate', [0, 0, 0, 0, 0]],
  ['fixed', [2, 2, 2, 2, 2]],
  ['exponential', [2, 4, 8, 16, 20]],
  ['fibonacci', [2, 2, 4, 6, 10]],
])('the %s strategy waits %j seconds', (strategy, waits) => {
  expect(
    [1, 2, 3, 4, 5].map((failures) => backoffSeconds({ ...retry, strategy, delay: 2, maxDelay: 20 }, failures)),
  ).toEqual(waits);
});
