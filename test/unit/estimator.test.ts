import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { openExperience } from '../../src/adapters/learned.js';
import { ceilingOf, estimateCost, estimatePlan, simulate } from '../../src/engine/estimator/index.js';
import { learnFrom } from '../../src/engine/estimator/learned.js';
import { price } from '../../src/engine/pipeline.js';
import { catalogWith, toolInfo } from '../support/catalog.js';
import { echo, lasting, llm, planOf } from '../support/estimating.js';
import { statuses } from '../support/plans.js';
import { createWorkspace } from '../support/workspace.js';

const catalog = catalogWith({ tools: { search: toolInfo('search', { costUsd: 0.1 }) } });
const estimate = (tasks, more?) => estimatePlan(planOf(tasks, more), catalog);
const codes = ({ diagnostics }) => diagnostics.map(({ severity, code }) => `${severity} ${code}`);
const search = (taskId, more = {}) => ({ taskId, type: 'tool', tool: 'search', ...more });
const script = (taskId, more = {}) => ({ taskId, type: 'script', inputs: { command: ['make', taskId] }, ...more });
const branch = (condition, then, otherwise) => ({
  taskId: 'if',
  type: 'conditional',
  inputs: { if: condition, then, else: otherwise },
  estimate: { duration: 0 },
});
const ONCE = { retry: { maxAttempts: 1 } };
const probe = script('probe', { estimate: { duration: 0 } });
const OPEN = 'tasks.probe.output.exitCode == 0';

