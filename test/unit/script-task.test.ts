import { readFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { script } from '../../activities/tasks/script.js';
import { runProcess } from '../../src/adapters/process.js';
import { isRunning, openProject, PATIENTLY } from '../support/project.js';

it('passes arguments and input as values', async () => {
  const { run } = await openProject();
  expect(await run(script, { command: ['printf', '%s|', '$(echo no); "x"', 7] })).toEqual({
    exitCode: 0,
    stdout: '$(echo no); "x"|7|',
    stderr: '',
  });
  expect((await run(script, { command: ['cat'], stdin: { a: 1 } })).stdout).toBe('{"a":1}');
  expect((await run(script, { command: ['true'], stdin: 'x'.repeat(1e6) })).exitCode).toBe(0);
});

it("gives PATH, HOME, the login and what is listed, and none of the worker's keys", async () => {
  const login = { USER: 'ann', LOGNAME: 'ann', SHELL: '/bin/sh', TERM: 'dumb' };
  const env = { ...login, HOME: '/home/worker', LANG: 'C', OPENAI_API_KEY: 'dummy-key', PAYMENTS_KEY: 'dummy-key' };
  const { run } = await openProject({ env, config: { secrets: ['PAYMENTS_KEY'], allow: { env: ['LANG'] } } });
  const { stdout } = await run(script, { command: ['env'], env: { GIVEN: 1 } });
  const names = stdout
    .trim()
    .split('\n')
    .map((line) => line.split('=')[0]);
  expect(names.filter((name) => !name.startsWith('PLANWRIGHT_')).toSorted()).toEqual([
    'GIVEN',
    'HOME',
    'LANG',
    'LOGNAME',
    'PATH',
    'SHELL',
    'TERM',
    'USER',
  ]);
  expect(stdout).toContain('PLANWRIGHT_IDEMPOTENCY_KEY=key-1\n');
});

it.each([
  [
    { run: 'echo broken >&2; false; echo unreached' },
    { message: 'The script exited with code 1: broken', retryable: true, effect: 'partial' },
  ],
  [{ run: 'no-such-program-here' }, { code: 'exit-code', retryable: false }],
  [{ run: 'kill -9 $$' }, { code: 'interrupted', effect: 'unknown' }],
  [{ command: ['no-such-program-here'] }, { code: 'cannot-start', retryable: false, effect: 'none' }],
  [{ command: ['echo', 'a\0b'] }, { code: 'cannot-start', message: expect.stringContaining('NUL') }],
  [{ command: ['ls'], cwd: 'nowhere' }, { message: expect.stringContaining('is not a folder') }],
  [{ command: ['ls'], cwd: '..' }, { code: 'path-not-allowed' }],
  [{ command: ['ls'], env: { 'A=B': 'c' } }, { code: 'bad-input' }],
])('%j fails with %j', async (inputs, expected) => {
  await expect((await openProject()).run(script, inputs)).rejects.toMatchObject(expected);
});

it('accepts the exit codes that the task lists', async () => {
  expect((await (await openProject()).run(script, { run: 'exit 3', okExitCodes: [0, 3] })).exitCode).toBe(3);
});

it('refuses with the line to add where scripts are not allowed', async () => {
  const { run } = await openProject({ embedded: false });
  await expect(run(script, { command: ['true'] })).rejects.toMatchObject({
    hint: expect.stringContaining('allow: { scripts: true }'),
  });
});

it('leaves no part of a secret at the cut in a long error', async () => {
  const { run } = await openProject({ env: { KEY: 'dummy-secret-tail' }, config: { secrets: ['KEY'] } });
  const thrown = await run(script, { run: 'cat >&2; exit 1', stdin: `dummy-secret-tail${'x'.repeat(1995)}` }).catch(
    (e) => e,
  );
  expect(thrown.message).not.toContain('tail');
});

it('has ended every process, even one that ignores SIGTERM, when an abort returns', async () => {
  const { run, path } = await openProject();
  const abort = new AbortController();
  const text = `sh -c 'trap "" TERM; echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600' & trap "exit 0" TERM; wait`;
  const running = run(script, { run: text }, { signal: abort.signal });
  const pid = await vi.waitFor(() => readFileSync(path('pid'), 'utf8'), PATIENTLY);
  abort.abort();
  await expect(running).rejects.toMatchObject({ code: 'interrupted', effect: 'unknown' });
  expect(isRunning(pid)).toBe(false);
});

it('neither waits for nor leaves behind a background process', async () => {
  const { stdout } = await (await openProject()).run(script, { run: 'sleep 600 & echo $!' });
  expect(isRunning(stdout)).toBe(false);
});

it('stops a program that prints without end', async () => {
  const endless = runProcess({ command: ['yes'], cwd: '.', env: { PATH: process.env.PATH }, maxOutputBytes: 2 ** 20 });
  await expect(endless).rejects.toMatchObject({ code: 'output-too-large', retryable: false });
});

it('keeps the bytes of output that is not UTF-8', async () => {
  const { run } = await openProject();
  expect(await run(script, { run: String.raw`printf 'Jos\351'` })).toMatchObject({ stdoutBase64: 'Sm9z6Q==' });
  expect(await run(script, { run: 'printf José' })).toEqual({ exitCode: 0, stdout: 'José', stderr: '' });
});
