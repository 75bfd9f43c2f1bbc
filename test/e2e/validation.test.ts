import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { after, approval, codes, createProbe, echo, probe, statuses } from '../support/plans.js';

const probes = createProbe();
let harness;
beforeAll(async () => void (harness = await createHarness({ tools: [probes.tool] })));
afterAll(() => harness.close());

describe.concurrent('a plan with a broken dependency', () => {
  test('runs no task, and every fault is reported at once', async () => {
    const tasks = [
      probe('api-build', 'broken:1'),
      probe('web-build', 'broken:2'),
      probe('web-build', 'broken:3'),
      probe('ship', 'broken:4', after('build', 'nowhere')),
      echo('self', {}, after('self')),
      echo('a', {}, after('b')),
      echo('b', {}, after('c')),
      echo('c', {}, after('a')),
    ];
    const status = await harness.run({ plan: { tasks } });
    expect(status.state).toBe('failed');
    expect(codes(status)).toEqual(['duplicate-id', 'unknown-dependency', 'unknown-dependency', 'cycle', 'cycle']);
    expect(status.diagnostics.at(-1).message).toContain('a -> b -> c -> a');
    expect(probes.calls('broken:')).toEqual([]);
  });

  test('is refused, at its line, when a published plan is edited by hand', async () => {
    const published = await harness.client.plan({
      plan: { tasks: [probe('a', 'edited:a'), probe('b', 'edited:b', after('a'))] },
    });
    published.tasks[1].dependsOn = ['aa'];
    const text = JSON.stringify(published, null, 2);
    await harness.write('edited.json', text);
    const { exitCode, json } = await invoke(['run', 'edited.json', '--json'], { cwd: harness.dir, env: harness.env });
    const line = text.split('\n').findIndex((one) => one.includes('"aa"')) + 1;
    expect(exitCode).toBe(1);
    expect(json.diagnostics).toMatchObject([{ code: 'unknown-dependency', line, hint: 'Did you mean "a"?' }]);
    expect(probes.calls('edited:')).toEqual([]);
  });

  test('never becomes the next version of a run', async () => {
    const gate = approval('gate');
    const run = await harness.start({ plan: { tasks: [gate] } });
    await harness.gate(run, 'gate');
    const plan = { tasks: [gate, probe('early', 'revised:early', after('gaet'))] };
    expect(await run.replan({ reason: 'edit', plan })).toMatchObject({
      verdict: 'not-allowed',
      message: expect.stringContaining('Did you mean "gate"?'),
    });
    expect(await run.status()).toMatchObject({ version: 1, state: 'waiting' });
    expect(probes.calls('revised:')).toEqual([]);
  });
});

describe.concurrent('references', () => {
  test('are all filled, keep their types, order their tasks, and are never expanded twice', async () => {
    const uses = {
      both: '${{ tasks.t1.output.v }}/${{ tasks.t10.output.v }}',
      whole: ['${{ tasks.t1.output.zero }}', '${{ tasks.t1.output.no }}'],
      sly: '${{ tasks.t10.output.sly }}',
    };
    const tasks = [
      echo('use', uses),
      echo('t1', { v: 'one', zero: 0, no: false }),
      echo('t10', { v: 'ten', sly: "${{ '${{ tasks.t1.output.v }}' }}" }),
    ];
    const status = await harness.run({ plan: { tasks, outputs: { all: '${{ tasks.use.output }}' } } });
    expect(status.outputs).toEqual({ all: { both: 'one/ten', whole: [0, false], sly: '${{ tasks.t1.output.v }}' } });
  });

  test('to a field that turns out to be missing fail their task before it is called', async () => {
    const tasks = [probe('first', 'field:first'), probe('second', 'field:${{ tasks.first.output.nmae }}')];
    const status = await harness.run({ plan: { tasks } });
    expect(statuses(status)).toEqual({ first: 'succeeded', second: 'failed' });
    expect(status.error).toMatchObject({ code: 'bad-reference', hint: 'Did you mean "name"?' });
    expect(probes.calls('field:')).toHaveLength(1);
  });
});

test('an invented tool and a missing argument stop the run together, before anything is called', async () => {
  const tasks = [probe('fine', 'invented:fine'), echo('a', {}, { tool: 'prob' }), echo('b', {}, { tool: 'probe' })];
  const status = await harness.run({ plan: { tasks } });
  expect(status.diagnostics).toMatchObject([
    { code: 'unknown-tool', hint: 'Did you mean "probe"?' },
    { code: 'missing-key', message: 'inputs.name is missing.' },
  ]);
  expect(probes.calls('invented:')).toEqual([]);
});
