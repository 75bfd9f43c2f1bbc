import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { estimateCost, estimatePlan, simulate } from '../../src/engine/estimator/index.js';
import { optimize } from '../../src/engine/optimizer/index.js';
import { catalogWith, toolInfo } from '../support/catalog.js';
import { echo, lasting, llm, planOf } from '../support/estimating.js';
import { statuses } from '../support/plans.js';

const catalog = catalogWith();
const improved = (tasks, more?, options?) => optimize(planOf(tasks, more), catalog, options);
const after = (...dependsOn) => ({ dependsOn });
const dependenciesOf = ({ plan }, id) => plan.tasks.find((task) => task.taskId === id).dependsOn;
const idsOf = ({ plan }) => plan.tasks.map((task) => task.taskId);

describe('redundant dependencies', () => {
  const triangle = (middle = {}, last = {}) => [
    echo('a'),
    echo('b', { ...after('a'), ...middle }),
    echo('c', { ...after('a', 'b'), ...last }),
  ];

  it('drops one that a path implies, and says so', () => {
    const result = improved(triangle());
    expect(dependenciesOf(result, 'c')).toEqual(['b']);
    expect(result.notes).toEqual(['Dropped 1 dependency that others imply: a -> c.']);
  });

  it.each([
    ['a condition can skip the task between', triangle({ when: 'inputs.go' })],
    ['a person can skip the task between', triangle({ retry: { strategy: 'manual' } })],
    ['the task between can have an unknown outcome', triangle({ type: 'script', tool: undefined })],
    ['an expression reads it', triangle({}, { inputs: { from: '${{ tasks.a.output }}' } })],
  ])('keeps one when %s', (_, tasks) => {
    expect(dependenciesOf(improved(tasks), 'c')).toEqual(['a', 'b']);
  });

  it('leaves a fixed task alone', () => {
    expect(dependenciesOf(improved(triangle(), {}, { fixed: new Set(['c']) }), 'c')).toEqual(['a', 'b']);
  });

  it('never changes what becomes of a task', () => {
    const shape = fc.record({
      before: fc.array(fc.nat(), { maxLength: 4 }),
      role: fc.constantFrom('plain', 'plain', 'plain', 'plain', 'skipped', 'failing', 'if-true', 'if-false'),
    });
    let changed = 0;
    const property = fc.property(fc.array(shape, { minLength: 3, maxLength: 12, size: 'max' }), (shapes) => {
      const tasks = shapes.map(({ before, role }, n) => {
        const dependsOn = n === 0 ? [] : [...new Set(before.map((pick) => `t${pick % n}`))];
        if (!role.startsWith('if')) return echo(`t${n}`, { dependsOn, when: role === 'skipped' ? false : undefined });
        const then = [n + 1, n + 3].filter((next) => next < shapes.length).map((next) => `t${next}`);
        return { taskId: `t${n}`, type: 'conditional', dependsOn, inputs: { if: role === 'if-true', then } };
      });
      const plan = planOf(tasks, { execution: { onFailure: 'continue' } });
      const fail = shapes.flatMap(({ role }, n) => (role === 'failing' ? [`t${n}`] : []));
      const result = optimize(plan, catalog);
      changed += result.notes.length;
      expect(statuses(simulate(result.plan, catalog, { fail }))).toEqual(statuses(simulate(plan, catalog, { fail })));
    });
    fc.assert(property, { seed: 4, numRuns: 300 });
    expect(changed).toBeGreaterThan(100);
  });
});

