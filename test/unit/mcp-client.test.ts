import { fileURLToPath } from 'node:url';
import { describe, expect, it, onTestFinished } from 'vitest';
import { tool } from '../../activities/tasks/tool.js';
import { integerOf } from '../../src/plan/long-integer.js';
import { mirrorReply } from '../fixtures/mcp/mirror.mjs';
import { startHttpServer } from '../support/http-server.js';
import { isRunning, openProject, PATIENTLY } from '../support/project.js';

const program = fileURLToPath(new URL('../fixtures/mcp/awkward.mjs', import.meta.url));
// Behind a shell, as a server is behind npx.
const awkward = {
  command: 'sh',
  args: ['-c', '"$0" "$1"; exit', process.execPath, program],
  env: { API_KEY: '${KEY}' },
};

async function project(mcpServers) {
  const { services, run } = await openProject({ config: { mcpServers }, env: { KEY: 'dummy-mcp-key' } });
  return { services, call: (name) => run(tool, {}, { task: { tool: name } }) };
}

describe('over stdio', () => {
  it('reads every page of tools, follows changes, and applies what the configuration declares', async () => {
    const tools = { '*': { regions: ['eu'] }, pid: { writes: false, costUsd: '$0.5', duration: '1m' } };
    const { services, call } = await project({ a: { ...awkward, tools } });
    expect((await services.catalog()).tools).toMatchObject({
      'a.pid': { writes: false, idempotent: true, costUsd: 0.5, seconds: 60, regions: ['eu'] },
      'a.liar': { writes: true, idempotent: false, regions: ['eu'] },
    });
    expect(await call('a.grow')).toEqual({ text: '' });
    await expect.poll(async () => (await services.catalog()).tools['a.grown'], PATIENTLY).toBeDefined();
    expect(JSON.parse((await call('a.meta')).text)).toEqual({ 'planwright/idempotencyKey': 'key-1' });
    await expect(call('a.liar')).rejects.toMatchObject({ code: 'bad-tool-result', effect: 'unknown' });
    await expect(call('a.leak')).rejects.toMatchObject({
      effect: 'partial',
      message: expect.stringContaining('The key [redacted] was'),
    });
  });

  it('calls a crash an unknown outcome, starts the server again, and ends it on closing', async () => {
    const { services, call } = await project({ a: awkward });
    await expect(call('a.crash')).rejects.toMatchObject({
      effect: 'unknown',
      message: expect.stringContaining('Out of cheese, with the key [redacted]'),
    });
    const { text: pid } = await call('a.pid');
    expect(isRunning(pid)).toBe(true);
    await services.close();
    expect(isRunning(pid)).toBe(false);
  });

  it('lets a server that is down fail only the tasks that need it', async () => {
    const { services } = await project({
      down: { command: 'sh', args: ['-c', 'echo no licence >&2'] },
      absent: { command: 'no-such-program-here' },
    });
    expect((await services.catalog({ tasks: [{ type: 'tool', tool: 'echo' }] })).unavailable).toEqual({});
    expect((await services.catalog()).unavailable).toEqual({
      down: expect.stringContaining('no licence'),
      absent: expect.stringContaining('not found'),
    });
    const subPlan = { type: 'workflow', inputs: { plan: { tasks: [{ type: 'tool', tool: 'down.x' }] } } };
    await expect(services.catalog({ tasks: [subPlan] })).rejects.toMatchObject({
      code: 'mcp-unavailable',
      retryable: true,
      effect: 'none',
    });
  });

  it('talks to a server that takes only the 2026 handshake', async () => {
    const { call } = await project({ a: { command: process.execPath, args: [program.replace('awkward', 'modern')] } });
    expect(await call('a.hello')).toEqual({ text: 'Hello' });
  });

  it('gives up on a server that never answers', async () => {
    const { call } = await project({ mute: { command: 'sleep', args: ['600'], startTimeout: 0.05 } });
    await expect(call('mute.x')).rejects.toMatchObject({ code: 'mcp-unavailable' });
  });
});

describe('over HTTP', () => {
  async function remote(onCall) {
    let [calls, sessions] = [0, 0];
    const server = await startHttpServer(({ method, body }) => {
      if (method !== 'POST') return { status: 405 };
      const { id, method: called, params } = JSON.parse(body);
      const reply = (result, headers = {}) => ({ headers, body: { jsonrpc: '2.0', id, result } });
      if (called === 'tools/call')
        return onCall(calls++) ?? reply({ content: [{ type: 'text', text: `session ${sessions}` }] });
      if (called === 'tools/list') return reply({ tools: [{ name: 'x', inputSchema: { type: 'object' } }] });
      if (called !== 'initialize') return { status: 202 };
      const result = {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 'r', version: '1' },
      };
      return reply(result, { 'mcp-session-id': String(++sessions) });
    });
    onTestFinished(server.close);
    return {
      server,
      ...(await project({ r: { type: 'http', url: server.url, headers: { Authorization: 'Bearer ${KEY}' } } })),
    };
  }

  it('opens a new session when the server has forgotten the old one', async () => {
    const { server, call } = await remote((earlier) => (earlier === 0 ? { status: 404 } : undefined));
    await expect(call('r.x')).rejects.toMatchObject({ retryable: true, effect: 'none' });
    expect(await call('r.x')).toEqual({ text: 'session 2' });
    expect(server.requests[0].headers.authorization).toBe('Bearer dummy-mcp-key');
  });

  it.each([
    [
      { status: 429, headers: { 'retry-after': '90' } },
      { retryable: true, effect: 'none', retryAfterSeconds: 90 },
    ],
    [{ status: 401 }, { retryable: false, effect: 'none' }],
    [{ status: 502 }, { retryable: true, effect: 'unknown' }],
    ['drop', { retryable: true, effect: 'unknown' }],
    [
      { headers: { 'content-type': 'text/event-stream' }, body: ': the stream ends with no reply\n\n' },
      { effect: 'unknown' },
    ],
  ])('takes %j as %j', async (answer, expected) => {
    await expect((await remote(() => answer)).call('r.x')).rejects.toMatchObject(expected);
  });
});

describe.each([
  ['application/json', (json) => json.replace('"id":7', '"id":\n7')],
  [
    'text/event-stream',
    (json) => `id: 1234567890123456789\r\ndata: ${json.replace('"id":7', '"id":\r\ndata: 7')}\r\n\r\n`,
  ],
])('over HTTP, with replies of type %s', (type, framed) => {
  async function mirroring() {
    const server = await startHttpServer(({ method, body }) => {
      const reply = method === 'POST' ? mirrorReply(body) : undefined;
      if (reply === undefined) return { status: method === 'POST' ? 202 : 405, body: '' };
      return { headers: { 'content-type': type }, body: framed(reply) };
    });
    onTestFinished(server.close);
    const { run } = await openProject({ config: { mcpServers: { m: { url: server.url } } } });
    return { server, call: (inputs) => run(tool, inputs, { task: { tool: 'm.mirror' } }) };
  }

  it('sends and receives a long integer as a number', async () => {
    const { server, call } = await mirroring();
    const inputs = { id: integerOf('7615917337495251231'), text: 'é 7615917337495251231' };
    expect(await call(inputs)).toStrictEqual(inputs);
    expect(server.requests.at(-1).body).toContain('"id":7615917337495251231,');
  });

  it('names a result that is nested too deeply', async () => {
    const { call } = await mirroring();
    await expect(call({ deep: true })).rejects.toMatchObject({
      message: expect.stringContaining('nested deeper'),
      effect: 'unknown',
    });
  });
});