describe('cost', () => {
  it('prices a model call by its tokens, and its worst case by the reservation of every attempt', () => {
    const plan = planOf([llm('ask')]);
    const { estimate, tasks } = estimatePlan(plan, catalog);
    expect(tasks[0].tokens).toBe(100 + 500);
    expect(estimate.byFactor.tokens.expected).toBeCloseTo(0.001 + 0.05, 9);
    expect(estimate.costUsd.max).toBeCloseTo(3 * ceilingOf(plan.tasks[0], plan, catalog), 9);
  });

  it('splits the cost by factor at the configured rates', () => {
    const rates = { cpuHour: 1, memoryGbHour: 0.5, storageGb: 2, networkGb: 3, approval: 10 };
    const resources = { duration: '1h', cpu: 2, memory: 2048, storage: 512, network: 1024 };
    const nothing = { duration: 0, storage: 0, network: 0 };
    const plan = planOf([
      script('build', { estimate: resources }),
      search('find', { estimate: nothing }),
      { taskId: 'sign', type: 'approval', inputs: { quorum: 2 }, estimate: nothing },
    ]);
    const { byFactor, costUsd, unmetered } = estimateCost(plan, { ...catalog, rates });
    const expected = Object.fromEntries(Object.entries(byFactor).map(([factor, range]) => [factor, range.expected]));
    expect(expected).toEqual({ tokens: 0, tools: 0.1, compute: 3, storage: 1, network: 3, approvals: 20 });
    expect(costUsd.expected).toBe(27.1);
    expect(unmetered).toBe(1);
  });

  it('lets a declared cost replace the guess, but never the reservation or the price of a tool', () => {
    const { tasks } = estimate([
      llm('ask', {}, { estimate: { costUsd: 0.001 } }),
      search('find', { estimate: { costUsd: 0 } }),
    ]);
    expect(tasks.map((task) => task.costUsd.expected)).toEqual([0.001, 0.1]);
    expect(tasks[0].costUsd.max).toBeGreaterThan(0.3);
  });

  it('refuses an expected cost over the budget and warns of a maximum over it', () => {
    const ten = Array.from({ length: 10 }, (_, n) => search(`s${n}`));
    expect(codes(estimate(ten, { constraints: { budgetUsd: 0.99 } }))).toEqual(['error over-budget']);
    expect(codes(estimate(ten, { constraints: { budgetUsd: 1 } }))).toEqual(['warning may-exceed-budget']);
    expect(codes(estimate(ten, { constraints: { budgetUsd: 1 }, ...ONCE }))).toEqual([]);
  });

  it('never reads an unknown price as free, even within a sub-plan', () => {
    const unpriced = catalogWith({ models: { default: { name: 'default', id: 'new' } } });
    const inner = { taskId: 'sub', type: 'workflow', inputs: { plan: { tasks: [llm('ask')] } } };
    expect(codes(estimateCost(planOf([inner]), unpriced))).toEqual(['error unknown-price']);
  });

  it('counts the items of a list that the plan shows, and maxItems for the worst case of one that it does not', () => {
    const { tasks } = estimate(
      [
        probe,
        echo('list', { inputs: { names: '${{ inputs.names }}' } }),
        search('known', { forEach: '${{ tasks.list.output.names }}' }),
        search('open', { forEach: '${{ fromJson(tasks.probe.output.stdout) }}', maxItems: 40 }),
      ],
      { inputs: { names: { default: ['a', 'b', 'c'] } }, ...ONCE },
    );
    expect(tasks.slice(2)).toMatchObject([
      { items: 3, costUsd: { expected: 0.3, max: 0.3 } },
      { items: 10, costUsd: { expected: 1, max: 4 } },
    ]);
  });

  it('weighs open branches evenly, and takes the dearer one for the worst case', () => {
    const tasks = [
      probe,
      branch(OPEN, ['dear'], ['cheap']),
      search('dear', { estimate: { costUsd: 1 } }),
      search('cheap'),
      search('after-dear', { dependsOn: ['dear'] }),
      search('join', { dependsOn: ['after-dear', 'cheap'] }),
    ];
    const result = estimate(tasks, ONCE);
    expect(result.tasks.map((task) => task.chance)).toEqual([1, 1, 0.5, 0.5, 0.5, 1]);
    expect(result.estimate.costUsd).toEqual({ expected: 0.7, max: 1.2 });
  });

  it('keeps the maximum an upper bound with more conditions than it can enumerate', () => {
    const chain = Array.from({ length: 12 }, (_, n) =>
      search(`s${n}`, { when: `tasks.probe.output.exitCode > ${n}`, dependsOn: n > 0 ? [`s${n - 1}`] : [] }),
    );
    expect(estimate([probe, ...chain], ONCE).estimate.costUsd.max).toBe(1.2);
  });

  it('prices the turns of an agent with tools, and each member of a team', () => {
    const agent = (name, tools) => ({ name, kind: 'model' as const, capabilities: [], tools });
    const staffed = { ...catalog, agents: { finder: agent('finder', ['search']), writer: agent('writer', []) } };
    const task = (taskId, more, inputs = {}) => ({
      taskId,
      type: 'agent',
      inputs: { goal: 'Go.', ...inputs },
      ...more,
    });
    const plan = planOf([
      task('find', { agent: 'finder' }),
      task('write', { agent: 'writer' }),
      task('both', {}, { agents: ['finder', 'writer'] }),
    ]);
    const [find, write, both] = estimatePlan(plan, staffed).tasks.map(({ costUsd }) => costUsd.expected);
    expect(find).toBeGreaterThan(4 * write);
    expect(both).toBeCloseTo(find + write, 9);
  });
});

