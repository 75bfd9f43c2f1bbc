import { afterAll, beforeAll, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { after, approval, shell, statuses } from '../support/plans.js';
import { until } from '../support/until.js';

let harness;
beforeAll(async () => void (harness = await createHarness({ worker: 'subprocess' })));
afterAll(() => harness.close());

const lines = async (file) => (await harness.read(file).catch(() => '')).split('\n').filter(Boolean);
const holding = (name) => `echo ${name} >> log; until [ -e go ]; do sleep 0.1; done`;

test('after a SIGKILL another worker finishes the runs, and repeats nothing that was finished or may have happened', async () => {
  const tasks = [
    shell('first', 'echo first >> log'),
    shell('safe', holding('safe'), { ...after('first'), idempotent: true }),
    shell('write', holding('write'), after('first')),
    shell('last', 'echo last >> log', after('safe', 'write')),
  ];
  const plan = {
    tasks: [
      shell('count', 'echo one >> counter'),
      approval('one', {}, after('count')),
      approval('two', {}, after('one')),
    ],
  };
  const flat = await harness.start({ plan: { tasks } });
  const nested = await harness.start({ plan: { tasks: [{ taskId: 'sub', type: 'workflow', inputs: { plan } }] } });
  await harness.gate(nested, 'sub/one');
  await nested.approve('sub/one');
  await until(async () => (await lines('log')).length === 3);

  await harness.restartWorker();
  await until(async () => statuses(await flat.status()).write === 'unknown');
  await harness.write('go', '');
  expect((await flat.wait()).waiting).toMatchObject([{ taskId: 'write', reason: 'unknown-outcome' }]);
  await flat.resolve('write', 'done');
  expect((await flat.wait()).state).toBe('succeeded');
  expect((await lines('log')).toSorted()).toEqual(['first', 'last', 'safe', 'safe', 'write']);

  expect((await nested.wait()).waiting.map(({ taskId }) => taskId)).toEqual(['sub/two']);
  await nested.approve('sub/two');
  expect((await nested.wait()).state).toBe('succeeded');
  expect(await lines('counter')).toEqual(['one']);
});
