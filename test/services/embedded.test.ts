import { existsSync, readdirSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { attach, findEmbedded, up as bringUp } from '../../src/adapters/embedded/index.js';
import { countActiveRuns } from '../../src/adapters/embedded/server.js';
import { pathsOf, readState, withState } from '../../src/adapters/embedded/state.js';
import { identify, isRunning } from '../../src/adapters/process-id.js';
import { runCli, spawnCli } from '../support/cli.js';
import { freePort } from '../support/http-server.js';
import { until } from '../support/until.js';
import { createWorkspace } from '../support/workspace.js';

// The old worker and the new one both want this port.
const METRICS = `telemetry: { metricsPort: ${await freePort()} }\n`;
const project = await createWorkspace({
  'planwright.config.yaml': METRICS,
  'gated.yaml': `tasks:
  - { taskId: before, type: script, inputs: { run: "echo x >> count" } }
  - { taskId: gate, type: approval, dependsOn: [before] }
`,
  'slow.yaml':
    'tasks: [{ taskId: slow, type: script, inputs: { run: "touch began; until [ -e release ]; do sleep 0.05; done" } }]',
  'secret.yaml':
    'tasks: [{ taskId: use, type: script, inputs: { run: "test $KEY = open", env: { KEY: "${{ secrets.DOOR }}" } } }]',
});
const here = { workspace: project.dir, env: {} };
const patient = { PLANWRIGHT_WORKER_TIMEOUT: '100' };
const cli = (args: string[], env = {}) =>
  runCli([...args, '--json'], { cwd: project.dir, env: { ...patient, ...env } });
const alive = (pid: number) => isRunning(identify(pid));
const temporal = async (address: string, ...args: string[]) =>
  JSON.parse((await execa(inject('temporalBinary'), [...args, '--address', address, '--output', 'json'])).stdout);

// While a killed server is down, any project that starts takes the usual port. A project with a user keeps the port that it had.
beforeAll(async () => {
  const port = await freePort();
  await withState(here, (state) => {
    state.server = { pid: process.pid, started: 'ended', port, ui: true, binary: inject('temporalBinary') };
    state.users = [{ ...identify(process.pid), token: 'test' }];
  });
});

afterAll(async () => {
  await cli(['down']);
  await project.remove();
});

test('commands that race start one server and one worker, and a killed worker or server is replaced', async () => {
  const [{ json: up }, ran] = await Promise.all([cli(['up']), cli(['run', 'gated.yaml', '--id', 'gated'])]);
  expect(up).toEqual({
    address: expect.stringMatching(/^127\.0\.0\.1:\d+$/),
    ui: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
    serverPid: expect.any(Number),
    workerPid: expect.any(Number),
  });
  expect(ran.exitCode).toBe(3);
  expect(ran.stderr).toContain(`${up.ui}/namespaces/default/workflows/gated`);
  expect(await project.read('.planwright/.gitignore')).toBe('*\n');
  const { config } = await temporal(up.address, 'operator', 'namespace', 'describe', '--namespace', 'default');
  expect(parseInt(config.workflowExecutionRetentionTtl) / 86_400).toBeGreaterThanOrEqual(3650);

  for (const pid of [up.workerPid, up.serverPid]) process.kill(pid, 'SIGKILL');
  await until(() => !alive(up.workerPid) && !alive(up.serverPid));
  expect((await cli(['approve', 'gated', 'gate'])).json.verdict).toBe('accepted');
  const { json: again } = await cli(['up']);
  expect(again.ui).toBe(up.ui);
  expect(await temporal(again.address, 'workflow', 'result', '--workflow-id', 'gated')).toMatchObject({
    status: 'COMPLETED',
  });
  expect(await project.read('count')).toBe('x\n');
});

test('changed settings get a new worker, while the old one finishes its task', async () => {
  const slow = spawnCli(['run', 'slow.yaml', '--json'], { cwd: project.dir, env: patient });
  await until(() =>
    project.read('began').then(
      () => true,
      () => false,
    ),
  );
  await project.write('planwright.config.yaml', `secrets: [DOOR]\n${METRICS}`);
  const changed = await cli(['run', 'secret.yaml'], { DOOR: 'open' });
  expect(changed.stderr).toContain('settings have changed');
  expect(changed.exitCode).toBe(0);
  // This terminal lacks the secret, and must not take it away while a run is open.
  expect((await cli(['up'])).stderr).toBe('');
  await project.write('release', '');
  expect(JSON.parse((await slow).stdout).tasks).toMatchObject([{ taskId: 'slow', status: 'succeeded', attempts: 1 }]);
});

test('a command that follows a run restarts a server that died, but not one that was stopped', async () => {
  const following = spawnCli(['run', 'gated.yaml', '--id', 'followed', '--wait'], {
    cwd: project.dir,
    env: { ...patient, DOOR: 'open' },
  });
  let progress = '';
  following.stderr.on('data', (chunk) => (progress += chunk));
  await until(() => progress.includes('planwright approve'));
  // The server lists runs a moment late, and the next test counts them straight after a restart.
  await until(async () => (await countActiveRuns(readState(here).server!)) === 1);
  const find = () => findEmbedded(here);
  const before = find()!;
  process.kill(before.serverPid, 'SIGKILL');
  const after = await until(() => find()?.serverPid !== before.serverPid && find());
  expect(after).toMatchObject({ address: before.address, workerPid: before.workerPid });

  expect((await cli(['down'])).json).toEqual({ stopped: true });
  expect((await following).exitCode, progress).toBe(2);
  expect(progress).toContain('has been stopped');
  expect([after.serverPid, after.workerPid!].map(alive)).toEqual([false, false]);
});

test('an idle server stops itself once its last run has ended', async () => {
  await withState(here, (state) => {
    state.users = [];
  });
  const { json: alone } = await cli(['up', '--no-worker', '--no-ui'], { PLANWRIGHT_IDLE_TIMEOUT: '300ms' });
  expect(alone).toMatchObject({ ui: null, workerPid: null });
  // No background worker stands in for one that has tools of its own.
  await (await attach(here, { taskQueue: 'planwright', reserve: true })).leave();
  expect(
    (await bringUp(here, { worker: { taskQueue: 'planwright', files: [], refresh: true } })).workerPid,
  ).toBeUndefined();
  expect(await countActiveRuns(readState(here).server!)).toBe(1);
  await execa(inject('temporalBinary'), [
    'workflow',
    'terminate',
    '--workflow-id',
    'followed',
    '--address',
    alone.address,
  ]);
  await until(() => !alive(alone.serverPid));
});

test.each(['SIGINT', 'SIGKILL'])('%s during the first start leaves no server and no draft', async (signal) => {
  const fresh = await createWorkspace({});
  const { folder } = pathsOf({ workspace: fresh.dir, env: {} });
  onTestFinished(async () => {
    await runCli(['down'], { cwd: fresh.dir });
    await fresh.remove();
  });
  const starting = spawnCli(['up', '--no-worker', '--no-ui'], { cwd: fresh.dir });
  const draft = `temporal.db.${starting.pid}`;
  const hasServer = async () => (await execa('ps', ['-A', '-ww', '-o', 'args='])).stdout.includes(`${folder}/${draft}`);
  await until(() => existsSync(`${folder}/${draft}`));
  starting.kill(signal);
  await starting;
  await until(async () => !(await hasServer()));
  expect((await runCli(['up', '--no-worker', '--no-ui'], { cwd: fresh.dir })).exitCode).toBe(0);
  expect(readdirSync(folder).filter((name) => name.startsWith(draft))).toEqual([]);
});
