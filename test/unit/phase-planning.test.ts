import { describe, expect, it } from 'vitest';
import { checkProject } from '../../src/phases/check/index.js';
import { completePhase } from '../../src/phases/completion.js';
import { readIssues } from '../../src/phases/issues.js';
import { planGaps } from '../../src/phases/planning/gaps.js';
import { proposedFiles } from '../../src/phases/planning/proposal.js';
import { revisePhase } from '../../src/phases/planning/revise.js';
import { planRoadmap } from '../../src/phases/planning/roadmap.js';
import { planPhase } from '../../src/phases/planning/standard.js';
import { detectDialect, selectPhase } from '../../src/phases/project.js';
import { readRoadmap } from '../../src/phases/roadmap.js';
import { PHASE, planFiles, planText, projectOf, replyPlan, replyTask, ROADMAP } from '../support/phases.js';
import { codes } from '../support/plans.js';

const BRIEFING = { codeFiles: ['src/app.js'], feedback: [], research: new Map() };

/** A planning context whose model gives these replies in order. With none, no model is configured. */
function scripted(...replies: object[]) {
  const prompts: string[] = [];
  const info = { name: 'default', id: 'scripted' };
  const generate = async ({ messages }) => {
    prompts.push(messages.map(({ content }) => content).join('\n'));
    const text = JSON.stringify(replies[prompts.length - 1]);
    return { text, toolCalls: [], truncated: false, usage: { inputTokens: 1, outputTokens: 1 }, costUsd: 0 };
  };
  const context: any = {
    catalog: { models: replies.length > 0 ? { default: info } : {} },
    models: () => ({ info, generate }),
  };
  return { context, prompts };
}

function targetOf(files: Record<string, string>, number = '2', dialect?: 'pbr' | 'gsd') {
  const project = projectOf({ 'ROADMAP.md': ROADMAP, ...files });
  const phase = selectPhase(project, number);
  return { dir: '.planning', project, phase, dialect: dialect ?? detectDialect(project, phase) };
}

/** The folder after the draft's files are written. */
function outcome(target, draft) {
  expect((draft.diagnostics ?? []).filter(({ severity }) => severity === 'error')).toEqual([]);
  const written = Object.fromEntries(proposedFiles(draft.plan));
  const files = { ...Object.fromEntries(target.project.files), ...written };
  const project = projectOf(files);
  const phase = project.phases.find(({ dir }) => dir === target.phase?.dir);
  const report = checkProject(project, { strict: true });
  return {
    written,
    files,
    plans: phase?.plans,
    report,
    errors: report.diagnostics.filter(({ severity }) => severity === 'error'),
  };
}

