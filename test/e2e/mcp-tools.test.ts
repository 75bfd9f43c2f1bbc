import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createHarness } from '../support/harness.js';
import { freePort } from '../support/http-server.js';
import { officialMcpServer } from '../support/project.js';
import { until } from '../support/until.js';

// The official server has no setting for its address.
const LOOPBACK_ONLY = `data:text/javascript,import { Server } from 'node:net'; const { listen } = Server.prototype;
  Server.prototype.listen = function (port, ready) { return listen.call(this, port, '127.0.0.1', ready); };`;

let harness, remote;

beforeAll(async () => {
  const port = await freePort();
  const { command, args } = officialMcpServer('everything', 'streamableHttp');
  remote = execa(command, ['--import', LOOPBACK_ONLY, ...args], {
    env: { PORT: String(port) },
    extendEnv: false,
    reject: false,
  });
  let log = '';
  remote.stderr.on('data', (chunk) => (log += chunk));
  const mcpServers = {
    files: officialMcpServer('filesystem', 'docs'),
    remote: { type: 'http', url: `http://127.0.0.1:${port}/mcp` },
    down: { command: 'false' },
  };
  const files = { '.mcp.json': JSON.stringify({ mcpServers }), 'docs/a.txt': 'Hello', 'private.txt': 'Private' };
  await until(() => log.includes('listening'));
  harness = await createHarness({ config: { mcpServers: '.mcp.json' }, files });
});
afterAll(async () => {
  await harness?.close();
  remote.kill('SIGKILL');
  await remote;
});

const call = (taskId, tool, inputs = {}, more = {}) => ({ taskId, type: 'tool', tool, inputs, ...more });
const run = (tasks, more = {}) => harness.run({ plan: { tasks, ...more } });

describe.concurrent('the official MCP servers', () => {
  it('serve one plan over stdio and streamable HTTP, while a third server is down', async () => {
    const tasks = [
      call('read', 'files.read_text_file', { path: harness.path('docs/a.txt') }),
      call('echo', 'remote.echo', { message: '${{ tasks.read.output.content }}' }),
      call('write', 'files.write_file', { path: harness.path('docs/b.txt'), content: '${{ tasks.echo.output.text }}' }),
      call('weather', 'remote.get-structured-content', { location: 'Chicago' }),
      call('image', 'remote.get-tiny-image'),
    ];
    const status = await run(tasks, {
      outputs: { weather: '${{ tasks.weather.output }}', kinds: '${{ tasks.image.output.content.map(c, c.type) }}' },
    });
    expect(status).toMatchObject({
      state: 'succeeded',
      outputs: { weather: { temperature: expect.any(Number) }, kinds: expect.arrayContaining(['image']) },
    });
    expect(await harness.read('docs/b.txt')).toBe('Echo: Hello');
  });

  it('have their schemas and names checked before anything runs', async () => {
    const status = await run([
      call('sum', 'remote.get-sum', { a: 1, b: 'two' }),
      call('typo', 'files.read_text_fle', { path: 'a' }),
    ]);
    expect(status).toMatchObject({ state: 'failed', version: 0 });
    expect(status.diagnostics).toMatchObject([
      { taskId: 'sum' },
      { taskId: 'typo', code: 'unknown-tool', hint: expect.stringContaining('files.read_text_file') },
    ]);
  });

  it('say by their annotations which tools write, and the policy gates those', async () => {
    const tasks = [
      call('look', 'files.list_allowed_directories'),
      call('make', 'files.create_directory', { path: harness.path('docs/new') }),
    ];
    const status = await run(tasks, { constraints: { requireApproval: ['writes'] } });
    expect(status).toMatchObject({ counts: { succeeded: 1 }, waiting: [{ taskId: 'make' }] });
  });

  it('fail a task with their own words', async () => {
    const status = await run([call('peek', 'files.read_text_file', { path: harness.path('private.txt') })], {
      retry: { maxAttempts: 1 },
    });
    expect(status.error).toMatchObject({
      taskId: 'peek',
      code: 'tool-failed',
      message: expect.stringContaining('Access denied'),
    });
  });

  it("are held to a task's timeout", async () => {
    const slow = call(
      'slow',
      'remote.trigger-long-running-operation',
      { duration: 600, steps: 1 },
      { timeout: 0.3, retry: { maxAttempts: 1 } },
    );
    expect((await run([slow])).error).toMatchObject({ taskId: 'slow', code: 'timeout' });
  });
});