describe('duration', () => {
  it('lets a fast branch finish beside a slow one, and keeps to the limit on slots', () => {
    const tasks = [lasting('slow', 10), lasting('fast', 1), lasting('next', 2, { dependsOn: ['fast'] })];
    const free = estimate(tasks);
    expect(free.estimate.seconds).toEqual({ expected: 10, p90: 10, criticalPath: 10 });
    expect(free.schedule).toContainEqual({ taskId: 'next', start: 1, end: 3 });
    expect(free.criticalPath).toEqual(['slow']);
    expect(estimate(tasks, { execution: { maxParallel: 1 } }).estimate.seconds).toMatchObject({ expected: 13 });
  });

  it('keeps to resources and files, across items and sub-plans', () => {
    const inner = { resources: { lock: 1 }, tasks: ['a', 'b'].map((id) => lasting(id, 5, { uses: { lock: 1 } })) };
    const { schedule } = estimate(
      [
        lasting('each', 2, { forEach: [1, 2, 3, 4, 5], uses: { api: 2 } }),
        { taskId: 'sub', type: 'workflow', inputs: { plan: inner } },
        lasting('folder', 3, { files: ['src/'] }),
        lasting('file', 4, { files: ['./src/a.ts'] }),
      ],
      { resources: { api: 4 } },
    );
    expect(Object.fromEntries(schedule.map(({ taskId, end }) => [taskId, end]))).toEqual({
      each: 6,
      sub: 10,
      folder: 3,
      file: 7,
    });
  });

  it('averages over open branches, and puts the slow one in the 90th percentile', () => {
    const result = estimate([probe, branch(OPEN, ['a'], ['b']), lasting('a', 10), lasting('b', 100)]);
    expect(result.estimate.seconds).toEqual({ expected: 55, p90: 100, criticalPath: 100 });
    expect(result.schedule).toContainEqual({ taskId: 'b', start: 0, end: 100 });
  });

  it('gives guessed durations a spread, and the same answer every time', () => {
    const tasks = [script('a'), script('b'), script('c', { dependsOn: ['a', 'b'] })];
    const { seconds } = estimate(tasks).estimate;
    expect(seconds.expected).toBeGreaterThan(seconds.criticalPath);
    expect(seconds.p90).toBeGreaterThan(seconds.expected);
    expect(estimate(tasks).estimate.seconds).toEqual(seconds);
  });

  it('counts the waits between retries', () => {
    const expected = (delay) =>
      estimate([search('each', { forEach: Array(50).fill(0) })], { retry: { delay } }).estimate.seconds.expected;
    expect(expected('10m')).toBeGreaterThan(expected('1s') + 100);
  });

  it('refuses a time limit only when declared durations prove that it will be missed', () => {
    const limit = { constraints: { timeLimit: 3 } };
    expect(codes(estimate([lasting('a', 2), lasting('b', 2, { dependsOn: ['a'] })], limit))).toEqual([
      'error over-time-limit',
    ]);
    expect(codes(estimate([script('a')], limit))).toEqual(['warning may-exceed-time-limit']);
    expect(codes(estimate([lasting('a', 3)], limit))).toEqual([]);
  });

  it('keeps to dependencies and limits in a plan too large to simulate', () => {
    const tasks = Array.from({ length: 26_000 }, (_, n) => ({
      ...lasting(`t${n}`, 1),
      uses: { api: 1 },
      dependsOn: n % 2 === 1 ? [`t${n - 1}`] : [],
    }));
    const { estimate, schedule } = estimatePlan({ tasks, resources: { api: 4 } } as never, catalog);
    expect(estimate.seconds).toEqual({ expected: 6500, p90: 6500, criticalPath: 2 });
    expect(schedule.at(-1)).toEqual({ taskId: 't25999', start: 6499, end: 6500 });
  });

  it('shares the slots between lists too long to simulate', () => {
    const each = (taskId) => lasting(taskId, 1, { forEach: Array(16_000).fill(0) });
    expect(estimate([each('a'), each('b')]).estimate.seconds.expected).toBe(2000);
  });

  it('prices a plan that the validator has yet to refuse', () => {
    const tasks = [
      { taskId: 'tool', type: 'tool', tool: 'missing', uses: { nothing: 1, small: 9 }, estimate: { duration: 1 } },
      llm('model', { model: 'missing', maxTokens: 'many', prompt: 7 }),
      { taskId: 'if', type: 'conditional', inputs: { then: 3 }, estimate: { costUsd: 1 } },
      { taskId: 'choose', type: 'decision', inputs: { options: [] } },
      { taskId: 'team', type: 'agent', inputs: { agents: [null] }, when: 'tasks.choose.output.choice == (' },
      { taskId: 'sub', type: 'workflow', inputs: { plan: { tasks: [echo('a', { dependsOn: ['a'] })] } } },
    ];
    const { costUsd, seconds } = price(planOf(tasks, { resources: { small: 1 } }), catalog).estimate.estimate;
    expect([costUsd.expected, costUsd.max, seconds.expected, seconds.p90].every(Number.isFinite)).toBe(true);
    expect(estimate([]).estimate.seconds).toEqual({ expected: 0, p90: 0, criticalPath: 0 });
  });
});

