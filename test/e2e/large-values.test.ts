import { cpSync, statSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { createHarness } from '../support/harness.js';
import { startModelServer } from '../support/model-server.js';
import { after, approval, echo } from '../support/plans.js';
import { until } from '../support/until.js';

const DOCUMENT = 'word '.repeat(160_000);
const read = (taskId, path) => ({ taskId, type: 'tool', tool: 'read_file', inputs: { path } });
const sizes = [];
let harness, model;

beforeAll(async () => {
  model = await startModelServer((request, index) => {
    sizes.push(request.text.length);
    // The server would otherwise keep a hundred copies of the document.
    Object.assign(request, { text: '', body: undefined });
    return index === 50 ? { hang: true } : 'Noted.';
  });
  const config = { models: { default: model.entry({ price: { input: 0, output: 0 } }) } };
  harness = await createHarness({ config, files: { 'document.txt': DOCUMENT, 'export.txt': 'x'.repeat(5_000_000) } });
});
afterAll(() => Promise.all([harness.close(), model.close()]));

it('keeps a shared 800 KB document and a 5 MB result out of history, across a change of worker', async () => {
  const chain = Array.from({ length: 100 }, (_, index) => ({
    taskId: `step${index}`,
    type: 'llm',
    inputs: {
      prompt: '${{ tasks.document.output.text }}' + (index > 0 ? `\${{ tasks.step${index - 1}.output.text }}` : ''),
    },
  }));
  const tasks = [read('document', 'document.txt'), read('export', 'export.txt'), ...chain];
  const outputs = { last: '${{ tasks.step99.output.text }}', size: '${{ size(tasks.export.output.text) }}' };
  const run = await harness.start({ plan: { tasks, outputs, retry: { strategy: 'immediate' } } });
  await until(() => sizes.length > 50);
  await harness.stopWorkers();
  await harness.startWorker();

  expect(await run.wait()).toMatchObject({ state: 'succeeded', outputs: { last: 'Noted.', size: 5_000_000 } });
  expect([sizes.length, Math.min(...sizes) >= DOCUMENT.length]).toEqual([101, true]);
  expect((await run.handle.describe()).historySize).toBeLessThan(DOCUMENT.length);
});

it('fails a task once, by name and size, on a worker that lacks its input, and goes on when one has it', async () => {
  const use = echo('use', { size: '${{ size(tasks.export.output.text) }}' }, after('hold'));
  const run = await harness.start({
    plan: { tasks: [read('export', 'export.txt'), approval('hold', {}, after('export')), use] },
  });
  await harness.gate(run, 'hold');
  await harness.stopWorkers();
  const store = harness.path('stale-copy');
  cpSync(harness.path('.planwright/store'), store, {
    recursive: true,
    filter: (path) => statSync(path).size < 5_000_000,
  });
  await harness.startWorker({ config: { store } });
  await run.approve('hold');

  const { state, error, tasks } = await run.wait();
  expect([state, error.taskId, error.code]).toEqual(['failed', 'use', 'blob-missing']);
  expect(error.message).toMatch(/"export" \(5000\d+ bytes\).*cannot see the run's store/);
  expect(tasks.find(({ taskId }) => taskId === 'use')).toMatchObject({ status: 'failed', attempts: 1 });
  await harness.stopWorkers();
  cpSync(store, harness.path('.planwright/store'), { recursive: true });
  await harness.startWorker();
  expect((await (await run.retry()).wait()).state).toBe('succeeded');
});

it('says so when a worker has another store altogether', async () => {
  const run = await harness.start({ plan: { tasks: [approval('hold'), echo('next', {}, after('hold'))] } });
  await harness.gate(run, 'hold');
  await harness.stopWorkers();
  await harness.startWorker({ config: { store: 'another-store' } });
  await run.approve('hold');
  expect((await run.wait()).error).toMatchObject({
    code: 'blob-missing',
    hint: expect.stringContaining('the same store'),
  });
});