describe('duplicate tasks', () => {
  const same = { inputs: { n: 1 } };
  const reader = echo('sum', { inputs: { both: '${{ tasks.a.output.n + tasks.b.output.n }}' } });

  it('merges pure calls, then those that merging makes alike, and redirects what read them', () => {
    const twice = (id, from) => echo(id, { inputs: { n: `\${{ tasks.${from}.output.n * 2 }}` } });
    const outputs = { left: '${{ tasks.c.output }}', right: '${{ tasks.d.output }}' };
    const result = improved([echo('a', same), echo('b', same), twice('c', 'a'), twice('d', 'b')], { outputs });
    expect(idsOf(result)).toEqual(['a', 'c']);
    expect(result.plan.outputs).toEqual({ left: outputs.left, right: outputs.left });
    expect(result.notes).toEqual(['Merged 2 duplicate tasks: b into a, d into c.']);
  });

  it.each([
    ['nothing reads them', [echo('a', same), echo('b', same), echo('sum', after('a', 'b'))]],
    ['they are not pure', [llm('a'), llm('b'), reader]],
    ['their conditions differ', [echo('a', same), echo('b', { ...same, when: 'inputs.go' }), reader]],
    ['they stand for work that takes time', [lasting('a', 1, same), lasting('b', 1, same), reader]],
  ])('keeps both when %s', (_, tasks) => {
    expect(idsOf(improved(tasks))).toEqual(['a', 'b', 'sum']);
  });

  it('keeps one that a gate guards or a fixed task reads', () => {
    const tasks = [echo('a', same), echo('b', same), reader];
    expect(idsOf(improved(tasks))).toEqual(['a', 'sum']);
    expect(idsOf(improved(tasks, { constraints: { requireApproval: ['b'] } }))).toContain('b');
    expect(idsOf(improved(tasks, {}, { fixed: new Set(['sum']) }))).toContain('b');
  });
});

describe('cheaper tools', () => {
  const tools = {
    dear: toolInfo('dear', { costUsd: 0.5, seconds: 1, regions: ['eu'], alternatives: ['fair', 'cheap', 'risky'] }),
    fair: toolInfo('fair', { costUsd: 0.2, seconds: 1, regions: ['eu'] }),
    cheap: toolInfo('cheap', { costUsd: 0.1, seconds: 60, regions: ['us'] }),
    risky: toolInfo('risky', { costUsd: 0, writes: true }),
  };
  const choose = (constraints) =>
    optimize(planOf([{ taskId: 'find', type: 'tool', tool: 'dear' }], { constraints }), catalogWith({ tools }));

  it.each([
    [{}, 'cheap'],
    [{ regions: ['eu'] }, 'fair'],
    [{ denyTools: ['cheap'] }, 'fair'],
    [{ timeLimit: 30 }, 'fair'],
    [{ requireApproval: ['dear'] }, 'dear'],
  ])('under %j chooses %s', (constraints, tool) => {
    expect(choose(constraints).plan.tasks[0].tool).toBe(tool);
  });

  it('does not take a revision back to the tool that it may have left', () => {
    const revision = planOf([{ taskId: 'find', type: 'tool', tool: 'dear' }]);
    expect(optimize(revision, catalogWith({ tools }), { fixed: new Set() }).plan.tasks[0].tool).toBe('dear');
  });

  it('says what it chose', () => {
    expect(choose({}).notes).toEqual(['Chose the tool cheap ($0.10 a call) over dear ($0.50 a call): find.']);
  });
});

describe('cheaper models', () => {
  const models = {
    middling: { name: 'middling', id: 'medium', price: { input: 2, output: 20 } },
    small: { name: 'small', id: 'small', price: { input: 0.1, output: 1 } },
    cramped: { name: 'cramped', id: 'cramped', price: { input: 0, output: 0 }, contextWindow: 500 },
  };
  const stocked = catalogWith({ models });
  const tasks = [llm('short'), llm('long', { maxTokens: 4000 }), llm('pinned', { model: 'default' })];
  const within = (budgetUsd) => optimize(planOf(tasks, { constraints: { budgetUsd } }), stocked);
  const modelsOf = ({ plan }) => plan.tasks.map((task) => task.inputs.model);

  it('changes as little as brings the plan within its budget', () => {
    expect(modelsOf(within(1))).toEqual([undefined, undefined, 'default']);
    expect(modelsOf(within(0.2))).toEqual([undefined, 'middling', 'default']);
    expect(modelsOf(within(0.06))).toEqual(['small', 'small', 'default']);
    expect(within(0.2).notes).toEqual(['Chose the model medium over large to fit the budget of $0.20: long.']);
    expect(estimateCost(within(0.06).plan, stocked).costUsd.expected).toBeLessThanOrEqual(0.06);
  });

  it('changes nothing when no choice that fits the prompts would be enough', () => {
    expect(modelsOf(within(0.052))).toEqual([undefined, undefined, 'default']);
  });
});

