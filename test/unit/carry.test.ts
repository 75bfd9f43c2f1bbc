import { expect, test } from 'vitest';
import { sha256 } from '../../src/plan/hash.js';
import { clip } from '../../src/plan/json.js';
import { carry } from '../../src/run/carry.js';
import { editable, flush } from '../../src/run/checkpoint.js';
import { segmentAt } from '../../src/run/manifest.js';
import { writePages } from '../../src/run/paging.js';
import { fits } from '../../src/contract/stored.js';
import { catalogWith } from '../support/catalog.js';
import { echo } from '../support/plans.js';

const blobs = new Map();
const store = {
  async put(value) {
    const text = JSON.stringify(value);
    blobs.set(sha256(text), JSON.parse(text));
    return { blob: sha256(text), bytes: text.length };
  },
  get: async (blob) => blobs.get(blob),
};

/** Retries a run after each list of records, and gives what the last retry starts from. */
async function retried(executions, options = {}) {
  let result = { manifest: await writePages(store, { tasks: [echo('a'), echo('b')] }, catalogWith()) };
  for (const records of executions) {
    const manifest = editable(result.manifest);
    await flush(
      store,
      manifest,
      records.map((record) => ({ page: 0, record: { attempts: 0, ...record } })),
    );
    result = await carry(store, manifest, manifest, options);
  }
  const { earlier } = result.manifest.pages[0];
  return { ...result.carried, earlier: earlier ? Object.fromEntries(await segmentAt(store, earlier)) : {} };
}

const unknown = { taskId: 'a', status: 'unknown' };
const memo = { value: { children: 'page' } };

test('an unknown outcome stays unknown through a retry that never put it to a person', async () => {
  const { earlier } = await retried([[unknown], [{ taskId: 'a', status: 'cancelled', memo }]]);
  expect(earlier.a).toMatchObject(unknown);
});

test('an unknown outcome that a person has settled is not asked about again', async () => {
  const settled = { taskId: 'a', status: 'failed', errors: [{ code: 'unsettled' }, { code: 'http-status' }] };
  expect((await retried([[unknown], [settled]])).earlier).toEqual({});
});

test("a sub-plan's progress survives a retry that did not reach it", async () => {
  const { earlier } = await retried([
    [{ taskId: 'a', status: 'failed', memo }],
    [{ taskId: 'a', status: 'cancelled' }],
  ]);
  expect(earlier.a?.memo).toEqual(memo);
});

test("retrying one task does not take another's unknown item for a result", async () => {
  const records = [
    { taskId: 'a', status: 'failed' },
    { taskId: 'b[0]', status: 'succeeded' },
    { taskId: 'b[1]', status: 'unknown' },
    { taskId: 'b', status: 'cancelled' },
  ];
  const { tasks, earlier } = await retried([records], { only: 'a' });
  expect([tasks.map(({ taskId }) => taskId), Object.keys(earlier)]).toEqual([['b[0]'], ['b[1]']]);
});

test('what is handed to Temporal is whole characters, and never too deep to write', () => {
  expect(clip('a😀😀', 3)).toBe('a…');
  expect(fits(JSON.parse(`${'['.repeat(100_000)}${']'.repeat(100_000)}`))).toBe(false);
});
