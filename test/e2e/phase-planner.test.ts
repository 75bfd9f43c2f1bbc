import { existsSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { createHarness, type HarnessOptions } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { invoke } from '../support/invoke.js';
import { startModelServer } from '../support/model-server.js';
import { PHASE, replyPlan, replyTask, ROADMAP } from '../support/phases.js';

const PLANS = { plans: [replyPlan('1', [replyTask('db.js')])] };

async function project(config: HarnessOptions['config'], files = {}) {
  const code = { 'AGENTS.md': 'Never use an ORM.', 'db.js': 'const pool = 7;\n', '.env': 'KEY=private\n' };
  const harness = await createHarness({ config, files: { '.planning/ROADMAP.md': ROADMAP, ...code, ...files } });
  onTestFinished(harness.close);
  const planwright = (...args: string[]) => invoke([...args, '--json'], { cwd: harness.dir, env: harness.env });
  return { ...harness, planwright };
}

it('researches and plans within the budget, pays for each call once, and keeps the research after a rejection', async () => {
  const docs = await startHttpServer((_, earlier) => ({ body: `Close pools. Visitor ${earlier}.` }));
  const calls = [
    { name: 'read_page', input: { url: docs.url } },
    { name: 'search_files', input: { text: 'pool' } },
  ];
  const model = await startModelServer(({ text, body }) => {
    const usage = { input: 1000, output: 2000 };
    if (!body.messages.some(({ role }) => role === 'tool')) return { toolCalls: calls, usage };
    return text.includes('You research one question') ? { text: 'Close db.js:1.', usage } : { json: PLANS, usage };
  });
  onTestFinished(() => docs.close());
  onTestFinished(() => model.close());
  const { planwright, client, read } = await project({
    models: { default: model.entry({ price: { input: 1, output: 100 } }) },
    allow: { hosts: [docs.host] },
  });
  const { json } = await planwright('phase', 'plan', '2', '--discovery', '2');
  expect([json.waiting[0].reason, model.requests.length]).toEqual(['review', 4]);
  expect(json.spentUsd).toBeCloseTo(4 * 0.201, 6);
  expect(model.requests[3].text).toMatch(/Never use an ORM.*Close db.js:1.*const pool = 7/s);

  const run = client.run(json.id);
  await run.reject('plan', { gate: json.waiting[0].gate, comment: 'Smaller.' });
  await run.approve('plan', { gate: (await run.wait()).waiting[0].gate });
  await run.outputs();
  expect(model.requests.length).toBe(6);
  expect(await read(`.planning/${PHASE}/RESEARCH.md`)).toContain(docs.url);
});

it('lets a command plan, in a copy that it cannot spoil, unless programs are ruled out', async () => {
  const script = 'grep -q "Never use an ORM" && grep -q pool db.js && test ! -e .env && rm db.js && cat reply.json';
  const { planwright, run, path, read } = await project(
    { agents: { architect: { command: ['sh', '-c', script], planner: true, costUsd: 0.25 } } },
    { 'reply.json': JSON.stringify(PLANS) },
  );
  const barred = await run({ goal: 'Plan phase 2', strategy: 'phase-plan', constraints: { security: ['no-scripts'] } });
  expect(barred.error.code).toBe('model-not-allowed');
  expect(await planwright('phase', 'plan', '2', '--yes')).toMatchObject({
    exitCode: 0,
    json: { spentUsd: 0.25, diagnostics: [{ code: 'unseen-spend' }] },
  });
  expect([existsSync(path(`.planning/${PHASE}/02-01-PLAN.md`)), await read('db.js')]).toEqual([
    true,
    'const pool = 7;\n',
  ]);
});
