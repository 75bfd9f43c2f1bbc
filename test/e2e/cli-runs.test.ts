import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, describe, expect, inject, test } from 'vitest';
import { cleanEnv } from '../support/cli.js';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { until } from '../support/until.js';

const GATED = {
  goal: 'Greet, once approved',
  inputs: { name: { type: 'string', default: 'world' } },
  tasks: [
    { taskId: 'draft', type: 'tool', tool: 'echo', inputs: { text: 'Hello ${{ inputs.name }}' } },
    { taskId: 'review', type: 'approval', inputs: { prompt: 'Send it?', data: '${{ tasks.draft.output.text }}' } },
  ],
  outputs: { sent: '${{ tasks.review.output.data }}', by: '${{ tasks.review.output.by }}' },
};
const script = (taskId: string, run: string, more = {}) => ({ taskId, type: 'script', inputs: { run }, ...more });

const harness = await createHarness({
  planners: [
    {
      name: 'written',
      create: () => ({ plan: { tasks: [{ taskId: 'a', type: 'tool', tool: 'echo' }] }, writtenBy: 'a model' }),
    },
  ],
  files: {
    'gated.json': JSON.stringify(GATED),
    'name.txt': 'file',
    'quick.json': JSON.stringify({
      tasks: [GATED.tasks[0]],
      inputs: GATED.inputs,
      outputs: { text: '${{ tasks.draft.output.text }}' },
    }),
    'cycle.yaml': 'tasks:\n  - { taskId: a, type: tool, tool: echo, dependsOn: [a] }\n',
    'fails.json': JSON.stringify({
      retry: { maxAttempts: 1 },
      tasks: [script('once', 'echo x >> count'), script('needs', 'cat needed', { dependsOn: ['once'] })],
    }),
    'held.json': JSON.stringify({ tasks: [script('held', 'until [ -e release ]; do sleep 0.05; done')] }),
  },
});
afterAll(() => harness.close());
const cli = (...args: string[]) => invoke(args, { cwd: harness.dir, env: harness.env });

test('a run stops at a gate with exit code 3 and the command that answers, and goes on when that is run', async () => {
  const stopped = await cli('run', 'gated.json', '--id', 'greeting', '--input', 'name=@name.txt', '--yes');
  expect(stopped.exitCode).toBe(3);
  expect(stopped.stdout).toContain('Hello file');
  expect(stopped.stderr).toMatch(/draft +succeeded/);
  await until(async () => (await cli('list', '--waiting', '--json')).json.length === 1);
  expect((await cli('status', '--json')).json).toMatchObject({ id: 'greeting', state: 'waiting' });

  expect(await cli('approve', 'greeting', 'nope', '--json')).toMatchObject({
    exitCode: 1,
    json: { verdict: 'unknown' },
  });
  expect((await cli('show', 'review', '--json')).json).toMatchObject({ status: 'waiting', data: 'Hello file' });
  expect((await cli('show', 'greeting', 'plan')).stdout).toContain('Plan: Greet');
  const stale = await cli('approve', 'greeting', 'review', '--gate', 'old', '--json');
  expect(stale).toMatchObject({ exitCode: 1, json: { verdict: 'stale' } });
  const printed = /planwright (approve .*)/.exec(stopped.stdout)![1]!.split(' ');
  const accepted = await cli(...printed, '--by', 'finance', '--json');
  expect(accepted).toMatchObject({ exitCode: 0, json: { verdict: 'accepted' } });

  expect(await cli('status', 'greeting', '--wait', '--json')).toMatchObject({
    exitCode: 0,
    json: { state: 'succeeded' },
  });
  expect((await cli('result', 'greeting')).json).toEqual({ sent: 'Hello file', by: 'finance' });
  expect((await cli('show', 'greeting', 'draft', '--json')).json).toMatchObject({
    attempts: 1,
    inputs: { text: 'Hello file' },
    output: { text: 'Hello file' },
  });
  expect((await cli('show', 'greeting', 'drfat')).stderr).toContain('draft');
  expect((await cli('approve', 'greeting', 'review', '--json')).json.verdict).toBe('already-decided');
  expect((await cli('graph', 'greeting')).stdout).toContain('review');
  await until(async () => (await cli('list', '--waiting', '--json')).json.length === 0);

  const again = await cli('run', 'gated.json', '--id', 'greeting', '--json');
  expect(again).toMatchObject({ exitCode: 0, json: { outputs: { sent: 'Hello file' } } });
  expect(again.stderr).toContain('Attached');
});

