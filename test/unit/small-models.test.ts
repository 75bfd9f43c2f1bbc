// What a real 2B model got wrong, and the help that it is now given.
import { expect, test } from 'vitest';
import { analyzeGoal } from '../../src/engine/analyzer/index.js';
import { indexMemory } from '../../src/engine/memory/index.js';
import { writeTasks } from '../../src/engine/planner/model/write.js';
import type { Surroundings } from '../../src/engine/planner/planner.js';
import { planningCatalog, planWith, scriptedContext } from '../support/planning.js';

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
  ['Report the sales of each month', []],
])('"%s" is shown the tables and an example with %j', async (goal, calls) => {
  const prompt = await promptFor(goal);
  expect([...prompt.matchAll(/"tool":"(\w+)"/g)].map(([, name]) => name)).toEqual(calls);
  expect(prompt.includes('duplicates(id text)')).toBe(calls.length > 0);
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
  ['the months', '${{ item }}', false],
])('"%s" for a list, in a task that takes %s, is dropped: %s', async (forEach, month, dropped) => {
  const task = { taskId: 't1', tool: 'fetch_sales', inputs: { month } };
  const { plan } = await planWith(() => ({ json: { tasks: [{ ...task, forEach }] } }), { text: 'Every day' }, catalog);
  expect(plan?.tasks).toEqual(dropped ? [{ ...task, type: 'tool' }] : undefined);
});

test.each([
  [{}, ['t1']],
  [{ total: '${{ tasks.t1.output }}' }, ['t1', 't2']],
])('a last task that echoes %j leaves %j', async (inputs, ids) => {
  const tasks = [...sales.json.tasks, { taskId: 't2', tool: 'echo', inputs }];
  const { plan } = await planWith(() => ({ json: { tasks } }), {}, catalog);
  expect(plan.tasks.map(({ taskId }) => taskId)).toEqual(ids);
});
