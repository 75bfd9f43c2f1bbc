import { describe, expect, it } from 'vitest';
import { checkFolder } from '../../src/phases/io/folder.js';
import { renderPhaseReport } from '../../src/phases/view.js';
import { invoke } from '../support/invoke.js';
import { check, PHASE, planFiles, type PlanSketch, planText, ROADMAP } from '../support/phases.js';
import { createWorkspace } from '../support/workspace.js';

const found = (files, strict = false) =>
  check(files, strict)
    .diagnostics.filter(({ severity }) => severity !== 'info')
    .map(({ severity, code }) => `${severity} ${code}`);
const ofPlans = (plans: Record<string, PlanSketch>, more = {}, strict = false) =>
  found({ ...planFiles(plans), ...more }, strict);

describe('what would break a run', () => {
  it('passes a sound phase under --strict, and computes its waves', () => {
    const report = check(
      planFiles({
        '02-01': {},
        '02-02': { wave: 2, dependsOn: ['01'] },
        '02-03': { wave: 3, dependsOn: ['02-01', '2-2'] },
      }),
      true,
    );
    expect(report.diagnostics).toEqual([]);
    expect(report.plans.map(({ wave, dependsOn }) => [wave, dependsOn])).toEqual([
      [1, []],
      [2, ['02-01']],
      [3, ['02-01', '02-02']],
    ]);
  });

  it('reports a cycle once, with its members', () => {
    const { diagnostics } = check(
      planFiles({
        '02-01': { dependsOn: ['02-03'] },
        '02-02': { dependsOn: ['02-01'] },
        '02-03': { dependsOn: ['02-02'] },
      }),
    );
    expect(diagnostics).toMatchObject([
      { code: 'cycle', line: 6, message: expect.stringContaining('02-01 -> 02-03 -> 02-02 -> 02-01') },
    ]);
    expect(ofPlans({ '02-01': { dependsOn: ['02-01'] } })).toEqual(['error cycle']);
  });

  it('tells an unknown plan from one that has only a summary, and from one whose phase is absent', () => {
    const plans = { '02-02': { wave: 2, dependsOn: ['02-01'] } };
    expect(ofPlans(plans)).toContain('error unknown-dependency');
    expect(ofPlans(plans, { [`${PHASE}/02-01-SUMMARY.md`]: '# Done' }, true)).toEqual([]);
    expect(ofPlans({ '02-01': { dependsOn: ['01-04'] } }, {}, true)).toEqual(['warning unknown-dependency']);
  });

  it.each([
    ['phases/APP-02-notes/APP-02-01-PLAN.md', '01', 'APP-02-01'],
    [`${PHASE}/setup-PLAN.md`, 'setup', 'setup'],
    [`${PHASE}/02-01-PLAN.md`, '01', '2.1'],
    [`${PHASE}/02-PLAN.md`, '01', '02-01-PLAN.md'],
  ])('finds %s, which calls itself %s, under the name %s', (file, name, dependency) => {
    const second = {
      [file.replace(/[^/]+$/, '02-02-PLAN.md')]: planText('02-02', { wave: 2, dependsOn: [dependency] }),
    };
    expect(found({ [file]: planText('02-01').replace('plan: "02-01"', `plan: ${name}`), ...second })).toEqual([]);
  });

  it('compares waves within a phase only', () => {
    expect(ofPlans({ '02-01': {}, '02-02': { dependsOn: ['02-01'] } })).toEqual(['error wave-order']);
    const earlier = { 'milestones/v1-phases/01-start/01-01-PLAN.md': planText('01-01') };
    expect(ofPlans({ '02-01': { dependsOn: ['01-01'] } }, earlier)).toEqual([]);
    expect(ofPlans({ '02-01': { dependsOn: ['01-01'] } }, { ...earlier, 'ROADMAP.md': ROADMAP })).toEqual([
      'warning undocumented-dependency',
    ]);
  });

  it('finds one file under any spelling', () => {
    const plans = {
      '02-01': { files: ['src/a.ts'] },
      '02-02': { files: ['./src/a.ts'] },
      '02-03': { files: ['src/'] },
      '02-04': { files: ['src2/a.ts'] },
    };
    expect(ofPlans(plans)).toEqual(Array(3).fill('error file-conflict'));
  });

  it('refuses two files for one plan, and frontmatter that never ends', () => {
    expect(ofPlans({ '02-01': {} }, { [`${PHASE}/PLAN-01.md`]: planText('02-01', { files: ['b.js'] }) })).toEqual([
      'error duplicate-id',
    ]);
    expect(found({ [`${PHASE}/02-01-PLAN.md`]: '---\nwave: 1\n' })).toContain('error unreadable-frontmatter');
  });
});

