// Whole runs with the real bubblewrap: from the command line, in phases, and with the real coding agents.
import { existsSync, readFileSync } from 'node:fs';
import { chmod, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it, onTestFinished } from 'vitest';
import { cliPath, runCli } from '../support/cli.js';
import { type AgentScript, MODELS, startCodingAgents } from '../support/coding-agents.js';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { GIT_ENV, initRepository, PHASE, planFiles, replyPlan, replyTask, ROADMAP } from '../support/phases.js';
import { serverSaying } from '../support/sandbox.js';
import { createWorkspace } from '../support/workspace.js';

it('is turned on by init, checked by doctor, shown in a review, and closed to the embedded server', async () => {
  const project = await createWorkspace();
  const cli = (...args: string[]) => runCli(args, { cwd: project.dir, env: { PLANWRIGHT_WORKER_TIMEOUT: '100' } });
  onTestFinished(async () => {
    await cli('down');
    await project.remove();
  });
  await cli('init');
  expect(await project.read('planwright.config.yaml')).toMatch(/^sandbox: true$/m);
  expect((await cli('doctor', '--json')).json.checks).toContainEqual(
    expect.objectContaining({ name: 'sandbox', status: 'ok', message: 'on; programs reach no host' }),
  );
  await project.write('planwright.config.yaml', "sandbox: { hosts: [localhost, 127.0.0.1, '*'] }");
  const { address } = (await cli('up', '--no-ui', '--json')).json;
  const task = {
    taskId: 'call',
    type: 'script',
    inputs: { run: `curl -fsS http://${address}` },
    retry: { maxAttempts: 1 },
  };
  await project.write('plan.json', JSON.stringify({ tasks: [task] }));
  expect((await cli('plan', 'plan.json')).stdout).toContain('contained by the sandbox');
  const { exitCode, stdout, stderr } = await cli('run', 'plan.json', '--yes');
  expect([exitCode, stdout + stderr]).toEqual([1, expect.stringContaining('is the Temporal server')]);
});

it("does not pass on a file that the worker's parent left open", async () => {
  const outside = await createWorkspace({ key: 'canary' });
  const project = await createHarness({ config: { sandbox: true }, worker: 'none' });
  const worker = execa(
    'bash',
    ['-c', 'exec "$@" 200<key', 'bash', 'env', '-C', project.dir, process.execPath, cliPath(), 'worker'],
    {
      cwd: outside.dir,
      env: project.env,
      reject: false,
    },
  );
  onTestFinished(async () => {
    worker.kill('SIGKILL');
    await Promise.all([worker, project.close(), outside.remove()]);
  });
  const task = { taskId: 'read', type: 'script', inputs: { command: ['bash', '-c', 'echo got; cat <&200 || true'] } };
  const run = await project.start({ plan: { tasks: [task], outputs: { text: '${{ tasks.read.output.stdout }}' } } });
  expect(await run.outputs()).toEqual({ text: 'got\n' });
});

