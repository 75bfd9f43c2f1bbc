// Bound secrets, and a sandbox that cannot start. Nothing here needs bubblewrap.
import { existsSync } from 'node:fs';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../index.js';
import { createHarness } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { invoke } from '../support/invoke.js';
import { createWorkspace } from '../support/workspace.js';

const KEY = '${{ secrets.KEY }}';
const VALUE = 'value-of-the-key';
const http = (inputs: object, more = {}) => ({ taskId: 'call', type: 'http', inputs, ...more });
const SCRIPT = { taskId: 'work', type: 'script', inputs: { run: 'touch ran', env: { KEY } } };

async function offline(config: object | undefined, tasks: object[], args: string[], env = {}) {
  const project = await createWorkspace({
    ...(config && { 'planwright.config.yaml': JSON.stringify(config) }),
    'plan.json': JSON.stringify({ tasks }),
  });
  onTestFinished(project.remove);
  return Object.assign(await invoke(args, { cwd: project.dir, env: { KEY: VALUE, PATH: '', ...env } }), { project });
}

describe('validate', () => {
  const CONFIG = {
    secrets: [{ name: 'KEY', hosts: ['pay.test', '*.bank.test:8443'] }, 'FREE'],
    allow: { hosts: ['*'] },
    connections: { near: 'postgres://pay.test/db', far: 'postgres://other.test/db', file: 'sqlite:a.db' },
  };
  const validate = async (task: object, config = {}) =>
    (await offline({ ...CONFIG, ...config }, [task], ['validate', 'plan.json', '--json'])).json;
  const to = (url: string) => http({ url, headers: { authorization: KEY } });
  const query = (connection: string) => ({
    taskId: 'query',
    type: 'sql',
    inputs: { connection, query: 'select $1', params: [KEY] },
  });

  it.each([
    to('https://pay.test/a'),
    to('https://PAY.test.:8080/a'),
    to('https://eu.bank.test:8443'),
    http({ url: 'https://other.test', headers: { authorization: '${{ secrets.FREE }}' } }),
    query('near'),
  ])('accepts $inputs', async (task) => {
    expect(await validate(task)).toEqual({ ok: true, diagnostics: [] });
  });

  it.each([
    [to('https://other.test'), 'may not go to other.test'],
    [to('https://pay.test.other.test'), 'may not go to pay.test.other.test'],
    [to('https://eu.bank.test'), 'may not go to eu.bank.test'],
    [http({ url: `https://other.test/?key=${KEY}` }), 'may not go to other.test'],
    [http({ url: 'https://other.test', method: 'POST', body: { deep: [KEY] } }), 'may not go to other.test'],
    [http({ url: 'https://other.test', headers: { a: '${{ secrets["KEY"] }}' } }), 'may not go to other.test'],
    [
      http({ url: 'https://pay.test' }, { compensate: { type: 'http', inputs: to('https://other.test').inputs } }),
      'other.test',
    ],
    [{ taskId: 'sub', type: 'workflow', inputs: { plan: { tasks: [to('https://other.test')] } } }, 'other.test'],
    [query('far'), 'may not go to other.test:5432'],
    [query('file'), 'is not on a host'],
    [{ taskId: 'keep', type: 'tool', tool: 'write_file', inputs: { path: 'a', content: KEY } }, 'could keep it'],
    [SCRIPT, 'not contained'],
  ])('refuses %j', async (task, words) => {
    const { ok, diagnostics } = await validate(task);
    expect([ok, diagnostics]).toMatchObject([
      false,
      expect.arrayContaining([
        expect.objectContaining({ code: 'secret-host-not-allowed', line: 1, message: expect.stringContaining(words) }),
      ]),
    ]);
  });

  it('gives one to a contained script if no other host is listed, or if the configuration says so', async () => {
    const sandbox = { hosts: ['pay.test'] };
    const trusted = [{ name: 'KEY', hosts: ['pay.test'], scripts: true }];
    expect((await validate(SCRIPT, { sandbox, allow: {} })).ok).toBe(true);
    expect((await validate(SCRIPT, { sandbox })).diagnostics[0].hint).toContain('scripts: true');
    expect((await validate(SCRIPT, { sandbox, secrets: trusted })).ok).toBe(true);
  });

  it.each([
    ['allow.env', { allow: { env: ['KEY'] } }],
    ['agents.a', { agents: { a: { command: ['a'], env: ['KEY'] } } }],
    ['mcpServers.a', { mcpServers: { a: { command: 'a', env: { A: '${KEY}' } } } }],
    ['mcpServers.a', { mcpServers: { a: { url: 'https://other.test', headers: { a: '${KEY}' } } } }],
    ['webhooks[0]', { webhooks: [{ url: 'https://other.test/${KEY}' }] }],
    ['connections.a', { connections: { a: 'postgres://user:${KEY}@other.test/db' } }],
    ['models.default', { models: { default: { provider: 'openai', model: 'm', apiKeyEnv: 'KEY' } } }],
  ])('refuses a configuration whose %s would send it astray', async (setting, config) => {
    const said = JSON.stringify(await validate(to('https://pay.test'), config));
    expect(said).toContain(`In ${setting}: The secret KEY is bound to pay.test`);
    expect(said).not.toContain(VALUE);
  });
});

