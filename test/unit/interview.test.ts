import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { afterAnswer } from '../../src/interview/answers.js';
import { splittingFaults } from '../../src/interview/checks.js';
import { contextEntries } from '../../src/interview/agreements.js';
import { sortOutQueries } from '../../src/interview/answered-by-code.js';
import { planMarkdown, todoFiles } from '../../src/interview/documents.js';
import { runnablePlan } from '../../src/interview/runnable.js';
import { afterWork, begin, checkRequest, nextAllowance } from '../../src/interview/machine.js';
import { asksForQuickPath, splitAnswers } from '../../src/interview/replies.js';
import { survey } from '../../src/interview/survey.js';
import { interviewStatus } from '../../src/interview/turns.js';
import { BY_HAND, DRAFTS, PROJECT, QUERIES, REQUEST, todo } from '../support/interview.js';
import { calling, modelSaying, saying, sourcesFor } from '../support/sources.js';

const withAssumption = (query) => ({ ...query, assumption: query.options[0] });

/** The machine alone, with its work done at once. `drafts` may hold functions of the state. */
function interview({ model = true, drafts = {}, trials = {}, ...request }: any = {}) {
  const drafted = [];
  function result(state) {
    const { work, step } = state;
    const project = {
      directory: '/p',
      folder: '/p/out',
      summary: 'Small.',
      detail: '',
      executor: { kind: 'person' },
      trials,
      model: model ? { id: 'm' } : undefined,
    };
    if (work.kind === 'survey') return { project };
    if (work.kind === 'writeTrial') return { trial: { assumption: work.assumption, script: 'node probe.js' } };
    if (work.kind === 'runTrial')
      return { findings: [{ from: 'trial', question: work.assumption, answer: `Ran ${work.script}`, settles: true }] };
    if (work.kind === 'verify') return { brokenReferences: ['src/none.ts:1'] };
    if (work.kind === 'publish')
      return { outcome: { files: { plan: '/p/out/plan.md', todos: todoFiles(state).map(({ name }) => name) } } };
    if (work.kind !== 'draft') return {};
    drafted.push(step);
    const given = drafts[step] ?? (step === 'clarify' ? (state.rounds === 0 ? QUERIES : []) : DRAFTS[step]);
    const draft = typeof given === 'function' ? given(state) : given;
    return draft.failure ? draft : step === 'clarify' ? { queries: draft.map(withAssumption) } : { draft };
  }
  const settled = (state) => (state.work ? settled(afterWork(state, result(state))) : state);
  const self = {
    drafted,
    state: settled(begin('i', { request: REQUEST, ...request }, '2026-03-01T10:00:00.000Z')),
    get status() {
      return interviewStatus(self.state);
    },
    get receipt() {
      return self.state.answers.at(-1);
    },
    say(...messages) {
      for (const message of messages) self.state = settled(afterAnswer(self.state, message));
      return self;
    },
    agreeUntil(step) {
      for (let turns = 0; self.state.step !== step; turns++) expect(self.say('yes') && turns).toBeLessThan(20);
      return self;
    },
  };
  return self;
}

