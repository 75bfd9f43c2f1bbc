// What stands between an agent's word and a merge.
import { existsSync } from 'node:fs';
import { chmod, readdir, rm } from 'node:fs/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { todoInWorktree } from '../../src/phases/todo.js';
import { startModelServer } from '../support/model-server.js';
import { modelSaying, project } from '../support/phase-project.js';
import { PHASE, planFiles, replyPlan, replyTask, ROADMAP } from '../support/phases.js';

const SUMMARY = `.planning/${PHASE}/SUMMARY-02-01.md`;
const testOf = (name: string, claim: string) =>
  `require('node:test')('${name}', () => require('node:assert').ok(${claim}));\n`;
const APP = {
  'package.json': JSON.stringify({ scripts: { test: 'node --test' } }),
  'app.js': 'exports.team = 1;\n',
  'test/app.test.js': testOf('has a team', "require('../app.js').team"),
};
const INVITE = planFiles(
  { '02-01': { tasks: [{ files: ['app.js'], verify: 'grep -q invite app.js' }] } },
  '.planning/',
);
const [BREAK, EXTEND] = ['>', '>>'].map((how) => `echo 'exports.invite = 1;' ${how} app.js`);

describe("the project's check", () => {
  it('keeps a breaking change off the branch, is not hidden by an old failure, and goes back to the agent', async () => {
    const files = { ...APP, ...INVITE, 'test/old.test.js': testOf('was always broken', 'false') };
    const repo = await project(files, { '02-01-T1': `${BREAK}; echo 'I did not use PostgreSQL.'`, '02-01': 'true' });
    const { planwright, read, write, log, git, dir } = repo;
    const failed = await planwright('phase', 'run', '2', '--repairs', '1');
    expect(failed.json.error).toMatchObject({
      code: 'check-failed',
      message: expect.stringContaining('after 1 repair'),
    });
    expect(await read('.agent/02-01.prompt')).toMatch(/Only this is new[^\n]*has a team[^]*ERR_ASSERTION/);
    expect([await read('app.js'), await git('rev-list', '--count', 'main')]).toEqual([APP['app.js'], '1']);
    expect((await readdir(dir, { recursive: true })).filter((path) => path.endsWith('app.test.js'))).toHaveLength(1);

    await write('.agent/02-01.sh', `echo 'exports.team = 1;' >> app.js`);
    expect(await planwright('phase', 'run', '2')).toMatchObject({ exitCode: 0, json: { unseenSpend: ['developer'] } });
    expect((await log()).filter((line) => line.startsWith('end'))).toEqual(['end 02-01-T1', 'end 02-01', 'end 02-01']);
    expect(await read(SUMMARY)).toMatch(
      /Known Issues\n\n.*did not use PostgreSQL.*\n.*before this plan.*always broken/,
    );
    expect((await planwright('phase', 'verify', '2')).json.outputs).toMatchObject({
      status: 'passed',
      notes: expect.arrayContaining([
        expect.stringMatching(/^`npm.*always broken/),
        expect.stringContaining('PostgreSQL'),
      ]),
    });

    await write('app.js', 'exports.invite = 1;');
    expect((await planwright('phase', 'verify', '2')).json.outputs.gaps).toMatchObject([{ command: 'npm test' }]);
  });

  it('sees only what is committed, and no repair may undo a task to please it', async () => {
    const work = {
      '02-01-T1': `echo local.js >> .gitignore; touch local.js; echo "require('./local.js'); // invite" >> app.js`,
      '02-01': 'git checkout main -- app.js',
    };
    const { planwright, read, git } = await project({ ...APP, ...INVITE }, work);
    const { json } = await planwright('phase', 'run', '2', '--repairs', '1');
    expect(await read('.agent/02-01.prompt')).toMatch(/Cannot find module[^]*git ignores local.js/);
    expect(json.waiting[0].message).toContain('Task 02-01-T1 fails on the merged result');
    expect(await git('rev-list', '--count', 'main')).toBe('1');
  });

  it('proves nothing if it stops before the tests, as it did before', async () => {
    const { planwright } = await project({ ...APP, ...INVITE }, { '02-01-T1': BREAK });
    await planwright('phase', 'run', '2', '--check', 'node lint.js && npm test');
    const { status, checks } = (await planwright('phase', 'verify', '2')).json.outputs;
    expect([status, checks.at(-1).evidence]).toEqual(['human_needed', expect.stringContaining('may hide')]);
  });

  it('cannot be passed by keeping its tests from running', async () => {
    const work = { '02-01-T1': `echo 'process.exit(0); // invite' > app.js` };
    const files = { ...APP, ...INVITE, 'test/app.test.js': `require('../app.js');${APP['test/app.test.js']}` };
    const { json } = await (await project(files, work)).planwright('phase', 'run', '2');
    expect(json.waiting[0].message).toContain('`npm test` no longer runs all that passed before: has a team');
  });

  it('runs on what two plans make together', async () => {
    const plans = planFiles({ '02-01': { files: ['a.js'] }, '02-02': { files: ['b.js'] } }, '.planning/');
    const work = { '02-01-T1': 'await "start 02-02"; touch a.js', '02-02-T1': 'await "start 02-01"; touch b.js' };
    const { planwright, path } = await project(plans, work, { config: { phases: { repairs: 0 } } });
    const { json } = await planwright('phase', 'run', '2', '--check', '! (test -e a.js && test -e b.js)');
    expect(json.error.code).toBe('check-failed');
    expect(['a.js', 'b.js'].filter((file) => existsSync(path(file)))).toHaveLength(1);
  });
});

it('takes no command that passes without the work for a proof of it', async () => {
  const task = (name: string) => ({ files: ['app.js', `test/${name}.test.js`], verify: `node test/${name}.test.js` });
  const tasks = [{ files: ['app.js'], verify: 'node app.js' }, task('vain'), task('real')];
  const files = {
    ...APP,
    ...planFiles({ '02-01': { tasks } }, '.planning/'),
    '.agent/real': testOf('invites', "require('../app.js').invite"),
  };
  const work = {
    '02-01-T1': 'case "$prompt" in *"agent says"*) echo Done.;; *) echo I could not do this;; esac',
    '02-01-T2': `echo 'true;' > test/vain.test.js`,
    '02-01-T3': `${EXTEND}; cp "$OWN/real" test/real.test.js; echo 'Blocked: no mail server'`,
  };
  const { planwright, client } = await project(files, work);
  const { json } = await planwright('phase', 'run', '2');
  const [{ taskId, message }] = json.waiting;
  expect(message).toMatch(/changed nothing for task 02-01-T1.*could not finish \(02-01-T3\)/);
  await client.run(json.id).approve(taskId);
  await client.run(json.id).outputs();
  const { checks } = (await planwright('phase', 'verify', '2')).json.outputs;
  expect(checks.map(({ status }) => status)).toEqual(['human', 'human', 'verified', 'verified']);
});

it('tells the agent why its task failed: in a repair, from a hook that git ignores, and in the next run', async () => {
  const files = {
    ...planFiles({ '02-01': { tasks: [{ files: ['a.js'], verify: 'node a.js' }] } }, '.planning/'),
    '.husky/_/.gitignore': '*',
    '.husky/_/pre-commit': '#!/bin/sh\ngrep -q ";" a.js || { echo "no semicolon"; exit 1; }',
  };
  const agent = `case "$prompt" in *semicolon*) echo 'let a;';; *boom*) echo 'let a';; *) echo 'throw Error("bo" + "om")';; esac > a.js`;
  const { planwright, git, path, read, log } = await project(files, { '02-01-T1': agent });
  await chmod(path('.husky/_/pre-commit'), 0o755);
  await git('config', 'core.hooksPath', '.husky/_');
  expect((await planwright('phase', 'run', '2', '--repairs', '0')).json.error.message).toContain('boom');
  expect((await planwright('phase', 'run', '2')).exitCode).toBe(0);
  expect([await read('a.js'), (await log()).length]).toEqual(['let a;\n', 6]);
});

it('writes messages that a hook can take, and does not send the agent to mend one', async () => {
  const hook = (pattern: string) => `#!/bin/sh\ngrep -qE '${pattern}' "$1" || { echo 'bad message'; exit 1; }`;
  const tasks = ['a.js', 'b.js'].map((file) => ({ files: [file] }));
  const work = { '02-01-T1': 'touch a.js', '02-01-T2': 'touch b.js' };
  const { planwright, client, git, path, write, log } = await project(
    planFiles({ '02-01': { tasks } }, '.planning/'),
    work,
  );
  await write('.git/hooks/commit-msg', hook('^feat.02-01.: [a-z].*a.js|^TICKET'));
  await chmod(path('.git/hooks/commit-msg'), 0o755);
  const { id, error } = (await planwright('phase', 'run', '2')).json;
  expect(error.message).toMatch(/refuses the commit message ".*b.js": bad message/);
  await git('-C', /git -C (\S+)/.exec(error.hint)[1], 'commit', '-m', 'TICKET-1 Add b');
  await (await client.run(id).retry()).outputs();
  expect([await git('log', '-1', '--format=%s', 'b.js'), (await log()).length]).toEqual(['TICKET-1 Add b', 4]);
});

it('merges a change to a test that the plan does not name only as a person saw it', async () => {
  const { planwright, client, gate, read } = await project(
    { ...APP, ...INVITE },
    { '02-01-T1': `${BREAK}; echo > test/app.test.js` },
  );
  const { exitCode, json } = await planwright('phase', 'run', '2');
  expect([exitCode, await read('app.js')]).toEqual([3, APP['app.js']]);
  const [{ taskId, message, data }] = json.waiting;
  expect([message, data.value]).toEqual([
    expect.stringContaining('changed the test test/app.test.js'),
    expect.stringContaining("-require('node:test')"),
  ]);

  await rm(`${/The work is in (.+)/.exec(data.value)[1]}/test/app.test.js`);
  const run = client.run(json.id);
  await run.approve(taskId, { by: 'lead' });
  expect((await gate(run, '02-01/merge/approve-2')).message).toContain('deleted the test');
  await run.approve('02-01/merge/approve-2', { by: 'lead' });
  await run.outputs();
  expect(await read(SUMMARY)).toContain('Approved by lead: The agent deleted the test test/app.test.js');
});

it('tells the agent why a person refused its work', async () => {
  const work = { '02-01-T1': `${EXTEND}; echo > test/app.test.js`, '02-01': 'git checkout main -- test' };
  const { planwright, client, read } = await project({ ...APP, ...INVITE }, work);
  const { id, waiting } = (await planwright('phase', 'run', '2')).json;
  await client.run(id).reject(waiting[0].taskId);
  expect([(await client.run(id).wait()).error.code, await read('app.js')]).toEqual(['rejected', APP['app.js']]);
  const retried = await client.run(id).retry();
  const [again] = (await retried.wait()).waiting;
  expect(again.message).toBe(waiting[0].message);
  await retried.reject(again.taskId, { comment: 'Leave ${{ the }} test alone' });
  await retried.wait();
  expect((await planwright('phase', 'run', '2')).exitCode).toBe(0);
  expect(await read('.agent/02-01.prompt')).toContain('Leave ${{ the }} test alone');
  expect([await read('app.js'), await read('test/app.test.js')]).toEqual([
    expect.stringContaining('invite'),
    APP['test/app.test.js'],
  ]);
});

it('has the agent repair what goes against a decision, and takes no unusable answer for a yes', async () => {
  const { models, requests } = await modelSaying(
    { verdicts: [{ id: 'D-01', reason: 'It uses SQLite.', respected: false }] },
    { verdicts: [{ id: 'D-99', reason: 'Fine.', respected: true }] },
  );
  const files = { ...INVITE, '.planning/CONTEXT.md': '## Locked Decisions\n- PostgreSQL' };
  const work = { '02-01-T1': 'echo "invite(sqlite)" > app.js', '02-01': 'echo "invite(pg)" > app.js' };
  const { planwright, read } = await project(files, work, { config: { models } });
  expect((await planwright('phase', 'run', '2')).stderr).toContain('no usable answer on D-01');
  expect(requests.map(({ text }) => /\+invite\((\w+)/.exec(text)[1])).toEqual(['sqlite', 'pg']);
  expect(await read('.agent/02-01.prompt')).toContain('goes against D-01 (PostgreSQL): It uses SQLite.');
  expect((await planwright('phase', 'verify', '2')).json.outputs.status).toBe('human_needed');
});

it('finds a criterion of the roadmap that is in no plan, and will not complete the phase', async () => {
  const roadmap = ROADMAP.replace('**Dependencies**', '**Must-Haves**:\n- An invitation can be revoked\n\n$&');
  const { planwright, path } = await project({ ...INVITE, '.planning/ROADMAP.md': roadmap }, { '02-01-T1': EXTEND });
  await planwright('phase', 'run', '2');
  expect((await planwright('phase', 'verify', '2')).json.outputs.gaps).toMatchObject([
    { mustHave: 'An invitation can be revoked' },
  ]);
  expect((await planwright('phase', 'complete', '2')).exitCode).toBe(1);
  await rm(path(`.planning/${PHASE}/VERIFICATION.md`));
  expect((await planwright('phase', 'complete', '2')).json.diagnostics[0].message).toContain('can be revoked');
});

it('takes a phase from no plan to a verified branch in one run, and leaves the checkout alone', async () => {
  const keyLinks = [{ from: 'app.js', to: 'store.js', pattern: 'require.*store' }];
  const { models } = await modelSaying({
    plans: [replyPlan('02-01', [replyTask('store.js'), replyTask('app.js')], { keyLinks })],
  });
  const work = {
    '02-01-T1': 'echo "let store;" > store.js',
    '02-01-T2': EXTEND,
    '02-02-T1': `echo "require('./store.js');" >> app.js`,
  };
  const { planwright, client, git, read, write, log } = await project(APP, work, { config: { models } });
  await write('app.js', 'mine');
  const { json } = await planwright('phase', 'auto', '2', '--branch', 'feature/notes');
  expect((await client.run(json.id).load(json.waiting[0].data)) as string).toContain('\n<task id="02-01-T1"');
  await client.run(json.id).approve(json.waiting[0].taskId);
  const outputs: any = await client.run(json.id).outputs();
  expect(outputs).toMatchObject({ status: 'passed', pullRequest: { branch: 'feature/notes' } });
  expect((await client.run(json.id).status()).estimated).toBeUndefined();
  expect(await read(outputs.pullRequest.file)).toMatch(
    /^# Phase 02: Notes[^]*store.js[^]*`npm test` passes[^]*\*\*passed/,
  );
  expect([await read('app.js'), await git('rev-list', '--count', 'main')]).toEqual(['mine', '1']);
  expect((await git('diff', '--name-only', 'main', 'feature/notes')).replaceAll(/.*\//g, '').split('\n')).toEqual([
    '02-01-PLAN.md',
    '02-02-PLAN.md',
    'SUMMARY-02-01.md',
    'SUMMARY-02-02.md',
    'VERIFICATION.md',
    'app.js',
    'store.js',
  ]);
  expect((await planwright('phase', 'run', '2', '--branch', 'feature/notes')).json.tasks).toEqual([]);
  expect([(await log()).length, (await git('worktree', 'list')).split('\n').length]).toEqual([6, 1]);
});

it('shows what would run, and changes nothing', async () => {
  const { planwright, git, log } = await project({ ...APP, ...INVITE });
  const { json } = await planwright('phase', 'run', '2', '--dry-run', '--branch', 'notes');
  expect(json.outputs.notes.join('\n')).toMatch(/02-01-T1[^]*\$ grep -q invite[^]*npm test[^]*Merged into: notes/);
  expect(json.diagnostics).toEqual([]);
  expect([await log(), await git('branch'), await git('status', '--porcelain')]).toEqual([[], '* main', '']);
  expect((await planwright('phase', 'run', '2', '--branch', 'a..b')).json.error.message).toContain(
    'cannot be the name',
  );
});

describe('a todo', () => {
  const planFor = (worker) => ({
    plan: {
      tasks: [
        {
          taskId: 'todo',
          type: 'workflow' as const,
          inputs: { plan: todoInWorktree({ id: 'a', title: 'Invite', body: 'Add it.', files: ['app.js'] }, worker) },
        },
      ],
    },
  });

  it('fails when the agent gives up, and never overwrites an uncommitted edit', async () => {
    const agents = { developer: { command: ['sh', '-c', '. "$(git rev-parse --git-common-dir)/../.agent/todo.sh"'] } };
    const { run, client, read, write, git } = await project(
      APP,
      { todo: 'echo I could not do this' },
      { config: { agents } },
    );
    expect(await run(planFor({ agent: 'developer' }))).toMatchObject({
      error: { code: 'agent-halted' },
      diagnostics: [],
    });

    await Promise.all([write('.agent/todo.sh', EXTEND), write('app.js', 'mine')]);
    const stopped = await run(planFor({ agent: 'developer' }));
    expect([stopped.error.code, await read('app.js')]).toEqual(['uncommitted-edits', 'mine']);
    await git('restore', 'app.js');
    await (await client.run(stopped.id).retry()).outputs();
    expect(await read('app.js')).toContain('invite');
  });

  it("keeps a model's file tools in the worktree until the check has passed", async () => {
    const writing = (content: string) => ({ toolCalls: [{ name: 'write_file', input: { path: 'app.js', content } }] });
    const model = await startModelServer([writing('broken('), { text: 'Done.' }]);
    onTestFinished(model.close);
    const config = { models: { default: model.entry() }, phases: { repairs: 0 } };
    const { run, read, git } = await project(APP, {}, { config });
    expect((await run(planFor({ tools: ['write_file'] }))).error.code).toBe('check-failed');
    expect([await read('app.js'), await git('show', 'planwright/todo-a:app.js')]).toEqual([APP['app.js'], 'broken(']);
  });
});
