// What a real 2B model got wrong, and the help that it is now given.
import { describe, expect, test } from 'vitest';
import { planningContext } from '../../activities/surroundings.js';
import { analyzeGoal } from '../../src/engine/analyzer/index.js';
import { entryOf } from '../../src/engine/memory/entry.js';
import { indexMemory } from '../../src/engine/memory/index.js';
import { writeTasks } from '../../src/engine/planner/model/write.js';
import { createDraft } from '../../src/engine/planner/model/remembered.js';
import type { Surroundings } from '../../src/engine/planner/planner.js';
import { hierarchicalPlanner } from '../../src/engine/strategies/hierarchical.js';
import { planningCatalog, planWith, scriptedContext, toolInfo } from '../support/planning.js';
import { openProject } from '../support/project.js';

const catalog = planningCatalog({
  models: { default: { name: 'default', id: 'small', price: { input: 0, output: 0 }, contextWindow: 8192 } },
  connections: { billing: { writable: false } },
});
const sales = { json: { tasks: [{ taskId: 't1', tool: 'fetch_sales', inputs: { month: 'May' } }] } };

async function promptFor(text: string): Promise<string> {
  const surroundings: Surroundings = {
    memory: async () => ({ value: indexMemory([], []), diagnostics: [] }),
    tables: async () => [
      { connection: 'billing', name: 'duplicates', columns: ['id text'] },
      { connection: 'billing', name: 'customers', columns: ['email text'] },
    ],
    read: async () => null,
  };
  const context = { ...scriptedContext(() => sales, catalog), surroundings };
  await writeTasks((await analyzeGoal({ text }, context)).goal, context);
  return context.requests[0].body.messages[0].content;
}

test.each([
  ['Find the duplicate charges, have finance approve them, and refund each', ['sql', 'approval', 'close_account']],
  ['Refund every duplicate', ['sql', 'close_account']],
  ['Count the duplicates', ['sql']],
  ['Count the duplicates every Monday', ['sql']],
  ['Refund each weekly duplicate', ['sql', 'close_account']],
  ['Refund each 2024 duplicate', ['sql', 'close_account']],
  ['Report the sales of each month', []],
])('"%s" is shown the tables and an example with %j', async (goal, calls) => {
  const prompt = await promptFor(goal);
  expect([...prompt.matchAll(/"tool":"(\w+)"/g)].map(([, name]) => name)).toEqual(calls);
  expect(prompt.includes('duplicates, with the columns id text')).toBe(calls.length > 0);
  expect(prompt).not.toContain('customers');
});

test.each([
  ['goes in circles is repaired, with no more room', ' - ${{ tasks.t1.output.rows }}'.repeat(60), 640, 2],
  ['is only long gets more room', Array.from({ length: 400 }, (_, n) => n).join(), 1280, 1],
])('a reply that is cut off and %s', async (_, rest, maxTokens, rounds) => {
  const cut = { text: `{"tasks":[{"taskId":"t1","description":"${rest}`, truncated: true };
  const limits: number[] = [];
  const planned = await planWith((seen) => (limits.push(seen.maxTokens) === 1 ? cut : sales), {}, catalog);
  expect(limits).toEqual([640, maxTokens]);
  expect(planned).toMatchObject({ rounds, plan: { tasks: [{ tool: 'fetch_sales' }] } });
});

test.each([
  ['Monday to Friday', 'May', true],
  ['${{ tasks.t1.output.rows }}', 'May', true],
  ['the months', '${{ item }}', false],
])('"%s" for a list, in a task that takes %s, is dropped: %s', async (forEach, month, dropped) => {
  const task = { taskId: 't1', tool: 'fetch_sales', inputs: { month } };
  const { plan } = await planWith(
    () => ({ json: { tasks: [{ ...task, forEach }] } }),
    { text: 'For each shop' },
    catalog,
  );
  expect(plan?.tasks).toEqual(dropped ? [{ ...task, type: 'tool' }] : undefined);
});

test('a list from another task is kept, though the task does not read its items', async () => {
  const charge = { taskId: 't2', tool: 'charge', forEach: '${{ tasks.t1.output.rows }}', inputs: { amount: 1 } };
  const { plan } = await planWith(() => ({ json: { tasks: [...sales.json.tasks, charge] } }), {}, catalog);
  expect(plan.tasks[1].forEach).toBe(charge.forEach);
});

test.each([
  [{}, ['t1']],
  [{ total: '${{ tasks.t1.output }}' }, ['t1', 't2']],
])('a last task that echoes %j leaves %j', async (inputs, ids) => {
  const tasks = [...sales.json.tasks, { taskId: 't2', tool: 'echo', inputs }];
  const { plan } = await planWith(() => ({ json: { tasks } }), {}, catalog);
  expect(plan.tasks.map(({ taskId }) => taskId)).toEqual(ids);
});

