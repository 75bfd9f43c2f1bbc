// What the console is served and told, without a browser.
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { createTeam, type Team } from '../support/team.js';
import { until } from '../support/until.js';

let team: Team;
beforeAll(async () => {
  team = await createTeam({ config: { server: { url: 'https://planwright.example' } } });
});
afterAll(() => team.close());

const read = async (name: string, input: object) => (await team.api('auditor', `/console/${name}`, input)).json;
const gate = (inputs: object, more = {}) => ({ taskId: 'ask', type: 'approval', inputs, ...more }) as never;

it('serves its page at every address, from a source checkout too, and its data to nobody unknown', async () => {
  const { url } = await team.serve({ consoleFolder: undefined });
  const page = await (await fetch(`${url}/runs/monday.at-2026-01-05T08%3A00%3A00Z`)).text();
  const script = await fetch(url + /\/assets\/main-\w+\.js/.exec(page)[0]);
  expect([script.status, script.headers.get('content-type')]).toEqual([200, expect.stringContaining('javascript')]);
  expect((await fetch(`${url}/api/v1/console/questions`, { method: 'POST' })).status).toBe(401);
});

it("links Temporal's Web UI to the question, and shows the first rows of data that is in the store", async () => {
  const data = Array.from({ length: 500 }, (_, at) => ({ charge: `ch_${at}` }));
  const run = await team.start({ plan: { tasks: [gate({ data })] } }, 'rows (many)');
  expect((await team.gate(run, 'ask')).data).toHaveProperty('blob');
  const { currentDetails } = await run.handle.query<{ currentDetails: string }>('__temporal_workflow_metadata');
  expect(currentDetails).toContain('(<https://planwright.example/runs/rows%20(many)/questions/ask>)');
  expect(currentDetails).toContain('  - `{"charge":"ch_4"}`\n  - and 495 more');
  await run.cancel();
});

it('pages through the questions of several runs, each once, and wakes a page that waits for a change', async () => {
  const start = (id: string, size: number, inputs = {}) =>
    team.start({ plan: { goal: 'Paged', tasks: [gate(inputs, { forEach: [...Array(size).keys()] })] } }, id);
  const runs = await Promise.all([start('a', 5), start('b', 1, { approvers: ['ana'] }), start('c', 3)]);
  await until(async () => (await read('questionCount', {})).count === 9);
  const seen: string[] = [];
  for (let offset = 0; offset !== undefined;) {
    const { items, next } = await read('questions', { offset, limit: 2, search: 'paged' });
    seen.push(...items.map(({ runId, taskId }) => `${runId} ${taskId}`));
    offset = next;
  }
  expect([seen.length, new Set(seen).size]).toEqual([9, 9]);
  expect((await read('questions', { named: ['ana'] })).items).toMatchObject([{ runId: 'b' }]);

  const { stamp } = await read('changes', { topic: { run: 'c' } });
  const woken = read('changes', { topic: { run: 'c' }, since: stamp });
  await runs[2].approve('ask[0]');
  expect((await woken).stamp).not.toBe(stamp);
});

it('asks only some of many runs for a page of the inbox, and counts the questions of all', async () => {
  const before = (await team.client.inbox({ limit: 1 })).total;
  const { session } = team.client;
  const planwright = {
    goal: 'Unasked',
    state: 'waiting',
    spentUsd: 0,
    waiting: 2,
    startedAt: new Date().toISOString(),
  };
  const later = { taskQueue: team.taskQueue, startDelay: '1 day' as const };
  // It is listed as waiting, and never begins.
  await session.temporal.workflow.start('planWorkflow', { ...later, workflowId: 'unasked', memo: { planwright } });
  const plan = { tasks: [gate({})] };
  const started = await Promise.all(Array.from({ length: 25 }, async () => (await team.start({ plan })).wait()));
  await until(async () => {
    const listed = (await team.client.list()).filter(({ waiting }) => waiting > 0).map(({ id }) => id);
    return ['unasked', ...started.map(({ id }) => id)].every((id) => listed.includes(id));
  });
  const asked = vi.spyOn(session, 'queryOpen');
  const { items, total } = await team.client.inbox({ limit: 2 });
  expect([items.length, total]).toEqual([2, before + 27]);
  expect(asked.mock.calls.map(([id]) => id)).not.toContain('unasked');
});