describe('the order of phases', () => {
  it('takes all ten, one a turn, and the design section by section', () => {
    const talk = interview();
    const turns = [];
    for (; talk.status.state === 'waiting'; talk.say('yes')) turns.push(talk.status);
    expect(turns.map(({ phase }) => phase)).toEqual([1, 2, 3, 4, 4, 5, 6, 6, 6, 6, 7, 8, 9]);
    expect(turns.map(({ questions }) => questions.length)).toEqual([1, 1, 2, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1]);
    expect(talk.status).toMatchObject({ state: 'finished', phase: 10, questions: [] });
  });

  it('does not take doubt, silence or a "yes, but" for agreement', () => {
    const talk = interview().agreeUntil('intent');
    for (const text of ['', 'no', 'not sure', '/skip', 'yes, but only for admins', "don't skip the plan"])
      expect(talk.say(text).state.step).toBe('intent');
    expect(talk.state.remarks.map(({ text }) => text)).toEqual(['yes, but only for admins', "don't skip the plan"]);
  });

  it('asks in phase 3 even when the model has no question', () => {
    expect(interview({ drafts: { clarify: [] } }).say('yes', 'yes').status).toMatchObject({
      phase: 3,
      state: 'waiting',
    });
  });

  it('skips the premortem only for a prototype in one file', () => {
    const drafts = { components: { parts: [{ file: 'a.ts', role: 'All of it' }] } };
    const after = (effort, given?) => interview({ drafts: given }).agreeUntil('effort').say(effort).agreeUntil('plan');
    expect(after('a a a', drafts).drafted).not.toContain('premortem');
    expect(after('a a a', drafts).status.message).toContain('no premortem');
    expect(after('b a a', drafts).drafted).toContain('premortem');
    expect(after('a a a').drafted).toContain('premortem');
  });

  it.each([
    ['in the request', () => interview({ request: `${REQUEST}, just do it quickly` })],
    ['on the way', () => interview().say('yes', "I don't want a full planning session")],
  ])('takes the quick path when asked %s, and still confirms the todos', (_, start) => {
    const talk = start();
    expect(talk.status).toMatchObject({ phase: 9, message: expect.stringContaining('ISC-1') });
    expect(talk.say('yes').status.state).toBe('finished');
    expect(talk.drafted).toEqual(['intent', 'criteria', 'todos']);
    expect(planMarkdown(talk.state)).toContain('## Approach\nSkipped on the quick path.');
  });

  it('does not mistake other words for a wish for the quick path', () => {
    for (const text of [
      'a quick fix',
      'Please do not skip the plan',
      'let users skip the plan page',
      'skip the planner',
    ])
      expect(asksForQuickPath(text)).toBe(false);
  });
});

describe('clarifying', () => {
  it('stops after three rounds, however many questions the model has', () => {
    const clarify = ({ rounds }) =>
      Array.from({ length: 9 }, (_, n) => ({ ...QUERIES[0], question: `Q${rounds}.${n}?` }));
    const talk = interview({ drafts: { clarify } }).agreeUntil('clarify');
    expect(talk.status.questions).toHaveLength(4);
    expect([1, 2, 3].map(() => talk.say('a b a b').status.phase)).toEqual([3, 3, 4]);
  });

  it('follows up a vague answer once, then records an assumption', () => {
    const talk = interview().agreeUntil('clarify').say('1. whatever 2. b');
    expect(talk.status.questions).toMatchObject([{ text: 'Count by what?' }]);
    expect(talk.say("I don't know").status).toMatchObject({
      phase: 4,
      message: expect.stringContaining('Recorded as an assumption'),
    });
    expect(contextEntries(talk.state)).toMatchObject({
      decisions: [{ text: 'Limit logins' }, { text: 'A clear refusal' }, { text: 'Stored where? PostgreSQL' }],
      discretion: [{ text: 'Count by what? Assumed: Account' }],
    });
  });

  it.each([
    ['1a 2b', ['a', 'b']],
    ['1: b, 2: in Redis 7, for now', ['b', 'in Redis 7, for now']],
    ['2b', ['', 'b']],
    ['b a', ['b', 'a']],
    ['Address, Memory', ['Address', 'Memory']],
    ['1.5 per second\n2 replicas', ['1.5 per second', '2 replicas']],
    ['by account, I suppose', undefined],
  ])('shares %j among the questions', (text, parts) => {
    expect(
      splitAnswers(
        text,
        QUERIES.map(({ question, options }) => ({ text: question, choices: options })),
      ),
    ).toEqual(parts);
  });
});