describe('planning a phase', () => {
  it.each(['pbr', 'gsd'] as const)(
    'writes %s plans that pass the strict check, and does the mechanical work itself',
    async (dialect) => {
      const target = targetOf({}, '2', dialect);
      const store = {
        artifacts: [{ path: './store.js', provides: 'the store', exports: ['save'] }],
        provides: ['save()'],
      };
      const gate = replyTask('', {
        name: 'Pick a font',
        type: 'checkpoint:decision',
        files: [],
        options: ['serif: calm', 'mono'],
      });
      const { context } = scripted({
        plans: [
          replyPlan('a', [replyTask('store.js', { type: 'tdd' })], store),
          replyPlan('b', [replyTask('store.js'), replyTask('b.js'), replyTask('c.js'), replyTask('d.js')]),
          replyPlan('c', [replyTask('app.js'), gate], {
            dependsOn: ['a', 'b'],
            consumes: ['save()'],
            keyLinks: [{ from: 'app.js', to: 'store.js', pattern: "from './store" }],
          }),
        ],
      });
      const draft = await planPhase(target, BRIEFING, context);
      const { plans, errors, written, files } = outcome(target, draft);
      expect([draft.writtenBy, errors]).toEqual(['scripted', []]);
      expect(
        plans.map(({ id, wave, dependsOn, tasks }) => [id, wave, dependsOn, tasks.map((task) => task.complexity)]),
      ).toEqual([
        ['02-01', 1, [], ['medium']],
        ['02-02', 2, ['02-01'], ['medium', 'medium', 'medium']],
        ['02-03', 4, ['02-01', '02-04'], ['complex', 'medium']],
        ['02-04', 3, ['02-02'], ['medium']],
      ]);
      expect(plans[0]).toMatchObject({
        discovery: 1,
        tasks: [{ kind: 'tdd' }],
        artifacts: [{ path: 'store.js', exports: ['save'] }],
      });
      expect(plans[2]).toMatchObject({ autonomous: false, keyLinks: [{ pattern: "from './store" }] });
      expect(written[`${PHASE}/02-01-PLAN.md`]).toMatch(
        /## Summary\n\n\*\*Plan 02-01\*\*: Keep notes\n\n\*\*Tasks:\*\*\n1\. 02-01-T1: Create store.js -- store.js\n\n\*\*Key files:\*\* store.js\n\n.*\n\n\*\*Provides:\*\* save\(\)\n\n\*\*Consumes:\*\* None\n$/,
      );
      expect(detectDialect(projectOf(files))).toBe(dialect);
    },
  );

  it('refuses a plan that drops a decision, takes up a deferred idea, or only cites what it contradicts', async () => {
    const target = targetOf({
      'CONTEXT.md': '## Locked Decisions\n- PostgreSQL\n- Nobody may ever lose a draft\n## Deferred Ideas\n- SSO',
    });
    const plan = (action: string, decisions: string[]) => ({
      plans: [replyPlan('1', [replyTask('db.js', { action: [action], decisions })])],
    });
    const verdicts = (respected: boolean) => ({
      verdicts: ['D-01', 'D-02', 'X-01'].map((id) => ({
        id,
        reason: 'Read it.',
        respected: respected || id !== 'D-01',
      })),
    });
    const { context, prompts } = scripted(
      plan('Store notes in SQLite and add SSO.', []),
      plan('Store notes in SQLite on each key.', ['D-01', 'D-02']),
      verdicts(false),
      plan('Store notes in PostgreSQL on each key.', ['D-01', 'D-02']),
      verdicts(true),
    );
    const repair = ({ memo, diagnostics }) =>
      planPhase(target, BRIEFING, { ...context, repair: { round: 1, memo, diagnostics } });
    const first: any = await planPhase(target, BRIEFING, context);
    expect([first.plan, codes(first)]).toEqual([
      undefined,
      ['uncovered-decision', 'uncovered-decision', 'deferred-planned'],
    ]);
    const second: any = await repair(first);
    expect(prompts[1]).toMatch(/D-02: Nobody may ever lose a draft[^]*refused that:[^]*deferred idea X-01/);
    expect([second.plan, codes(second)]).toEqual([undefined, ['context-violated']]);
    const { report, files } = outcome(target, await repair(second));
    expect(report.phases[0]).toMatchObject({
      proved: { decisions: [{ by: 'id' }, { by: 'id' }] },
      judged: { model: 'scripted', verdicts: { length: 3 } },
    });

    files[`${PHASE}/02-01-PLAN.md`] = files[`${PHASE}/02-01-PLAN.md`].replace('PostgreSQL', 'SQLite');
    expect(checkProject(projectOf(files)).phases[0].judged).toBeNull();
  });

  it('reads earlier summaries at three depths, and records a new dependency in the roadmap', async () => {
    const roadmap = [1, 2, 3, 4]
      .map(
        (n) => `### Phase ${n}: P${n}\n**Goal**: Goal ${n}\n**Depends on**: ${n > 1 ? `Phase ${n - 1}` : 'Nothing'}\n`,
      )
      .join('\n');
    const summary = (n: number) => [
      `phases/0${n}-p${n}/0${n}-01-SUMMARY.md`,
      `---\nprovides: [front${n}]\n---\nbody${n}`,
    ];
    const target = targetOf(
      { 'ROADMAP.md': `### Phase 0: Base\n${roadmap}`, ...Object.fromEntries([0, 1, 2, 3, 4].map(summary)) },
      '4',
    );
    const { context, prompts } = scripted({ plans: [replyPlan('x', [replyTask('a.js')], { dependsOn: ['00-01'] })] });
    const { written, errors } = outcome(target, await planPhase(target, BRIEFING, context));
    expect(prompts[0].match(/(?:front|body)\d/g)).toEqual(['front3', 'body3', 'front2', 'front4']);
    expect([Object.keys(written), errors]).toEqual([['phases/04-p4/04-02-PLAN.md', 'ROADMAP.md'], []]);
    expect(readRoadmap(written['ROADMAP.md']).at(-1).dependsOn).toEqual(['0', '3']);
  });

  it('reads research by the discovery level, and does not plan a phase twice', async () => {
    const research = { [`${PHASE}/RESEARCH.md`]: 'own-notes', 'research/STACK.md': 'wider-notes' };
    const seen = async (discovery: number) => {
      const { context, prompts } = scripted({ plans: [replyPlan('1', [replyTask('a.js')])] });
      await planPhase(targetOf(research), { ...BRIEFING, discovery }, context);
      return prompts[0].match(/[a-z]+-notes/g);
    };
    expect([await seen(0), await seen(2), await seen(3)]).toEqual([null, ['own-notes'], ['own-notes', 'wider-notes']]);
    await expect(planPhase(targetOf({}), { ...BRIEFING, discovery: 2 }, scripted().context)).rejects.toThrow(
      'needs research',
    );
    await expect(planPhase(targetOf(planFiles({ '02-01': {} })), BRIEFING, scripted().context)).rejects.toThrow(
      'already has plans',
    );
  });
});

