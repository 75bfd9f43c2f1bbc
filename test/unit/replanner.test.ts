import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { linkPlan } from '../../src/engine/graph/index.js';
import type { PlanState } from '../../src/engine/planner/planner.js';
import { defaultReplan, reconcile, reviewNeeded } from '../../src/engine/replanner/index.js';
import { diffPlans } from '../../src/plan/diff.js';
import type { Task } from '../../src/plan/schema.js';
import { planningCatalog, scriptedContext } from '../support/planning.js';
import { codes } from '../support/plans.js';

const catalog = planningCatalog();
const call = (taskId: string, tool: string, inputs = {}, more = {}): Task => ({
  taskId,
  type: 'tool',
  tool,
  inputs,
  ...more,
});
const sales = (taskId: string, month = 'May', more = {}) => call(taskId, 'fetch_sales', { month }, more);
const mail = (taskId: string, from: string, more = {}) =>
  call(taskId, 'send_email', { to: 'finance', body: `\${{ tasks.${from}.output }}` }, more);
const pay = (taskId: string, amount = 5, more = {}) => call(taskId, 'charge', { amount }, more);

function stateOf(tasks: Task[], { done = [], failed = [], trigger = 'tool-failure', ...more }: any = {}): PlanState {
  const plan = linkPlan({ tasks, ...more.plan });
  const analysis = {
    requiredOutputs: [],
    constraints: [],
    dependencies: [],
    availableTools: [],
    risks: [],
    complexity: 'simple',
  };
  return {
    goal: { text: 'Report the sales', inputs: {}, constraints: {}, analysis },
    finished: Object.fromEntries(done.map((id) => [id, { status: 'succeeded', preview: `result of ${id}` }])),
    active: [],
    setbacks: failed.map((id) => ({
      trigger,
      reason: 'It is down',
      task: plan.tasks.find((task) => task.taskId === id),
    })),
    ...more,
    plan,
  };
}

describe('finished work', () => {
  test('a renamed task is recognised, an omitted one is put back, and a changed one is a redo', () => {
    const state = stateOf([sales('a'), sales('b', 'June'), sales('c', 'July'), mail('d', 'a'), mail('e', 'b')], {
      done: ['a', 'b', 'c'],
    });
    const proposed = {
      tasks: [sales('first'), sales('c', 'August'), mail('d', 'first'), pay('f')],
      outputs: { sales: '${{ tasks.first.output }}' },
    };
    const { plan, redo, diagnostics } = reconcile(state, proposed, catalog);
    expect(diffPlans(state.plan, plan)).toEqual({
      kept: ['a', 'b', 'd'],
      added: ['f'],
      changed: ['c'],
      removed: ['e'],
    });
    expect({ redo, diagnostics, outputs: plan.outputs }).toEqual({
      redo: ['c'],
      diagnostics: [],
      outputs: { sales: '${{ tasks.a.output }}' },
    });
  });

  test('however a chain is renamed, shuffled and cut, its finished tasks come back unchanged and once', () => {
    const chain = (prefix: string) =>
      Array.from({ length: 6 }, (_, n) => (n === 0 ? sales(`${prefix}0`) : mail(`${prefix}${n}`, `${prefix}${n - 1}`)));
    const proposals = fc
      .nat(6)
      .chain((length) => fc.shuffledSubarray(chain('new').slice(0, length), { minLength: length }));
    fc.assert(
      fc.property(fc.nat(6), proposals, (count, tasks) => {
        const state = stateOf(chain('t'), {
          done: chain('t')
            .slice(0, count)
            .map((task) => task.taskId),
        });
        const { plan, redo } = reconcile(state, { tasks }, catalog);
        expect(plan.tasks).toHaveLength(Math.max(count, tasks.length));
        expect(plan.tasks).toEqual(expect.arrayContaining(state.plan.tasks.slice(0, count)));
        expect(redo).toEqual([]);
      }),
      { seed: 20, numRuns: 100 },
    );
  });

  test('a copy of a finished task that follows new work is a task of its own', () => {
    const state = stateOf([sales('a'), pay('b')], { done: ['a', 'b'] });
    const after = { dependsOn: ['fix'] };
    const { plan, dropped } = reconcile(
      state,
      { tasks: [call('fix', 'echo'), sales('a2', 'May', after), pay('b2', 5, after)] },
      catalog,
    );
    expect(plan.tasks).toHaveLength(5);
    expect(dropped).toEqual(['a', 'b']);
  });

  test('a running task stays as it is, and constraints cannot be loosened', () => {
    const state = stateOf([sales('a')], { active: ['a'], plan: { constraints: { denyTools: ['charge'] } } });
    const result = reconcile(state, { tasks: [sales('a', 'June')], constraints: {} }, catalog);
    expect(result.plan).toMatchObject({ tasks: [sales('a')], constraints: { denyTools: ['charge'] } });
    expect(codes(result)).toEqual(['task-under-way']);
  });
});

