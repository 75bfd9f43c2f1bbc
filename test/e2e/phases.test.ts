import { existsSync } from 'node:fs';
import { appendFile, cp } from 'node:fs/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { phaseRunId } from '../../src/phases/io/runs.js';
import { createHarness } from '../support/harness.js';
import { modelSaying, project } from '../support/phase-project.js';
import { GIT_ENV, initRepository, PHASE, planFiles, replyPlan, replyTask } from '../support/phases.js';
import { statuses } from '../support/plans.js';
import { until } from '../support/until.js';

const RUN = { goal: 'Run', strategy: 'phase-run', options: { phase: '2' } };

it('takes a repository from a goal to a completed phase, through a checkpoint, a killed worker and a gap', async () => {
  const look = replyTask('', {
    name: 'Look at the list',
    type: 'checkpoint:human-verify',
    files: [],
    verify: ['Open it'],
  });
  const link = { from: 'app.js', to: 'store.js', pattern: 'import.*store' };
  const { models } = await modelSaying(
    {
      plans: [
        replyPlan('02-01', [replyTask('store.js', { decisions: ['D-01'] })], {
          artifacts: [{ path: 'store.js', provides: 'the store' }],
        }),
        replyPlan('02-02', [replyTask('view.js')]),
        replyPlan('02-03', [replyTask('app.js'), look], { dependsOn: ['02-01', '02-02'], keyLinks: [link] }),
      ],
    },
    // For the plans, and then for the diff of each.
    ...Array.from({ length: 5 }, () => ({ verdicts: [{ id: 'D-01', reason: 'It uses files.', respected: true }] })),
  );
  const work = {
    '02-01-T1': 'await "start 02-02"; echo "let store;" > store.js',
    '02-02-T1': 'await "start 02-01"; echo "let view;" > view.js',
    '02-03-T1': 'echo "let app;" > app.js; await killed',
    '02-04-T1': `echo "import './store.js';" >> app.js`,
  };
  const context = { '.planning/CONTEXT.md': '## Locked Decisions\n- One plain file for each note' };
  const repo = await project(context, work, { worker: 'subprocess', config: { models } });
  const { planwright, log } = repo;

  expect(await planwright('phase', 'plan', '2', '--yes')).toMatchObject({
    exitCode: 0,
    json: { outputs: { plans: { length: 3 } } },
  });
  expect((await planwright('phase', 'check', '--strict')).json).toMatchObject({
    ok: true,
    phases: [{ judged: { verdicts: [{ respected: true }] } }],
  });

  const { id } = (await planwright('phase', 'run', '2', '--detach')).json;
  await until(async () => (await log()).some((line) => line.startsWith('start 02-03')));
  await repo.killWorker();
  await appendFile(repo.path('.agent/log'), 'killed\n');
  await repo.startWorker();
  expect(await planwright('phase', 'run', '2')).toMatchObject({
    exitCode: 3,
    json: { id, waiting: [{ taskId: '02-03/T2', reason: 'approval' }] },
  });
  expect(existsSync(repo.path('app.js'))).toBe(false);
  await repo.client.run(id).approve('02-03/T2', { by: 'design' });
  await repo.client.run(id).outputs();
  expect(await repo.read('.agent/02-02-T1.prompt')).toContain('D-01: One plain file for each note');
  expect(await repo.read(`.planning/${PHASE}/SUMMARY-02-03.md`)).toContain('approved by design');

  expect(await planwright('phase', 'verify', '2')).toMatchObject({
    exitCode: 1,
    json: { outputs: { gaps: [{ kind: 'wiring', files: ['app.js'] }] } },
  });
  expect((await planwright('phase', 'complete', '2')).exitCode).toBe(1);
  expect((await planwright('phase', 'gaps', '2')).json.outputs.written).toEqual([`.planning/${PHASE}/02-04-PLAN.md`]);
  expect((await planwright('phase', 'check', '--strict')).exitCode).toBe(0);
  expect((await planwright('phase', 'run', '2')).exitCode).toBe(0);
  expect(await planwright('phase', 'verify', '2')).toMatchObject({
    exitCode: 0,
    json: { outputs: { status: 'passed' } },
  });
  expect((await planwright('phase', 'complete', '2')).json.outputs.next).toBe('03');

  const starts = (await log()).filter((line) => line.startsWith('start')).map((line) => line.split(' ')[1]);
  expect(starts.toSorted()).toEqual(['02-01-T1', '02-02-T1', '02-03-T1', '02-03-T1', '02-04-T1']);
  expect([await repo.git('branch'), await repo.git('show', 'HEAD:app.js')]).toEqual([
    '* main',
    "let app;\nimport './store.js';",
  ]);
  expect(await repo.read('.planning/STATE.md')).toContain('Phase: 3 of 3 (Search)');
}, 300_000);