describe('closing gaps', () => {
  const done = {
    ...planFiles({ '02-01': {}, '02-02': {} }),
    [`${PHASE}/SUMMARY-02-01.md`]: '# Done',
    [`${PHASE}/SUMMARY-02-02.md`]: '# Done',
  };
  const pbr = `---
status: gaps_found
gaps:
  - must_have: "The list shows saved notes"
    level: wired
    evidence: "src/store.js is never imported"
    recommendation: "Import the store in src/app.js"
  - must_have: "src/store.js"
    level: existence
    evidence: "Not found"
    recommendation: "Create src/store.js"
  - must_have: "Titles are trimmed"
    level: substantive
    evidence: "The test fails"
    recommendation: "Trim titles in src/title.js"
  - must_have: "Notes can be exported"
    level: substantive
    evidence: Returns: a placeholder
    recommendation: "Write the exporter in src/export.js"
---`;
  const gsdGap = (truth, reason, path, status = 'failed') =>
    `  - truth: ${truth}\n    status: ${status}\n    reason: ${reason}\n    artifacts:\n      - path: ${path}\n    missing:\n      - Mend it for the notes`;
  const gsd = `---\nstatus: gaps_found\nscore: 1/5\ngaps:\n${[
    gsdGap('The list shows saved notes', 'The store is not imported', 'src/app.js'),
    gsdGap('Notes are stored', 'The file does not exist', 'src/store.js'),
    gsdGap('Titles are trimmed', 'Spaces remain', 'src/title.js'),
    gsdGap('Notes can be exported', 'It is a stub', 'src/export.js'),
    gsdGap('Notes have dates', 'Mended since', 'src/date.js', 'resolved'),
  ].join('\n')}\n---`;

  it.each([
    ['pbr', pbr],
    ['gsd', gsd],
  ] as const)('sorts the gaps of a %s report four ways, with no model', async (dialect, report) => {
    const target = targetOf({ ...done, [`${PHASE}/VERIFICATION.md`]: report }, '2', dialect);
    const draft = await planGaps(target, BRIEFING, scripted().context);
    const { plans, errors, files } = outcome(target, draft);
    expect([errors, codes(draft)]).toEqual([[], Array(4).fill('weak-check')]);
    expect(plans.slice(2).map(({ id, gapClosure, files: own, dependsOn }) => [id, gapClosure, own, dependsOn])).toEqual(
      [
        ['02-03', true, ['src/store.js'], []],
        ['02-04', true, ['src/export.js'], []],
        ['02-05', true, ['src/app.js'], ['02-03', '02-04']],
        ['02-06', true, ['src/title.js'], ['02-05']],
      ],
    );
    const again = targetOf(files);
    expect(outcome(again, await planGaps(again, BRIEFING, scripted().context)).written).toEqual({});
  });

  it('asks a model where the report names no file, and holds it to the gaps', async () => {
    const report =
      '---\nstatus: gaps_found\n---\n### Gap 1: Notes are kept\n**Level Failed**: existence\n### Gap 2: Notes are listed\n**Level Failed**: wired';
    const target = targetOf({ ...done, [`${PHASE}/VERIFICATION.md`]: report });
    expect(codes(await planGaps(target, BRIEFING, scripted().context))).toContain('no-model');
    const wiring = replyPlan('1', [replyTask('app.js')], { truths: ['Notes are listed'] });
    const { context } = scripted(
      { plans: [wiring, replyPlan('2', [replyTask('x.js')])] },
      { plans: [wiring, replyPlan('2', [replyTask('db.js')], { truths: ['Notes are kept'] })] },
    );
    expect(codes(await planGaps(target, BRIEFING, context))).toEqual(['uncovered-gap', 'unneeded-plan']);
    const { plans } = outcome(target, await planGaps(target, BRIEFING, context));
    expect(plans.slice(2)).toMatchObject([{ id: '02-03', dependsOn: ['02-04'], wave: 2 }, { id: '02-04' }]);
  });

  it('does not take a report whose gaps cannot be read for one with none', async () => {
    const target = targetOf({
      ...done,
      [`${PHASE}/VERIFICATION.md`]: '---\nstatus: gaps_found\n---\nSome things are wrong.',
    });
    await expect(planGaps(target, BRIEFING, scripted().context)).rejects.toThrow('none can be read');
  });
});

