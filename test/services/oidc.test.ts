// Sign-in against a real OpenID provider, with two servers of which either may get any request.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { execa } from 'execa';
import Provider from 'oidc-provider';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { cleanEnv, cliPath, runCli } from '../support/cli.js';
import { createTeam, type Team } from '../support/team.js';
import { until } from '../support/until.js';
import { createWorkspace } from '../support/workspace.js';

const PEOPLE = {
  maria: { email: 'maria@example.com', email_verified: true, groups: ['finance', 'staff'] },
  copycat: { email: 'maria@example.com', email_verified: false, groups: ['staff'] },
  stranger: { groups: ['guests'] },
  ana: { groups: ['finance'] },
};

const idp = createServer();
let team: Team;
let issuer: string;

beforeAll(async () => {
  await once(idp.listen(0, '127.0.0.1'), 'listening');
  issuer = `http://127.0.0.1:${(idp.address() as AddressInfo).port}`;
  const roles = { finance: 'approver', staff: 'viewer' } as const;
  const oidc = { issuer, clientId: 'planwright', clientSecretEnv: 'OIDC_SECRET', roles };
  team = await createTeam({ config: { identity: 'required', server: { oidc } }, env: { OIDC_SECRET: 'the-secret' } });
  const provider = new Provider(issuer, {
    clients: [{ client_id: 'planwright', client_secret: 'the-secret', redirect_uris: [`${team.url}/auth/callback`] }],
    claims: { openid: ['sub'], email: ['email', 'email_verified'], groups: ['groups'] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE[sub] }) }),
  });
  idp.on('request', provider.callback());
});
afterAll(async () => {
  idp.close().closeAllConnections();
  await team.close();
});

/** Keeps cookies, follows redirects, and fills in the provider's forms as `login`. */
function browser(login: string, alter = (url: URL) => url) {
  const jar = new Map<string, string>();
  const cookie = () => [...jar.values()].join('; ');
  async function visit(address: string, body?: URLSearchParams): Promise<{ url: URL; text: string }> {
    const url = alter(new URL(address));
    const init = { method: body ? 'POST' : 'GET', body, headers: { cookie: cookie() }, redirect: 'manual' } as const;
    const response = await fetch(url, init);
    for (const line of response.headers.getSetCookie()) jar.set(line.split('=')[0], line.split(';')[0]);
    const [text, location] = [await response.text(), response.headers.get('location')];
    if (location) return visit(new URL(location, url).href);
    const [, prompt] = /name="prompt" value="(\w+)"/.exec(text) ?? [];
    return prompt ? visit(url.href, new URLSearchParams({ prompt, login, password: 'any' })) : { url, text };
  }
  const me = async (server = team.url) =>
    (await fetch(`${server}/api/v1/me`, { headers: { cookie: cookie() } })).json();
  return { visit, me };
}

it('signs a person in with the largest role of their groups, on every server', async () => {
  const maria = browser('maria');
  expect((await maria.visit(`${team.url}/auth/login?next=/runs/refunds`)).url.href).toBe(`${team.url}/runs/refunds`);
  const expected = { name: 'maria@example.com', role: 'approver', groups: ['finance', 'staff'] };
  expect(await maria.me()).toMatchObject(expected);
  expect(await maria.me((await team.serve()).url)).toMatchObject(expected);
});

it('does not name someone by an address that the provider has not verified, nor send them to another site', async () => {
  const copycat = browser('copycat');
  const elsewhere = `${issuer.replace('http:', '')}/elsewhere`;
  expect((await copycat.visit(`${team.url}/auth/login?next=${elsewhere}`)).url.href).toBe(`${team.url}/`);
  expect(await copycat.me()).toMatchObject({ name: 'copycat', role: 'viewer' });
});

const otherState = (url: URL) => {
  if (url.pathname === '/auth/callback') url.searchParams.set('state', 'other');
  return url;
};

it.each([
  ['someone with no role', browser('stranger'), 'None of your groups'],
  ['the name of a token', browser('ana'), 'kept for a token'],
  ['the reply to another sign-in', browser('maria', otherState), 'state'],
])('refuses %s, and says why', async (_, person, words) => {
  const { url } = await person.visit(`${team.url}/auth/login`);
  expect(url.searchParams.get('signin')).toContain(words);
  expect(await person.me()).toMatchObject({ error: { code: 'not-signed-in' } });
});

it('signs the command line in, which then answers as that person with no way to Temporal', async () => {
  const plan = { tasks: [{ taskId: 'check', type: 'approval', inputs: { approvers: ['group:finance'] } }] };
  const run = await team.start({ plan });
  await team.gate(run, 'check');
  const laptop = await createWorkspace({});
  try {
    const options = { cwd: laptop.dir, env: cleanEnv(), extendEnv: false };
    const login = execa(process.execPath, [cliPath(), 'login', team.url], options);
    let said = '';
    login.stderr.on('data', (chunk) => (said += chunk));
    const [link] = await until(() => /http\S+(?=\n)/.exec(said));
    const [, code] = /id="code"[^>]*>([^<]+)</.exec((await browser('maria').visit(link)).text);
    const body = JSON.stringify({ code, verifier: 'a guess' });
    expect((await fetch(`${team.url}/auth/command-line`, { method: 'POST', body })).status).toBe(401);
    login.stdin.end(`${code}\n`);
    expect((await login).stdout).toContain('as maria@example.com (approver)');
    expect(await runCli(['approve', run.id, 'check'], { cwd: laptop.dir })).toMatchObject({ exitCode: 0 });
    const approval = (await run.audit()).find(({ type }) => type === 'approved');
    expect(approval.actor).toEqual({ name: 'maria@example.com', verified: true });
  } finally {
    await laptop.remove();
  }
});