describe('start order', () => {
  const makespanOf = (plan) => estimatePlan(plan, catalog).estimate.seconds.expected;
  const press = { uses: { press: 1 } };
  const trap = [
    lasting('bulk', 10, press),
    lasting('prepare', 1),
    lasting('urgent', 1, { ...press, ...after('prepare') }),
    lasting('deliver', 10, after('urgent')),
  ];
  const onePress = { resources: { press: 1 } };

  it('leaves a resource idle when that finishes sooner, and the scheduler follows', () => {
    const { plan, notes } = improved(trap, onePress);
    expect(makespanOf(planOf(trap, onePress))).toBe(21);
    expect(plan.schedule?.lanes).toEqual(['press']);
    expect([makespanOf(plan), simulate(plan, catalog).seconds]).toEqual([12, 12]);
    expect(notes).toEqual(['Ordered the tasks to finish in 12s rather than 21s.']);
  });

  it('searches even though an instant task declares no duration', () => {
    expect(makespanOf(improved([...trap, echo('done', after('bulk', 'deliver'))], onePress).plan)).toBe(12.03);
  });

  it('gives guessed durations only a priority, with the longest path first', () => {
    const script = (taskId, more = {}) => ({ taskId, type: 'script', ...more });
    const tasks = [script('x'), script('y'), script('a'), script('b', after('a')), script('c', after('b'))];
    expect(improved(tasks, { execution: { maxParallel: 2 } }).plan.schedule).toEqual({
      order: ['a', 'b', 'x', 'y', 'c'],
    });
  });

  it("publishes none when no limit binds, nor over the author's priorities", () => {
    const stale = { schedule: { order: ['deliver'] }, resources: { press: 2 } };
    expect(improved(trap, stale).plan.schedule).toBeUndefined();
    expect(improved([{ ...trap[0], priority: 1 }, ...trap.slice(1)], onePress).plan.schedule).toBeUndefined();
  });

  it('plans round finished work', () => {
    expect(improved(trap, onePress, { fixed: new Set(['bulk']) }).plan.schedule).toBeUndefined();
  });

  /** Tries every order, and starts each job at the first second at which it fits. */
  function shortest(jobs, capacities, placed: { n: number; start: number; end: number }[] = []) {
    let best = placed.length === jobs.length ? Math.max(...placed.map(({ end }) => end)) : Infinity;
    jobs.forEach(({ before, seconds, needs }, n) => {
      const ends = before.map((job) => placed.find((other) => other.n === job)?.end);
      if (placed.some((other) => other.n === n) || ends.includes(undefined)) return;
      const fitsAt = (time) =>
        capacities.every((capacity, resource) => {
          const running = placed.filter(({ start, end }) => start <= time && time < end);
          return running.reduce((sum, other) => sum + jobs[other.n].needs[resource], needs[resource]) <= capacity;
        });
      let start = Math.max(0, ...ends);
      for (let time = start; time < start + seconds; time++) if (!fitsAt(time)) start = time + 1;
      best = Math.min(best, shortest(jobs, capacities, [...placed, { n, start, end: start + seconds }]));
    });
    return best;
  }

  it('finds the shortest schedule of small projects, the same each time', () => {
    const job = fc.record({
      picks: fc.array(fc.nat(), { maxLength: 2 }),
      seconds: fc.integer({ min: 1, max: 9 }),
      units: fc.tuple(fc.nat(4), fc.nat(4)),
    });
    const property = fc.property(
      fc.array(job, { minLength: 6, maxLength: 6 }),
      fc.integer({ min: 2, max: 4 }),
      (drawn, slots) => {
        const jobs = drawn.map(({ picks, seconds, units }, n) => ({
          before: n === 0 ? [] : [...new Set(picks.map((pick) => pick % n))],
          seconds,
          needs: [...units, 1],
        }));
        const tasks = jobs.map(({ before, seconds, needs: [a, b] }, n) =>
          lasting(`t${n}`, seconds, { uses: { a, b }, dependsOn: before.map((other) => `t${other}`) }),
        );
        const settings = { resources: { a: 4, b: 5 }, execution: { maxParallel: slots } };
        const { plan } = improved(tasks, settings);
        expect(makespanOf(plan)).toBe(shortest(jobs, [4, 5, slots]));
        expect(simulate(plan, catalog).seconds).toBe(makespanOf(plan));
        expect(improved(tasks, settings).plan).toEqual(plan);
      },
    );
    fc.assert(property, { seed: 4, numRuns: 60 });
  });
});