describe('changing an answer', () => {
  it('goes back and forward again without drafting anything twice', () => {
    const talk = interview().agreeUntil('flow');
    const before = [...talk.drafted];
    expect(talk.say('/back criteria').status.title).toBe('Ideal state');
    expect(talk.say('go back').status.title).toBe('Effort');
    expect(talk.agreeUntil('flow').drafted).toEqual(before);
  });

  it('drafts again whatever followed from an answer that has changed', () => {
    const talk = interview().agreeUntil('components');
    talk.drafted.length = 0;
    talk.say('/back 5', 'B, but keep it in memory').agreeUntil('components');
    expect(talk.drafted).toEqual(['architecture', 'components']);
    expect(contextEntries(talk.state).decisions.map(({ text }) => text)).toEqual(
      expect.arrayContaining(['A token bucket — because Smooth', 'keep it in memory']),
    );
  });

  it('replaces one clarification and keeps the other', () => {
    const talk = interview().agreeUntil('criteria').say('/back 3', 'Change: Stored where?', 'Redis');
    expect(talk.state.clarified.map(({ answer }) => answer)).toEqual(['Account', 'Redis']);
  });

  it('cannot use /back to go forward', () => {
    expect(interview().say('yes', '/back todos').receipt).toMatchObject({
      verdict: 'unclear',
      message: 'You can go back to: context.',
    });
  });
});

describe('answers that must not count', () => {
  it('applies a repeated answer once, and refuses one for another turn', () => {
    const talk = interview().say(
      { text: 'yes', answerId: 'a' },
      { text: 'yes', answerId: 'a' },
      { text: 'yes', turn: 1 },
      { text: 'yes', turn: 3 },
    );
    expect(talk.state.answers.map(({ verdict }) => verdict)).toEqual(['accepted', 'stale', 'stale']);
    expect(talk.status.turn).toBe(2);
  });

  it('does not keep an answer that arrives while no question is open', () => {
    const working = afterAnswer(afterAnswer(interview().state, 'yes'), 'yes');
    expect(working.answers.at(-1).verdict).toBe('not-open');
    expect(interviewStatus(afterWork(working, { draft: DRAFTS.intent }))).toMatchObject({ phase: 2, state: 'waiting' });
  });

  it('refuses a request that is not one', () => {
    expect(
      [null, {}, { request: ' ' }, { request: 'x', budgetUsd: -1 }, { request: 'x', step: 'todos' }].map(checkRequest),
    ).not.toContain(undefined);
  });

  it('always has a question or an end, and ends only with every step agreed, whatever is said', () => {
    const commands = [
      '/back',
      '/back 2',
      '/back 3',
      '/back criteria',
      '/back 6',
      '/back 7',
      '/back plan',
      '/quick',
      '/park x',
      '/budget 9',
    ];
    const said = fc.oneof(
      { weight: 8, arbitrary: fc.constant('next') },
      {
        weight: 3,
        arbitrary: fc.constantFrom(...commands, 'b', 'c', 'd', '1 2', 'a a a', 'maybe', 'none', 'a.ts | one file'),
      },
      { weight: 1, arbitrary: fc.oneof(fc.constantFrom(...BY_HAND), fc.jsonValue()) },
    );
    // The answer that the questionnaire above gives to each question.
    const usual = new Map();
    const byHand = interview({ model: false });
    const keyOf = ({ state }) => `${state.step} ${state.open?.field ?? state.open?.kind}`;
    for (const text of BY_HAND) {
      usual.set(keyOf(byHand), text);
      byHand.say(text);
    }
    const property = fc.property(fc.boolean(), fc.array(said, { minLength: 30, maxLength: 90 }), (model, messages) => {
      const talk = interview({ model });
      for (const message of messages) {
        const { turn } = talk.status;
        const { status } = talk.say(message === 'next' ? (usual.get(keyOf(talk)) ?? 'yes') : message);
        expect(status.turn - turn).toBe(talk.receipt.verdict === 'accepted' ? 1 : 0);
        if (status.state === 'finished') break;
        expect(
          status.questions.length === 1 ||
            (status.questions.length > 1 && status.questions.every(({ choices }) => choices.length > 1)),
        ).toBe(true);
      }
      expect(talk.state.rounds).toBeLessThanOrEqual(3);
      if (!talk.state.outcome) return;
      const required = talk.state.quick
        ? []
        : ['intent', 'clarify', 'effort', 'approaches', 'architecture', 'components', 'plan'];
      expect(talk.state.agreed).toEqual(expect.arrayContaining([...required, 'criteria', 'todos']));
      expect(planMarkdown(talk.state)).not.toContain('undefined');
    });
    fc.assert(property, { seed: 7, numRuns: 60 });
  });
});