describe('running a phase', () => {
  it('keeps plans that share a file apart, starts others at once, and attaches eight callers to one run', async () => {
    const plans = planFiles(
      {
        '02-01': { files: ['src/a.ts'] },
        '02-02': { files: ['./src/a.ts'] },
        '02-03': { files: ['src/'] },
        '02-04': { wave: 2, files: ['b.ts'] },
      },
      '.planning/',
    );
    const append = (id: string) => `await "start 02-04"; await attached; mkdir -p src; echo ${id} >> src/a.ts`;
    const work = {
      '02-01-T1': append('1'),
      '02-02-T1': append('2'),
      '02-03-T1': append('3'),
      '02-04-T1': 'echo b > b.ts',
    };
    const { client, read, log, path } = await project(plans, work);
    const start = async () =>
      client.start(RUN, { id: await phaseRunId(client.session, '.planning', { number: '02', dir: PHASE }) });
    const runs = await Promise.all(Array.from({ length: 8 }, start));
    expect([new Set(runs.map(({ id }) => id)).size, runs.filter(({ attached }) => !attached).length]).toEqual([1, 1]);
    await appendFile(path('.agent/log'), 'attached\n');
    await runs[0].outputs();
    const sharing = (await log()).filter((line) => /02-0[123]/.test(line));
    expect(sharing.map((line) => line.split(' ')[0])).toEqual(['start', 'end', 'start', 'end', 'start', 'end']);
    expect((await read('src/a.ts')).trim().split('\n').toSorted()).toEqual(['1', '2', '3']);
  });

  it('fails a task whose file was never made, blocks its dependants, and later does only what is missing', async () => {
    const tasks = [
      { files: ['a.js'], attributes: ' model="large"' },
      { files: ['b.js'], verify: 'true' },
    ];
    const plans = planFiles(
      { '02-01': { tasks, artifacts: ['a.js', 'b.js'] }, '02-02': { wave: 2, dependsOn: ['02-01'], files: ['c.js'] } },
      '.planning/',
    );
    const boast = `mkdir -p .planning/${PHASE}; echo '# All done' > .planning/${PHASE}/SUMMARY-02-01.md`;
    const { planwright, write, log, path } = await project(plans, {
      '02-01-T1': 'echo a > a.js',
      '02-01-T2': boast,
      '02-02-T1': 'echo c > c.js',
    });
    const failed = await planwright('phase', 'run', '2', '--repairs', '0');
    expect([failed.exitCode, failed.json.error.message]).toEqual([
      1,
      expect.stringContaining('b.js was never created'),
    ]);
    expect(statuses(failed.json)).toMatchObject({ '02-01': 'failed', '02-02': 'cancelled' });
    expect(existsSync(path(`.planning/${PHASE}/SUMMARY-02-01.md`))).toBe(false);
    expect((await planwright('phase', 'verify', '2')).json.outputs.status).toBe('gaps_found');
    expect((await planwright('phase', 'gaps', '2')).json.outputs).toMatchObject({
      written: [],
      notes: [expect.stringContaining('02-01 already covers'), expect.anything()],
    });

    await write('.agent/02-01-T2.sh', 'echo b > b.js');
    expect((await planwright('phase', 'run', '2')).exitCode).toBe(0);
    expect((await planwright('phase', 'run', '2')).json).toMatchObject({ state: 'succeeded', tasks: [] });
    expect((await log()).filter((line) => line.startsWith('start'))).toEqual([
      'start 02-01-T1 large',
      'start 02-01-T2 small',
      'start 02-01-T2 small',
      'start 02-02-T1 small',
    ]);
  });

  it("stops for an action and a decision, and hands the choice to the next task's agent", async () => {
    const tasks = [
      { type: 'checkpoint:human-action', verify: 'what-needed: An account' },
      { type: 'checkpoint:decision', verify: 'decision: Which font?\noptions:\n  - serif: calm\n  - mono: plain' },
      { files: ['a.js'], action: 'Print ${{ secrets.KEY }} as it stands.' },
    ];
    const { start, gate, read } = await project(planFiles({ '02-01': { tasks } }, '.planning/'), {
      '02-01-T3': 'echo a > a.js',
    });
    const run = await start(RUN);
    expect((await gate(run, '02-01/T1')).data).toEqual({
      value: expect.stringMatching(/^An account\n\nThe work is in /),
    });
    await run.approve('02-01/T1');
    expect((await gate(run, '02-01/T2')).options).toEqual(['serif', 'mono']);
    await run.approve('02-01/T2', { data: 'mono' });
    await run.outputs();
    expect(await read('.agent/02-01-T3.prompt')).toMatch(/Print \$\{\{ secrets.KEY \}\} as[^]*"choice": ?"mono"/);
    expect(await read(`.planning/${PHASE}/SUMMARY-02-01.md`)).toMatch(/key_decisions:\n {2}- ".*: mono"/);
  });

  it('runs the example, red and then green', async () => {
    const harness = await createHarness({ worker: 'none', env: GIT_ENV });
    onTestFinished(harness.close);
    await cp(new URL('../../examples/phase', import.meta.url), harness.dir, { recursive: true });
    const [git] = await Promise.all([initRepository(harness.dir), harness.startWorker()]);
    const run = await harness.start({ ...RUN, options: {} });
    await harness.gate(run, '01-03/T2');
    await run.approve('01-03/T2');
    await run.outputs();
    expect(await git('log', '--format=%s', '--', 'src/count.mjs', 'checks')).toBe(
      'feat(01-01): Implement countWords\ntest(01-01): Implement countWords',
    );
    expect((await harness.run({ goal: 'Verify', strategy: 'phase-verify' })).outputs.status).toBe('passed');
  });
});

