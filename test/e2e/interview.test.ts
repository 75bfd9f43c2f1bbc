import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { readContext } from '../../src/phases/context.js';
import { createHarness, type Harness } from '../support/harness.js';
import { BY_HAND, DRAFTS, PROJECT, REQUEST, subjectOf, usualReply } from '../support/interview.js';
import { invoke } from '../support/invoke.js';
import { type Reply, type Seen, startModelServer } from '../support/model-server.js';
import { until } from '../support/until.js';

const SECRET = 'sk-interview-0123456789';
const EVERYTHING = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js');

let special: (subject: string, seen: Seen) => Reply | undefined = () => undefined;
const model = await startModelServer((seen) => special(subjectOf(seen), seen) ?? usualReply(seen));
afterAll(() => model.close());

async function agreeUntil(interview, wanted: (status) => boolean) {
  let status = await interview.turn();
  while (!wanted(status))
    expect((status = await interview.answer('yes', { turn: status.turn })).verdict).toBe('accepted');
  return status;
}

describe('with a model', () => {
  let harness: Harness;
  const cli = (...args: string[]) => invoke(args, { cwd: harness.dir, env: harness.env });
  const start = (script: typeof special, request = {}) => {
    [special, model.requests.length] = [script, 0];
    return harness.client.startInterview({ request: REQUEST, ...request });
  };

  beforeAll(async () => {
    harness = await createHarness({
      files: {
        ...PROJECT,
        'src/settings.ts': `export const loginKey = '${SECRET}';\n`,
        '.env': 'LOGIN=unlisted-password\n',
      },
      env: { LOGIN_KEY: SECRET },
      config: {
        models: { default: model.entry() },
        secrets: ['LOGIN_KEY'],
        agents: { developer: { command: ['sh', '-c', 'cat >> done.txt; echo done'] } },
        mcpServers: { docs: { command: process.execPath, args: [EVERYTHING] } },
      },
    });
  });
  afterAll(() => harness.close());

  it('goes from a request to todos that run, and changes nothing in the project on the way', async () => {
    const projectFiles = async () =>
      (await readdir(harness.dir, { recursive: true })).filter((path) => !path.startsWith('.planwright'));
    const before = await projectFiles();
    const interview = await start(() => undefined, { request: `${REQUEST}, whose key is ${SECRET}` });
    expect(await interview.turn()).toMatchObject({ mode: 'model', message: expect.stringContaining('src/login.ts:1') });
    await agreeUntil(interview, ({ phase }) => phase === 3);
    await interview.answer('/park SSO');
    await interview.answer(`1. by the hash of ${SECRET} and the account 2. b`);
    const { outcome, spentUsd } = await agreeUntil(interview, ({ state }) => state === 'finished');

    expect(await projectFiles()).toEqual(before);
    expect(await readFile(outcome.files.plan, 'utf8')).toContain('## Constraints\n- Stored where? PostgreSQL');
    expect(await readFile(outcome.files.todos[1], 'utf8')).toContain('src/login.ts:1-3');
    expect(spentUsd).toBeGreaterThan(0);
    const history = (await interview.handle.fetchHistory()).events.map((event) =>
      JSON.stringify(event, (_, value) => (value?.data?.byteLength ? Buffer.from(value.data).toString() : value)),
    );
    const seen = [...model.requests.map(({ text }) => text), ...history].join();
    expect(seen).toContain('loginKey');
    for (const secret of [SECRET, 'unlisted-password']) expect(seen).not.toContain(secret);

    const saved = await cli('interview', '--resume', interview.id, '--out', 'plans', '--save-context', '--json');
    expect(await harness.read('plans/todos.plan.yaml')).toContain(harness.path('plans/plan.md'));
    const { decisions, deferred } = readContext(await harness.read('.planning/CONTEXT.md'));
    expect(decisions.map(({ text }) => text).join()).toMatch(/by the hash of .* and the account.*PostgreSQL/);
    expect(deferred.map(({ text }) => text).join()).toContain('SSO');
    expect((await cli('run', saved.json.outcome.files.runnable, '--json')).json).toMatchObject({ state: 'succeeded' });
    expect(await harness.read('done.txt')).toMatch(/Task 1: Write the limiter.*\$\{\{ hits \}\}.*Task 2: Call it/s);
  });

  it('takes the quick path, and has the model mend criteria that fail the splitting test', async () => {
    const compound = { json: { ...DRAFTS.criteria, edge: ['It counts and refuses'] } };
    const interview = await start(
      (subject, { text }) => (subject === 'criteria' && !text.includes('joins things') ? compound : undefined),
      { quick: true, notes: 'A Fastify app.' },
    );
    expect(await interview.turn()).toMatchObject({
      phase: 9,
      message: expect.stringContaining(DRAFTS.criteria.edge[0]),
    });
    expect(model.requests.map(subjectOf)).toEqual(['intent', 'criteria', 'criteria', 'todos']);
    expect(model.requests[0].text).toContain('A Fastify app.');
    await interview.answer('yes');
    expect((await interview.plan()).tasks).toMatchObject([{ agent: 'developer' }, { dependsOn: ['todo-1'] }]);
  });

  it('drafts again after a correction, and applies a duplicate answer once', async () => {
    const corrected = { json: { ...DRAFTS.intent, explicit: ['Limit admin logins'] } };
    const interview = await start((subject, { text }) =>
      subject === 'intent' && text.includes('Only for admins') ? corrected : undefined,
    );
    await interview.answer('yes');
    expect(await interview.answer('Only for admins')).toMatchObject({
      phase: 2,
      turn: 3,
      message: expect.stringContaining('Limit admin logins'),
    });

    for (const answerId of ['once', 'once']) await interview.handle.signal('answer', { text: 'yes', answerId });
    expect(await interview.turn()).toMatchObject({ phase: 3, turn: 4 });
    const late = await cli('interview', '--resume', interview.id, '--turn', '3', '--answer', 'yes', '--json');
    expect(late).toMatchObject({ exitCode: 1, json: { verdict: 'stale', phase: 3, turn: 4 } });
  });

  it('sends the scout and the researcher after facts, and never after a preference', async () => {
    const called = ({ body }: Seen) => body.messages.some(({ role }) => role === 'tool');
    const interview = await start((subject, seen) => {
      if (subject === 'facts') {
        const facts = ['Would you prefer a 429?', 'What does login call?'].map((question) => ({
          from: 'scout',
          question,
        }));
        return { json: { facts: [...facts, { from: 'researcher', question: 'Which status fits?' }] } };
      }
      if (subject === 'scout')
        return called(seen)
          ? { text: 'It calls check: src/login.ts:2.' }
          : { toolCalls: [{ name: 'read_file', input: { path: '.env' } }] };
      const echo = seen.tools.find((name) => name.includes('echo'));
      return (
        echo &&
        (called(seen) ? { text: 'Status 429 fits.' } : { toolCalls: [{ name: echo, input: { message: '429' } }] })
      );
    });
    const { message } = await agreeUntil(interview, ({ phase }) => phase === 3);
    expect(message).toMatch(/The scout.*src\/login\.ts:2.*The researcher.*Status 429 fits/s);
    const prompts = model.requests.map(({ text }) => text).join();
    expect(prompts).toContain('Echo: 429');
    expect(prompts).not.toMatch(/Would you prefer|unlisted-password/);
  });

  it('tries an assumption in a copy of the project, which has no credentials and is then removed', async () => {
    const script = 'grep -c check src/login.ts; test ! -e .env; echo "key=$LOGIN_KEY."; rm -r src; pwd; exit 3';
    const interview = await start((subject) => (subject === 'script' ? { json: { script } } : undefined));
    expect((await interview.answer('/try Login calls check')).message).toContain(script);
    const { message, phase } = await interview.answer('yes');
    const [, folder] = /failed with code 3, and printed:\s+1\s+key=\.\s+(\S+)/.exec(message);
    expect([phase, existsSync(folder), await harness.read('src/login.ts')]).toEqual([
      1,
      false,
      PROJECT['src/login.ts'],
    ]);
  });

  it('keeps its question through a flood of bad answers that makes it continue as new', async () => {
    const interview = await start(() => undefined);
    const { turn, message } = await interview.answer('yes');
    const { runId } = await interview.handle.describe();
    for (let sent = 0; sent < 3; sent++) await interview.handle.signal('answer', 'x'.repeat(1_500_000));
    // The server suggests it only when it starts a workflow task, which can be before it has counted the last signals.
    await until(async () => {
      await interview.handle.signal('answer', ['bad']);
      return (await interview.handle.describe()).runId !== runId;
    });
    expect(await interview.turn()).toMatchObject({ turn, message });
    expect(await interview.answer('yes')).toMatchObject({ verdict: 'accepted', phase: 3 });
  });

  it('stops before a call that the budget cannot cover, and goes on when it is raised', async () => {
    const interview = await start(() => undefined, { budgetUsd: 0.001 });
    expect(await interview.answer('yes')).toMatchObject({ spentUsd: 0, message: expect.stringContaining('/budget') });
    expect(model.requests).toEqual([]);
    expect((await interview.answer('/budget 1')).message).toContain('Limit logins');
    await interview.cancel();
    await until(async () => (await interview.handle.describe()).status.name === 'CANCELLED');
    await expect(interview.turn()).rejects.toThrow('was cancelled');
  });
});