describe('revising', () => {
  it('fixes waves, conflicts and size with no model, and leaves the rest of each file alone', async () => {
    const files = planFiles({
      '02-01': { tasks: [{ files: ['a.js'] }, {}, {}, {}, {}], more: 'owner: finance # keep' },
      '02-02': { files: ['./a.js'] },
      '02-03': { dependsOn: ['02-01'] },
      '02-04': {},
    });
    files[`${PHASE}/02-03-PLAN.md`] = files[`${PHASE}/02-03-PLAN.md`].replaceAll('\n', '\r\n');
    const target = targetOf(files);
    const draft = await revisePhase(target, BRIEFING, scripted().context);
    const { plans, errors, written } = outcome(target, draft);
    expect([errors, draft.writtenBy]).toEqual([[], undefined]);
    expect(
      plans.map(({ id, wave, dependsOn, tasks }) => [id, wave, dependsOn, tasks.map((task) => task.id.slice(6))]),
    ).toEqual([
      ['02-01', 1, [], ['T1', 'T2', 'T3']],
      ['02-02', 2, ['02-01'], ['T1']],
      ['02-03', 3, ['02-05'], ['T1']],
      ['02-04', 1, [], ['T1']],
      ['02-05', 2, ['02-01'], ['T1', 'T2']],
    ]);
    expect(written[`${PHASE}/02-01-PLAN.md`]).toContain('owner: finance # keep');
    expect(written[`${PHASE}/02-03-PLAN.md`]).toBe(
      files[`${PHASE}/02-03-PLAN.md`].replace('wave: 1', 'wave: 3').replace('["02-01"]', '["02-05"]'),
    );
    expect(written).not.toHaveProperty([`${PHASE}/02-04-PLAN.md`]);
  });

  it('does not split a plan that has been run, nor guess at a cycle', async () => {
    const finished = targetOf({
      ...planFiles({ '02-01': { tasks: [{}, {}, {}, {}] } }),
      [`${PHASE}/SUMMARY-02-01.md`]: '# Done',
    });
    expect(outcome(finished, await revisePhase(finished, BRIEFING, scripted().context)).written).toEqual({});
    const circular = targetOf(planFiles({ '02-01': { dependsOn: ['02-02'] }, '02-02': { dependsOn: ['02-01'] } }));
    expect(await revisePhase(circular, BRIEFING, scripted().context)).toMatchObject({
      diagnostics: [{ severity: 'error', message: expect.stringContaining('circle') }],
    });
  });

  const reports = {
    bullets:
      'ISSUES FOUND\n## Warnings\n- [02-01] D2 WARNING (Task 02-01-T1): Terse → Fix: Say more\n## Blockers\n- [02-01] D6 BLOCKER (Task 02-01-T2): Weak → Fix: Test it\n## Info\n- [02-02] D5 INFO: Fine',
    'GSD YAML':
      '```yaml\nissues:\n  - plan: "01"\n    dimension: task_completeness\n    severity: warning\n    description: Terse\n  - plan: 02-01\n    dimension: verification_derivation\n    severity: blocker\n    description: Weak\n```',
    JSON: JSON.stringify({
      diagnostics: [
        { severity: 'warning', code: 'task_completeness', message: 'Terse', file: 'x/02-01-PLAN.md' },
        { severity: 'error', code: 'verification_derivation', message: 'Weak', file: 'x/02-01-PLAN.md' },
      ],
    }),
  };
  const sound = targetOf(planFiles({ '02-01': { tasks: [{}, {}] }, '02-02': {} }));

  it.each(Object.entries(reports))('reads a report in %s, blockers first', (_, report) => {
    expect(readIssues(report, sound.phase)).toMatchObject([
      { blocker: true, plan: '02-01', dimension: 'verification_derivation', description: 'Weak' },
      { blocker: false, plan: '02-01', dimension: 'task_completeness', description: 'Terse' },
    ]);
  });

  it("gives another checker's issues to a model, and keeps the tasks that it leaves", async () => {
    const tasks = [
      { keep: '02-01-T1' },
      replyTask('b.js', { id: '02-01-T2', truths: [2] }),
      replyTask('c.js', { truths: [2] }),
    ];
    const { context, prompts } = scripted({
      plans: [replyPlan('02-01', tasks, { truths: ['Step 1 of 02-01 stores notes', 'Drafts survive'] })],
    });
    const { plans, written, errors } = outcome(
      sound,
      await revisePhase(sound, { ...BRIEFING, report: reports.bullets }, context),
    );
    expect(prompts[0]).toMatch(/BLOCKER verification_derivation .*\n- WARNING task_completeness/);
    expect([Object.keys(written), errors]).toEqual([[`${PHASE}/02-01-PLAN.md`], []]);
    expect(plans[0].tasks.map(({ id }) => id)).toEqual(['02-01-T1', '02-01-T2', '02-01-T3']);
    expect(plans[0].tasks[0].source.text).toBe(sound.phase.plans[0].tasks[0].source.text);
    await expect(revisePhase(sound, { ...BRIEFING, report: 'Looks odd.' }, context)).rejects.toThrow(
      'No issue can be read',
    );
  });
});

