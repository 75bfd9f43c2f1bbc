import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DeterminismViolationError } from '@temporalio/workflow';
import { Worker } from '@temporalio/worker';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { planHash } from '../../src/plan/hash.js';
import { readPlan, readRecords } from '../../src/run/archive.js';
import { readPlanValue } from '../../src/sources/plan-file.js';
import { createHarness } from '../support/harness.js';

const folder = new URL('../histories/', import.meta.url);
const recordings = readdirSync(folder).filter((name) => name.endsWith('.json.gz'));
const decode = ({ data }) => JSON.parse(Buffer.from(data, 'base64').toString());

test('the recording of 0.1.0 is the one that was released', () => {
  const recording = readFileSync(new URL('0.1.0.json.gz', folder));
  expect(createHash('sha256').update(recording).digest('hex')).toBe(
    'b5e54fb34661929a7412ad51ea6b2517ba2d0755c10c8128afe473dc532fd83e',
  );
});

describe.each(recordings)('what %s recorded', (name) => {
  const { histories, store } = JSON.parse(gunzipSync(readFileSync(new URL(name, folder))).toString());
  const options = { workflowBundle: { codePath: join(inject('build'), 'workflow-bundle.js') } };
  const endings = histories
    .filter(({ type }) => type === 'planWorkflow')
    .map(({ history }) => history.events.at(-1))
    .map(
      (last) =>
        last.workflowExecutionCompletedEventAttributes?.result ??
        last.workflowExecutionFailedEventAttributes?.failure.applicationFailureInfo.details,
    )
    .flatMap((details) => (details ? [details.payloads.map(decode)] : []));
  let harness;
  beforeAll(async () => {
    const files = Object.entries(store).map(([path, content]) => [
      `.planwright/store/${path}`,
      Buffer.from(content, 'base64'),
    ]);
    // Other defaults than at the recording, and no model at all.
    harness = await createHarness({
      files: { ...Object.fromEntries(files), ready: '' },
      config: { worker: { rollOverEvents: 50 } },
    });
  });
  afterAll(() => harness.close());

  test('every history of every workflow replays on this build', async () => {
    const failures = [];
    for await (const { workflowId, error } of Worker.runReplayHistories(options, histories)) {
      if (error) failures.push(`${workflowId}: ${error.message}`);
    }
    expect(failures).toEqual([]);
    expect(histories.map(({ type }) => type)).toEqual(
      expect.arrayContaining(['planWorkflow', 'taskWorkflow', 'blobWorkflow', 'interviewWorkflow']),
    );
  });

  test('a history that the code does not match is caught', async () => {
    const { history } = histories.find(({ workflowId }) => workflowId === 'replan');
    const changed = JSON.parse(JSON.stringify(history).replace('"name":"graph"', '"name":"other"'));
    await expect(Worker.runReplayHistory(options, changed, 'replan')).rejects.toThrow(DeterminismViolationError);
  });

  test('its plans open whole, with the hashes that they were published under, and so do its results', async () => {
    const { store: blobs } = harness.client.session;
    const versions = endings.flatMap(([status]) => status.plans);
    expect(versions.length).toBeGreaterThan(8);
    for (const { blob, planId } of versions)
      expect(planHash(readPlanValue(await readPlan(blobs, blob)).value)).toBe(planId);
    for (const [{ results, counts }] of endings.filter(([status]) => status.results)) {
      let succeeded = 0;
      for await (const { status } of readRecords(blobs, results)) succeeded += Number(status === 'succeeded');
      expect(succeeded).toBe(counts.succeeded);
    }
  });

  test('its failed run is continued without repeating finished work', async () => {
    const [, retry] = endings.findLast(([status]) => status.id === 'resumable');
    const start = { workflowId: `resumed-${name}`, taskQueue: harness.taskQueue, args: [{ retry }] };
    const status = await harness.client.session.temporal.workflow.execute('planWorkflow', start);
    expect(status.outputs.length).toBeGreaterThan(8000);
    await expect(harness.read('repeated')).rejects.toThrow('ENOENT');
  });
});
