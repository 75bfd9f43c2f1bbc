import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, expect, test } from 'vitest';
import { createProgram } from '../../cli/program.js';
import { writeAtomically } from '../../src/adapters/files.js';
import { cliPath } from '../support/cli.js';
import { createHarness } from '../support/harness.js';
import { planFiles, ROADMAP } from '../support/phases.js';
import { until } from '../support/until.js';

const PLAN = `tasks:
  - { taskId: draft, type: tool, tool: echo, inputs: { text: hello }, estimate: { duration: 2s } }
  - { taskId: review, type: approval, inputs: { data: "\${{ tasks.draft.output.text }}" } }
outputs: { by: "\${{ tasks.review.output.by }}" }
`;
const example = (path: string) => fileURLToPath(new URL(`../../examples/${path}`, import.meta.url));

const harness = await createHarness({
  planners: [
    {
      name: 'given',
      create: ({ options }) => ({
        plan: { tasks: [{ taskId: 'a', type: 'tool', tool: 'echo', inputs: options }] },
        writtenBy: 'a model',
      }),
    },
  ],
  files: { 'gated.yaml': PLAN, 'trusting.yaml': 'mcp: { answerGates: true }' },
});

async function assistant(...flags: string[]) {
  const client = new Client({ name: 'test', version: '1' });
  const env = harness.env as Record<string, string>;
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [cliPath(), 'mcp', ...flags], cwd: harness.dir, env }),
  );
  return {
    close: () => client.close(),
    tools: async () => (await client.listTools()).tools.map((tool) => tool.name),
    async refusal(name: string, args = {}) {
      const { content, isError } = await client.callTool({ name, arguments: args });
      return isError ? JSON.stringify(content) : 'It was allowed.';
    },
    async call(name: string, args = {}): Promise<any> {
      const patience = /^(run|phase_(revise|verify|complete))$/.test(name) && { waitSeconds: 240 };
      const call = { name, arguments: { ...patience, ...args } };
      const { structuredContent, isError } = await client.callTool(call, { timeout: 280_000 });
      return { ...(structuredContent as object), isError };
    },
  };
}

const [careful, trusted] = await Promise.all([assistant(), assistant('--config', 'trusting.yaml')]);
afterAll(async () => {
  await Promise.all([careful.close(), trusted.close()]);
  await harness.close();
});

test('an assistant validates, estimates and plans', async () => {
  expect(await careful.call('validate', { plan: PLAN.replace('echo', 'ecko') })).toMatchObject({
    ok: false,
    diagnostics: [{ code: 'unknown-tool', line: 2 }],
  });
  expect((await careful.call('catalog')).tools).toHaveProperty('echo');
  expect((await careful.call('estimate', { file: 'gated.yaml' })).seconds.expected).toBeGreaterThanOrEqual(2);
  expect((await careful.call('plan', { file: 'gated.yaml' })).tasks[1].dependsOn).toEqual(['draft']);
  expect(await careful.call('plan')).toMatchObject({ isError: true, error: { code: 'usage' } });
  expect(await careful.call('validate', { flie: 'gated.yaml' })).toMatchObject({ isError: true });
});

test('it runs and inspects, but answers a gate only when the configuration allows', async () => {
  expect(await careful.call('run', { file: 'gated.yaml', id: 'assisted' })).toMatchObject({
    state: 'waiting',
    answerWith: [expect.stringContaining('planwright approve assisted review'), expect.any(String)],
  });
  expect(await careful.call('show', { run: 'assisted', task: 'draft' })).toMatchObject({ output: { text: 'hello' } });
  const offered = await careful.tools();
  expect((await trusted.tools()).filter((name) => !offered.includes(name))).toEqual([
    'approve',
    'reject',
    'resolve',
    'budget',
    'replan',
    'triggers_apply',
  ]);
  await expect(careful.call('approve', { run: 'assisted', task: 'review' })).rejects.toThrow(/not found/);

  expect(await trusted.call('approve', { run: 'assisted', task: 'review' })).toMatchObject({ verdict: 'accepted' });
  expect(await careful.call('status', { run: 'assisted', waitSeconds: 240 })).toMatchObject({
    state: 'succeeded',
    outputs: { by: 'assistant' },
  });
});

