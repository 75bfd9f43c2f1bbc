import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createTeam, type Team, tokenOf } from '../support/team.js';

const gated = (inputs = {}) => ({
  tasks: [{ taskId: 'check', type: 'approval', inputs: { prompt: 'Pay?', data: [{ id: 1 }], ...inputs } }],
});

let team: Team;
beforeAll(async () => {
  team = await createTeam();
});
afterAll(() => team.close());

async function waitingRun(id: string, plan: object = gated()) {
  expect(await team.api('ops', '/runs', { id, plan })).toMatchObject({ status: 200, json: { id } });
  const run = team.client.run(id);
  await team.gate(run, 'check');
  return { run, path: `/runs/${encodeURIComponent(id)}` };
}

describe('the API', () => {
  it('starts a run, shows it, and takes an answer under the name of the credential', async () => {
    const { run, path } = await waitingRun('pay/März 50%25');
    expect((await team.api('auditor', path)).json).toMatchObject({ id: run.id, state: 'waiting' });
    expect((await team.api('auditor', '/inbox?limit=5')).json.items).toMatchObject([
      { runId: run.id, taskId: 'check' },
    ]);
    const answer = { taskId: 'check', by: 'the boss', comment: null };
    expect(await team.api('ana', `${path}/approve`, answer)).toMatchObject({
      status: 200,
      json: { verdict: 'accepted' },
    });
    await run.wait();
    expect(await team.api('ben', `${path}/approve`, answer)).toMatchObject({
      status: 409,
      json: { verdict: 'already-decided' },
    });
    const { events } = (await team.api('auditor', `${path}/audit`)).json;
    expect(events.find(({ type }) => type === 'approved').actor).toEqual({ name: 'ana', verified: true });
    const stream = await fetch(`${team.url}/api/v1${path}/events`, {
      headers: { authorization: `Bearer ${tokenOf('auditor')}`, 'last-event-id': '1' },
    });
    const sent = [...(await stream.text()).matchAll(/^data: (.*)\nid: (\d+)$/gm)];
    expect(sent.map(([, data]) => JSON.parse(data))).toEqual(events.slice(1));
  });

  it('keeps a session in a cookie', async () => {
    const post = (path: string, headers: object, body = {}) =>
      fetch(team.url + path, { method: 'POST', headers: { ...headers }, body: JSON.stringify(body) });
    const signedIn = await post('/auth/token', { origin: team.url }, { token: tokenOf('ana') });
    const [cookie] = signedIn.headers.getSetCookie()[0].split(';');
    const me = () => fetch(`${team.url}/api/v1/me`, { headers: { cookie } });
    expect(await (await me()).json()).toMatchObject({ name: 'ana', role: 'approver', groups: ['finance'] });
    await post('/auth/logout', { origin: team.url, cookie });
    expect((await me()).status).toBe(401);
  });
});
