// What the console is served and told, without a browser.
import { afterAll, beforeAll, expect, it } from 'vitest';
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