it('keeps its place when the worker is killed, and with no model gives todos for a person', async () => {
  const harness = await createHarness({ files: PROJECT, worker: 'subprocess' });
  try {
    const cli = (...args: string[]) => invoke(['interview', ...args, '--json'], { cwd: harness.dir, env: harness.env });
    expect(await cli(REQUEST, '--id', 'limit')).toMatchObject({
      exitCode: 3,
      json: { mode: 'questionnaire', turn: 1 },
    });
    const interview = harness.client.interview('limit');
    for (const text of BY_HAND.slice(0, 8)) await interview.answer(text);
    const { json: before } = await cli('--resume', 'limit');

    await harness.killWorker();
    await interview.handle.signal('answer', ['not', 'an', 'answer']);
    await harness.startWorker();
    expect((await cli('--resume')).json).toEqual({
      ...before,
      answers: [...before.answers, expect.objectContaining({ verdict: 'unclear' })],
    });

    for (const text of BY_HAND.slice(8, -1))
      expect(await interview.answer(text)).toMatchObject({ verdict: 'accepted' });
    expect(await cli('--resume', 'limit', '--answer', 'yes')).toMatchObject({
      exitCode: 0,
      json: { state: 'finished' },
    });
    expect(await interview.answer('yes')).toMatchObject({ verdict: 'not-open' });
    expect(await harness.run({ plan: await interview.plan() })).toMatchObject({
      waiting: [{ taskId: 'todo-1', reason: 'approval' }],
    });
  } finally {
    await harness.close();
  }
});
