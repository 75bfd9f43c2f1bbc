import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { http } from '../../activities/tasks/http.js';
import { retryAfterSeconds } from '../../src/adapters/retry-after.js';
import { refuseEmptySegments } from '../../src/plan/expressions/address.js';
import { startHttpServer } from '../support/http-server.js';
import { openProject } from '../support/project.js';

async function serve(answer) {
  const server = await startHttpServer(answer);
  onTestFinished(server.close);
  return server;
}

async function caller(answer, alsoAllowed = []) {
  const server = await serve(answer);
  const { run } = await openProject({ config: { allow: { hosts: [server.host, ...alsoAllowed] } } });
  return { server, send: (inputs = {}, more = {}) => run(http, { url: server.url, ...inputs }, more) };
}

const USED_UP = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1704067800' };
const redirect = (status, location) => ({ status, headers: { location } });

describe('a request', () => {
  it('carries JSON and the idempotency key', async () => {
    const { server, send } = await caller(() => ({ status: 201, body: { id: 're_1' } }));
    expect(await send({ method: 'POST', body: { charge: 'ch_1' } })).toMatchObject({
      status: 201,
      headers: { 'content-type': 'application/json' },
      body: { id: 're_1' },
    });
    expect(server.requests).toMatchObject([
      { body: '{"charge":"ch_1"}', headers: { 'idempotency-key': 'key-1', 'content-type': 'application/json' } },
    ]);
  });

  it.each([
    [{ headers: { 'X-Name': 'a\r\nX-Admin: 1' } }, 'bad-header'],
    [{ headers: { Host: 'other.invalid' } }, 'bad-header'],
    [{ body: {} }, 'bad-input'],
    [{ url: 'data:text/plain,x' }, 'bad-url'],
  ])('with %j is never sent', async (inputs, code) => {
    const { server, send } = await caller(() => ({}));
    await expect(send(inputs)).rejects.toMatchObject({ code, retryable: false, effect: 'none' });
    expect(server.requests).toEqual([]);
  });
});

describe('a path', () => {
  it.each(['..', '.', '%2e%2E', '.%2e/x', '..?a=1', '.\t.', '..\\x', '.. '])(
    'with %j is never sent',
    async (segment) => {
      const { server, send } = await caller(() => ({}));
      await expect(send({ url: `${server.url}/cards/${segment}` })).rejects.toMatchObject({ code: 'bad-url' });
      expect(server.requests).toEqual([]);
    },
  );

  const scope = { inputs: { none: '', blank: ' ', absent: null, id: 7, base: 'https://a.example/' } };
  const check = (url) => () => refuseEmptySegments(url.replace(/<(\w+)>/g, '${{ inputs.$1 }}'), scope);

  it.each([
    '<none>',
    '<absent>',
    '<blank>',
    '<none>/cards',
    '<none>?a=1',
    '<none>.json',
    '<none><none>',
    '<id>/<none>',
  ])('is refused where a value leaves a segment empty: /users/%s', (rest) => {
    expect(check(`https://a.example/users/${rest}`)).toThrow('is empty, so the address would lead to another path');
    expect(check(`<base>users/${rest}`)).toThrow('is empty');
  });

  it.each(['<none>', 'users<none>', 'users/<none><id>', 'users/<id><none>', 'users/?to=/<none>', 'users//'])(
    'may have an empty value elsewhere: /%s',
    (rest) => expect(check(`<base>${rest}`)).not.toThrow(),
  );

  it('may have dots elsewhere', async () => {
    const { server, send } = await caller(() => ({}));
    await send({ url: `${server.url}/a..b/.../.x?to=/../` });
    expect(server.requests[0].path).toBe('/a..b/.../.x?to=/../');
  });
});