describe('with no model', () => {
  it('says so, and builds the plan from what the user supplies', () => {
    const talk = interview({ model: false });
    expect(talk.status).toMatchObject({
      mode: 'questionnaire',
      message: expect.stringContaining('guided questionnaire'),
    });
    for (const text of BY_HAND) expect(talk.say(text).receipt, text).toMatchObject({ verdict: 'accepted' });
    expect([talk.status.state, talk.drafted]).toEqual(['finished', []]);
    expect(talk.state.drafts.todos.todos).toMatchObject([
      { example: 'const ok = a || b;' },
      { criteria: ['ISC-4', 'ISC-A-1'], reference: 'src/login.ts:1-3' },
    ]);
    expect(talk.status.message).toMatch(/One process\. Mitigated: Share them\.\n- A true clock\. Accepted/);
  });

  it.each([
    [9, 'It logs in and out', 'joins things with "and"'],
    [13, 'Only one | Simple | Bursts', 'Give 2 to 3 approaches'],
    [24, 'One process | Counts differ', 'Give 2 to 5 assumptions'],
    [26, '2', 'Risk 2 has no mitigation'],
    [31, 'Write it | src/limit.ts | 1 2 3 4', 'needs a code example'],
    [31, 'Write it | src/limit.ts | 1 2 9 | x()', 'cites ISC-9'],
    [31, 'Write it | ../limit.ts | 1 2 3 4 | x()', 'outside the project'],
    [31, 'Write it | src/limit.ts | 1 | x()', 'No todo delivers ISC-2, ISC-3, ISC-4'],
  ])('holds answer %i, %j, to the same checks', (at, text, fault) => {
    expect(interview({ model: false }).say(...BY_HAND.slice(0, at), text).receipt).toMatchObject({
      verdict: 'unclear',
      message: expect.stringContaining(fault),
    });
  });

  it('offers "none" only where it takes it', () => {
    const talk = interview({ model: false });
    const offers = BY_HAND.flatMap((text, at) => {
      const offered = talk.status.questions.some((question) => question.text.includes('"none"'));
      talk.say(text);
      return offered ? [interview({ model: false }).say(...BY_HAND.slice(0, at), 'none').receipt.verdict] : [];
    });
    expect(offers).toEqual(Array(6).fill('accepted'));
  });

  it('asks again for a todo whose reference does not exist', () => {
    const talk = interview({ model: false }).say(
      ...BY_HAND.slice(0, 31),
      'Write it | src/limit.ts | 1 2 3 4 | src/none.ts:1',
    );
    expect(talk.status).toMatchObject({ phase: 9, message: expect.stringContaining('no such file and lines') });
  });
});

describe('when the model lets it down', () => {
  it('asks the user to mend only the part that fails its check', () => {
    const criteria = { ...DRAFTS.criteria, edge: ['Every error is handled'] };
    const talk = interview({ drafts: { criteria } }).agreeUntil('criteria');
    expect(talk.status).toMatchObject({
      message: expect.stringContaining('says "Every"'),
      questions: [{ current: 'Every error is handled' }],
    });
    expect(talk.say('A bad body gets a 400').status.message).toContain('ISC-4: A bad body gets a 400');
  });

  it('tries three times, then lets the user go on alone', () => {
    const talk = interview({
      drafts: { intent: { spentUsd: 0.5, failure: { code: 'down', message: 'It is down.', retryable: true } } },
    }).say('yes');
    expect(talk.status).toMatchObject({ message: 'It is down.', spentUsd: 1.5 });
    expect(talk.say('c').status).toMatchObject({ mode: 'questionnaire', phase: 2, questions: [{ list: true }] });
  });

  it('counts a step that was cut off, says so, and tries again', () => {
    const cut = { spentUsd: 1, failure: { code: 'interrupted', message: 'Timed out', retryable: true } };
    const { status } = interview({ drafts: { intent: ({ spentUsd }) => (spentUsd === 0 ? cut : DRAFTS.intent) } }).say(
      'yes',
    );
    expect(status).toMatchObject({ spentUsd: 1, message: expect.stringMatching(/charged the \$1\.00.*Limit logins/s) });
  });

  it('offers the rest of the budget before it asks for more', () => {
    const offered = [];
    const intent = (state) =>
      offered.push(nextAllowance(state)) && nextAllowance(state) < 6
        ? { failure: { code: 'over-allowance', neededUsd: 6 } }
        : DRAFTS.intent;
    const talk = interview({ drafts: { intent } }).say('yes');
    expect(talk.status.message).toContain('could cost $6.00');
    expect(talk.say('/budget 10').status.message).toContain('Limit logins');
    expect(offered).toEqual([1, 5, 2, 10]);
  });
});