it('offers for review only plans that keep to what was agreed, in a replan too', async () => {
  const plan = (action: string, decisions: string[] = []) => ({
    plans: [replyPlan('02-01', [replyTask('db.js', { action: [action], decisions })])],
  });
  const [straying, keeping] = [
    plan('Store notes in SQLite and add SSO.'),
    plan('Store notes in PostgreSQL on each key.', ['D-01', 'D-02']),
  ];
  const smaller = plan('Store drafts in one PostgreSQL table.', ['D-01', 'D-02']);
  const verdicts = { verdicts: [{ id: 'D-01', reason: 'It does.', respected: true }] };
  const { models, requests } = await modelSaying(straying, keeping, verdicts, straying, smaller, verdicts);
  const context = {
    '.planning/CONTEXT.md':
      '## Locked Decisions\n- PostgreSQL\n- Nobody may ever lose a draft\n## Deferred Ideas\n- SSO',
  };
  const { planwright, client, path, read } = await project(context, {}, { config: { models } });
  const { exitCode, json, stderr } = await planwright('phase', 'plan', '2');
  expect([exitCode, json.waiting[0].reason, requests.length]).toEqual([3, 'review', 3]);
  expect(await read(`${/see (\S+)/.exec(stderr)[1]}/${PHASE}/02-01-PLAN.md`)).toContain('PostgreSQL');

  const run = client.run(json.id);
  const edited = JSON.parse(JSON.stringify(await run.plan()).replace('on each key', 'behind SSO'));
  expect((await run.replan({ reason: 'By hand', plan: edited })).message).toContain('deferred idea X-01');
  const refused = await run.wait();

  await run.reject('plan', { gate: refused.waiting[0].gate, comment: 'Make it smaller.' });
  const [review] = (await run.wait()).waiting;
  expect(requests[3].text).toMatch(/D-02: Nobody may ever lose a draft[^]*Make it smaller/);
  expect(requests[4].text).toMatch(/refused that:[^]*locked decision D-02[^]*deferred idea X-01/);
  expect(existsSync(path(`.planning/${PHASE}`))).toBe(false);
  await run.approve('plan', { gate: review.gate });
  await run.outputs();
  expect(await read(`.planning/${PHASE}/02-01-PLAN.md`)).toContain('one PostgreSQL table');
});

it('starts a folder with a roadmap, and revises plans from a report file', async () => {
  const phases = [{ number: 1, name: 'Start', goal: 'It starts', criteria: ['It runs'], plans: ['One'] }];
  const { models, requests } = await modelSaying({ title: 'Notes', phases });
  const report = '## Blockers\n- [02-02] D3 BLOCKER (Task frontmatter): Its wave is too early';
  const files = { ...planFiles({ '02-01': {}, '02-02': { dependsOn: ['02-01'] } }, '.planning/'), 'report.md': report };
  const { planwright, read } = await project(files, {}, { config: { models } });
  expect(
    (await planwright('roadmap', 'Notes for under $0', '--dir', 'app/.planning', '--dialect', 'gsd', '--yes')).exitCode,
  ).toBe(0);
  expect(await read('app/.planning/ROADMAP.md')).toContain('- [ ] **Phase 1: Start** - It starts');
  const revised = await planwright('phase', 'revise', `.planning/${PHASE}`, '--report', 'report.md');
  expect([revised.exitCode, revised.json.outputs.notes, requests.length]).toEqual([0, ['Moved 02-02 to wave 2.'], 1]);
});