describe('the call that failed', () => {
  const again = (tasks: Task[], more = {}) =>
    codes(reconcile(stateOf([sales('a')], { failed: ['a'], ...more }), { tasks }, catalog));
  const prepared = [call('fix', 'echo'), sales('b', 'May', { dependsOn: ['fix'] })];

  test('is recognised under any name or description', () => {
    expect(again([sales('b', 'May', { description: 'A fresh approach' })])).toEqual(['repeated-failure']);
    expect(again([sales('a')])).toEqual(['repeated-failure']);
    expect(again([sales('b', 'June')])).toEqual([]);
  });

  test('may come again once after new work, but not twice', () => {
    expect(again(prepared)).toEqual([]);
    expect(again(prepared, { failed: ['a', 'a'] })).toEqual(['repeated-failure']);
  });

  test('may come again with more time after a timeout, or after news from outside', () => {
    expect(again([sales('a', 'May', { timeout: 900 })], { trigger: 'timeout' })).toEqual([]);
    expect(again([sales('a', 'May', { timeout: 900 })])).toEqual(['repeated-failure']);
    const setbacks = [
      { trigger: 'tool-failure', reason: 'Down', task: sales('a') },
      { trigger: 'external-event', reason: 'It is back' },
    ];
    expect(again([sales('a')], { setbacks })).toEqual([]);
  });
});

test('no second write may go round one whose outcome is unknown', () => {
  const state = stateOf([pay('a')], { active: ['a'], unknown: ['a'] });
  const revised = (...tasks: Task[]) => reconcile(state, { tasks }, catalog);
  expect(revised(pay('retry')).plan.tasks).toEqual([pay('a')]);
  expect(codes(revised(pay('b', 5.01)))).toEqual(['second-write']);
  expect(codes(revised({ taskId: 'b', type: 'agent', inputs: { goal: 'Pay', tools: ['charge'] } }))).toEqual([
    'second-write',
  ]);
  expect(codes(revised(mail('b', 'a'), sales('c')))).toEqual([]);
});

describe('review', () => {
  const get = (host: string, more = {}): Task => ({
    taskId: 'get',
    type: 'http',
    inputs: { url: `https://${host}/`, ...more },
  });
  const gate: Task = { taskId: 'gate', type: 'approval' };
  const costing = (tasks: Task[], usd = 1): any => ({ tasks, estimate: { costUsd: { expected: usd, max: usd } } });
  const before = costing([get('a.example'), gate, pay('pay')]);

  test.each([
    [/writes: mail/, costing([...before.tasks, mail('mail', 'get')])],
    [/writes: pay/, costing([get('a.example'), gate, pay('pay', 500)])],
    [/hosts: b.example/, costing([get('b.example'), gate, pay('pay')])],
    [/secrets: KEY/, costing([get('a.example', { headers: { key: '${{ secrets.KEY }}' } }), gate, pay('pay')])],
    [/approvals: gate/, costing([get('a.example'), pay('pay')])],
    [/cost \$0.5 more/, costing(before.tasks, 1.5)],
  ])('is needed for %s', (reason, after) =>
    expect(reviewNeeded(before, after, catalog)).toEqual([expect.stringMatching(reason)]),
  );

  test('is not needed for more reading at no more cost', () => {
    expect(reviewNeeded(before, costing([gate, pay('pay'), sales('more')], 0.9), catalog)).toEqual([]);
  });
});

