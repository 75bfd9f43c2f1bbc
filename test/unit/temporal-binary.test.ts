import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { ensureTemporal, findTemporal } from '../../src/adapters/embedded/binary.js';
import { compare, fingerprintOf } from '../../src/adapters/embedded/fingerprint.js';
import { withLock } from '../../src/adapters/lock.js';
import { startHttpServer } from '../support/http-server.js';
import { createWorkspace } from '../support/workspace.js';

const { dir: root, remove } = await createWorkspace();
function program(name: string, text = '') {
  const path = join(root, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${text}`, { mode: 0o755 });
  return path;
}

program('release/temporal', 'echo downloaded');
const archive = execFileSync('tar', ['-cz', '-C', join(root, 'release'), 'temporal']);
const asked: string[] = [];
const service = await startHttpServer(({ path }) => {
  asked.push(path);
  if (path.startsWith('/cli/default?')) return { body: { archiveUrl: `${mirror}/archive`, fileToExtract: 'temporal' } };
  return path === '/archive' ? { body: archive } : { status: 403 };
});
const mirror: string = service.url;
const envFor = (name: string, more = {}) => ({
  PATH: '',
  XDG_CACHE_HOME: join(root, name),
  PLANWRIGHT_TEMPORAL_MIRROR: mirror,
  ...more,
});

afterAll(() => Promise.all([service.close(), remove()]));

test("the setting comes before PATH, and npm's programs are passed over", () => {
  const [set, installed, packaged] = ['set/temporal', 'bin/temporal', 'node_modules/.bin/temporal'].map((name) =>
    program(name),
  );
  const PATH = `${dirname(packaged!)}:${dirname(installed!)}`;
  expect(findTemporal(envFor('none', { PATH, PLANWRIGHT_TEMPORAL_BIN: set }))).toBe(set);
  expect(findTemporal(envFor('none', { PATH }))).toBe(installed);
  expect(() => findTemporal(envFor('none', { PLANWRIGHT_TEMPORAL_BIN: root }))).toThrow(/not a program/);
});

test('it is downloaded once, however many ask at the same time', async () => {
  const paths = await Promise.all([1, 2, 3].map(() => ensureTemporal(envFor('download'), () => {})));
  expect(new Set(paths).size).toBe(1);
  expect(readFileSync(paths[0]!, 'utf8')).toContain('downloaded');
  expect(asked).toEqual([
    expect.stringMatching(/platform=\w+&format=tar.gz&sdk-name=sdk-typescript&sdk-version=\d/),
    '/archive',
  ]);
});

test('when neither conda-forge nor the download works, the error gives both reasons and the ways out', async () => {
  const PATH = dirname(program('conda/micromamba', 'echo no network >&2; exit 1'));
  await expect(
    ensureTemporal(envFor('failing', { PATH, PLANWRIGHT_TEMPORAL_MIRROR: `${mirror}/closed` }), () => {}),
  ).rejects.toMatchObject({
    code: 'no-temporal',
    message: expect.stringMatching(/conda-forge: no network; .* answered HTTP 403/),
    hint: expect.stringMatching(/PLANWRIGHT_TEMPORAL_BIN.*TEMPORAL_ADDRESS/),
  });
});

test('the lock admits one at a time, and is taken over from an owner that has died', async () => {
  const lock = join(root, 'lock');
  program(`lock/${process.pid}_another-boot_token`);
  let inside = 0;
  const enter = () =>
    withLock(lock, async () => {
      const others = inside++;
      await sleep(1);
      inside--;
      return others;
    });
  expect(await Promise.all(Array.from({ length: 6 }, enter))).toEqual([0, 0, 0, 0, 0, 0]);
});

test("a worker's settings are its files, the variables that they name and the providers' keys", () => {
  const file = program('config.yaml', 'secrets: [DOOR]');
  const env = { DOOR: 'open', OPENAI_API_KEY: 'key', TERM: 'xterm' };
  const before = fingerprintOf([file], env);
  const after = (more: NodeJS.ProcessEnv) => compare(before, fingerprintOf([file], { ...env, ...more }));
  expect(JSON.stringify(before)).not.toMatch(/open|key/);
  expect(after({ TERM: 'vt100' })).toBe('same');
  expect(after({ DOOR: undefined })).toBe('fewer');
  expect(after({ DOOR: 'shut' })).toBe('changed');
  expect(after({ PLANWRIGHT_MODEL: 'a/b' })).toBe('changed');
  program('config.yaml', 'secrets: [DOOR] # edited');
  expect(after({})).toBe('changed');
});
