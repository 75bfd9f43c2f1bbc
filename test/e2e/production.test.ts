import { existsSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { connect } from '../../client.js';
import { connectionSettings } from '../../src/adapters/connection.js';
import { createHarness } from '../support/harness.js';
import { freePort } from '../support/http-server.js';
import { createCertificates, startSecureProxy } from '../support/secure-proxy.js';
import { until } from '../support/until.js';

const harness = await createHarness({ worker: 'none', config: { worker: { shutdownGrace: 100 } } });
await createCertificates(harness.dir);
afterAll(() => harness.close());

const trusting = {
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: harness.path('ca.pem'),
  TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
};
const identified = {
  TEMPORAL_TLS_CLIENT_CERT_PATH: harness.path('client.pem'),
  TEMPORAL_TLS_CLIENT_KEY_PATH: harness.path('client.key'),
};
const proxy = await startSecureProxy(harness.address, harness.dir, { certificate: true, apiKey: 'test-key' });
afterAll(() => proxy.close());
const secure = {
  ...harness.env,
  ...trusting,
  ...identified,
  TEMPORAL_ADDRESS: proxy.address,
  TEMPORAL_API_KEY: 'test-key',
};

test('a worker and a client use mutual TLS and an API key; on SIGTERM the worker is unready, finishes its task and exits 0', async () => {
  const port = await freePort();
  const worker = harness.spawnCli(['worker', '--health-port', String(port)], { env: secure });
  onTestFinished(() => void worker.kill('SIGKILL'));
  const probe = (path: string) =>
    fetch(`http://127.0.0.1:${port}${path}`).then(
      (reply) => reply.status,
      () => 0,
    );
  await until(async () => (await probe('/readyz')) === 200);

  const client = await connect({ workspace: harness.dir, env: secure });
  onTestFinished(() => client.close());
  const inputs = { run: 'touch began; until [ -e release ]; do sleep 0.05; done' };
  const run = await client.start({ plan: { tasks: [{ taskId: 'slow', type: 'script', inputs }] } });
  await until(() => existsSync(harness.path('began')));

  worker.kill('SIGTERM');
  await until(async () => (await probe('/readyz')) === 503);
  expect(await probe('/healthz')).toBe(200);
  await harness.write('release', '');
  expect((await worker).exitCode).toBe(0);

  await harness.startWorker();
  expect((await run.wait()).tasks).toMatchObject([{ taskId: 'slow', status: 'succeeded', attempts: 1 }]);
});

describe.concurrent('a connection is refused, with a hint,', () => {
  test.for([
    ['with the wrong API key', { TEMPORAL_API_KEY: 'another' }],
    ['with no client certificate', { TEMPORAL_TLS_CLIENT_CERT_PATH: '', TEMPORAL_TLS_CLIENT_KEY_PATH: '' }],
    ['to a server of another name', { TEMPORAL_TLS_SERVER_NAME: 'other.test' }],
    ['to a server whose authority is not trusted', { TEMPORAL_TLS_SERVER_CA_CERT_PATH: '' }],
  ] as const)('%s', async ([, change], { expect }) => {
    await expect(connect({ workspace: harness.dir, env: { ...secure, ...change } })).rejects.toMatchObject({
      code: 'no-server',
      hint: expect.stringContaining('TEMPORAL_API_KEY'),
    });
  });
});

test('closing a client while its calls are being retried does not crash the process', async () => {
  const passing = await startSecureProxy(harness.address, harness.dir, {});
  onTestFinished(passing.close);
  const program = `
    import { once } from 'node:events';
    const client = await (await import(process.argv[1])).connect();
    process.send('connected');
    await once(process, 'message');
    client.list({ waiting: true }).catch(() => {});
    await once(process, 'message');
    await client.close();`;
  const child = execa(process.execPath, ['--input-type=module', '-e', program, `${inject('build')}/client.js`], {
    cwd: harness.dir,
    env: { ...secure, TEMPORAL_ADDRESS: passing.address },
    extendEnv: false,
    ipc: true,
    reject: false,
  });
  await child.getOneMessage();
  const outage = passing.beginOutage();
  await child.sendMessage('call');
  await until(() => outage.calls >= 4);
  await child.sendMessage('close');
  expect(await child).toMatchObject({ exitCode: 0, stderr: '' });
});

test('an API key turns TLS on, and credentials never go to the embedded server', () => {
  expect(connectionSettings({ TEMPORAL_ADDRESS: proxy.address, TEMPORAL_API_KEY: 'k' }).transport.tls).toBe(true);
  expect(connectionSettings({ ...secure, TEMPORAL_ADDRESS: '' }).transport).toEqual({});
  expect(() => connectionSettings({ ...secure, TEMPORAL_TLS_CLIENT_KEY_PATH: '' })).toThrow(
    /both a client certificate and its key/,
  );
});
