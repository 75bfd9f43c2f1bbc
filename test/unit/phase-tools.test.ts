// The tools of a phase run against real git, with the test in the agent's place.
import { existsSync } from 'node:fs';
import { chmod, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { phaseTools } from '../../src/phases/worker/index.js';
import { checkFolder, loadProject, readText } from '../../src/phases/io/folder.js';
import { shellResult } from '../../src/phases/io/probe.js';
import { openServices } from '../../src/adapters/services.js';
import { callable } from '../../src/adapters/define-tool.js';
import { sha256 } from '../../src/plan/hash.js';
import { planGaps } from '../../src/phases/planning/gaps.js';
import { readVerification } from '../../src/phases/verification.js';
import { GIT_ENV, gitAt, initRepository, PHASE, planFiles, planText } from '../support/phases.js';
import { createWorkspace } from '../support/workspace.js';

async function project(files: Record<string, string> = {}, { scripts = true, folder = '.' } = {}) {
  const workspace = await createWorkspace({ 'notes.txt': 'one\n', 'lock.txt': 'base\n', ...files });
  onTestFinished(workspace.remove);
  const git = await initRepository(workspace.dir);
  const services = await openServices({
    workspace: workspace.path(folder),
    env: { PATH: process.env.PATH, ...GIT_ENV },
    config: { allow: { scripts } },
  });
  const tools = phaseTools(services).map(callable);
  const context: any = { signal: new AbortController().signal, runId: 'run' };
  const call = (name: string, input): Promise<any> =>
    tools.find(({ info }) => info.name === name).call({ dir: '.planning', ...input }, context);

  async function open(id: string, file = `${id}.js`) {
    const place = { branch: 'main', name: id };
    const { cwd, done } = await call('phase_open', { ...place, summaries: [] });
    const steps = [];
    const usual = {
      cwd,
      task: `${id}-T1`,
      key: 'T1',
      resumable: true,
      red: false,
      subject: `Work of ${id}`,
      commands: [],
      files: [],
      artifacts: [],
    };
    const record = {
      phase: '02',
      file: `${PHASE}/${id}-PLAN.md`,
      text: planText(id, { files: [file], tasks: [{ verify: `test -s '${file}'` }] }),
      dialect: 'pbr',
      summary: `${PHASE}/SUMMARY-${id}.md`,
    };
    return {
      cwd,
      done,
      async write(path: string, text: string) {
        await mkdir(dirname(join(cwd, path)), { recursive: true });
        await writeFile(join(cwd, path), text);
      },
      check: async (more = {}) => steps[steps.push(await call('phase_check', { ...place, ...usual, ...more })) - 1],
      merge: () =>
        call('phase_merge', {
          ...place,
          ...record,
          startedAt: new Date().toISOString(),
          tasks: [{ id: `${id}-T1`, steps, commands: 1 }],
        }),
    };
  }
  return { ...workspace, git, call, open };
}

describe('merging', () => {
  it('finds undeclared edits, keeps both sides of a conflict, and leaves uncommitted edits as they are', async () => {
    const { open, git, read, write } = await project();
    const [first, second] = [await open('02-01'), await open('02-02')];
    for (const [plan, id] of [
      [first, '02-01'],
      [second, '02-02'],
    ] as const) {
      await plan.write(`${id}.js`, id);
      await plan.write('lock.txt', `${id}\n`);
      await plan.check();
    }
    await write('later.txt', 'committed meanwhile');
    await git('add', 'later.txt');
    await git('commit', '-m', 'Meanwhile');
    await Promise.all([write('notes.txt', 'edited\n'), write('staged.txt', 'staged'), write('new.txt', 'new')]);
    await git('add', 'staged.txt');
    const status = await git('status', '--porcelain');

    expect(await first.merge()).toMatchObject({ undeclared: ['lock.txt'] });
    expect(await read(`.planning/${PHASE}/SUMMARY-02-01.md`)).toContain(
      '`lock.txt` was changed, but the plan does not name it',
    );
    await expect(second.merge()).rejects.toMatchObject({
      code: 'merge-conflict',
      message: expect.stringContaining('in lock.txt'),
    });
    expect([await read('lock.txt'), await git('show', 'planwright/02-02:lock.txt')]).toEqual(['02-01\n', '02-02']);

    await gitAt(second.cwd)('merge', 'main').catch(() => {});
    await expect(second.merge()).rejects.toThrow('not resolved');
    await second.write('lock.txt', 'both\n');
    await gitAt(second.cwd)('commit', '--all', '-m', 'Resolve');
    await second.merge();
    const head = await git('rev-parse', 'HEAD');
    await second.merge();
    expect([await read('lock.txt'), await read('later.txt'), await read('notes.txt')]).toEqual([
      'both\n',
      'committed meanwhile',
      'edited\n',
    ]);
    expect([await git('status', '--porcelain'), await git('branch'), await git('rev-parse', 'HEAD')]).toEqual([
      status,
      '* main',
      head,
    ]);
  });

  it('stops rather than touch an uncommitted edit or another branch', async () => {
    const { open, git, read, write } = await project();
    await git('config', 'merge.autoStash', 'true');
    const plan = await open('02-01', 'notes.txt');
    await plan.write('notes.txt', 'agent\n');
    await plan.check();
    await write('notes.txt', 'mine\n');
    await expect(plan.merge()).rejects.toMatchObject({ code: 'uncommitted-edits' });
    await git('switch', '-c', 'other');
    await expect(plan.merge()).rejects.toMatchObject({ code: 'branch-changed' });
    expect(await read('notes.txt')).toBe('mine\n');
  });

  it('works in a folder of a larger repository that ignores .planning', async () => {
    const { open, git, path } = await project({ 'app/.gitignore': '.planning\n' }, { folder: 'app' });
    const plan = await open('02-01', '[id].js');
    await plan.write('[id].js', 'page');
    expect(await plan.check({ files: ['[id].js'], commands: ['test -f ../notes.txt'] })).toMatchObject({
      created: ['[id].js'],
    });
    await plan.merge();
    expect(await git('ls-files', 'app')).toBe('app/.gitignore\napp/[id].js');
    expect(existsSync(path(`app/.planning/${PHASE}/SUMMARY-02-01.md`))).toBe(true);
  });
});

describe('checking a task', () => {
  it("takes no agent's word, and lets none write state files", async () => {
    const { open, read, git } = await project({ '.planning/STATE.md': 'before' });
    const plan = await open('02-01', 'a.js');
    const summary = `.planning/${PHASE}/SUMMARY-02-01.md`;
    await plan.write(summary, '---\nstatus: complete\n---');
    await expect(plan.check({ files: ['a.js'] })).rejects.toThrow('a.js was never created');
    await plan.write('a.js', '// later');
    await expect(
      plan.check({ artifacts: [{ text: 'a.js', path: 'a.js', exports: [], contains: [] }] }),
    ).rejects.toThrow('holds only comments');
    await expect(plan.check({ commands: ['x=3', 'echo why && (exit $x)', 'true'] })).rejects.toThrow(
      '`echo why && (exit $x)` exited with code 3: why',
    );
    await plan.write(summary, '---\nstatus: halted\n---');
    await expect(plan.check()).rejects.toMatchObject({ code: 'agent-halted' });

    await plan.write('.planning/STATE.md', 'after');
    await gitAt(plan.cwd)('commit', '--all', '-m', "The agent's own commit");
    await plan.check({ commands: ['touch litter.txt'] });
    await plan.merge();
    expect([await read('.planning/STATE.md'), await git('ls-files', 'litter.txt', 'a.js')]).toEqual(['before', 'a.js']);
  });

  it('wants red before green, and remembers each step in the branch', async () => {
    const { open, path, write } = await project();
    await write('.git/hooks/pre-commit', '#!/bin/sh\ntest -f sum.js');
    await chmod(path('.git/hooks/pre-commit'), 0o755);
    const plan = await open('02-01');
    const red = { key: 'red', red: true, commands: ['sh check.sh'] };
    await expect(plan.check(red)).rejects.toThrow('no test was written');
    await plan.write('check.sh', 'true');
    await expect(plan.check(red)).rejects.toThrow('prove nothing');
    await plan.write('check.sh', 'test -f sum.js');
    const work = await plan.check(red);
    await plan.write('other.js', 'x');
    await expect(plan.check()).rejects.toThrow('git commit failed');

    await rm(plan.cwd, { recursive: true });
    const again = await open('02-01');
    expect([again.done, await again.check(red)]).toEqual([['red'], work]);
  });

  it("never commits in the user's checkout when the worktree has lost its link", async () => {
    const { open, git, write } = await project();
    const plan = await open('02-01');
    await write('notes.txt', 'mine');
    await rm(join(plan.cwd, '.git'));
    await expect(plan.check()).rejects.toMatchObject({ code: 'worktree-lost' });
    expect(await git('status', '--porcelain')).toBe(' M notes.txt');
  });

  it('runs nothing on a worker that allows no scripts', async () => {
    const { open, call } = await project({}, { scripts: false });
    await expect(open('02-01')).rejects.toMatchObject({ code: 'scripts-not-allowed' });
    await expect(call('phase_verify', { phase: '2' })).rejects.toMatchObject({ code: 'scripts-not-allowed' });
  });
});

it("gives a verify command nothing from the user's .bashrc", async () => {
  const home = await createWorkspace({ '.bashrc': 'export PRIVATE=key; cd /\n' });
  onTestFinished(home.remove);
  const env = { PATH: process.env.PATH, HOME: home.dir };
  const services = await openServices({ workspace: home.dir, env, config: { allow: { scripts: true } } });
  const result = await shellResult(
    services,
    home.dir,
    ['echo "[$PRIVATE]"', 'test -f .bashrc'],
    new AbortController().signal,
  );
  expect(result).toMatchObject({ exitCode: 0, output: expect.stringContaining('[]') });
});

it('writes nothing over an edit that it has not seen, and keeps what it replaces', async () => {
  const { call, read, write, path } = await project({ '.planning/a.md': 'read' });
  const files = [
    { path: 'b.md', content: 'new', replaces: null },
    { path: 'a.md', content: 'revised', replaces: sha256('read') },
  ];
  await write('.planning/a.md', 'edited');
  await expect(call('phase_write', { files })).rejects.toMatchObject({ code: 'edited-meanwhile' });
  expect(existsSync(path('.planning/b.md'))).toBe(false);
  await write('.planning/a.md', 'read');
  const { backup } = await call('phase_write', { files });
  await call('phase_write', { files });
  expect([await read('.planning/a.md'), await read(`${backup}/a.md`)]).toEqual(['revised', 'read']);
  await expect(call('phase_write', { files: [{ path: '../README.md', content: '', replaces: null }] })).rejects.toThrow(
    'must stay inside',
  );
});

it.each([
  ['Windows-1252', Buffer.from('### Phase 1: Caf\xe9 \x96 cr\xe8me\r\n', 'latin1')],
  ['UTF-16', Buffer.from('\uFEFF### Phase 1: Café – crème\r\n', 'utf16le')],
])('keeps the accents of a planning file in %s, and its bytes in the backup', async (_, bytes) => {
  const { call, path } = await project({ '.planning/ROADMAP.md': '' });
  await writeFile(path('.planning/ROADMAP.md'), bytes);
  expect(loadProject(path('.planning')).roadmap).toMatchObject([{ name: 'Café – crème' }]);
  const replaces = sha256(readText(path('.planning/ROADMAP.md')));
  const { backup } = await call('phase_write', { files: [{ path: 'ROADMAP.md', content: 'revised', replaces }] });
  expect(await readFile(path(`${backup}/ROADMAP.md`))).toEqual(bytes);
});

describe('verifying', () => {
  const finished = (name = 'SUMMARY-02-01.md') => ({ [`.planning/${PHASE}/${name}`]: '# Done' });

  it.each([
    ['pbr', 'VERIFICATION.md'],
    ['gsd', '02-VERIFICATION.md'],
  ])('finds the four kinds of gap, once each, in a %s report that reads back', async (dialect, name) => {
    const sketch = {
      tasks: [
        { files: ['gone.js'] },
        { files: ['stub.js', 'lonely.js', 'app.js'] },
        { files: ['sum.js'], verify: 'grep -q plus sum.js' },
      ],
      artifacts: ['gone.js', 'stub.js: >3 lines', 'lonely.js exists and exports lonely()', 'sum.js: exports sum'],
      keyLinks: ['app.js calls sum()', 'app.js imports stub.js'],
    };
    const code = {
      'stub.js': 'let a;',
      'lonely.js': 'export function lonely() {}',
      'sum.js': 'export const sum = 1;',
      'app.js': 'sum();',
    };
    const plan = planText('02-01', sketch).replace('plan: "02-01"', dialect === 'gsd' ? 'plan: 01' : '$&');
    const { call, read } = await project({ [`.planning/${PHASE}/02-01-PLAN.md`]: plan, ...finished(), ...code });
    const { status, gaps } = await call('phase_verify', { phase: '2' });
    expect([status, gaps.map(({ kind, files }) => `${kind} ${files}`)]).toEqual([
      'gaps_found',
      ['missing gone.js', 'stub stub.js', 'wiring lonely.js', 'wiring app.js', 'failed sum.js'],
    ]);
    expect(readVerification(await read(`.planning/${PHASE}/${name}`))).toMatchObject({ status, gaps });
  });

  it('does not believe a complete summary, and its gap plan covers only what is missing', async () => {
    const plans = planFiles(
      { '02-01': { tasks: [{ files: ['a.js'] }, { files: ['b.js'] }], artifacts: ['a.js', 'b.js: >1 lines'] } },
      '.planning/',
    );
    const { call, path } = await project({ ...plans, ...finished(), 'a.js': 'let a;' });
    await call('phase_verify', { phase: '2' });
    const loaded = loadProject(path('.planning'));
    const target = { dir: '.planning', project: loaded, phase: loaded.phases[0], dialect: 'pbr' } as const;
    const draft = await planGaps(target, { codeFiles: [], feedback: [] }, { catalog: { models: {} } } as any);
    await call('phase_write', draft.plan.tasks[0].inputs);
    expect(checkFolder(path('.planning'), { strict: true })).toMatchObject({
      ok: true,
      plans: [{ id: '02-01' }, { id: '02-02', tasks: 1, files: ['b.js'] }],
    });
  });

  it('leaves to a person what no rule can prove, and honours an override', async () => {
    const plans = planFiles(
      { '02-01': { tasks: [{ files: ['notes.txt'] }], keyLinks: ['The list feels quick'], artifacts: ['gone.js'] } },
      '.planning/',
    );
    const report = {
      [`.planning/${PHASE}/VERIFICATION.md`]: '---\noverrides:\n  - must_have: gone.js\n    reason: Dropped\n---',
    };
    const { call } = await project({ ...plans, ...finished(), ...report });
    expect(await call('phase_verify', { phase: '2' })).toMatchObject({
      status: 'human_needed',
      backup: expect.any(String),
    });
    expect(await call('phase_verify', { phase: '2', confirmedBy: 'design' })).toMatchObject({ status: 'passed' });
  });
});
