// Planwright in a Temporal worker of the user's own, as docs/library.md sets it up.
import { fileURLToPath } from 'node:url';
import { RawValue } from '@temporalio/common';
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, it, onTestFinished } from 'vitest';
import { createEngine } from '../../worker.js';
import { createHarness } from '../support/harness.js';
import { approval } from '../support/plans.js';
import { quietenTemporal } from '../support/runtime.js';

const ID = '7615917337495251231';
const raw = (text) =>
  RawValue.fromPayload({ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(text) });

it('outlives a bad signal, and rounds no integer that another language sends', async () => {
  const harness = await createHarness({ worker: 'none', config: { allow: { workflows: ['ledger'] } } });
  const { address, taskQueue, client } = harness;
  quietenTemporal();
  const engine = await createEngine({ workspace: harness.dir, env: harness.env });
  const connection = await NativeConnection.connect({ address });
  onTestFinished(async () => {
    await Promise.all([engine.close(), connection.close(), harness.close()]);
  });
  const worker = await Worker.create({
    ...engine.options,
    interceptors: { workflowModules: [] },
    connection,
    taskQueue,
    workflowsPath: fileURLToPath(new URL('../fixtures/host/workflows.ts', import.meta.url)),
  });
  const plan = {
    inputs: { id: { type: 'number' } },
    tasks: [
      approval('ask', { data: { id: '${{ inputs.id }}' } }),
      { taskId: 'other', type: 'workflow', inputs: { workflowType: 'ledger' } },
    ],
    outputs: { json: '${{ toJson([inputs.id, tasks.ask.output.data.id, tasks.other.output.id]) }}' },
  };
  await worker.runUntil(async () => {
    const request = raw(`{"plan":${JSON.stringify(plan)},"inputs":{"id":${ID}}}`);
    const options = { workflowId: taskQueue, taskQueue, args: [request] };
    const handle = await client.session.temporal.workflow.start('planWorkflow', options);
    const run = client.run(taskQueue);
    await harness.gate(run, 'ask');
    await handle.signal('approve', raw('{broken'));
    await handle.signal('__temporal_x');
    await handle.signal('approve', raw('{"taskId":"ask","data":{"id":7615917337495251233}}'));
    expect(await run.outputs()).toEqual({ json: `[${ID},7615917337495251233,"${ID}"]` });
  });
});
