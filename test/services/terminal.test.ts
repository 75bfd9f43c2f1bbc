// `script`, from util-linux, gives the command a real terminal.
import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { shellWord } from '../../src/views/style.js';
import { cliPath } from '../support/cli.js';
import { createHarness } from '../support/harness.js';
import { until } from '../support/until.js';

const [DOWN, ENTER, CTRL_C] = ['\u001b[B', '\r', '\u0003'];

const harness = await createHarness({
  files: {
    'gates.yaml': `tasks:
  - { taskId: check, type: approval, inputs: { prompt: Ship it?, data: { version: 2 } } }
  - { taskId: where, type: decision, dependsOn: [check], inputs: { question: Where to?, options: [staging, production] } }
outputs: { choice: "\${{ tasks.where.output.choice }}" }
`,
  },
});
afterAll(() => harness.close());

function onTerminal(...args: string[]) {
  const command = `stty cols 120 rows 40; exec ${[process.execPath, cliPath(), ...args].map(shellWord).join(' ')}`;
  const env = { ...harness.env, TERM: 'xterm', SHELL: '/bin/sh' };
  const child = execa('script', ['-qec', command, '/dev/null'], {
    cwd: harness.dir,
    env,
    extendEnv: false,
    reject: false,
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let raw = '';
  child.stdout.on('data', (chunk) => (raw += chunk));
  const screen = () => stripVTControlCharacters(raw);
  return {
    screen,
    sees: (text: string) => until(() => screen().includes(text)),
    type: (keys: string) => child.stdin.write(keys),
    exitCode: async () => (await child).exitCode,
  };
}

test('run asks at each gate, showing its data', async () => {
  const terminal = onTerminal('run', 'gates.yaml', '--id', 'asked');
  await terminal.sees('Decide later');
  expect(terminal.screen()).toMatch(/Ship it\?[^]*"version": 2/);
  terminal.type(DOWN + ENTER);
  await terminal.sees('Which one?');
  terminal.type(DOWN + DOWN + ENTER);
  expect(await terminal.exitCode()).toBe(0);
  expect(await harness.client.run('asked').outputs()).toEqual({ choice: 'production' });
});

test('a question goes away when someone else answers it, and a bare Enter decides nothing', async () => {
  const terminal = onTerminal('run', 'gates.yaml', '--id', 'shared');
  await terminal.sees('Decide later');
  await harness.client.run('shared').approve('check');
  await terminal.sees('Which one?');
  terminal.type(ENTER);
  expect(await terminal.exitCode()).toBe(3);
  expect((await harness.client.run('shared').status()).waiting).toMatchObject([{ taskId: 'where' }]);
});

test('Ctrl-C at a question detaches and leaves the gate open', async () => {
  const terminal = onTerminal('run', 'gates.yaml', '--id', 'left');
  await terminal.sees('Decide later');
  terminal.type(CTRL_C);
  expect(await terminal.exitCode()).toBe(3);
  expect(terminal.screen()).toContain('planwright status left --watch');
  expect((await harness.client.run('left').status()).state).toBe('waiting');
});