test('--wait stays through an approval, and a rejection fails the run', async () => {
  const following = harness.spawnCli(['run', 'gated.json', '--id', 'refused', '--wait', '--json']);
  let progress = '';
  following.stderr.on('data', (chunk) => (progress += chunk));
  await until(() => progress.includes('planwright reject refused review'));
  expect((await cli('reject', 'refused', 'review', '--comment', 'Too curt')).exitCode).toBe(0);
  const { exitCode, stdout } = await following;
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout).state).toBe('failed');
  expect(progress).not.toContain('\u001b');
});

test('plan runs nothing, and the file that it saves runs as that same plan', async () => {
  const { json: plan } = await cli('plan', 'quick.json', '--input', 'name=you', '--out', 'saved.yaml', '--json');
  expect(plan.metadata.planId).toMatch(/^\w{16,}/);
  const { json: status } = await cli('run', 'saved.yaml', '--json');
  expect(status).toMatchObject({ outputs: { text: 'Hello you' }, plans: [{ planId: plan.metadata.planId }] });
  const listed: { id: string }[] = (await cli('list', '--json')).json;
  expect(listed.filter(({ id }) => id.startsWith('plan-'))).toEqual([]);
});

test("the worker's refusal of a plan is shown with the file and line", async () => {
  for (const verb of ['plan', 'run']) {
    const { exitCode, json } = await cli(verb, 'cycle.yaml', '--json');
    expect(exitCode).toBe(1);
    expect(json.diagnostics).toMatchObject([{ code: 'cycle', file: 'cycle.yaml', line: 2 }]);
  }
});

test('a plan that a model wrote is shown and waits for review, unless --yes is given', async () => {
  const waiting = await cli('run', 'Do it', '--strategy', 'written', '--id', 'written');
  expect(waiting.exitCode).toBe(3);
  expect(waiting.stderr).toContain('Plan: Do it');
  expect(waiting.stdout).toContain('planwright approve written plan');
  expect((await cli('run', 'Do it', '--strategy', 'written', '--id', 'written', '--yes')).exitCode).toBe(0);
  expect((await cli('run', 'Do it', '--strategy', 'written', '--yes')).exitCode).toBe(0);
});

test('a goal with neither a domain nor a model is told how to supply one', async () => {
  const { exitCode, stderr } = await cli('plan', 'Write', 'a', 'poem');
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/--domain/);
});

test('retry continues a failed run without repeating what finished', async () => {
  const failed = await cli('run', 'fails.json', '--id', 'flaky');
  expect(failed.exitCode).toBe(1);
  expect(failed.stdout).toContain('planwright retry flaky');
  expect((await cli('result', 'flaky')).exitCode).toBe(1);
  await harness.write('needed', '');
  expect((await cli('retry', 'flaky')).exitCode).toBe(0);
  expect(await harness.read('count')).toBe('x\n');
  expect((await cli('retry', 'flaky', '--json')).json.error.code).toBe('not-retryable');
});

test('pause, resume, budget, replan and cancel give their verdicts', async () => {
  await cli('run', 'gated.json', '--id', 'steered');
  expect((await cli('pause', 'steered')).exitCode).toBe(0);
  expect(await cli('status', 'steered', '--wait', '--json')).toMatchObject({ exitCode: 3, json: { state: 'paused' } });
  expect((await cli('resume', 'steered')).exitCode).toBe(0);
  expect((await cli('budget', 'steered', '--set', '7')).exitCode).toBe(0);
  expect((await cli('status', 'steered', '--json')).json.budgetUsd).toBe(7);

  await harness.write(
    'more.json',
    JSON.stringify({ ...GATED, tasks: [...GATED.tasks, { taskId: 'extra', type: 'tool', tool: 'echo' }] }),
  );
  expect((await cli('replan', 'steered', '--reason', 'One more', '--plan', 'more.json')).exitCode).toBe(0);
  await until(async () => (await harness.client.run('steered').status()).version === 2);
  expect((await cli('diff', 'steered', 'v1', 'v2', '--json')).json).toMatchObject({ added: ['extra'], removed: [] });

  expect((await cli('cancel', 'steered')).exitCode).toBe(0);
  const ended = await until(async () => {
    const status = await harness.client.run('steered').status();
    return status.state === 'cancelled' && status;
  });
  expect(ended).toMatchObject({ version: 2 });
  expect(await cli('pause', 'steered', '--json')).toMatchObject({ exitCode: 1, json: { verdict: 'not-open' } });
});