describe('the roadmap', () => {
  const phase = (number: number, dependsOn: number[] = [], name = `Part ${number}`) => ({
    number,
    name,
    goal: 'A | goal',
    criteria: ['It works'],
    plans: ['One'],
    dependsOn,
  });
  const draft = async (files, dialect, phases) => {
    const target = { dir: '.planning', project: projectOf(files), dialect };
    return {
      target,
      draft: await planRoadmap(
        target,
        { goal: 'Notes', date: '2026-01-02', feedback: [] },
        scripted({ title: 'Notes', phases }).context,
      ),
    };
  };

  it.each(['pbr', 'gsd'] as const)('is written in %s, and later extended without losing a line', async (dialect) => {
    const first = await draft({}, dialect, [phase(1), phase(2, [1]), phase(3, [1])]);
    const { files } = outcome(first.target, first.draft);
    expect(detectDialect(projectOf(files))).toBe(dialect);
    const second = await draft(files, dialect, [phase(4, [2, 3])]);
    const text = outcome(second.target, second.draft).written['ROADMAP.md'];
    expect(readRoadmap(text).map(({ goal, dependsOn }) => [goal, dependsOn.map(Number)])).toEqual(
      [[], [1], [1], [2, 3]].map((needs) => ['A | goal', needs]),
    );
    expect(text.split('\n')).toEqual(
      expect.arrayContaining(files['ROADMAP.md'].split('\n').filter((line) => !line.startsWith('>'))),
    );
    expect(text).toMatch(
      dialect === 'pbr'
        ? /\| 04 \| Part 4 \| A \\\| goal \| 1 \| 3 \| pending \|/
        : /\| 4\. Part 4 \| 0\/1 \| Not started/,
    );
    expect(text).toMatch(/Phase 0?2 \+ Phase 0?3 --> Phase 0?4/);
  });

  it('refuses a dependency on a later phase, and a deferred idea', async () => {
    const refused = await draft({ 'CONTEXT.md': '## Deferred Ideas\n- SSO' }, 'pbr', [
      phase(1, [2]),
      phase(2, [1], 'Add SSO'),
    ]);
    expect(codes(refused.draft)).toEqual(['unknown-dependency', 'deferred-planned']);
  });
});

