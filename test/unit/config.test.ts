import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { expandVariables } from '../../src/adapters/config/variables.js';
import { hostAllowed } from '../../src/engine/hosts.js';
import { openProject } from '../support/project.js';

const withFile = (text: string | Uint8Array, more = {}) =>
  openProject({ files: { 'planwright.config.yaml': text }, ...more });

describe('the configuration', () => {
  it('allows scripts on the embedded server only, and no host on any', async () => {
    const embedded = await (await openProject()).services.catalog();
    const other = await (await openProject({ env: { TEMPORAL_ADDRESS: 'temporal.invalid:7233' } })).services.catalog();
    expect(embedded.allow).toMatchObject({ scripts: true, hosts: [] });
    expect(other.allow).toMatchObject({ scripts: false, hosts: [] });
    expect(Object.keys(other.tools)).toEqual(['echo', 'read_file', 'write_file', 'search_files']);
  });

  it('gives a catalogue with no credential in it', async () => {
    const { services } = await withFile(
      `
models:
  local: { baseUrl: "http://127.0.0.1:8080/v1", model: qwen, price: { input: 0, output: 0 } }
agents: { developer: { command: [claude, -p] }, writer: { model: default, system: "...", tools: ["*_file"] } }
connections: { billing: "sqlite:billing.db", crm: { url: "postgres://app:hunter2hunter2@db.invalid/crm", writable: true } }
secrets: [PAYMENTS_KEY]
allow: { scripts: true, hosts: [payments.example] }`,
      { env: { PAYMENTS_KEY: 'sk_dummy_value' } },
    );
    const catalog = await services.catalog();
    expect(catalog.connections).toEqual({ billing: { writable: false }, crm: { writable: true } });
    expect(catalog.agents).toMatchObject({
      developer: { kind: 'command' },
      writer: { tools: ['read_file', 'write_file'] },
    });
    expect(JSON.stringify(catalog)).not.toMatch(/hunter2|sk_dummy/);
    expect(await services.catalog()).toBe(catalog);
  });

  it('reports every fault with its line', async () => {
    const thrown = await withFile(
      'alow: { scripts: true }\nsecrets: [sk-live-123]\nallow: { hosts: ["https://a.example/x"] }\n',
    ).catch((e) => e);
    expect(thrown.code).toBe('bad-config');
    const byLine = Object.fromEntries(
      thrown.diagnostics.map(({ line, message, hint }) => [line, `${message} ${hint}`]),
    );
    expect(byLine).toEqual({
      1: expect.stringContaining('"allow"'),
      2: expect.stringContaining('environment variable'),
      3: expect.stringContaining('no scheme'),
    });
  });

  it('reads a file as people save it', async () => {
    const text =
      '\uFEFFAllow:\r\n  hosts: a.example\r\nworker:\r\n  heartbeat_timeout: 1 min\r\nconstraints: { budget-usd: $2 }\r\n';
    const { config } = (await withFile(Buffer.from(text, 'utf16le'))).services;
    expect(config).toMatchObject({
      allow: { hosts: ['a.example'] },
      worker: { heartbeatTimeout: 60 },
      constraints: { budgetUsd: 2 },
    });
  });

  it.each(['', '# nothing yet\n', 'secrets:\nallow:\n  # hosts: [a.example]\n'])(
    'takes %j as the defaults',
    async (text) => {
      expect((await withFile(text)).services.config).toMatchObject({ secrets: [], allow: { hosts: [] } });
    },
  );

  it('takes paths from its own folder, and lists every file that a worker reads', async () => {
    const { services, path } = await openProject({
      configFile: 'ops/worker.yaml',
      files: {
        'ops/worker.yaml': 'mcpServers: ../.mcp.json\ndomains: { release: release.domain.yaml }\nstore: blobs',
        '.mcp.json':
          '{"mcpServers": {"on": {"type": "stdio", "command": "a"}, "off": {"command": "b", "disabled": true}}}',
      },
    });
    expect(services.config.files).toEqual(['ops/worker.yaml', 'ops/release.domain.yaml', '.mcp.json'].map(path));
    expect(Object.keys(services.config.mcpServers)).toEqual(['on']);
    expect(services.store.location).toBe(path('ops/blobs'));
  });

  it('refuses a named file that is missing, and two files at once', async () => {
    await expect(openProject({ configFile: 'nowhere.yaml' })).rejects.toMatchObject({ code: 'bad-config' });
    const files = { 'planwright.config.yaml': '', 'planwright.config.json': '{}' };
    await expect(openProject({ files })).rejects.toThrow('two configuration files');
  });
});

describe('variables', () => {
  it('fall back, and name the one that is missing', () => {
    expect(expandVariables('${A}/${B:-two}/$C', { A: 'one' }, 'x')).toBe('one/two/$C');
    expect(() => expandVariables('${constructor}', {}, 'The connection')).toThrow('needs the variable constructor');
  });

  it('are filled in once, whatever their values hold', () => {
    const value = fc
      .array(fc.constantFrom('${A}', '$&', '${', '}', 'x'), { minLength: 1 })
      .map((parts) => parts.join(''));
    fc.assert(
      fc.property(value, (A) => expandVariables('<${A}>', { A }, 'x') === `<${A}>`),
      { seed: 1 },
    );
  });
});

it('never lets a listed host stand for one that merely contains it', () => {
  const property = fc.property(fc.domain(), fc.stringMatching(/^[a-z]{1,8}$/), (host, extra) => {
    const allowed = (name) => URL.canParse(`https://${name}`) && hostAllowed(new URL(`https://${name}`), [host]);
    expect([`${extra}${host}`, `${extra}.${host}`, `${host}.${extra}`, `${host}@${extra}`].filter(allowed)).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});

it.each([
  ['https://API.example.com./x', 'api.example.com', true],
  ['https://a.b.example.com', '*.example.com', true],
  ['https://example.com', '*.example.com', false],
  ['https://example.com.other.example', 'example.com', false],
  ['https://example.com@other.example', 'example.com', false],
  ['https://example.com', 'example.com:443', true],
  ['http://example.com', 'example.com:443', false],
  ['http://[::1]:8080', '[::1]', true],
  ['https://bücher.example', 'bücher.example', true],
])('the host of %s against %s: %s', (url, pattern, allowed) => {
  expect(hostAllowed(new URL(url), [pattern])).toBe(allowed);
});
