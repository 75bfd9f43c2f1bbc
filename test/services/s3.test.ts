import { existsSync } from 'node:fs';
import pLimit from 'p-limit';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { memoryOf } from '../../src/adapters/memory.js';
import { createHarness } from '../support/harness.js';
import { openProject } from '../support/project.js';
import { startS3 } from '../support/servers.js';
import { createWorkspace } from '../support/workspace.js';

let s3: Awaited<ReturnType<typeof startS3>>;

beforeAll(async () => void (s3 = await startS3('runs')));
afterAll(() => s3?.stop());

async function storeAt(location: string, env = {}) {
  const { services } = await openProject({
    config: { store: { location, endpoint: s3.endpoint } },
    env: { ...s3.env, ...env },
  });
  return services.store;
}

it('keeps, encrypts and deletes a large value, and catches damage', async () => {
  const env = { PLANWRIGHT_ENCRYPTION_KEY: 'k'.repeat(32) };
  const store = await storeAt('s3://runs/team a/é', env);
  const value = { text: 'visible '.repeat(1_000_000) };
  const { blob } = await store.put(value);
  expect(await (await storeAt('s3://runs/team a/é', env)).get(blob)).toEqual(value);

  const url = `${s3.endpoint}/runs/team a/é/${blob}`;
  const stored = Buffer.from(await (await s3.client.fetch(url)).arrayBuffer());
  expect([stored.includes('planwright-blob 1'), stored.includes('visible')]).toEqual([true, false]);
  await s3.client.fetch(url, { method: 'PUT', body: stored.subarray(0, -1) });
  await expect(store.get(blob)).rejects.toMatchObject({ code: 'blob-damaged' });
  await store.delete(blob);
  await expect(store.get(blob)).rejects.toMatchObject({ code: 'blob-missing' });
});

it('lists more blobs than one page holds, and only its own', async () => {
  const store = await storeAt('s3://runs/many');
  await (await storeAt('s3://runs/many-more')).put('other');
  const refs = await pLimit(16).map(Array(1010).keys(), (index) => store.put(index));
  const listed = [];
  for await (const { blob, modifiedAt } of store.list()) listed.push(modifiedAt > 0 && blob);
  expect([listed.length, new Set(listed)]).toEqual([1010, new Set(refs.map((ref) => ref.blob))]);
});

it('says what to check when the key is wrong', async () => {
  const store = await storeAt('s3://runs/x', { AWS_SECRET_ACCESS_KEY: 'wrong' });
  await expect(store.put(1)).rejects.toMatchObject({
    code: 'store-refused',
    retryable: false,
    hint: expect.stringContaining('AWS_SECRET_ACCESS_KEY'),
  });
});

it('lets a worker with no folder in common finish a run', async () => {
  const config = { store: { location: 's3://runs/shared', endpoint: s3.endpoint } };
  const document = 'x'.repeat(3_000_000);
  const [harness, elsewhere] = await Promise.all([
    createHarness({ config, env: s3.env, files: { 'big.txt': document } }),
    createWorkspace(),
  ]);
  onTestFinished(elsewhere.remove);
  onTestFinished(harness.close);
  const run = await harness.start({
    plan: {
      goal: 'Copy it',
      tasks: [
        { taskId: 'read', type: 'tool', tool: 'read_file', inputs: { path: 'big.txt' } },
        { taskId: 'hold', type: 'approval', dependsOn: ['read'] },
        {
          taskId: 'write',
          type: 'tool',
          tool: 'write_file',
          dependsOn: ['hold'],
          inputs: { path: 'copy.txt', content: '${{ tasks.read.output.text }}' },
        },
      ],
    },
  });
  await harness.gate(run, 'hold');
  await harness.stopWorkers();
  await harness.startWorker({ workspace: elsewhere.dir, config });
  await run.approve('hold');
  expect((await run.wait()).state).toBe('succeeded');
  expect((await elsewhere.read('copy.txt')) === document).toBe(true);
  expect(existsSync(harness.path('.planwright/store'))).toBe(false);
  const { services } = await openProject({ config, env: s3.env });
  expect((await memoryOf(services).list()).value).toMatchObject([{ goal: 'Copy it', outcome: 'succeeded' }]);
});