describe('a reply', () => {
  it('keeps every repeated header, and the cookies of a redirect', async () => {
    const cookies = ['a=1; Expires=Thu, 31 Dec 2037 23:55:55 GMT', 'sid=2'];
    const { send } = await caller(({ path }) =>
      path === '/'
        ? { status: 302, headers: { location: '/home', 'set-cookie': 'login=0' } }
        : { headers: { 'set-cookie': cookies, link: ['<a>', '<b>'] } },
    );
    expect(await send()).toMatchObject({
      headers: { 'set-cookie': cookies.join(', '), link: '<a>, <b>' },
      cookies: ['login=0', ...cookies],
    });
  });

  it.each([
    [{ body: '{"a":1}' }, { body: '{"a":1}' }],
    [{ body: Buffer.from([0xe9]), headers: { 'content-type': 'text/plain; charset=iso-8859-1' } }, { body: 'é' }],
    [
      { body: Buffer.from([0xff, 0]), headers: { 'content-type': 'image/png' } },
      { body: '/wA=', encoding: 'base64' },
    ],
    [{ status: 204 }, { status: 204, body: '' }],
    [{ status: 404 }, { status: 404 }],
  ])('%j is read as %j', async (reply, expected) => {
    expect(await (await caller(() => reply)).send({ okStatuses: [404] })).toMatchObject(expected);
  });

  it.each([
    [
      { status: 400, body: 'no such charge' },
      { retryable: false, effect: 'none', message: expect.stringContaining('HTTP 400: no such charge') },
    ],
    [{ status: 401 }, { retryable: false, hint: expect.stringContaining('planwright retry') }],
    [{ status: 409 }, { retryable: false }],
    [
      { status: 429, headers: { 'retry-after': '18000' } },
      { retryable: true, effect: 'none', retryAfterSeconds: 18_000 },
    ],
    [
      { status: 403, headers: { ...USED_UP, date: 'Mon, 01 Jan 2024 00:00:00 GMT' } },
      { code: 'rate-limit', retryable: true, effect: 'none', retryAfterSeconds: 600 },
    ],
    [{ status: 429, headers: { 'ratelimit-remaining': '0', 'ratelimit-reset': '7' } }, { retryAfterSeconds: 7 }],
    [
      { status: 403, body: 'You have exceeded a secondary rate limit.' },
      { retryable: true, retryAfterSeconds: 60 },
    ],
    [{ status: 403, headers: { ...USED_UP, 'x-ratelimit-remaining': '9' } }, { retryable: false }],
    [{ status: 404, headers: USED_UP }, { retryable: false }],
    [{ status: 400, body: Buffer.from('José is unknown', 'latin1') }, { message: expect.stringContaining('José is') }],
    [{ status: 503 }, { retryable: true, effect: 'none' }],
    [{ status: 504 }, { retryable: true, effect: 'unknown' }],
    ['drop', { retryable: true, effect: 'unknown' }],
  ])('%j fails with %j', async (reply, expected) => {
    const { server, send } = await caller(() => reply);
    await expect(send({ method: 'POST' })).rejects.toMatchObject(expected);
    expect(server.requests).toHaveLength(1);
  });

  it('of 409 to a repeated attempt means that the first is still under way', async () => {
    const { send } = await caller(() => ({ status: 409 }));
    await expect(send({ method: 'POST' }, { task: { idempotent: true }, attempt: 2 })).rejects.toMatchObject({
      retryable: true,
    });
  });

  it('is refused once it unpacks to more than the limit', async () => {
    const body = Buffer.concat(Array(65).fill(gzipSync(Buffer.alloc(2 ** 20))));
    const { send } = await caller(() => ({ body, headers: { 'content-encoding': 'gzip' } }));
    await expect(send()).rejects.toMatchObject({ code: 'output-too-large', retryable: false });
  });

  it("gives a date to wait for on the sender's clock", () => {
    const headers = new Headers({
      date: 'Mon, 01 Jan 2001 00:00:00 GMT',
      'retry-after': 'Mon, 01 Jan 2001 05:00:00 GMT',
    });
    expect(retryAfterSeconds(headers)).toBe(18_000);
    expect(retryAfterSeconds(new Headers({ 'retry-after': '-5' }))).toBeUndefined();
  });
});

it('a refused connection is a clean failure', async () => {
  const { server, send } = await caller(() => ({}));
  await server.close();
  await expect(send({ method: 'POST' })).rejects.toMatchObject({
    code: 'unreachable',
    retryable: true,
    effect: 'none',
  });
});

describe('a redirect', () => {
  it('to a host that is not listed is not followed', async () => {
    const other = await serve(() => ({}));
    const { send } = await caller(({ path }) => redirect(302, path === '/' ? '/next' : other.url));
    await expect(send()).rejects.toMatchObject({
      code: 'host-not-allowed',
      hint: expect.stringContaining('allow: { hosts: ['),
    });
    await expect(send({ url: other.url })).rejects.toMatchObject({ code: 'host-not-allowed' });
    expect(other.requests).toEqual([]);
  });

  it("to another origin leaves the task's headers behind", async () => {
    const other = await serve(() => ({}));
    const { server, send } = await caller(
      ({ path }) => redirect(307, path === '/' ? '/next' : other.url),
      [other.host],
    );
    await send({ method: 'PUT', body: 'text', headers: { Authorization: 'dummy', 'X-Api-Key': 'dummy' } });
    expect(server.to('/next')[0].headers.authorization).toBe('dummy');
    expect(other.requests).toMatchObject([{ method: 'PUT', body: 'text' }]);
    expect(JSON.stringify(other.requests)).not.toContain('dummy');
  });

  it('after a POST means that a later failure is not clean', async () => {
    const { server, send } = await caller(({ path }) => (path === '/' ? redirect(303, '/receipt') : { status: 503 }));
    await expect(send({ method: 'POST', body: {} })).rejects.toMatchObject({ effect: 'unknown' });
    expect(server.to('/receipt')).toMatchObject([{ method: 'GET', body: '' }]);
  });

  it('in a circle ends', async () => {
    await expect((await caller(() => redirect(302, '/'))).send()).rejects.toMatchObject({ code: 'too-many-redirects' });
  });
});
