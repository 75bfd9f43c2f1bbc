import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startHttpServer } from '../support/http-server.js';
import { after, approval, shell } from '../support/plans.js';
import { createWorkspace } from '../support/workspace.js';

const env = { PLANWRIGHT_WORKER_TIMEOUT: '100', PLANWRIGHT_ENCRYPTION_KEY: 'k'.repeat(32) };

async function createProject(files = {}) {
  const project = await createWorkspace(files);
  const cli = (...args: string[]) => runCli([...args, '--json'], { cwd: project.dir, env });
  onTestFinished(() => cli('down').then(project.remove));
  return { ...project, cli };
}

test('a backup, restored into a new folder, continues its open and failed runs and leaves the original alone', async () => {
  const bank = await startHttpServer(() => ({ body: { statement: 'x'.repeat(50_000) } }));
  onTestFinished(bank.close);
  const post = (taskId: string, body: unknown, more = {}) => ({
    taskId,
    type: 'http',
    inputs: { method: 'POST', url: `${bank.url}/${taskId}`, body },
    ...more,
  });
  const stored = { size: '${{ size(tasks.first.output.body.statement) }}' };
  const original = await createProject({
    'planwright.config.yaml': JSON.stringify({ allow: { hosts: [bank.host] } }),
    'open.json': JSON.stringify({
      tasks: [post('first', {}), approval('gate', {}, after('first')), post('second', stored, after('gate'))],
    }),
    'failing.json': JSON.stringify({ tasks: [post('once', {}), shell('check', 'test -e ready', after('once'))] }),
  });
  expect((await original.cli('run', 'open.json', '--id', 'open')).json.state).toBe('waiting');
  expect((await original.cli('run', 'failing.json', '--id', 'failed')).json.state).toBe('failed');
  await original.cli('down');
  const restored = await createProject();
  await execa('tar', ['-czf', restored.path('backup.tgz'), '.'], { cwd: original.dir });
  await execa('tar', ['-xzf', 'backup.tgz'], { cwd: restored.dir });

  // As a copy that is made while the server runs would.
  const { json: first } = await original.cli('up');
  const state = '.planwright/server/state.json';
  await restored.write(state, await original.read(state));
  expect((await restored.cli('up')).json.serverPid).not.toBe(first.serverPid);

  await restored.write('ready', '');
  expect((await restored.cli('retry', 'failed')).json.state).toBe('succeeded');
  await restored.cli('approve', 'open', 'gate');
  expect((await restored.cli('watch', 'open')).exitCode).toBe(0);
  expect(bank.requests.map(({ path }) => path)).toEqual(['/first', '/once', '/second']);
  expect(JSON.parse(bank.to('/second')[0].body)).toEqual({ size: 50_000 });

  await restored.cli('down');
  expect((await original.cli('up')).json).toEqual(first);
  await original.cli('approve', 'open', 'gate');
  await original.cli('watch', 'open');
  const [byCopy, byOriginal] = bank.to('/second').map(({ headers }) => headers['idempotency-key']);
  expect([byCopy, byOriginal]).toEqual([expect.any(String), byCopy]);
});