describe('house rules', () => {
  const files = (count: number) => Array.from({ length: count }, (_, at) => `f${at}.js`);
  const after = { wave: 2, dependsOn: ['02-01'] };
  const cases: [string, Record<string, PlanSketch>][] = [
    ['incomplete-task', { '02-01': { tasks: [{ verify: '' }] } }],
    ['vague-task', { '02-01': { tasks: [{ action: 'Do it' }] } }],
    ['verify-not-runnable', { '02-01': { tasks: [{ verify: 'Check that it works' }] } }],
    ['verify-cannot-fail', { '02-01': { tasks: [{ verify: 'npm test | tail -5' }] } }],
    ['outside-project', { '02-01': { tasks: [{ verify: 'cd /home/me/notes && npm test' }] } }],
    ['human-judgement', { '02-01': { tasks: [{ done: 'The list of notes looks good' }] } }],
    ['scope-limit', { '02-01': { tasks: [{}, {}, {}, {}] } }],
    ['scope-limit', { '02-01': { tasks: [{ files: files(9).slice(0, 5) }, { files: files(9).slice(5) }] } }],
    ['size-budget', { '02-01': { tasks: [{ action: 'Store one more note. '.repeat(900) }] } }],
    ['unlisted-file', { '02-01': { files: ['a.js'], tasks: [{ files: ['a.js', 'b.js'] }] } }],
    ['no-must-haves', { '02-01': { truths: [] } }],
    ['uncovered-must-have', { '02-01': { artifacts: ['src/export.js: >10 lines'] } }],
    ['research-missing', { '02-01': { more: 'discovery: 2' } }],
    ['invalid-yaml', { '02-01': { more: 'provides:\n  - `save()`' } }],
    ['wave-mismatch', { '02-01': { wave: 3 } }],
    ['no-provider', { '02-01': { more: 'consumes: ["an exporter"]' } }],
    [
      'missing-dependency',
      { '02-01': { more: 'provides: ["saveNote()"]' }, '02-02': { more: 'consumes: ["saveNote()"]' } },
    ],
    ['missing-handoff', { '02-01': { files: ['a.js'] }, '02-02': { ...after, files: ['a.js'] } }],
    ['unordered-plans', { '02-01': {}, '02-02': { files: ['a.js'] }, '02-03': { ...after, files: ['a.js'] } }],
  ];

  it.each(cases)('%s is a warning, and an error under --strict', (code, plans) => {
    expect(ofPlans(plans)).toEqual([`warning ${code}`]);
    expect(ofPlans(plans, {}, true)).toEqual([`error ${code}`]);
  });

  it('accepts a plan that says what it takes from the one before it', () => {
    const tasks = [{ action: 'Extend the store that 02-01 wrote.' }];
    expect(ofPlans({ '02-01': { files: ['a.js'] }, '02-02': { ...after, files: ['a.js'], tasks } })).toEqual([]);
  });

  it('finds a checkpoint in a plan marked autonomous', () => {
    const text = planText('02-01', { tasks: [{ type: 'checkpoint:human-verify' }] });
    expect(found({ [`${PHASE}/02-01-PLAN.md`]: text })).toEqual([]);
    expect(found({ [`${PHASE}/02-01-PLAN.md`]: text.replace('autonomous: false', 'autonomous: true') })).toEqual([
      'warning human-judgement',
    ]);
  });
});

describe('CONTEXT', () => {
  const context = {
    'CONTEXT.md':
      "## Locked Decisions\n- PostgreSQL\n- Nobody loses a draft\n## Deferred Ideas\n- SSO\n## Claude's Discretion\n- Table names",
  };
  const withAction = (action: string) => ({ ...planFiles({ '02-01': { tasks: [{ action }] } }), ...context });

  it('finds what is left out and what is let in', () => {
    expect(found(withAction('Store notes in SQLite. Add SSO.'))).toEqual([
      'warning uncovered-decision',
      'warning uncovered-decision',
      'warning open-discretion',
      'warning deferred-planned',
    ]);
  });

  it('says how each decision was matched, and that no model has judged it', () => {
    const report = check(
      withAction('Store notes in PostgreSQL, saving on each key (D-02). Use plural table names. Do not add SSO.'),
      true,
    );
    expect(report).toMatchObject({
      ok: true,
      phases: [{ judged: null, proved: { decisions: [{ by: 'words' }, { by: 'id', tasks: ['02-01-T1'] }] } }],
    });
    expect(renderPhaseReport(report)).toMatch(
      /Proved by rule: .*2\/2 locked decisions mapped to tasks.*\n.*Judged by a model: nothing/,
    );
  });
});

describe('the command', () => {
  it('checks a project, its planning folder or one phase, and exits by the result', async () => {
    const workspace = await createWorkspace({
      ...planFiles({ '02-01': { dependsOn: ['01-01'], wave: 2 } }, '.planning/'),
      '.planning/milestones/v1.0/phases/01-start/PLAN-01.md': planText('01-01'),
      '.planning/quick/7-typo/7-PLAN.md': '# A note',
    });
    const run = (...args: string[]) => invoke(['phase', 'check', ...args, '--json'], { cwd: workspace.dir, env: {} });
    try {
      const whole = await run();
      expect([whole.exitCode, whole.json.plans.map(({ id }) => id)]).toEqual([0, ['02-01', '01-01', '07-07']]);
      expect((await run('.')).json.plans).toEqual(whole.json.plans);
      const one = await run(`.planning/${PHASE}`, '--strict');
      expect(one.exitCode).toBe(1);
      expect(one.json).toMatchObject({
        ok: false,
        diagnostics: [{ code: 'wave-mismatch', file: `.planning/${PHASE}/02-01-PLAN.md`, line: 5 }],
        plans: [{ id: '02-01', tasks: 1, declaredWave: 2, wave: 1, dependsOn: ['01-01'], files: ['src/02-01-1.js'] }],
      });
      expect(await run('nowhere')).toMatchObject({
        exitCode: 2,
        json: { diagnostics: [{ code: 'no-planning-folder' }] },
      });
    } finally {
      await workspace.remove();
    }
  });

  it('checks a phase that was copied out of its folder, and refuses a folder with no phase', async () => {
    const workspace = await createWorkspace({ 'copy/02-01-PLAN.md': planText('02-01'), 'other/a.md': '' });
    expect(checkFolder(workspace.path('copy'), { strict: true })).toMatchObject({ ok: true, plans: [{ id: '02-01' }] });
    expect(() => checkFolder(workspace.path('other'))).toThrow('no phase');
    await workspace.remove();
  });

  it('passes the example under --strict', () => {
    expect(checkFolder(new URL('../../examples/phase', import.meta.url).pathname, { strict: true }).ok).toBe(true);
  });
});
