// From an interview to a verified branch of minimist, with the real claude as planner, judge and developer.
import { cp } from 'node:fs/promises';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { cleanEnv } from '../support/cli.js';
import { startCodingAgents } from '../support/coding-agents.js';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { CHOICE, minimistScript, REQUEST } from '../support/minimist-script.js';
import { GIT_ENV, initRepository } from '../support/phases.js';

const CHECK = "npx --no tape 'test/*.js'";

it('carries a choice from the interview to a verified branch, and repairs what broke the old tests', async () => {
  const model = await startCodingAgents(minimistScript);
  const developer = model.entry('claude', { planner: true, costUsd: 0.5 });
  const { dir, env, path, read, client, close } = await createHarness({
    env: { ...model.env, ...GIT_ENV },
    config: { agents: { developer }, phases: { check: CHECK }, sandbox: true },
    files: { '.gitignore': 'node_modules\n', 'package.json': '{}' },
  });
  onTestFinished(async () => {
    await Promise.all([close(), model.close()]);
  });
  const there = { cwd: dir, env: cleanEnv(), extendEnv: false };
  const quietly = ['--prefix', dir, '--no-save', '--ignore-scripts', '--no-audit', '--no-fund'];
  await execa('npm', ['install', ...quietly, 'minimist@1.2.8', 'tape@5.9.0'], there);
  await cp(path('node_modules/minimist'), dir, { recursive: true });
  const git = await initRepository(dir);
  const planwright = (...args: string[]) => invoke([...args, '--json'], { cwd: dir, env });

  const interview = await client.startInterview({ request: REQUEST });
  const asked: string[] = [];
  for (let turn = await interview.turn(); turn.state !== 'finished';) {
    asked.push(...turn.questions.map(({ text }) => text));
    expect(asked.length, turn.message).toBeLessThan(20);
    turn = await interview.answer(turn.title === 'Requirements' ? CHOICE : 'yes', { turn: turn.turn });
  }
  expect(asked).not.toContain('Which test runner?');
  await planwright('interview', '--resume', interview.id, '--save-context');
  await planwright('roadmap', '--yes');
  const { exitCode, json } = await planwright('phase', 'auto', '1', '--branch', 'required', '--yes');

  expect([exitCode, json.error, json.outputs.status]).toEqual([0, undefined, 'passed']);
  const briefs = model.requests
    .map(({ prompt }) => prompt)
    .filter((prompt) => prompt.includes('git worktree of your own'));
  const documents = await Promise.all(
    ['CONTEXT.md', 'ROADMAP.md', 'phases/01-required-options/01-01-PLAN.md'].map((file) => read(`.planning/${file}`)),
  );
  for (const text of [...documents, ...briefs]) expect(text).toContain(CHOICE);
  expect(briefs.at(-1)).toContain("Cannot read properties of undefined (reading 'filter')");
  expect((await git('log', '--reverse', '--format=%s', 'main..required')).match(/^\w+/gm)).toEqual([
    'test',
    'feat',
    'fix',
    'docs',
    'docs',
  ]);
  expect(await read(json.outputs.pullRequest.file)).toMatch(/took 1 repair[^]*README does not describe the option/);
  expect(await git('status', '--porcelain')).toBe('?? .planning/');
  await git('restore', '--source=required', 'index.js', 'test');
  expect((await execa(CHECK, { ...there, shell: true })).stdout).toContain('# pass  156');
});
