import { join } from 'node:path';
import { ApplicationFailure } from '@temporalio/common';
import { NativeConnection, Worker } from '@temporalio/worker';
import { describe, expect, inject, test } from 'vitest';
import { createEngine } from '../../worker.js';
import { createHarness } from '../support/harness.js';
import { expireHeartbeats } from '../support/heartbeats.js';
import { after, approval, shell, statuses } from '../support/plans.js';
import { createProxy } from '../support/proxy.js';
import { quietenTemporal } from '../support/runtime.js';
import { until } from '../support/until.js';

const TIMEOUT_SECONDS = 8;
/** The SDK gives an attempt up five seconds after the server would. */
const SDK_PATIENCE_SECONDS = TIMEOUT_SECONDS + 5;

const TOOLS = `
import { appendFileSync, existsSync } from 'node:fs';
import { defineTool, z } from ${JSON.stringify(join(inject('build'), 'index.js'))};
export const busy = defineTool({
  name: 'busy',
  description: 'Holds the thread until a file appears.',
  input: z.object({}),
  run() {
    appendFileSync('log', 'busy\\n');
    while (!existsSync('free')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    return { isDone: true };
  },
});`;

const linesOf = async (harness) => (await harness.read('log').catch(() => '')).split('\n').filter(Boolean).toSorted();
const pendingOf = async (run) => (await run.handle.describe()).raw.pendingActivities;
const secondsOf = (time) => Number(time?.seconds ?? 0);
const holding = (name) => `echo ${name} >> log; until [ -e go ]; do sleep 0.1; done; echo ${name}-ended >> log`;

describe.concurrent('a worker', () => {
  test('whose thread a tool keeps busy is not taken for dead, and its writes keep their results', async ({
    onTestFinished,
  }) => {
    const config = { tools: ['./tools.mjs'], worker: { heartbeatTimeout: TIMEOUT_SECONDS } };
    const harness = await createHarness({ config, files: { 'tools.mjs': TOOLS }, worker: 'subprocess' });
    onTestFinished(harness.close);
    const busy = { taskId: 'busy', type: 'tool', tool: 'busy', ...after('ask') };
    const run = await harness.start({ plan: { tasks: [shell('pay', holding('pay')), approval('ask'), busy] } });
    await until(async () => (await linesOf(harness)).includes('pay'));
    await harness.gate(run, 'ask');
    await run.handle.signal('approve', { taskId: 'ask' });
    await until(async () => (await linesOf(harness)).includes('busy'));
    await until(async () =>
      (await pendingOf(run)).every(
        ({ lastStartedTime, lastHeartbeatTime }) =>
          secondsOf(lastHeartbeatTime) - secondsOf(lastStartedTime) > SDK_PATIENCE_SECONDS + 1,
      ),
    );
    await harness.write('free', '');
    await until(async () => statuses(await run.status()).busy === 'succeeded');
    await harness.write('go', '');
    expect([(await run.wait()).state, (await run.task('busy')).output, await linesOf(harness)]).toEqual([
      'succeeded',
      { isDone: true },
      ['busy', 'pay', 'pay-ended'],
    ]);
  });

  test('that is cut off stops its write before a person can have it sent again', async ({ onTestFinished }) => {
    const harness = await createHarness({ config: { worker: { heartbeatTimeout: TIMEOUT_SECONDS } }, worker: 'none' });
    const proxy = await createProxy(harness.address);
    onTestFinished(() => harness.close().finally(proxy.close));
    await harness.spawnWorker({ env: { TEMPORAL_ADDRESS: proxy.address } });
    const run = await harness.start({
      plan: { tasks: [shell('pay', `trap 'echo stopped >> log; exit 1' TERM; ${holding('pay')}`)] },
    });
    await until(async () => (await linesOf(harness)).includes('pay'));
    proxy.cut();
    await until(async () => (await linesOf(harness)).includes('stopped'));
    proxy.mend();
    expect((await run.wait()).waiting).toMatchObject([{ taskId: 'pay', reason: 'unknown-outcome' }]);
  });

  test('that Temporal shuts down does not have its write sent again', async ({ onTestFinished }) => {
    const harness = await createHarness({ worker: 'none' });
    onTestFinished(harness.close);
    quietenTemporal();
    const engine = await createEngine({ workspace: harness.dir, env: harness.env });
    const connection = await NativeConnection.connect({ address: harness.address });
    onTestFinished(() => engine.close().finally(() => connection.close()));
    const workflowBundle = { codePath: join(inject('build'), 'workflow-bundle.js') };
    const worker = await Worker.create({ ...engine.options, connection, taskQueue: harness.taskQueue, workflowBundle });
    const run = await worker.runUntil(async () => {
      const started = await harness.start({ plan: { tasks: [shell('pay', holding('pay'))] } });
      await until(async () => (await linesOf(harness)).includes('pay'));
      return started;
    });
    await harness.write('go', '');
    await harness.startWorker();
    expect((await run.wait()).waiting).toMatchObject([{ taskId: 'pay', reason: 'unknown-outcome' }]);
    expect((await linesOf(harness)).filter((line) => line === 'pay')).toHaveLength(1);
  });

  test('that was lost in a write is not forgotten because the next has a stricter policy', async ({
    onTestFinished,
  }) => {
    const harness = await createHarness({ worker: 'subprocess' });
    onTestFinished(harness.close);
    const run = await harness.start({ plan: { tasks: [shell('pay', holding('pay'))] } });
    await until(async () => (await linesOf(harness)).includes('pay'));
    await harness.killWorker();
    await harness.startWorker({ config: { allow: { scripts: true }, constraints: { requireApproval: ['writes'] } } });
    expect((await run.wait()).waiting).toMatchObject([{ taskId: 'pay', reason: 'unknown-outcome' }]);
  });

  test('that is too old or too late for a write leaves it to another, and nobody is asked', async ({
    onTestFinished,
  }) => {
    const harness = await createHarness({ worker: 'none' });
    onTestFinished(harness.close);
    quietenTemporal();
    const engine = await createEngine({ workspace: harness.dir, env: harness.env });
    const connection = await NativeConnection.connect({ address: harness.address });
    onTestFinished(() => engine.close().finally(() => connection.close()));
    const { runWrite } = engine.options.activities as any;
    let [wake, late] = [undefined, undefined];
    const takers = [
      () => Promise.reject(ApplicationFailure.create({ type: 'NotFoundError', message: 'Not registered' })),
      (request) => (late = new Promise((resolve) => (wake = resolve)).then(() => runWrite(request))),
    ];
    const worker = await Worker.create({
      ...engine.options,
      activities: { ...engine.options.activities, runWrite: (request) => (takers.shift() ?? runWrite)(request) },
      connection,
      taskQueue: harness.taskQueue,
      workflowBundle: { codePath: join(inject('build'), 'workflow-bundle.js') },
    });
    await worker.runUntil(async () => {
      const run = await harness.start({ plan: { tasks: [shell('pay', 'echo pay >> log')] } });
      await until(() => wake);
      await until(async () => (await harness.client.list()).some(({ id }) => id === run.id));
      await expireHeartbeats(harness.client.session.temporal, harness.taskQueue, process.pid);
      expect((await run.wait()).state).toBe('succeeded');
      wake();
      await expect(late).rejects.toMatchObject({ type: 'not-begun' });
    });
    expect(await linesOf(harness)).toEqual(['pay']);
  });
});
