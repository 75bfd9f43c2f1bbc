// What the user agreed to, and what the code says, on their way into the roadmap and the plans.
import { describe, expect, it, onTestFinished } from 'vitest';
import { writeContext } from '../../src/phases/context.js';
import { traceCriteria } from '../../src/phases/criteria.js';
import { proposedFiles } from '../../src/phases/planning/proposal.js';
import { planRoadmap } from '../../src/phases/planning/roadmap.js';
import { planPhase } from '../../src/phases/planning/standard.js';
import { selectPhase } from '../../src/phases/project.js';
import { readRoadmap } from '../../src/phases/roadmap.js';
import { startHttpServer } from '../support/http-server.js';
import { check, PHASE, planFiles, planText, projectOf, replyPlan, replyTask, ROADMAP } from '../support/phases.js';
import { codes } from '../support/plans.js';
import { calling, modelSaying, saying, sourcesFor } from '../support/sources.js';

const roadmapWith = (lines: string) => ROADMAP.replace('**Dependencies**: None', `${lines}\n$&`);
const plans = (task = {}) => saying({ plans: [replyPlan('1', [replyTask('db.js', task)])] });
const verdicts = (...ids: string[]) => saying({ verdicts: ids.map((id) => ({ id, reason: 'Yes.', respected: true })) });
const written = (draft) => Object.fromEntries(proposedFiles(draft.plan));

function plan(files, model, { number = '2', repair, dialect = 'pbr' as const, ...request } = {} as any) {
  const project = projectOf({ 'ROADMAP.md': ROADMAP, ...files });
  return planPhase(
    { dir: '.planning', project, phase: selectPhase(project, number), dialect },
    { codeFiles: [], feedback: [], research: new Map(), ...request },
    { catalog: {} as any, models: () => model, repair },
  );
}

describe("the roadmap's criteria", () => {
  it.each([
    ['**Must-Haves**:\n- One\n- [x] Two', ['One', 'Two']],
    [
      '**Success Criteria** (what must be TRUE):\n  1. One that\n     goes on\n**Must-Haves:**\n* Two',
      ['One that goes on', 'Two'],
    ],
    ['**Must haves**:\n- **Bold** first\n- Two', ['**Bold** first', 'Two']],
    ['**Success Criteria**: 用户可以登录', ['用户可以登录']],
    ['**Success Criteria**: TBD', []],
  ])('are read from %j', (lines, criteria) => {
    expect(readRoadmap(roadmapWith(lines))[0].criteria).toEqual(criteria);
  });

  it('are each traced to a plan, and a likeness is not taken for a statement', () => {
    const criteria = ['Invite returns a token.', 'An admin can revoke an invitation by email', 'Tokens expire'];
    const tasks = [{ done: 'invite returns a token' }, { done: 'An admin can send an invitation by email' }];
    const files = {
      'ROADMAP.md': roadmapWith(`**Must-Haves**:\n- ${criteria.join('\n- ')}`),
      ...planFiles({ '02-01': { tasks } }),
    };
    const project = projectOf(files);
    expect(traceCriteria(project, project.phases[0])).toMatchObject([
      { id: 'SC-1', by: 'text', plans: ['02-01'], tasks: ['02-01-T1'] },
      { id: 'SC-2', by: 'words' },
      { id: 'SC-3', plans: [], tasks: [] },
    ]);
    expect(check(files, true).diagnostics.filter(({ severity }) => severity === 'error')).toMatchObject([
      { code: 'uncovered-criterion', file: 'ROADMAP.md', message: expect.stringContaining('Tokens expire') },
    ]);
  });

  it('send back plans that leave one out, and become truths in their own words', async () => {
    const files = { 'ROADMAP.md': roadmapWith('**Must-Haves**:\n- A note with <b> & "quotes" can be found') };
    const model = modelSaying(plans(), plans({ criteria: ['SC-1'] }));
    const first = await plan(files, model);
    expect([first.plan, codes(first)]).toEqual([undefined, ['uncovered-criterion']]);
    const after = projectOf({ ...files, ...written(await plan(files, model, { repair: first })) });
    expect(after.phases[0].plans[0].truths).toContain('A note with <b> & "quotes" can be found');
    expect(traceCriteria(after, after.phases[0])).toMatchObject([{ by: 'text', tasks: ['02-01-T1'] }]);
  });
});