describe('completing a phase', () => {
  const numbers = ['1', '02', '2.1', '2.9', '2.10', '10', '999.1'];
  const roadmap = [
    ...numbers.map((n) => `- [${n === '1' ? 'x' : ' '}] **Phase ${n}: Name ${n}** - goal`),
    ...numbers.map((n) => `\n### Phase ${n}: Name ${n}\n**Plans**: 1 plan\n\n- [ ] ${n}-01: work`),
    '\n## Progress\n\n| Phase | Plans Complete | Status | Completed |\n|---|---|---|---|',
    ...numbers.map((n) => `| ${n}. Name ${n} | 0/1 | Not started | - |`),
  ]
    .join('\r\n')
    .replace(/(?<!\r)\n/g, '\r\n');
  const verified = {
    [`${PHASE}/02-01-PLAN.md`]: planText('02-01'),
    [`${PHASE}/02-01-SUMMARY.md`]: '# Done',
    [`${PHASE}/VERIFICATION.md`]: '---\nstatus: passed\n---',
  };
  const complete = (files, number: string, force = false) => {
    const project = projectOf(files);
    return completePhase(project, selectPhase(project, number), { date: '2026-01-02', force });
  };

  it('takes 2 for 02, changes only its lines, and moves STATE on', () => {
    const state =
      '---\ncurrent_phase: 2\nstatus: "verified"\nblockers: []\n---\n# State\n\n## Current Position\nPhase: 2 of 6\n**Status:** Verifying\n\n## Milestone\nStatus: In progress\n';
    const { files, next } = complete({ ...verified, 'ROADMAP.md': roadmap, 'STATE.md': state }, '2');
    const before = roadmap.split('\r\n');
    expect(
      files
        .get('ROADMAP.md')
        .split('\r\n')
        .filter((line, at) => line !== before[at]),
    ).toEqual([
      '- [x] **Phase 02: Name 02** - goal',
      '**Plans**: 1/1 plans complete',
      '- [x] 02-01: work',
      '| 02. Name 02 | 1/1 | Complete | 2026-01-02 |',
    ]);
    expect(next.number).toBe('2.1');
    expect(files.get('STATE.md')).toMatch(
      /current_phase: "2.1"\nstatus: "ready_to_plan"\nblockers[^]*Phase: 2.1 of 10 \(Name 2.1\)\n\*\*Status:\*\* Ready to plan\n[^]*33%\n\n## Milestone\nStatus: In progress\n$/,
    );
  });

  it('goes from 2.9 to 2.10, which is not 2.1, and never to the backlog', () => {
    let text = roadmap;
    const nexts = ['2.9', '2.10', '10', '2', '2.1'].map((number) => {
      const { files, next } = complete({ 'ROADMAP.md': text }, number, true);
      text = files.get('ROADMAP.md');
      return next?.number;
    });
    expect(nexts).toEqual(['2.10', '10', '02', '2.1', undefined]);
  });

  it('fails for a phase that the roadmap does not have, or that is not done', () => {
    expect(() => complete({ 'ROADMAP.md': roadmap }, '7', true)).toThrow('There is no phase 7');
    expect(() => complete({ ...verified, 'ROADMAP.md': '### Phase 20: Other' }, '2')).toThrow(
      'The roadmap has no phase 02',
    );
    expect(() =>
      complete(
        { ...verified, 'ROADMAP.md': roadmap, [`${PHASE}/VERIFICATION.md`]: '---\nstatus: gaps_found\n---' },
        '2',
      ),
    ).toThrow('gaps_found');
    expect(() => complete({ ...verified, 'ROADMAP.md': roadmap, ...planFiles({ '02-02': {} }) }, '2')).toThrow(
      'unfinished plans: 02-02',
    );
  });

  it('gives a status to a phase that has only a heading', () => {
    expect(
      readRoadmap(
        complete({ ...verified, 'ROADMAP.md': '### Phase 2: Notes\n**Goal**: Keep\n' }, '2').files.get('ROADMAP.md'),
      ),
    ).toMatchObject([{ complete: true, goal: 'Keep' }]);
  });
});