test('it pauses, replans with a plan and constraints, resumes, and compares the versions', async () => {
  const run = 'assisted-revision';
  await careful.call('run', { file: 'gated.yaml', id: run });
  expect(await careful.call('run', { plan: { tasks: [] }, id: run })).toMatchObject({
    error: { code: 'different-request' },
  });
  expect(await careful.call('pause', { run })).toMatchObject({ verdict: 'accepted' });
  expect(await careful.call('result', { run })).toMatchObject({ isError: true, error: { code: 'not-ended' } });
  expect(await careful.call('resume', { run })).toMatchObject({ verdict: 'accepted' });
  const plan = PLAN.replace('outputs:', '  - { taskId: extra, type: tool, tool: echo }\noutputs:');
  const revision = { run, reason: 'One more', plan, constraints: { security: ['no-scripts'] } };
  expect(await trusted.call('replan', revision)).toMatchObject({ verdict: 'accepted' });
  await until(async () => (await careful.call('status', { run })).version === 2);
  expect(await careful.call('diff', { run })).toMatchObject({ added: ['extra'] });
  expect((await careful.call('show', { run, task: 'plan' })).constraints.security).toEqual(['no-scripts']);
  expect((await careful.call('graph', { run })).text).toContain('extra');
  expect((await careful.call('list')).runs).toEqual(expect.any(Array));
});

test("options reach the strategy, and no field lets it give a person's answer", async () => {
  const request = { goal: 'Echo', strategy: 'given', options: { text: 'passed on' } };
  expect((await careful.call('plan', request)).tasks[0].inputs).toEqual({ text: 'passed on' });
  for (const [tool, args, field] of [
    ['run', { ...request, acceptPlan: true }, 'acceptPlan'],
    ['run', { ...request, options: { confirm: 'me' } }, 'options.confirm'],
    ['retry', { run: 'assisted', budgetUsd: 100 }, 'budgetUsd'],
    ['retry', { run: 'assisted', file: 'gated.yaml' }, 'file'],
    ['resume', { run: 'assisted', by: 'finance' }, 'by'],
  ] as const) {
    expect(await careful.refusal(tool, args)).toContain(field);
  }
  expect(await trusted.call('run', { ...request, acceptPlan: true })).toMatchObject({ state: 'succeeded' });
});

test('it reads the inbox and the record, and watches from a cursor', async () => {
  const run = 'assisted-record';
  await careful.call('run', { file: 'gated.yaml', id: run });
  expect(await careful.call('inbox', { run })).toMatchObject({ items: [{ runId: run, taskId: 'review' }], total: 1 });
  const { events, after } = await careful.call('watch', { run });
  expect(events.map(({ type }) => type)).toEqual(['planned', 'gate-opened']);
  expect(await careful.call('watch', { run, after, waitSeconds: 0 })).toMatchObject({ events: [], after });
  const next = careful.call('watch', { run, after, waitSeconds: 90 });
  await trusted.call('approve', { run, task: 'review' });
  const approval = { seq: after + 1, type: 'approved', actor: { name: 'assistant', verified: false } };
  expect((await next).events[0]).toMatchObject(approval);
  expect((await careful.call('audit', { run, after, limit: 1 })).events).toMatchObject([approval]);
});

test('it has every phase operation, and leaves to a person what accepts unchecked work', async () => {
  const verbs = createProgram().commands.find((command) => command.name() === 'phase').commands;
  expect(await careful.tools()).toEqual(
    expect.arrayContaining(['roadmap', ...verbs.map((it) => `phase_${it.name()}`)]),
  );
  const files = { 'ROADMAP.md': ROADMAP, ...planFiles({ '02-01': {}, '02-02': { dependsOn: ['02-01'] } }) };
  for (const [path, text] of Object.entries(files)) await writeAtomically(harness.path(`.planning/${path}`), text);
  expect(await careful.call('phase_revise', { phase: '2' })).toMatchObject({
    state: 'succeeded',
    outputs: { notes: ['Moved 02-02 to wave 2.'] },
  });
  expect(await careful.call('phase_verify', { phase: '7' })).toMatchObject({ error: { code: 'unknown-phase' } });
  expect(await careful.call('run', { goal: 'Verify phase 3', strategy: 'phase-verify' })).toMatchObject({
    error: { message: 'Phase 03 has no plan.' },
  });
  expect(await careful.refusal('phase_verify', { phase: '2', confirm: 'me' })).toContain('confirm');
  expect(await careful.refusal('phase_complete', { phase: '2', force: true })).toContain('force');
  expect((await trusted.call('phase_complete', { phase: '2', force: true })).outputs.next).toBe('03');
});

test('it checks phases, routes a query and holds an interview', async () => {
  expect(await careful.call('phase_check', { dir: example('phase/.planning') })).toMatchObject({
    ok: true,
    plans: expect.any(Array),
  });
  const routed = await careful.call('route', {
    query: 'Should I use Postgres or MongoDB?',
    intents: example('routing/team.intents.yaml'),
  });
  expect(routed.routing_plan.steps).not.toEqual([]);
  expect(routed.plan.tasks).not.toEqual([]);
  const first = await careful.call('interview_start', { request: 'Add a dark mode' });
  const second = await careful.call('interview_answer', { id: first.id, turn: first.turn, answer: 'yes' });
  expect(second).toMatchObject({ verdict: 'accepted', turn: first.turn + 1 });
});
