import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { createHarness } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { startModelServer } from '../support/model-server.js';
import { statuses } from '../support/plans.js';
import { officialMcpServer } from '../support/project.js';
import { historyText, homeText } from '../support/traces.js';

const SECRET = 'dummy/"secret"+b7e1c9d4';
/** Survives JSON and URL encoding, so one search finds every form. */
const MARK = 'b7e1c9d4';
const secret = '${{ secrets.TOKEN }}';
let harness, api, model;

beforeAll(async () => {
  api = await startHttpServer(({ path, headers }) => ({
    status: path.startsWith('/fail') ? 400 : 200,
    headers: { 'x-echo': headers.authorization },
    body: { path, [headers.authorization]: true, padding: 'x'.repeat(5000) },
  }));
  model = await startModelServer(['Noted.']);
  const awkward = fileURLToPath(new URL('../fixtures/mcp/awkward.mjs', import.meta.url));
  const config = {
    secrets: ['TOKEN', 'UNSET'],
    allow: { hosts: [api.host] },
    models: { default: model.entry() },
    connections: { db: { url: 'sqlite:a.db', writable: true } },
    mcpServers: {
      all: { ...officialMcpServer('everything'), env: { GIVEN: '${TOKEN}' } },
      bad: {
        command: process.execPath,
        args: [awkward],
        env: { API_KEY: '${TOKEN}' },
        tools: { '*': { writes: false } },
      },
    },
    telemetry: { logLevel: 'debug' },
  };
  harness = await createHarness({ config, env: { TOKEN: SECRET, WORKER_ONLY: 'worker-only' }, worker: 'subprocess' });
});
afterAll(() => Promise.all([harness.close(), api.close(), model.close()]));

it('keeps a secret that everything echoes out of history, the store, logs and prompts', async () => {
  const get = (path) => ({
    type: 'http',
    inputs: { url: `${api.url}${path}?key=${secret}`, headers: { Authorization: `Bearer ${secret}` } },
  });
  const script = (run) => ({ type: 'script', inputs: { run, env: { KEY: secret } } });
  const sql = (query) => ({ type: 'sql', inputs: { connection: 'db', query, params: [secret] } });
  const succeeding = {
    http: get('/ok'),
    script: script('echo "$KEY"; echo "$KEY" >&2'),
    sql: sql('select ? as value'),
    mcp: { type: 'tool', tool: 'all.echo', inputs: { message: secret } },
    env: { type: 'tool', tool: 'all.get-env' },
    llm: { type: 'llm', inputs: { prompt: 'Sum up ${{ tasks.script.output.stdout }}' } },
  };
  const failing = {
    httpError: get('/fail'),
    scriptError: script('echo "$KEY" >&2; exit 1'),
    sqlError: sql("select json_extract('{}', ?)"),
    mcpError: { type: 'tool', tool: 'bad.leak' },
    mcpCrash: { type: 'tool', tool: 'bad.crash', dependsOn: ['env'] },
  };
  const tasks = Object.entries({ ...succeeding, ...failing }).map(([taskId, task]) => ({ taskId, ...task }));
  const run = await harness.start({ plan: { tasks, retry: { maxAttempts: 1 }, execution: { onFailure: 'continue' } } });
  const status = await run.wait();

  expect(statuses(status)).toEqual(
    Object.fromEntries(tasks.map(({ taskId }) => [taskId, taskId in failing ? 'failed' : 'succeeded'])),
  );
  expect(api.requests[0].headers.authorization).toBe(`Bearer ${SECRET}`);
  for (const { taskId } of tasks) expect(JSON.stringify(await run.task(taskId)), taskId).toContain('[redacted]');
  expect((await run.task('env')).output.text).not.toContain('worker-only');
  const traces = {
    history: await historyText(harness),
    store: await homeText(harness),
    log: harness.workerLog(),
    plan: JSON.stringify(await run.plan()),
    prompts: JSON.stringify(model.requests),
  };
  expect(traces.history).toContain('[redacted]');
  expect(Object.keys(traces).filter((name) => traces[name].includes(MARK))).toEqual([]);
});

it('fails once, by name, on a secret that is not set, and sends nothing', async () => {
  const task = {
    taskId: 'call',
    type: 'http',
    inputs: { url: `${api.url}/never`, headers: { Authorization: '${{ secrets.UNSET }}' } },
  };
  const status = await harness.run({ plan: { tasks: [task] } });
  expect(status).toMatchObject({
    error: { taskId: 'call', code: 'missing-secret', message: expect.stringContaining('UNSET') },
    tasks: [{ attempts: 1 }],
  });
  expect(api.to('/never')).toEqual([]);
});