describe("the project's CONTEXT", () => {
  it('asks no later phase for a decision that an earlier one took up', () => {
    const files = {
      'CONTEXT.md': '## Locked Decisions\n- PostgreSQL\n- Full-text search',
      'phases/01-db/01-01-PLAN.md': planText('01-01', { tasks: [{ action: '1. Set up the tables (D-01).' }] }),
      ...planFiles({ '02-01': {} }),
    };
    const uncovered = check(files).diagnostics.filter(({ code }) => code === 'uncovered-decision');
    expect(uncovered.map(({ message }) => /phase (\d+).*(D-\d+)/.exec(message).slice(1).join())).toEqual([
      '01,D-02',
      '02,D-02',
    ]);
  });

  it.each(['pbr', 'gsd'] as const)(
    'reaches a %s roadmap and its plans, whatever the model forgets',
    async (dialect) => {
      const context = {
        decisions: [{ text: 'Store them in PostgreSQL rather than behind SSO' }, { text: 'Rank the search results' }],
        criteria: [{ id: 'ISC-1', text: 'Nothing is lost on a restart' }],
        constraints: [{ text: 'Effort: MVP; tests: thorough' }],
        deferred: [{ text: 'SSO' }],
      };
      const files = { 'CONTEXT.md': writeContext(context, dialect) };
      const phase = (number, name, takesUp = []) => ({
        number,
        name,
        goal: name,
        criteria: ['It runs'],
        plans: ['One'],
        takesUp,
      });
      const model = modelSaying(saying({ title: 'Notes', phases: [phase(1, 'Keep', ['ISC-1']), phase(2, 'Search')] }));
      const draft = await planRoadmap(
        { dir: '.planning', project: projectOf(files), dialect },
        { date: '2026-01-02', feedback: [] },
        { catalog: {} as any, models: () => model },
      );
      Object.assign(files, written(draft));
      expect(readRoadmap(files['ROADMAP.md'])).toMatchObject([
        { decisions: [context.decisions[0].text], criteria: ['It runs', 'Nothing is lost on a restart'] },
        { decisions: ['Rank the search results'], criteria: ['It runs'] },
      ]);
      expect(files['ROADMAP.md']).toContain('C-01: Effort: MVP; tests: thorough');

      const options = { number: '1', dialect };
      const forgetful = await plan(files, modelSaying(plans({ criteria: ['SC-1'] })), options);
      expect(codes(forgetful)).toEqual(['uncovered-decision', 'uncovered-criterion']);
      const citing = plans({ criteria: ['SC-1', 'ISC-1'], decisions: ['D-01'] });
      const after = written(await plan(files, modelSaying(citing, verdicts('D-01')), options));
      for (const text of ['D-01: Store them in PostgreSQL', 'Nothing is lost on a restart', 'tests: thorough'])
        expect(after['phases/01-keep/01-01-PLAN.md']).toContain(text);
      expect(check({ ...files, ...after }, true).ok).toBe(true);
    },
  );

  it.each([
    ['unknown ids', verdicts('1', '2'), ['not-judged'], 'D-01, D-02'],
    ['prose', saying('Looks fine.'), ['not-judged'], 'D-01, D-02'],
    ['half of the ids', verdicts('d-01'), [], 'D-02'],
  ])('is not taken as kept when the judge answers with %s', async (_, verdict, warnings, left) => {
    const files = { 'CONTEXT.md': '## Locked Decisions\n- PostgreSQL\n- Drafts' };
    const draft = await plan(files, modelSaying(plans({ decisions: ['D-01', 'D-02'] }), verdict));
    expect(draft.diagnostics.map(({ code }) => code)).toEqual(warnings);
    expect(draft.plan.metadata.notes).toContain(`Not judged, so check them yourself: ${left}.`);
  });
});

describe('a planner that looks', () => {
  const CODE = { 'AGENTS.md': 'Never use an ORM.', 'package.json': '{"name": "jotter"}', 'db.js': 'const pool = 7;' };
  const read = calling('read_file', { path: 'db.js' });

  it('is shown the instructions and the manifest, and keeps what it read through a repair', async () => {
    const { sources } = await sourcesFor(CODE);
    const model = modelSaying(read, plans({ verify: [] }), plans());
    const first = await plan({}, model, { sources });
    expect(model.said(0)).toMatch(/Never use an ORM.*jotter/);
    const second = await plan({}, model, { sources, repair: first });
    expect(model.said(2)).toMatch(/const pool = 7.*refused that/);
    expect(second.plan.metadata.notes).toContain('The planner read db.js.');
  });

  it('researches at level 2, once, and proposes the research with the plans', async () => {
    const docs = await startHttpServer(() => ({ body: 'Pools must be closed.' }));
    onTestFinished(docs.close);
    const { sources } = await sourcesFor(CODE, { allow: { hosts: [docs.host] } });
    const found = saying('Close the pool of db.js:1, not that of db.js:90.');
    const model = modelSaying(read, calling('read_page', { url: docs.url }), found, plans({ verify: [] }), plans());
    const request = { sources, discovery: 2 };
    const files = written(await plan({}, model, { ...request, repair: await plan({}, model, request) }));
    expect(files[`${PHASE}/RESEARCH.md`]).toContain('pool of db.js:1, not that of [unverified');
    expect(files[`${PHASE}/RESEARCH.md`]).toContain(`## Sources\n\n- db.js\n- ${docs.url}\n`);
    expect([model.requests.length, model.said(4)]).toEqual([5, expect.stringContaining('Close the pool')]);
    expect(check({ 'ROADMAP.md': ROADMAP, ...files }, true).ok).toBe(true);

    const afterFeedback = modelSaying(plans());
    await plan({}, afterFeedback, { ...request, proposed: new Map(Object.entries(files)) });
    expect([afterFeedback.requests.length, afterFeedback.said(0)]).toEqual([1, expect.stringContaining('Close the')]);

    const toolsAt = async (discovery: number) => {
      const planner = modelSaying(plans());
      await plan({}, planner, { sources, discovery });
      return planner.requests[0].tools.map(({ name }) => name).join();
    };
    expect([await toolsAt(0), await toolsAt(1)]).toEqual([
      'read_file,search_files',
      'read_file,search_files,read_page',
    ]);
  });

  it('researches each question at level 3, and says which found nothing', async () => {
    const { sources } = await sourcesFor(CODE);
    const recalled = saying('I recall that it is.');
    const questions = saying({ questions: ['Is it fast?'] });
    const model = modelSaying(questions, read, saying('With the pool.'), recalled, recalled, plans());
    expect(written(await plan({}, model, { sources, discovery: 3 }))[`${PHASE}/DISCOVERY.md`]).toMatch(
      /With the pool.*## Is it fast\?\n\nNot researched.*Nothing outside the project was read/s,
    );
    await expect(plan({}, modelSaying(recalled), { sources, discovery: 2 })).rejects.toThrow('needs research');
  });
});
