import { request } from 'node:http';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { ownerLink } from '../../server/passes.js';
import { ROUTES } from '../../server/routes.js';
import { signingKeys } from '../../src/adapters/signing-key.js';
import { createTeam, type Team, tokenOf } from '../support/team.js';
import { until } from '../support/until.js';

const gated = (inputs = {}) => ({
  tasks: [{ taskId: 'check', type: 'approval', inputs: { prompt: 'Pay?', data: [{ id: 1 }], ...inputs } }],
});

let team: Team;
beforeAll(async () => {
  team = await createTeam({ files: { 'private.plan.yaml': 'tasks: [{ taskId: hidden-words }]' } });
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
    await until(async () => (await team.client.list({ waiting: true })).some(({ id }) => id === run.id));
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

  it('needs a credential on every route, and the role that the operation names', async () => {
    const below = { approver: 'auditor', operator: 'ana', admin: 'ops' };
    for (const { method, path, operation } of [...ROUTES, { method: 'GET', path: '/runs/x/events', operation: null }]) {
      const concrete = path.replace(/\{\w+\}/g, 'x');
      expect((await fetch(`${team.url}/api/v1${concrete}`, { method })).status, path).toBe(401);
      const caller = below[operation?.role];
      if (caller) expect((await team.api(caller, concrete, {})).status, path).toBe(403);
    }
    expect((await team.api('nobody', '/runs')).status).toBe(401);
  });

  it('reads no file that a request names, and passes on no retry token or internal signal', async () => {
    const file = 'private.plan.yaml';
    const requests = {
      '/validate': [{ file }, { file: 'planwright.config.yaml' }, { plan: gated(), inputFiles: { x: file } }],
      '/runs': [{ file }, { goal: 'x', domain: file }, { domain: 'd.hddl', problem: file }],
      '/diff': [{ before: { file }, after: { file } }],
      '/graph': [{ file }],
      '/runs/x/replan': [{ reason: 'x', file }],
      '/runs/x/retry': [{ file }],
    };
    for (const [path, bodies] of Object.entries(requests))
      for (const body of bodies) expect((await team.api('root', path, body)).json.error.code).toBe('path-not-allowed');
    expect((await team.api('root', '/runs/x/values/..%2Fsigning.key')).status).toBe(400);
    expect((await team.api('root', '/runs', { retry: {} })).status).toBe(400);
    expect((await team.api('root', '/runs/x/retry', { retry: {} })).status).toBe(400);
    expect((await team.api('root', '/runs/x/__stepEnded', {})).status).toBe(404);
  });

  it('pages runs by their Link header, and gives replies that its OpenAPI document describes', async () => {
    const ids = ['page-1', 'page-2', 'page-3'];
    for (const id of ids) await waitingRun(id);
    await until(async () => (await team.api('auditor', '/runs?waiting=true')).json.length === 3);
    for (const first of ['/runs?waiting=true&limit=2', '/inbox?limit=2']) {
      const seen: string[] = [];
      for (let path = first; path;) {
        const { json, headers } = await team.api('auditor', path);
        seen.push(...(json.items ?? json).map(({ id, runId }) => id ?? runId));
        path = /^<\/api\/v1(.*)>; rel="next"$/.exec(headers.get('link'))?.[1];
      }
      expect(seen.toSorted()).toEqual(ids);
    }
    const document: any = await (await fetch(`${team.url}/api/v1/openapi.json`)).json();
    const ajv = new Ajv2020({ strict: false }).addSchema(document, 'api');
    const calls = [['/runs'], ['/inbox'], ['/runs/{id}'], ['/runs/{id}/audit'], ['/runs/{id}/pause', {}]] as const;
    for (const [path, body] of calls) {
      const { $ref } =
        document.paths[`/api/v1${path}`][body ? 'post' : 'get'].responses[200].content['application/json'].schema;
      ajv.validate(`api${$ref}`, (await team.api('ops', path.replace('{id}', ids[0]), body)).json);
      expect(ajv.errors, path).toBeNull();
    }
    expect(JSON.stringify(document)).not.toContain('"#/$defs');
  });

  it('resumes a live stream on another server, with the approvals that came before', async () => {
    const write = { taskId: 'pay', type: 'tool', tool: 'write_file', inputs: { path: 'paid', content: 'x' } };
    const [first, second] = [gated().tasks[0], { taskId: 'again', type: 'approval', dependsOn: ['check'] }];
    const { run, path } = await waitingRun('resumed', {
      tasks: [first, second, { ...write, dependsOn: ['again', 'check'] }],
    });
    await team.api('ana', `${path}/approve`, { taskId: 'check' });
    await team.gate(run, 'again');
    const seen = (await run.audit()).length;
    const stream = await fetch(`${(await team.serve()).url}/api/v1${path}/events`, {
      headers: { authorization: `Bearer ${tokenOf('auditor')}`, 'last-event-id': String(seen) },
    });
    await team.api('ben', `${path}/approve`, { taskId: 'again' });
    const sent = [...(await stream.text()).matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
    expect(sent).toEqual((await team.api('auditor', `${path}/audit?after=${seen}`)).json.events);
    expect(sent.map(({ type }) => type)).toEqual(['approved', 'write', 'ended']);
  });

  it("signs the owner in once by a link, and takes a cookie's changes only from its own pages", async () => {
    const link = team.url + (await ownerLink(await signingKeys(team.client.session.services, 'sessions'), 'me', '/'));
    const [line] = (await fetch(link, { redirect: 'manual' })).headers.getSetCookie();
    expect(line).toMatch(/HttpOnly.*SameSite=Lax/);
    expect((await fetch(link, { redirect: 'manual' })).headers.getSetCookie()).toEqual([]);
    const { run, path } = await waitingRun('owned', gated({ approvers: ['finance'] }));
    const approve = async (headers: object) => {
      const init = { method: 'POST', headers: { cookie: line.split(';')[0], ...headers } };
      return (await fetch(`${team.url}/api/v1${path}/approve`, { ...init, body: '{"taskId":"check","by":"finance"}' }))
        .status;
    };
    for (const headers of [
      {},
      { origin: 'https://other.example' },
      { origin: team.url, 'sec-fetch-site': 'same-site' },
    ])
      expect(await approve(headers)).toBe(403);
    expect(await approve({ origin: team.url })).toBe(200);
    expect((await run.audit()).find(({ type }) => type === 'approved').actor).toEqual({
      name: 'finance',
      verified: false,
    });
  });

  it('refuses an unknown host name, a body that is too large and too many requests', async () => {
    const tokens = { ops: { env: 'TOKEN_OPS', role: 'operator' } };
    const { url } = await team.serve({ config: { server: { tokens, limits: { bodyMb: 1, requestsPerMinute: 2 } } } });
    const headers = { authorization: `Bearer ${tokenOf('ops')}` };
    const send = (more: object) =>
      new Promise<any>((resolve, reject) =>
        request(`${url}/api/v1/validate`, { method: 'POST', headers: { ...headers, ...more }, agent: false }, resolve)
          .on('error', reject)
          .end('['),
      );
    expect((await send({ host: 'rebound.example' })).statusCode).toBe(403);
    expect((await send({ 'content-length': 2 ** 21 })).statusCode).toBe(413);
    expect((await send({})).statusCode).toBe(400);
    expect(await send({})).toMatchObject({ statusCode: 429, headers: { 'retry-after': expect.any(String) } });
  });
});
