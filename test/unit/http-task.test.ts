import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { http } from '../../activities/tasks/http.js';
import { parseKeepingIds } from '../../src/adapters/http/body.js';
import { retryAfterSeconds } from '../../src/adapters/http/retry-after.js';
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

  it('is a form when its header says so', async () => {
    const { server, send } = await caller(() => ({}));
    await send({
      method: 'POST',
      headers: { 'Content-Type': 'application/x-www-form-urlencoded' },
      body: { a: 'x&b=y', n: [1, 2] },
    });
    expect(server.requests[0].body).toBe('a=x%26b%3Dy&n=1&n=2');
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

describe('a reply', () => {
  it.each([
    [{ body: '{"a":1}' }, { body: '{"a":1}' }],
    [
      { body: '{"id":9007199254740993}', headers: { 'content-type': 'application/vnd.api+json' } },
      { body: { id: '9007199254740993' } },
    ],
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

  it('keeps every value but an integer that a double would round', () => {
    const property = fc.property(fc.string(), fc.integer(), fc.bigInt(2n ** 53n, 2n ** 70n), (text, small, large) => {
      const tricky = `${text}\\"${large}`;
      expect(parseKeepingIds(`[${JSON.stringify(tricky)},${small},-${large},0.${large}]`)).toEqual([
        tricky,
        small,
        `-${large}`,
        Number(`0.${large}`),
      ]);
    });
    fc.assert(property, { seed: 1 });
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