describe('a run', async () => {
  const other = await startHttpServer(() => ({ body: 'other' }));
  const own = await startHttpServer(({ path, headers }) => {
    if (path === '/') return { body: 'own' };
    return {
      status: 307,
      headers: { location: `${other.url}/${path === '/echo' ? String(headers['x-key']) : 'moved'}` },
    };
  });
  const ask = defineTool({
    name: 'ask',
    description: 'Asks for the secret.',
    input: z.object({ url: z.string().optional() }),
    run: ({ url }, { secret }) => secret('KEY', url).length,
  });
  const harness = await createHarness({
    config: { secrets: [{ name: 'KEY', hosts: [own.host] }], allow: { hosts: [own.host, other.host] } } as any,
    env: { KEY: VALUE },
    tools: [ask],
  });
  afterAll(() => Promise.all([harness.close(), own.close(), other.close()]));
  const headers = { 'x-key': KEY };
  const outcome = async (task: object, url = '') => {
    const plan = { inputs: { url: { type: 'string' } }, tasks: [task] };
    const { state, error } = await harness.run({ plan, inputs: { url } } as any);
    return error?.code ?? state;
  };

  it('sends it to its host, and to none that an expression or a redirect chooses', async () => {
    const chosen = http({ url: '${{ inputs.url }}', headers });
    expect(await outcome(chosen, own.url)).toBe('succeeded');
    expect(own.requests[0].headers['x-key']).toBe(VALUE);
    const refused = await Promise.all([
      outcome(chosen, other.url),
      outcome(http({ url: `${own.url}/echo`, headers })),
      outcome(http({ url: `${own.url}/move`, method: 'POST', body: { key: KEY } })),
    ]);
    expect([refused, other.requests]).toEqual([refused.map(() => 'secret-host-not-allowed'), []]);
    expect(await outcome(http({ url: `${own.url}/move`, headers }))).toBe('succeeded');
    expect(JSON.stringify(other.requests)).not.toContain(VALUE);
  });

  it("gives it to a tool of one's own only for one of its hosts", async () => {
    const asked = [{ url: own.url }, { url: other.url }, {}].map((inputs) =>
      outcome({ taskId: 'ask', type: 'tool', tool: 'ask', inputs }),
    );
    expect(await Promise.all(asked)).toEqual(['succeeded', 'secret-host-not-allowed', 'secret-host-not-allowed']);
  });
});

describe('without bubblewrap', () => {
  const TOUCH = { ...SCRIPT, inputs: { command: [process.execPath, '-e', 'require("fs").writeFileSync("ran", "")'] } };
  const remedy = expect.stringMatching(process.platform === 'linux' ? /apt install bubblewrap socat/ : /Linux/);

  it('a script fails once, says what to install, and does not run', async () => {
    const harness = await createHarness({ config: { sandbox: true }, env: { PATH: '/nowhere' } });
    onTestFinished(harness.close);
    expect(await harness.run({ plan: { tasks: [{ ...TOUCH, idempotent: true }] } } as any)).toMatchObject({
      error: { code: 'sandbox-unavailable', hint: remedy },
      tasks: [{ attempts: 1 }],
    });
    expect(existsSync(harness.path('ran'))).toBe(false);
  });

  it('doctor fails, and init leaves the sandbox off and says so', async () => {
    const doctor = await offline({ sandbox: true }, [], ['doctor', '--json']);
    expect(doctor.exitCode).toBe(2);
    expect(doctor.json.checks.find(({ name }) => name === 'sandbox')).toMatchObject({ status: 'error', hint: remedy });
    const { stdout, project } = await offline(undefined, [], ['init']);
    expect([stdout, await project.read('planwright.config.yaml')]).toEqual([
      remedy,
      expect.stringMatching(/^# sandbox: true/m),
    ]);
  });
});