describe('a goal like those of past plans', () => {
  const others = Array.from({ length: 9 }, (_, at) => toolInfo(`dull_${at}`, 'Does something else'));
  const many = planningCatalog({ models: catalog.models, allow: { scripts: false, hosts: [], workflows: [] } }, [
    ...others,
    toolInfo('convert_currency', 'Converts money between currencies'),
  ]);
  const ran = (goal, tool) =>
    entryOf({ goal, plan: { tasks: [{ taskId: 'a', type: 'tool', tool }] }, outcome: 'imported', time: '2026-01-01' });
  const past = [
    ...['May', 'June', 'July'].map((month) => ran(`Fetch the sales of ${month}`, 'fetch_sales')),
    ...['Ann', 'Bo', 'Cy'].map((name) => ran(`Charge the card of ${name}`, 'charge')),
  ];

  async function written(text: string, reply: object = sales) {
    const memory = async () => ({ value: indexMemory(past, Object.values(many.tools)), diagnostics: [] });
    const surroundings = { memory, tables: async () => [], read: async () => null };
    const context = { ...scriptedContext(() => reply, many), surroundings };
    const { final } = await writeTasks((await analyzeGoal({ text }, context)).goal, context);
    return { final, names: [...context.requests[0].text.matchAll(/^(\w+)\(/gm)].map(([, name]) => name) };
  }

  test('is not given up as impossible before every kind of task was offered', async () => {
    const lacking = { json: { tasks: [], missing: ['Xylophone'] } };
    expect((await written('Fetch the sales of April, in French', lacking)).final).toBe(false);
  });

  test.each([
    ['Fetch the sales of April', ['fetch_sales'], ['llm', 'approval', 'charge', 'dull_0']],
    ['Fetch the sales of April and summarise them', ['fetch_sales', 'llm'], ['approval']],
    ['Fetch the sales of April for Ann to sign off', ['approval'], ['llm']],
    ['Charge the card of Di, sobald Ann zustimmt', ['charge', 'approval'], ['llm']],
    ['Fetch the sales of April and convert them to another currency', ['fetch_sales', 'convert_currency'], []],
  ])('"%s" is offered %j, and not %j', async (goal, offered, withheld) => {
    const { names } = await written(goal);
    expect([...offered, ...withheld].filter((name) => names.includes(name))).toEqual(offered);
  });
});

test('a remembered plan is filled in, with no question whether it fits', async () => {
  const tasks = [{ taskId: 't1', type: 'tool' as const, tool: 'fetch_sales', inputs: { month: 'May' } }];
  const past = entryOf({ goal: 'Fetch the sales of May', plan: { tasks }, outcome: 'imported', time: '2026-01-01' });
  const memory = async () => ({ value: indexMemory([past], Object.values(catalog.tools)), diagnostics: [] });
  const filled = { json: { values: { t1: { inputs: { month: 'June' } } } } };
  const context = {
    ...scriptedContext(() => filled, catalog),
    surroundings: { memory, tables: async () => [], read: async () => null },
  };
  const { goal } = await analyzeGoal({ text: 'Fetch the sales of June' }, context);
  expect((await createDraft(hierarchicalPlanner, goal, context)).plan.tasks).toMatchObject([
    { inputs: { month: 'June' } },
  ]);
  expect(context.requests.map(({ schema }) => Object.keys(schema.properties))).toEqual([['values']]);
});

describe('a query', () => {
  const query = (text, params?, connection = 'billing') => ({
    taskId: 'find',
    tool: 'sql',
    inputs: { connection, query: text, params },
  });
  const unknownTable = query('select * from charges');
  const makeTable = { ...query('create table charges (id)', undefined, 'admin'), taskId: 'make' };

  async function withDatabases(script) {
    const url = 'sqlite:billing.db';
    const connections = { billing: url, admin: { url, writable: true }, lost: 'sqlite:lost.db' };
    const { services } = await openProject({ config: { connections } });
    const { signal } = new AbortController();
    await services.databases.query('admin', { text: 'create table duplicates (id text)', params: [] }, signal);
    const real = { ...(await services.catalog()), models: catalog.models };
    return planningContext({ services, signal }, real, scriptedContext(script, real).models);
  }

  test.each([
    ['of a table that is not there is sent back', [unknownTable], undefined, ['error']],
    [
      'that is still refused after a repair is left to the review',
      [unknownTable],
      { round: 1, diagnostics: [{ severity: 'error' as const, code: 'sql-error' as const, message: 'No' }] },
      ['warning'],
    ],
    [
      'with values from the run passes',
      [query('select id from duplicates where id = ?', ['${{ inputs.id }}'])],
      undefined,
      [],
    ],
    ['of a table that the plan makes first passes', [makeTable, unknownTable], undefined, []],
    ['of a database that is down passes', [query('select * from charges', undefined, 'lost')], undefined, []],
  ])('%s', async (_, tasks, repair, severities) => {
    const context = { ...(await withDatabases(() => ({ json: { tasks } }))), repair };
    const written = await writeTasks((await analyzeGoal({ text: 'Find the duplicates' }, context)).goal, context);
    expect(written.tasks).toHaveLength(tasks.length);
    expect(written.diagnostics).toMatchObject(
      severities.map((severity) => ({ severity, taskId: 'find', message: expect.stringContaining('no such table') })),
    );
    expect((await context.surroundings.tables()).map(({ name }) => name)).not.toContain('charges');
  });

  test('goes back to the planner of its sub-goal', async () => {
    const replies = [
      { subGoals: [{ id: 'gather', goal: 'Find them' }] },
      { tasks: [unknownTable] },
      { tasks: [query('select id from duplicates')] },
    ];
    const context = await withDatabases((_, index) => ({ json: replies[index] }));
    const { goal } = await analyzeGoal({ text: 'Find the duplicates' }, context);
    const { memo, diagnostics } = await hierarchicalPlanner.create(goal, context);
    expect(diagnostics).toMatchObject([{ hint: expect.stringContaining('"select * from duplicates"') }]);
    expect(
      await hierarchicalPlanner.create(goal, { ...context, repair: { round: 1, memo, diagnostics } }),
    ).toMatchObject({
      plan: { tasks: [{ inputs: { query: 'select id from duplicates' } }] },
      diagnostics: [],
    });
  });
});
