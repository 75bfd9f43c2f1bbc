import { afterAll, beforeAll, expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { createTeam, type Team, tokenOf } from '../support/team.js';
import { createWorkspace } from '../support/workspace.js';

const PLAN = `
inputs: { rows: { type: array } }
tasks:
  - { taskId: check, type: approval, inputs: { prompt: Pay?, data: '\${{ inputs.rows }}' } }
outputs: { paid: '\${{ tasks.check.output.data }}' }
`;
const ROWS = JSON.stringify(Array.from({ length: 300 }, (_, at) => ({ name: `customer ${at}` })));

let team: Team;
let laptop: Awaited<ReturnType<typeof createWorkspace>>;
beforeAll(async () => {
  const config = { identity: 'required', plans: { pay: 'pay.plan.yaml' } } as const;
  team = await createTeam({ config, files: { 'pay.plan.yaml': PLAN } });
  laptop = await createWorkspace({ 'rows.json': ROWS, 'edit.json': '[{"id": 9007199254740993}]' });
});
afterAll(() => Promise.all([team.close(), laptop.remove()]));

/** It has no configuration, and no address of Temporal. */
const cli = (args: string[], more = {}) => runCli(args, { cwd: laptop.dir, ...more });

it('starts, shows, answers and follows a run through the server, under the names of the credentials', async () => {
  const asOps = { env: { PLANWRIGHT_SERVER: team.url, PLANWRIGHT_TOKEN: tokenOf('ops') } };
  const started = await cli(['run', 'pay', '--id', 'pay 1', '--input', 'rows=@rows.json'], asOps);
  expect(started).toMatchObject({ exitCode: 3, stderr: expect.stringContaining(`${team.url}/runs/pay%201`) });

  expect((await cli(['login', team.url, '--json'], { input: 'wrong' })).json.error.code).toBe('not-signed-in');
  expect((await cli(['login', team.url], { input: `${tokenOf('ana')}\r\n` })).stdout).toContain('as ana (approver)');
  expect((await cli(['show', 'pay 1', 'check'])).stdout).toContain('customer 299');
  expect((await cli(['cancel', 'pay 1', '--json'])).json.error.code).toBe('role-not-allowed');
  const approved = await cli(['approve', 'pay 1', 'check', '--by', 'ben', '--data', '@edit.json']);
  expect(approved).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('--by is ignored') });
  const { events } = (await cli(['watch', 'pay 1', '--json'])).json;
  expect(events.flatMap(({ type, actor }) => (actor?.verified ? `${type} ${actor.name}` : []))).toEqual([
    'planned ops',
    'edited ana',
    'approved ana',
  ]);
  expect((await cli(['result', 'pay 1'])).stdout).toContain('9007199254740993');

  await cli(['logout']);
  expect((await cli(['list', '--json'])).json).toEqual([]);
});