test.each([
  ['a gate', GATED, 'review'],
  ['an item', { tasks: [{ taskId: 'ask', type: 'approval', forEach: [1, 2] }] }, 'ask[0]'],
])('waiting for a paused run ends with 3, though %s was approved meanwhile', async (_, plan, taskId) => {
  const { id } = await harness.run({ plan });
  await cli('pause', id);
  expect((await cli('approve', id, taskId)).exitCode).toBe(0);
  const paused = await cli('status', id, '--wait');
  expect([paused.exitCode, paused.stdout + paused.stderr]).toEqual([3, expect.stringContaining(`resume ${id}`)]);
});

describe('an id that is taken', () => {
  const typed = { ...GATED, inputs: { ...GATED.inputs, days: { type: 'number', default: 1 } } };

  test('is refused for another plan, goal or input, and attaches to the same request however it is spelled', async () => {
    await harness.write('typed.json', JSON.stringify(typed));
    await harness.run({ plan: typed, inputs: { days: 5 } }, 'taken-id');
    for (const [args, what] of [
      [['quick.json'], 'its plan'],
      [['Do it', '--strategy', 'written', '--yes'], 'its goal'],
      [['typed.json', '--input', 'days=6'], 'the input days'],
      [['typed.json', '--input', 'days=5', '--input', 'name=you'], 'the input name'],
    ] as const) {
      expect(await cli('run', ...args, '--id', 'taken-id', '--json')).toMatchObject({
        exitCode: 1,
        json: { error: { code: 'different-request', message: expect.stringContaining(what) } },
      });
    }
    const same = await cli('run', 'typed.json', '--id', 'taken-id', '--input', 'days=5', '--input', 'name=world');
    expect([same.exitCode, same.stderr.includes('differ')]).toEqual([3, false]);
    const partial = await cli('run', 'typed.json', '--id', 'taken-id', '--budget', '9');
    expect([partial.exitCode, partial.stderr]).toEqual([3, expect.stringMatching(/differ in days[^]*own budget/)]);
    expect((await harness.client.start({ goal: 'Other' }, { id: 'taken-id' })).attached).toBe(true);
  });

  test('is compared with the first request after a retry, and when the plan is in the store', async () => {
    const tasks = [script('no', 'false', { description: 'x'.repeat(300_000) })];
    await harness.write('stored.json', JSON.stringify({ retry: { maxAttempts: 1 }, tasks }));
    await cli('run', 'stored.json', '--id', 'stored-request');
    await cli('retry', 'stored-request');
    expect((await cli('run', 'stored.json', '--id', 'stored-request')).stderr).toContain('Attached');
    expect((await cli('run', 'quick.json', '--id', 'stored-request', '--json')).json.error.code).toBe(
      'different-request',
    );
  });
});

describe('an edit', () => {
  const ROWS = [{ id: 'a' }, { id: 'é' }];
  const plan = {
    tasks: [{ taskId: 'review', type: 'approval', inputs: { data: ROWS } }],
    outputs: { rows: '${{ tasks.review.output.data }}' },
  };
  const edit = (id: string, EDITOR: string) =>
    invoke(['approve', id, 'review', '--edit', '--by', 'ann'], {
      cwd: harness.dir,
      env: { ...harness.env, VISUAL: '', EDITOR },
    });

  test('comes from a file as it was saved, and a file that holds no data is refused', async () => {
    const { id } = await harness.run({ plan });
    await harness.write('rows.json', `\ufeff${JSON.stringify(ROWS.slice(1), null, 1).replaceAll('\n', '\r\n')}`);
    const bad = { 'empty.json': '', 'cut.json': '[{"id": "a"}', 'rows.csv': 'id\na\n', 'words.json': 'all of them' };
    for (const [name, text] of Object.entries(bad)) await harness.write(name, text);
    for (const name of [...Object.keys(bad), 'absent.json']) {
      const { exitCode, stderr } = await cli('approve', id, 'review', '--data', `@${name}`);
      expect([exitCode > 0, stderr]).toEqual([true, expect.stringContaining(name)]);
    }
    expect((await cli('approve', id, 'review', '--data', '@rows.json')).exitCode).toBe(0);
    expect((await cli('result', id)).json).toEqual({ rows: ROWS.slice(1) });
  });

  test('is made in the editor; one that is unchanged or abandoned sends nothing, and a broken one is kept', async () => {
    const { id } = await harness.run({ plan });
    expect(await edit(id, 'true')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('not changed') });
    expect(await edit(id, 'false')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('nothing was sent') });
    const broken = await edit(id, `echo '[{"id": "typed"' >`);
    const [, file] = /--data '?@([^'\s]+)/.exec(broken.stderr)!;
    expect([broken.exitCode, readFileSync(file, 'utf8')]).toEqual([1, '[{"id": "typed"\n']);
    expect((await harness.client.run(id).status()).state).toBe('waiting');
    expect((await edit(id, `echo '[{"id": "a"}]' >`)).exitCode).toBe(0);
    expect((await cli('result', id)).json).toEqual({ rows: [{ id: 'a' }] });
  });
});

