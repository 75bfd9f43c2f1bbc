// Real PostgreSQL and S3 servers on loopback, each in a temporary folder.
import { existsSync, readdirSync } from 'node:fs';
import { chown, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { execa } from 'execa';
import pg from 'pg';
import { freePort } from './http-server.js';
import { until } from './until.js';

const NOBODY = 65_534;
const DEBIAN_POSTGRES = '/usr/lib/postgresql';

function program(name: string, condaPackage: string) {
  const debian = existsSync(DEBIAN_POSTGRES)
    ? readdirSync(DEBIAN_POSTGRES).map((version) => join(DEBIAN_POSTGRES, version, 'bin'))
    : [];
  const found = [...process.env.PATH.split(delimiter), ...debian].map((folder) => join(folder, name)).find(existsSync);
  if (!found) throw new Error(`${name} is not on PATH. Install conda-forge's ${condaPackage}, as .ci/run does.`);
  return found;
}

async function serve(file: string, args: string[], options, ready: () => Promise<unknown>) {
  const child = execa(file, args, { ...options, reject: false, all: true });
  const died = child.then(({ all }) => Promise.reject(new Error(`${file} ended:\n${all}`)));
  async function stop() {
    child.kill(options.killSignal);
    await child;
    await rm(options.cwd, { recursive: true, force: true });
  }
  const isReady = () =>
    ready().then(
      () => true,
      () => child.exitCode !== null,
    );
  await Promise.race([died, until(isReady, 100_000)]).catch(async (thrown) => {
    await stop();
    throw thrown;
  });
  return stop;
}

export async function startPostgres(password: string, { fsync = false } = {}) {
  const cwd = await mkdtemp(join(tmpdir(), 'planwright-postgres-'));
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) await chown(cwd, NOBODY, NOBODY);
  await writeFile(join(cwd, 'password'), password, { mode: 0o644 });
  const initdb = program('initdb', 'postgresql');
  await execa(
    initdb,
    ['-D', 'data', '-U', 'app', '--pwfile=password', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-locale', '--no-sync'],
    { cwd, ...user },
  );

  const port = await freePort();
  const url = `postgres://app:${encodeURIComponent(password)}@127.0.0.1:${port}/postgres`;
  async function query(text: string) {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }
  const args = [
    '-D',
    'data',
    '-p',
    String(port),
    '-h',
    '127.0.0.1',
    '-k',
    '',
    '-c',
    `fsync=${fsync}`,
    '-c',
    'timezone=Asia/Kolkata',
  ];
  const stop = await serve(join(initdb, '../postgres'), args, { cwd, killSignal: 'SIGQUIT', ...user }, () =>
    query('select 1'),
  );
  return { url, query, stop };
}

export async function startS3(bucket: string) {
  const cwd = await mkdtemp(join(tmpdir(), 'planwright-s3-'));
  const [accessKeyId, secretAccessKey] = ['test-id', 'dummy-s3-secret'];
  const identity = {
    name: 'test',
    credentials: [{ accessKey: accessKeyId, secretKey: secretAccessKey }],
    actions: ['Admin', 'Read', 'Write', 'List'],
  };
  await writeFile(join(cwd, 's3.json'), JSON.stringify({ identities: [identity] }));
  const names = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = await Promise.all(names.map(freePort));
  const args = [
    ...'server -dir=. -ip=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0 -master.peers=none -master.telemetry=false'.split(
      ' ',
    ),
    ...'-master.volumeSizeLimitMB=64 -volume.max=32 -volume.minFreeSpace=0'.split(' '),
    ...['filer', 's3'].map((part) => `-${part}.localSocket=${join(cwd, `${part}.sock`)}`),
    ...ports.map((port, index) => `-${names[index]}=${port}`),
  ];
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const client = new AwsClient({ accessKeyId, secretAccessKey, service: 's3', region: 'us-east-1', retries: 0 });
  const stop = await serve(program('weed', 'seaweedfs'), args, { cwd, killSignal: 'SIGKILL' }, async () => {
    await client.fetch(`${endpoint}/${bucket}`, { method: 'PUT' });
    const probe = await client.fetch(`${endpoint}/${bucket}/probe`, { method: 'PUT', body: 'x' });
    if (!probe.ok) throw new Error(await probe.text());
  });
  return { endpoint, client, env: { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey }, stop };
}
