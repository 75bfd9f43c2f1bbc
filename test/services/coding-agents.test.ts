// The real programs, which `.ci/run` installs, on a scripted model.
import { describe, expect, it, onTestFinished } from 'vitest';
import { type AgentScript, MODELS, startCodingAgents } from '../support/coding-agents.js';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { GIT_ENV, initRepository, PHASE, planFiles, replyPlan, replyTask, ROADMAP } from '../support/phases.js';
import { until } from '../support/until.js';

async function project(preset: keyof typeof MODELS, script: AgentScript, files = {}, settings = {}) {
  const model = await startCodingAgents(script);
  const harness = await createHarness({
    env: { ...model.env, ...GIT_ENV },
    config: { agents: { developer: model.entry(preset, { model: MODELS[preset], ...settings }) } },
    files,
  });
  onTestFinished(async () => {
    await Promise.all([harness.close(), model.close()]);
  });
  const ask = (task = {}, budgetUsd = 5) =>
    harness.start({
      plan: {
        constraints: { budgetUsd },
        tasks: [{ taskId: 'work', type: 'agent', agent: 'developer', inputs: { goal: 'Work.' }, ...task }],
      },
    });
  return { ...harness, requests: model.requests, ask };
}

// For one request of 10,000 tokens in and 1,000 out.
describe.each([
  ['claude', 0.045],
  ['codex', 0.0225],
  ['pi', 0.045],
] as const)('%s', (preset, requestUsd) => {
  it('runs the tests, repairs its work, is shown as it works, and is charged what it reports', async () => {
    const script: AgentScript = (prompt, results) => {
      if (results.length > 0) return { say: 'Done.\nIssue: numbers are not handled.' };
      const method = prompt.includes('not loud') ? 'toUpperCase' : 'trim';
      return { run: `echo 'exports.shout = (text) => text.${method}();' > shout.js; npm test` };
    };
    const { dir, env, read, requests } = await project(preset, script, {
      ...planFiles({ '02-01': { tasks: [{ files: ['shout.js'], verify: 'npm test' }] } }, '.planning/'),
      'package.json': JSON.stringify({ scripts: { test: 'node test.js' } }),
      'test.js': `require('assert').ok(require('./shout.js').shout('a') === 'A', 'not loud'); console.log(6 * 7)`,
    });
    await initRepository(dir);
    const { exitCode, json, stderr } = await invoke(['phase', 'run', '2', '--json'], { cwd: dir, env });
    expect([exitCode, json.error, json.unseenSpend]).toEqual([0, undefined, undefined]);
    expect(json.spentUsd).toBeCloseTo(4 * requestUsd, 6);
    expect(requests.at(-1).results[0]).toContain('42');
    expect(stderr).toMatch(/02-01\/T1 \| .*npm test/);
    expect(await read(`.planning/${PHASE}/SUMMARY-02-01.md`)).toMatch(/Known Issues\n\n.*numbers are not handled/);
  });

  it('plans a phase, from code that it reads and cannot change', async () => {
    const plans = JSON.stringify({ plans: [replyPlan('1', [replyTask('db.js')])] });
    const moves = [
      { read: 'db.js' },
      { run: 'echo spoilt > db.js' },
      { say: `Here they are:\n\`\`\`json\n${plans}\n\`\`\`` },
    ];
    const { dir, env, read, requests } = await project(
      preset,
      (_, results) => moves[results.length],
      {
        '.planning/ROADMAP.md': ROADMAP,
        'db.js': 'const pool = 7;',
      },
      { planner: true },
    );
    const { exitCode, json } = await invoke(['phase', 'plan', '2', '--yes', '--json'], { cwd: dir, env });
    expect([exitCode, json.error, json.diagnostics]).toEqual([0, undefined, []]);
    expect(json.spentUsd).toBeCloseTo(3 * requestUsd, 6);
    expect([requests[1].results[0], await read('db.js')]).toEqual([
      expect.stringContaining('pool = 7'),
      'const pool = 7;',
    ]);
    expect(await read(`.planning/${PHASE}/02-01-PLAN.md`)).toContain('db.js keeps notes');
  });

  it('waits out a usage limit until the stated time', async () => {
    const resetsAt = Math.floor(Date.now() / 1000) + 3600;
    const error = {
      type: 'usage_limit_reached',
      message: 'Usage limit reached. Resets in 1 hour',
      resets_at: resetsAt,
    };
    const { ask, requests } = await project(preset, () => ({ status: 429, body: { type: 'error', error } }));
    const run = await ask();
    await until(async () => (await run.status()).waiting.length > 0);
    const { waiting, spentUsd } = await run.status();
    expect([waiting[0].reason, requests.length, spentUsd]).toEqual(['retry-at', 1, 0]);
    expect(Math.abs(Date.parse(waiting[0].until) / 1000 - resetsAt)).toBeLessThan(300);
    await run.cancel();
  });

  it('puts the real error first, and does not try a bad key again', async () => {
    const error = { type: 'authentication_error', message: 'invalid x-api-key' };
    const { ask } = await project(preset, () => ({ status: 401, body: { type: 'error', error } }));
    const status = await (await ask({ idempotent: true })).wait();
    expect(status).toMatchObject({ state: 'failed', error: { code: 'agent-failed' }, tasks: [{ attempts: 1 }] });
    expect(status.error.message).toMatch(/^The agent "developer" failed: .{0,90}invalid (x-)?api.key/i);
  });
});

it.each(['claude', 'pi'] as const)(
  '%s stops within a turn of the budget, and goes on when it is raised',
  async (preset) => {
    let isRaised = false;
    // The fourth turn is never answered, so an agent that is not stopped waits for ever.
    const beforeRaise = (results) => (results.length < 3 ? { run: 'true' } : new Promise(() => {}));
    const { ask } = await project(preset, (_, results) => (isRaised ? { say: 'Done.' } : beforeRaise(results)));
    const run = await ask({ idempotent: true }, 0.1);
    const stopped = await run.wait();
    expect(stopped.waiting).toMatchObject([{ reason: 'budget' }]);
    expect(stopped.spentUsd).toBeCloseTo(0.135, 6);
    isRaised = true;
    await run.budget(1);
    await run.outputs();
    expect((await run.status()).spentUsd).toBeCloseTo(0.18, 6);
  },
);

it('says that spend cannot be seen when the model of codex has no price', async () => {
  const { ask } = await project('codex', () => ({ say: 'Done.' }), {}, { model: undefined });
  expect(await (await ask()).wait()).toMatchObject({ state: 'succeeded', spentUsd: 0, unseenSpend: ['developer'] });
});