test('Ctrl-C detaches, says how to come back, and leaves the run going', async () => {
  const following = harness.spawnCli(['run', 'held.json', '--id', 'held']);
  let progress = '';
  following.stderr.on('data', (chunk) => (progress += chunk));
  await until(() => /held +running/.test(progress));
  following.kill('SIGINT');
  expect((await following).exitCode).toBe(130);
  expect(progress).toContain('planwright status held --watch');
  await harness.write('release', '');
  expect((await cli('status', 'held', '--watch')).exitCode).toBe(0);
});

test('a run that does not exist, or was terminated, is said to be so', async () => {
  expect(await cli('status', 'absent', '--json')).toMatchObject({
    exitCode: 1,
    json: { error: { code: 'unknown-run' } },
  });
  expect((await cli('run', 'gated.json', '--id', 'killed', '--detach')).stdout).toBe('killed\n');
  await harness.client.run('killed').handle.terminate('by an operator');
  expect((await cli('status', 'killed', '--json')).json).toMatchObject({
    state: 'failed',
    error: { code: 'terminated' },
  });
});

test('the stock temporal CLI starts a run, approves a gate and queries the status', async () => {
  const temporal = (...args: string[]) =>
    execa(inject('temporalBinary'), ['workflow', ...args, '--workflow-id', 'r1', '--address', harness.address], {
      env: cleanEnv(),
      extendEnv: false,
    });
  const query = async () =>
    JSON.parse((await temporal('query', '--name', 'status', '--output', 'json')).stdout).queryResult[0];
  await temporal(
    'start',
    '--task-queue',
    harness.taskQueue,
    '--type',
    'planWorkflow',
    '--input',
    JSON.stringify({ plan: GATED }),
  );
  await harness.client.run('r1').wait();
  expect(await query()).toMatchObject({ state: 'waiting', waiting: [{ taskId: 'review', reason: 'approval' }] });
  await temporal('signal', '--name', 'approve', '--input', '{"taskId": "review", "by": "finance"}');
  const { result } = JSON.parse((await temporal('result', '--output', 'json')).stdout);
  expect(result).toMatchObject({ id: 'r1', state: 'succeeded', outputs: { by: 'finance' } });
});

describe('with no worker', () => {
  const env = {
    ...harness.env,
    PLANWRIGHT_TASK_QUEUE: `${harness.taskQueue}-empty`,
    PLANWRIGHT_WORKER_TIMEOUT: '200ms',
  };
  const alone = (...args: string[]) => invoke(args, { cwd: harness.dir, env });

  test('commands say so, and the run is kept for when one starts', async () => {
    const detached = await alone('run', 'quick.json', '--id', 'orphan', '--detach', '--json');
    expect(detached).toMatchObject({ exitCode: 0, json: { id: 'orphan', state: 'planning' } });
    expect(detached.stderr).toContain('No worker');
    for (const args of [
      ['run', 'quick.json', '--id', 'orphan'],
      ['status', 'orphan'],
      ['pause', 'orphan'],
    ]) {
      const { exitCode, stderr } = await alone(...args);
      expect(exitCode).toBe(2);
      expect(stderr).toContain('planwright worker');
    }
    const { json } = await alone('doctor', '--json');
    expect(json.checks).toContainEqual(expect.objectContaining({ name: 'worker', status: 'error' }));
    expect(json.checks).toContainEqual(expect.objectContaining({ name: 'retention', status: 'warning' }));
  });
});

test('a client that cannot see the store reads large values through a worker', async () => {
  const text = 'é'.repeat(700_000);
  await harness.write('large.txt', text);
  const tasks = [{ taskId: 'read', type: 'tool' as const, tool: 'read_file', inputs: { path: 'large.txt' } }];
  await harness.run({ plan: { tasks, outputs: { text: '${{ tasks.read.output.text }}' } } }, 'large');
  const elsewhere = { ...harness.env, PLANWRIGHT_HOME: harness.path('elsewhere') };
  expect((await invoke(['result', 'large'], { cwd: harness.dir, env: elsewhere })).json.text === text).toBe(true);
});
