import { execa } from 'execa';
import { expect, inject, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/adapters/define-tool.js';
import { createHarness } from '../support/harness.js';
import { after, approval } from '../support/plans.js';
import { until } from '../support/until.js';

test('with deployment versioning, an open run stays on its build while new runs go to the current one', async () => {
  const deployment = { name: 'planwright-test', buildId: '${BUILD}' };
  const harness = await createHarness({ worker: 'none', config: { worker: { deployment } } });
  onTestFinished(harness.close);
  async function deploy(build: string) {
    const tool = defineTool({
      name: 'build',
      description: 'Names the build.',
      input: z.object({}),
      writes: false,
      run: () => ({ build }),
    });
    await harness.startWorker({ tools: [tool], env: { ...harness.env, BUILD: build } });
    const command = ['worker', 'deployment', 'set-current-version', '--yes', '--address', harness.address];
    const version = ['--deployment-name', deployment.name, '--build-id', build];
    await until(
      async () => !(await execa(inject('temporalBinary'), [...command, ...version], { reject: false })).failed,
    );
  }
  const tasks = [{ taskId: 'which', type: 'tool', tool: 'build' }];
  const outputs = { build: '${{ tasks.which.output.build }}' };

  await deploy('old');
  const open = await harness.start({ plan: { tasks: [approval('ask'), { ...tasks[0], ...after('ask') }], outputs } });
  await open.wait();
  await deploy('new');
  await until(async () => (await harness.run({ plan: { tasks, outputs } })).outputs.build === 'new');
  await open.approve('ask');
  expect(await open.outputs()).toEqual({ build: 'old' });
});