describe('what it leaves behind', () => {
  const { state, status } = interview()
    .say('/park Single sign-on')
    .agreeUntil('premortem')
    .say('mitigate 1 and 3')
    .agreeUntil('summary');

  it('is plan.md with every section', () => {
    const text = planMarkdown(state);
    expect(text).toMatch(/^# Login limit\n\n\*\*Date:\*\* 2026-03-01\n\*\*Status:\*\* Draft\n\*\*Directory:\*\* \/p\n/);
    expect(text.match(/^## .*/gm).map((line) => line.slice(3))).toEqual([
      'Intent',
      'User Story',
      'Behavior',
      'Scope',
      'Effort & Quality',
      'Constraints',
      'Ideal State Criteria',
      'Approach',
      'Dependencies',
      'Risks & Open Questions',
    ]);
    for (const line of [
      '- [ ] ISC-A-1: No password',
      '- Risk 2: A true clock. Accepted',
      '- Risk 3: A leak. Mitigated',
      '- Single sign-on (parked)',
    ])
      expect(text).toContain(line);
  });

  it('is todos that can each be read alone, and a summary that names them', () => {
    const [first, second] = todoFiles(state);
    const header = JSON.parse(first.content.slice(0, first.content.indexOf('\n\n')));
    expect(header).toEqual({
      id: first.name.slice(0, 8),
      title: 'Task 1: Write the limiter',
      tags: ['login-limit'],
      status: 'open',
      created_at: state.startedAt,
    });
    for (const part of [
      '**Plan:** `/p/out/plan.md`',
      'A fixed window',
      'Guard against A leak',
      'Do NOT use timers',
      'Do NOT take on: Single sign-on',
      '### Example\n```',
      '- [ ] ISC-2: ',
    ]) {
      expect(first.content).toContain(part);
    }
    expect(second.content).toContain('Follow the pattern in src/login.ts:1-3');
    for (const part of [`TODO-${header.id}`, 'MVP; tests: smoke', 'Single sign-on'])
      expect(status.message).toContain(part);
  });

  it('carries every word that the user gave or confirmed to CONTEXT and to each todo', () => {
    const intent = { ...DRAFTS.intent, explicit: ['Store them in PostgreSQL'] };
    const talk = interview({ request: 'Limit logins, in under 5 ms', drafts: { intent } }).agreeUntil('effort');
    const ended = talk
      .say('production, thorough, full')
      .agreeUntil('todos')
      .say('Log in UTC')
      .agreeUntil('summary').state;
    const { decisions, constraints, criteria } = contextEntries(ended);
    expect(decisions).toContainEqual({ text: 'Store them in PostgreSQL' });
    expect(criteria).toContainEqual({ id: 'ISC-4', text: DRAFTS.criteria.edge[0] });
    const said = [
      'Store them in PostgreSQL',
      'under 5 ms',
      'tests: thorough',
      'Log in UTC',
      'A clear refusal',
      'A rewrite',
    ];
    const designed = ['honest users', 'in front of the handler', 'Counts begin again', 'Guard against A leak'];
    for (const text of [JSON.stringify([decisions, constraints]), ...todoFiles(ended).map(({ content }) => content)])
      for (const words of [...said, ...designed, DRAFTS.criteria.anti[0]]) expect(text).toContain(words);
  });

  it('proposes phases for more than ten todos', () => {
    const todos = { todos: Array.from({ length: 11 }, (_, n) => todo(`Step ${n}`)) };
    const gatesAfter = (answer) => {
      const talk = interview({ drafts: { todos } }).agreeUntil('todos');
      expect(talk.status.questions[0].text).toContain('split the work');
      return runnablePlan(talk.say(answer, 'yes').state).tasks.filter(({ taskId }) => taskId.startsWith('phase'));
    };
    expect([gatesAfter('yes'), gatesAfter('no')]).toMatchObject([[{ taskId: 'phase-2', dependsOn: ['todo-6'] }], []]);
  });

  it('passes atomic criteria through the splitting test, and no others', () => {
    for (const atomic of [
      'The `a and b` flag is read',
      'Drag-and-drop reorders the list',
      'The handler allows a retry',
    ])
      expect(splittingFaults(atomic)).toEqual([]);
    for (const compound of ['It saves with a backup', 'All pages load', 'It parses, including comments'])
      expect(splittingFaults(compound)).toHaveLength(1);
  });
});

describe('reading the project', () => {
  it('reports the stack and the related code, and gives the model the instructions', async () => {
    const { sources } = await sourcesFor({ ...PROJECT, 'AGENTS.md': `${'A rule.\n'.repeat(200)}The last rule.` });
    const { summary, detail } = await survey(REQUEST, sources.repository);
    for (const part of ['TypeScript', 'fastify', '1 test file', '- src/login.ts:1 export function login'])
      expect(summary).toContain(part);
    expect(detail).toContain('The last rule.');
  });

  it('drops a question that a real line answers, and no other', async () => {
    const { sources } = await sourcesFor(PROJECT);
    const framework = { topic: 'constraint', question: 'Which framework?', options: ['Express', 'Fastify'] };
    const answered = [
      { number: 2, answer: 'In Redis', path: 'src/login.ts', line: 'redis.connect()' },
      { number: 3, answer: 'Fastify', path: 'package.json', line: '1: {"dependencies": {"fastify": "5"}}' },
    ];
    const model = modelSaying(calling('read_file', { path: 'package.json' }), saying({ answered }));
    expect(
      await sortOutQueries(model, interview().state, [...QUERIES, framework].map(withAssumption), sources),
    ).toEqual({
      queries: QUERIES.map(withAssumption),
      findings: [{ from: 'scout', question: 'Which framework?', answer: 'Fastify (package.json:1)', settles: true }],
    });
  });
});

describe('trying an assumption', () => {
  it('shows the script, runs it only when told to, and returns to the question', () => {
    const talk = interview().agreeUntil('premortem');
    const { questions } = talk.status;
    expect(talk.say('/try 2').status.message).toMatch(/A true clock.*node probe.js/s);
    expect([talk.say('no').status.questions, talk.state.findings]).toEqual([questions, []]);
    expect(talk.say('/try 2', 'date -u').state.findings).toEqual([]);
    expect(talk.say('yes').status).toMatchObject({ questions, message: expect.stringContaining('Ran date -u') });
    expect(contextEntries(talk.state).constraints).toContainEqual({ text: 'Found out: A true clock Ran date -u' });
  });

  it('asks for the script when there is no model', () => {
    const talk = interview({ model: false }).say('/try It is Linux', 'yes');
    expect(talk.receipt.verdict).toBe('unclear');
    expect(talk.say('uname', 'a').state.findings).toMatchObject([{ answer: 'Ran uname' }]);
  });

  it.each([{ refusal: 'No scripts.' }, null])('is refused where the project has trials: %j', (trials) => {
    expect(interview({ trials }).say('/try It works').receipt.verdict).toBe('unclear');
  });
});