describe('simulate', () => {
  const run = (tasks, more?, options?) => simulate(planOf(tasks, more), catalog, options);
  const chain = [lasting('a', 2), lasting('b', 3, { dependsOn: ['a'] }), lasting('c', 1, { dependsOn: ['b'] })];

  it('retries a failing task by its policy, then cancels what depends on it', () => {
    const status = run(chain, { retry: { strategy: 'exponential', delay: 10 } }, { fail: 'b' });
    expect(status).toMatchObject({ state: 'failed', seconds: 2 + 3 * 3 + 10 + 20, error: { taskId: 'b' } });
    expect(status.tasks).toMatchObject([
      { status: 'succeeded' },
      { status: 'failed', attempts: 3 },
      { status: 'cancelled' },
    ]);
  });

  it('stops where a real run would: a manual retry, a replan, the budget, a timeout and the time limit', () => {
    expect(run([lasting('a', 9, { timeout: 5 })], ONCE)).toMatchObject({ seconds: 5, error: { code: 'timeout' } });
    expect(run(chain, { retry: { strategy: 'manual' } }, { fail: 'b' }).waiting).toMatchObject([
      { reason: 'manual-retry' },
    ]);
    expect(run(chain, { execution: { onFailure: 'replan' } }, { fail: 'b' }).error?.message).toMatch(/replanned/);
    expect(run(chain, { constraints: { timeLimit: 4 } })).toMatchObject({ seconds: 4, error: { code: 'time-limit' } });
    const poor = run([search('each', { forEach: [1, 2, 3] })], { constraints: { budgetUsd: 0.25 } });
    expect(poor).toMatchObject({ state: 'waiting', spentUsd: 0.2, waiting: [{ reason: 'budget' }] });
  });

  it('approves a gate after its declared wait, or rejects it when told to fail it', () => {
    const tasks = [
      { taskId: 'gate', type: 'approval', estimate: { duration: '1h' } },
      lasting('a', 1, { dependsOn: ['gate'] }),
    ];
    expect(run(tasks)).toMatchObject({ state: 'succeeded', seconds: 3601 });
    expect(statuses(run(tasks, {}, { fail: 'gate' }))).toEqual({ gate: 'failed', a: 'cancelled' });
  });

  it('follows the conditions that inputs and echo tasks decide', () => {
    const tasks = [
      echo('check', { inputs: { size: '${{ inputs.size }}' } }),
      branch('tasks.check.output.size > 5', ['big'], ['small']),
      echo('big'),
      echo('small'),
      echo('mop-up', { when: "tasks.big.status == 'skipped'", dependsOn: ['small'] }),
    ];
    const taken = (size) => statuses(run(tasks, { inputs: { size: { default: size } } }));
    expect(taken(9)).toMatchObject({ big: 'succeeded', small: 'skipped', 'mop-up': 'skipped' });
    expect(taken(1)).toMatchObject({ big: 'skipped', small: 'succeeded', 'mop-up': 'succeeded' });
  });

  it('takes exactly one way out of a decision, and which one depends on the seed', () => {
    const names = ['ship', 'fix', 'drop'];
    const tasks = [
      { taskId: 'choose', type: 'decision', inputs: { question: 'Now what?', options: names } },
      ...names.map((name) => echo(name, { when: `tasks.choose.output.choice == '${name}'` })),
    ];
    const taken = (seed) => names.filter((name) => statuses(run(tasks, {}, { seed }))[name] === 'succeeded').join();
    expect(taken(undefined)).toBe('ship');
    expect(new Set(Array.from({ length: 20 }, (_, seed) => taken(seed)))).toEqual(new Set(names));
  });

  it('fails one item or one task of a sub-plan, and undoes finished work', () => {
    const tasks = [
      lasting('each', 1, { forEach: [1, 2], tolerateFailures: 1 }),
      lasting('book', 1, { compensate: { type: 'tool', tool: 'echo', estimate: { duration: 7 } } }),
      { taskId: 'sub', type: 'workflow', dependsOn: ['each', 'book'], inputs: { plan: { tasks: [lasting('in', 1)] } } },
    ];
    const status = run(tasks, ONCE, { fail: ['each[1]', 'sub/in'] });
    expect(statuses(status)).toMatchObject({
      each: 'succeeded',
      'each[1]': 'failed',
      sub: 'failed',
      'book/compensate': 'succeeded',
    });
    expect(status.seconds).toBe(9);
    expect(() => run(tasks, {}, { fail: 'sub/out' })).toThrow('no task "sub/out"');
  });
});