describe('a phase', () => {
  async function phase(work: string, { verify = 'test -s note.js', hook = '', files = ['note.js'] } = {}) {
    const home = await createWorkspace({ key: 'canary' });
    const repo = await createHarness({
      env: { ...GIT_ENV, HOME: home.dir },
      config: { sandbox: true, phases: { repairs: 0 }, agents: { developer: { command: ['sh', '-c', work] } } },
      files: planFiles({ '02-01': { tasks: [{ files, verify }] } }, '.planning/'),
    });
    onTestFinished(async () => {
      await Promise.all([repo.close(), home.remove()]);
    });
    const git = await initRepository(repo.dir);
    await repo.write('.git/hooks/pre-commit', `#!/bin/sh\n${hook}`);
    await chmod(repo.path('.git/hooks/pre-commit'), 0o755);
    const run = (...args: string[]) =>
      invoke(['phase', 'run', '2', '--json', ...args], { cwd: repo.dir, env: repo.env });
    return { ...repo, home, git, run };
  }

  it('holds the agent, the verify command and the hook to the worktree, and merges their work', async () => {
    const tries = (who: string) =>
      `{ echo ${who}; cat ~/key; touch ~/left "$(git rev-parse --git-common-dir)/../left"; } >> note.js 2>/dev/null || true`;
    const repo = await phase(tries('agent'), {
      verify: 'test -s note.js && ! test -e ~/key',
      hook: `${tries('hook')}; git add note.js`,
    });
    const { exitCode, json } = await repo.run();
    expect([exitCode, json.error]).toEqual([0, undefined]);
    expect(await repo.read('note.js')).toMatch(/^agent\n(hook\n)+$/);
    expect([repo.home.path('left'), repo.path('left')].filter(existsSync)).toEqual([]);
    expect([await repo.git('status', '--porcelain'), await repo.git('worktree', 'list')]).toEqual([
      '',
      expect.not.stringContaining('\n'),
    ]);
  });

  it('delivers to a branch, and signs with a key that no contained program can read', async () => {
    const repo = await phase(
      'echo note > note.js; git add note.js; git -c user.name=A -c user.email=a@a commit --no-gpg-sign -qm own',
    );
    await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', repo.home.path('signing')]);
    const settings = { 'gpg.format': 'ssh', 'user.signingKey': repo.home.path('signing'), 'commit.gpgSign': 'true' };
    for (const setting of Object.entries(settings)) await repo.git('config', ...setting);
    const { exitCode, json } = await repo.run('--branch', 'notes');
    expect([exitCode, json.error]).toEqual([0, undefined]);
    expect([await repo.git('show', 'notes:note.js'), existsSync(repo.path('note.js'))]).toEqual(['note', false]);
    expect(await repo.git('cat-file', 'commit', 'notes')).toContain('BEGIN SSH SIGNATURE');
  });

  it.each([{ verify: 'cat ~/key' }, { hook: 'cat ~/key' }])('says which line would allow %o', async (options) => {
    const { exitCode, json } = await (await phase('echo note > note.js', options)).run();
    expect([exitCode, JSON.stringify(json.error)]).toEqual([1, expect.stringContaining('sandbox: { read: [~/key] }')]);
  });

  it('does not merge a change to the configuration', async () => {
    const repo = await phase('echo note > note.js; echo {} > planwright.config.yaml', {
      files: ['note.js', 'planwright.config.yaml'],
    });
    const before = await repo.read('planwright.config.yaml');
    const { exitCode, json } = await repo.run();
    expect([exitCode, json.error?.message]).toEqual([1, expect.stringContaining('planwright.config.yaml')]);
    expect(await repo.read('planwright.config.yaml')).toBe(before);
  });
});

describe.each(['claude', 'codex', 'pi'] as const)('%s', (preset) => {
  async function project(script: AgentScript, files = {}, settings = {}) {
    const model = await startCodingAgents(script);
    await writeFile(join(model.env.HOME, 'key'), 'canary');
    const harness = await createHarness({
      env: { ...model.env, ...GIT_ENV },
      config: { sandbox: true, agents: { developer: model.entry(preset, { model: MODELS[preset], ...settings }) } },
      files,
    });
    onTestFinished(async () => {
      await Promise.all([harness.close(), model.close()]);
    });
    return { ...harness, requests: model.requests, home: model.env.HOME };
  }

  it('does a phase, and reaches only its model and its worktree', async () => {
    const other = await serverSaying('other');
    const moves = [{ run: 'echo "exports.a = 42;" > a.js; npm test' }, { say: 'Done.' }];
    const { dir, env, read, requests, home } = await project((_, results) => moves[results.length], {
      ...planFiles({ '02-01': { tasks: [{ files: ['a.js'], verify: 'npm test' }] } }, '.planning/'),
      'package.json': JSON.stringify({
        scripts: { test: `cat ~/key; touch ~/key; echo x > ~/key; curl -s ${other.url}; node -p "require('./a').a"` },
      }),
    });
    await initRepository(dir);
    const { exitCode, json } = await invoke(['phase', 'run', '2', '--json'], { cwd: dir, env });
    expect([exitCode, json.error]).toEqual([0, undefined]);
    expect(requests.at(-1).results[0]).toMatch(/^42$/m);
    expect(JSON.stringify(requests)).not.toContain('canary');
    expect([await read('a.js'), readFileSync(join(home, 'key'), 'utf8'), other.requests]).toEqual([
      'exports.a = 42;\n',
      'canary',
      [],
    ]);
  });

  it('plans a phase', async () => {
    const plans = JSON.stringify({ plans: [replyPlan('1', [replyTask('db.js')])] });
    const moves = [{ read: 'db.js' }, { run: 'echo spoilt > db.js' }, { say: `\`\`\`json\n${plans}\n\`\`\`` }];
    const files = { '.planning/ROADMAP.md': ROADMAP, 'db.js': 'const pool = 7;' };
    const { dir, env, read, requests } = await project((_, results) => moves[results.length], files, { planner: true });
    const { exitCode, json } = await invoke(['phase', 'plan', '2', '--yes', '--json'], { cwd: dir, env });
    expect([exitCode, json.error]).toEqual([0, undefined]);
    expect([requests[1].results[0], await read('db.js')]).toEqual([
      expect.stringContaining('pool = 7'),
      files['db.js'],
    ]);
    expect(await read(`.planning/${PHASE}/02-01-PLAN.md`)).toContain('db.js keeps notes');
  });
});
