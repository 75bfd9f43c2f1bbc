import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { getGlobalDispatcher, setGlobalDispatcher } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { notify } from '../../activities/notify.js';
import { http } from '../../activities/tasks/http.js';
import { downloadTemporal } from '../../src/adapters/embedded/download.js';
import { outboundFetch, proxyGlobalFetch } from '../../src/adapters/outbound.js';
import { s3Backend } from '../../src/adapters/store/s3.js';
import { openTracing } from '../../src/adapters/telemetry/tracing.js';
import { listen, startHttpServer } from '../support/http-server.js';
import { openProject } from '../support/project.js';

const FAR = 'http://far.invalid';

/** A proxy that leads every tunnel to one server, whatever host is asked for. */
async function behindProxy(verdict = '200 OK') {
  const server = await startHttpServer(() => ({ body: 'Hello' }));
  const tunnels = [];
  const sockets = [];
  const proxy = await listen(
    createServer().on('connect', (request, socket) => {
      tunnels.push(request.url);
      sockets.push(socket);
      socket.write(`HTTP/1.1 ${verdict}\r\n\r\n`);
      pipeline(socket, connect(server.port, '127.0.0.1'), socket, () => {});
    }),
  );
  onTestFinished(async () => {
    for (const socket of sockets) socket.destroy();
    await Promise.all([server.close(), proxy.close()]);
  });
  return { server, proxy, tunnels, env: { HTTP_PROXY: proxy.url } };
}

describe('the proxy', () => {
  it('carries an http task, except to loopback', async () => {
    const { server, tunnels, env } = await behindProxy();
    const { run } = await openProject({ config: { allow: { hosts: ['far.invalid', server.host] } }, env });
    for (const url of [FAR, server.url]) expect((await run(http, { url })).body).toBe('Hello');
    expect(tunnels).toEqual(['far.invalid:80']);
  });

  it('carries a webhook', async () => {
    const { server, env } = await behindProxy();
    const { services } = await openProject({ config: { webhooks: [{ url: `${FAR}/hook` }] }, env });
    await notify({ services }, { runId: 'r', waiting: { gate: 1 }, announced: true });
    expect(server.requests).toMatchObject([{ method: 'POST', path: '/hook' }]);
  });

  it("carries a model's request", async () => {
    const { server, env } = await behindProxy();
    const config = { models: { default: { baseUrl: FAR, model: 'm', price: { input: 0, output: 0 } } } };
    const { services } = await openProject({ config, env });
    await services.catalog();
    await expect(services.models()().generate({ messages: [], maxTokens: 1 })).rejects.toThrow('Hello');
    expect(server.requests).toMatchObject([{ method: 'POST', path: '/chat/completions' }]);
  });

  it('carries S3', async () => {
    const { server, env } = await behindProxy();
    const keys = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' };
    await s3Backend({ location: 's3://bucket', endpoint: FAR }, { ...env, ...keys }).write('blob', Buffer.from('x'));
    expect(server.requests).toMatchObject([{ method: 'PUT', path: '/bucket/blob', body: 'x' }]);
  });

  it("carries the server's download", async () => {
    const { env } = await behindProxy();
    const { services } = await openProject();
    const download = downloadTemporal(join(services.workspace, 'temporal'), {
      ...env,
      PLANWRIGHT_TEMPORAL_MIRROR: FAR,
    });
    await expect(download).rejects.toThrow('far.invalid did not describe a release');
  });

  it('carries traces', async () => {
    const { server, env } = await behindProxy();
    const tracing = await openTracing(
      (await openProject({ env: { ...env, OTEL_EXPORTER_OTLP_ENDPOINT: FAR } })).services,
    );
    tracing.start('run', 'run', 'step', {}).end();
    await tracing.close();
    expect(server.requests).toMatchObject([{ method: 'POST', path: '/v1/traces' }]);
  });

  it("carries a tool's own fetch", async () => {
    const { env } = await behindProxy();
    const before = getGlobalDispatcher();
    onTestFinished(() => setGlobalDispatcher(before));
    proxyGlobalFetch(env);
    expect(await (await fetch(FAR)).text()).toBe('Hello');
  });

  it('may be written without a scheme, beside an empty variable', async () => {
    const { proxy } = await behindProxy();
    expect(await (await outboundFetch({ http_proxy: '', HTTP_PROXY: proxy.host })(FAR)).text()).toBe('Hello');
    expect(() => outboundFetch({ HTTPS_PROXY: 'http://a b' })).toThrow('HTTPS_PROXY is not the address of a proxy.');
  });

  it('that refuses a tunnel has let nothing through', async () => {
    const { env } = await behindProxy('407 Proxy Authentication Required');
    const { run } = await openProject({ config: { allow: { hosts: ['far.invalid'] } }, env });
    await expect(run(http, { url: FAR, method: 'POST' })).rejects.toMatchObject({
      code: 'unreachable',
      effect: 'none',
      message: expect.stringContaining('407'),
    });
  });
});
