import { gunzipSync } from 'node:zlib';
import { expect, it, onTestFinished } from 'vitest';
import { openTracing } from '../../src/adapters/telemetry/tracing.js';
import { startHttpServer } from '../support/http-server.js';
import { openProject } from '../support/project.js';

async function sentWith(env, answer = (_request, _earlier) => ({})) {
  const collector = await startHttpServer(answer);
  onTestFinished(collector.close);
  const { services } = await openProject({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...env } });
  const tracing = await openTracing(services);
  tracing.start('run', 'run', 'step', {}).end();
  await tracing.close();
  return collector.requests;
}

function resourceIn(body) {
  const { attributes } = JSON.parse(body).resourceSpans[0].resource;
  return Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]));
}

it('takes an empty variable as not set', async () => {
  const [request] = await sentWith({
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: '',
    OTEL_SERVICE_NAME: '',
    OTEL_SDK_DISABLED: '',
  });
  expect(request.path).toBe('/v1/traces');
  expect(resourceIn(request.body)).toMatchObject({ 'service.name': 'planwright' });
});

it.each([{ OTEL_SDK_DISABLED: 'TRUE' }, { OTEL_TRACES_EXPORTER: 'none' }])('sends nothing with %j', async (env) => {
  expect(await sentWith(env)).toEqual([]);
});

it.each([
  [{}, 'billing'],
  [{ OTEL_SERVICE_NAME: 'refunds' }, 'refunds'],
])('describes the worker with %j', async (env, name) => {
  const [{ body }] = await sentWith({ OTEL_RESOURCE_ATTRIBUTES: 'service.name=billing, team=a%2Cb', ...env });
  expect(resourceIn(body)).toMatchObject({ 'service.name': name, team: 'a,b' });
});

it('sends headers and compresses, and tries a busy collector again', async () => {
  const env = {
    OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Basic%20YQ==,team=a',
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: 'team=b',
    OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
  };
  const [, { headers, bytes }] = await sentWith(env, (_, earlier) => ({ status: earlier === 0 ? 503 : 200 }));
  expect(headers).toMatchObject({ authorization: 'Basic YQ==', team: 'b', 'content-encoding': 'gzip' });
  expect(String(gunzipSync(bytes))).toContain('"name":"step"');
});