describe('learning', async () => {
  const { dir: root, remove } = await createWorkspace();
  afterAll(remove);
  const record = (taskId, seconds, more = {}) => ({
    taskId,
    status: 'succeeded' as const,
    attempts: 1,
    startedAt: 0,
    endedAt: seconds * 1000,
    ...more,
  });

  const experienceAt = (home: string, location = join(home, 'store')) =>
    openExperience({ home, store: { location, cacheMb: 1 } }, {});

  it('takes durations, costs and list lengths from earlier runs, each counted once', async () => {
    const home = join(root, 'runs');
    const each = search('each', { forEach: '${{ fromJson(tasks.build.output.stdout) }}' });
    const plan = planOf([script('build'), llm('ask'), each, script('fixed', { estimate: { duration: 1 } })]);
    const first = [record('build', 40), record('ask', 2, { costUsd: 0.004 }), record('fixed', 9)];
    await experienceAt(home).record('one', plan, first);
    await experienceAt(home).record('one', plan, first);
    await experienceAt(home).record('two', plan, [
      record('build', 80),
      record('each', 99),
      record('each[0]', 3),
      record('each[1]', 5),
    ]);
    const learned = await experienceAt(home).read();
    expect(estimatePlan(plan, catalog, { learned }).tasks).toMatchObject([
      { seconds: 60, basis: 'learned' },
      { seconds: 2, costUsd: { expected: 0.004 } },
      { seconds: 4, items: 2 },
      { seconds: 1, basis: 'declared' },
    ]);
    const others = estimatePlan(planOf([llm('other', { prompt: 'y'.repeat(400) }), script('test')]), catalog, {
      learned,
    });
    expect(others.tasks).toMatchObject([{ seconds: 2, costUsd: { expected: 0.051 } }, { basis: 'guessed' }]);
  });

  it('keeps a bounded number of runs, and none of their text', async () => {
    const experience = experienceAt(join(root, 'many'));
    const plan = planOf([script('confidential')]);
    expect(await experience.read()).toEqual({});
    for (let run = 0; run < 52; run++) await experience.record(`run-${run}`, plan, [record('confidential', 1)]);
    expect(JSON.stringify(await experience.read())).not.toMatch(/confidential|make/);
    expect(Object.values(await experience.read())).toMatchObject([{ succeeded: 50 }]);
  });

  it('carries the files of 0.1.0 over to every worker, and outlasts a damaged one', async () => {
    const [home, store] = [join(root, 'old'), join(root, 'shared')];
    const plan = planOf([script('build')]);
    await mkdir(join(home, 'learned'), { recursive: true });
    await writeFile(
      join(home, 'learned', `${'a'.repeat(32)}.json`),
      JSON.stringify(learnFrom(plan, [record('build', 4)])),
    );
    await writeFile(join(home, 'learned', `${'b'.repeat(32)}.json`), '{"cut');
    expect(Object.values(await experienceAt(home, store).read())).toMatchObject([{ succeeded: 1, seconds: 4 }]);
    await experienceAt(home, store).record('next', plan, [record('build', 2)]);
    expect(await readdir(join(home, 'learned'))).toEqual([]);
    expect(Object.values(await experienceAt(join(root, 'other'), store).read())).toMatchObject([
      { succeeded: 2, seconds: 6 },
    ]);
  });
});