describe('revision by a model', () => {
  const revise = async (state: PlanState, json: object, inCatalog = catalog) => {
    const context = scriptedContext([{ json }], inCatalog);
    return { ...(await defaultReplan(state, context)), prompt: context.requests[0]?.text };
  };

  test('is a patch: the model sees results and the error, and what it leaves alone keeps every field', async () => {
    const later = mail('c', 'b', { retry: { maxAttempts: 9 }, idempotent: true });
    const state = stateOf([sales('a'), sales('b', 'June', { priority: 3 }), later, sales('d', 'July')], {
      done: ['a'],
      failed: ['b'],
    });
    const { plan, prompt } = await revise(state, {
      tasks: [call('b', 'fetch_archive', { month: 'June' })],
      remove: ['a', 'd'],
    });
    expect(plan.tasks).toMatchObject([sales('a'), { tool: 'fetch_archive', priority: 3 }, later]);
    expect(prompt).toMatch(/result of a[^]*tool-failure: It is down/);
  });

  test('a plan of ten thousand tasks gives a short prompt that shows the neighbours of the failure', async () => {
    const tasks = Array.from({ length: 10_000 }, (_, n) =>
      sales(`t${n}`, `month ${n}`, n > 0 ? { dependsOn: [`t${n - 1}`] } : {}),
    );
    const state = stateOf(tasks, { done: tasks.slice(0, 5000).map((task) => task.taskId), failed: ['t5000'] });
    const { plan, prompt } = await revise(state, { tasks: [sales('t5000', 'another')] });
    expect(plan.tasks).toHaveLength(10_000);
    expect(prompt).toContain('result of t4999');
    expect(prompt.length).toBeLessThan(30_000);
  });

  test('may ask again after a rejection, or give the work up, but not do it unasked', async () => {
    const gate = (prompt: string): Task => ({
      taskId: 'gate',
      type: 'approval',
      inputs: { prompt, approvers: ['finance'], quorum: 1 },
    });
    const state = stateOf([gate('Pay 5?'), pay('pay', 5, { dependsOn: ['gate'] })], {
      failed: ['gate'],
      trigger: 'rejection',
    });
    expect(codes(await revise(state, { tasks: [pay('other', 4)], remove: ['pay'] }))).toEqual(['gate-bypassed']);
    expect(codes(await revise(state, { tasks: [], remove: ['pay'] }))).toEqual([]);
    const asked = await revise(state, {
      tasks: [
        { taskId: 'gate', tool: 'approval', inputs: { prompt: 'Pay 4?' } },
        pay('pay', 4, { dependsOn: ['gate'] }),
      ],
    });
    expect(codes(asked)).toEqual([]);
    expect(asked.plan.tasks[0]).toEqual(gate('Pay 4?'));
  });

  test('cannot take a changed write out from behind an answered approval', async () => {
    const gate: Task = { taskId: 'gate', type: 'approval', inputs: { prompt: 'Pay?' } };
    const state = stateOf([gate, pay('pay', 5, { dependsOn: ['gate'] })], { done: ['gate'], failed: ['pay'] });
    const outcome = async (...tasks: Task[]) => {
      const draft = await revise(state, { tasks });
      const { plan, redo } = reconcile(state, draft.plan, catalog);
      return [...codes(draft), ...redo.map((id) => `redo ${id}`), plan.tasks.length];
    };
    expect(await outcome(pay('pay', 500))).toEqual(['gate-bypassed', 2]);
    expect(await outcome(pay('more', 500, { dependsOn: ['gate'] }))).toEqual([2]);
    expect(await outcome({ ...gate, taskId: 'again' }, pay('pay', 500, { dependsOn: ['again'] }))).toEqual([3]);
    expect(await outcome(sales('pay', 'May', { dependsOn: ['gate'] }))).toEqual([2]);
  });

  test('cannot succeed by dropping the failed task', async () => {
    expect(codes(await revise(stateOf([sales('a')], { failed: ['a'] }), { tasks: [] }))).toEqual(['bad-reply']);
  });

  test('with no model and no domain, says what would make it possible', async () => {
    const draft = await revise(stateOf([sales('a')], { failed: ['a'] }), {}, planningCatalog({ models: {} }));
    expect(draft).toMatchObject({
      final: true,
      diagnostics: [{ code: 'no-model', hint: expect.stringContaining('planwright replan') }],
    });
  });
});
