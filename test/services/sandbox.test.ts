// The real bubblewrap, round files and servers that these tests make.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { script } from '../../activities/tasks/script.js';
import type { Sandbox } from '../../src/adapters/process-group.js';
import { runProcess } from '../../src/adapters/process.js';
import { sandboxFor } from '../../src/adapters/sandbox/index.js';
import { initRepository } from '../support/phases.js';
import { officialMcpServer, PATIENTLY } from '../support/project.js';
import { containedProject, secureServerSaying, serverSaying } from '../support/sandbox.js';

// No resolver is asked: near.test is this machine, and no other name is known.
vi.mock('node:dns/promises', () => ({
  lookup: async (name: string) =>
    ['near.test', 'localhost', '127.0.0.1'].includes(name) ? [{ address: '127.0.0.1', family: 4 }] : [],
}));

const text = (path: string) => readFileSync(path, 'utf8');
const isRunning = (marker: string) => execFileSync('ps', ['-A', '-ww', '-o', 'args=']).includes(marker);

describe('files', () => {
  it('writes in the workspace and in a temporary folder of its own', async () => {
    const { sh, path } = await containedProject();
    const made = await sh('mkdir out; echo a > out/a; t=$(mktemp); echo b > $t; cat $t; echo $t >&2');
    expect([made.stdout, text(path('out/a')), existsSync(made.stderr.trim())]).toEqual(['b\n', 'a\n', false]);
  });

  it('says which line would allow a path, and that line does', async () => {
    const home = { 'notes/a b.txt': 'private' };
    const closed = await containedProject({ home });
    expect(await closed.sh('cat ~/notes/"a b.txt"')).toMatchObject({
      code: 'exit-code',
      hint: expect.stringContaining(`"sandbox: { read: ['~/notes/a b.txt'] }"`),
    });
    expect((await closed.sh('echo x > ~/notes/new')).hint).toContain('"sandbox: { write: [~/notes] }"');
    expect((await closed.sh('mkdir ~/made')).hint).toContain('"sandbox: { write: [~/made] }"');
    expect((await closed.sh('echo x > ../beside')).hint).toContain('sandbox: { write: [');
    expect([existsSync(closed.home.path('notes/new')), existsSync(closed.path('../beside'))]).toEqual([false, false]);
    for (const other of ['cat missing.txt', 'echo x > /proc/self/cwd/no/such'])
      expect((await closed.sh(other)).hint).toBeUndefined();

    const open = await containedProject({ home, sandbox: { read: ['~/notes/a b.txt'], write: ['~/out'] } });
    await open.sh('cp ~/notes/"a b.txt" ~/out/copy');
    expect(await open.home.read('out/copy')).toBe('private');
    expect((await open.sh('echo x > ~/notes/"a b.txt"')).code).toBe('exit-code');
  });

  it("hides .env, the state, the home folder and the worker's environment, also behind links and after a move", async () => {
    const files = {
      '.env': 'canary',
      'api/.env.local': 'canary',
      '.env.example': 'shown',
      '.planwright/blob': 'canary',
    };
    const { sh, path, home } = await containedProject({
      files,
      home: { '.ssh/key': 'canary' },
      env: { KEY: 'canary' },
    });
    symlinkSync(home.path('.ssh'), path('link'));
    await sh('set +e; mkdir node_modules; mv api node_modules/; mv .env moved; mv .planwright state; ln .env hard');
    const { stdout } = await sh(`grep -Rsh -e canar[y] -e show[n] . ~ /proc/[0-9]*/environ || true; env`);
    expect(stdout).toContain('shown');
    expect(stdout).not.toContain('canary');
    const open = await sh('for fd in /proc/self/fd/*; do [ ! -d $fd ] || echo $fd; done');
    expect(open.stdout).toBe('');
    expect((await sh(`test -e /proc/${process.pid}/environ`)).code).toBe('exit-code');
    expect((await sh('cat .env')).hint).toContain('"sandbox: { read: [./.env] }"');
    expect((await sh('cat .planwright/blob')).hint).toContain('No setting allows that');
    expect(await sh('true', { cwd: '.planwright' })).toMatchObject({ code: 'path-not-allowed' });
  });

  it('does not follow a link that a script left where the settings or PATH lead', async () => {
    const { sh, path, services } = await containedProject({
      home: { '.ssh/key': 'canary' },
      sandbox: { read: ['data'] },
    });
    services.env['PATH'] = `${path('bin')}:${services.env['PATH']}`;
    await sh('ln -s ~/.ssh data; ln -s ~/.ssh bin');
    expect((await sh('cat data/key bin/key ~/.ssh/key || true')).stdout).toBe('');
  });

  it('keeps the configuration, and what it names, as they are', async () => {
    const { sh, path } = await containedProject({ domains: { d: 'conf/d.yaml' }, files: { 'conf/d.yaml': 'kept' } });
    const before = text(path('planwright.config.yaml'));
    for (const change of ['echo x >> planwright.config.yaml', 'rm planwright.config.yaml', 'echo x > conf/d.yaml'])
      expect((await sh(change)).hint).toContain("part of the worker's configuration");
    expect((await sh('mv conf other')).code).toBe('exit-code');
    expect(await sh('echo {} > planwright.config.json')).toMatchObject({ code: 'path-not-allowed' });
    expect([text(path('planwright.config.yaml')), text(path('conf/d.yaml'))]).toEqual([before, 'kept']);
    expect(existsSync(path('planwright.config.json'))).toBe(false);

    renameSync(path('planwright.config.yaml'), path('real.yaml'));
    symlinkSync('real.yaml', path('planwright.config.yaml'));
    const swapped = await sh('rm planwright.config.yaml; echo {} > planwright.config.yaml');
    expect([swapped.code, readlinkSync(path('planwright.config.yaml'))]).toEqual(['path-not-allowed', 'real.yaml']);
  });
});

describe('ordinary work', () => {
  it('runs node, python, npm test with a server of its own, and git', async () => {
    const test = `const server = require('http').createServer((_, reply) => reply.end('pong')).listen(0, async () => {
      console.log(await (await fetch('http://localhost:' + server.address().port)).text()); process.exit(); });`;
    const { sh, path } = await containedProject({
      home: { '.gitconfig': '[user]\nname = Ann "A" Ö\nemail = ann@example.com\n[http]\nextraHeader = canary' },
      files: { 'package.json': JSON.stringify({ scripts: { test: 'node test.js' } }), 'test.js': test, '.env': 'A=1' },
    });
    const python = `python3 -c 'import multiprocessing as m, ssl; m.Lock(); print(6 * 7)'`;
    expect(await sh(`npm test --silent; ${python}; git init -q; git add .; git commit -qm one`)).toMatchObject({
      stdout: 'pong\n42\n',
    });
    const { stdout } = await sh(
      'git switch -qc b; date > a; git add -A; git commit -qm two; git log --format=%an; git config -l',
    );
    expect(stdout).toMatch(/^Ann A Ö\nAnn A Ö\n/);
    expect(stdout).not.toContain('canary');
    expect(execFileSync('git', ['status', '--porcelain'], { cwd: path('.') }).toString()).toBe('?? .env\n');
  });

  it('lets a script commit, but not choose what git runs', async () => {
    const { sh, path } = await containedProject();
    await initRepository(path('.'));
    const before = text(path('.git/config'));
    for (const change of ['git config core.fsmonitor x', 'echo x > .git/hooks/pre-commit', 'mv .git old'])
      expect((await sh(change)).code).toBe('exit-code');
    expect((await sh('echo /x > .git/commondir')).code).toBe('path-not-allowed');
    expect([text(path('.git/config')), existsSync(path('.git/commondir'))]).toEqual([before, false]);
  });

  it('passes arguments, input, variables and exit codes as a bare script does', async () => {
    const { run, sh } = await containedProject({ files: { 'sub/plain': '' } });
    const odd = '$(echo no); "x"\n--bind / /';
    expect(await run(script, { command: ['printf', '%s|', odd, ''] })).toEqual({
      exitCode: 0,
      stdout: `${odd}||`,
      stderr: '',
    });
    expect((await sh('cat; printf %s "$A"; ls', { stdin: 'in', env: { A: odd }, cwd: 'sub' })).stdout).toBe(
      `in${odd}plain\n`,
    );
    expect((await run(script, { command: ['echo', '-e', 'a\\tb'] })).stdout).toBe('a\tb\n');
    expect((await sh('exit 3', { okExitCodes: [3] })).exitCode).toBe(3);
    expect((await sh('kill -9 $$')).code).toBe('interrupted');
    expect((await sh('true', { env: { A: 'a\0--share-net' } })).code).toBe('cannot-start');
    await expect(run(script, { command: ['no-such-program'] })).rejects.toThrow('it was not found');
    await expect(run(script, { command: ['sub/plain'] })).rejects.toThrow('it is not executable');
  });

  it('starts again if a file that it mounts is replaced meanwhile, and runs the program once', async () => {
    const { services, path } = await containedProject();
    let starts = 0;
    const sandbox: Sandbox = async (launch) => {
      const enclosure = await sandboxFor(services)(launch);
      if (++starts < 3) {
        writeFileSync(path('saved'), text(path('planwright.config.yaml')));
        renameSync(path('saved'), path('planwright.config.yaml'));
      }
      return enclosure;
    };
    await runProcess({ command: ['/bin/sh', '-c', 'echo ran >> log'], cwd: path('.'), env: {}, sandbox });
    expect([starts, text(path('log'))]).toEqual([3, 'ran\n']);
  });

  it('asks a cancelled script to stop, and leaves nothing running, not even a daemon', async () => {
    const { sh, path } = await containedProject();
    const [stop, marker] = [new AbortController(), `sleep 600.${process.pid}`];
    const running = sh(
      `trap 'echo tidy > tidied; exit' TERM; setsid ${marker} & touch started; wait`,
      {},
      { signal: stop.signal },
    );
    await vi.waitUntil(() => existsSync(path('started')), PATIENTLY);
    stop.abort();
    expect([(await running).code, text(path('tidied')), isRunning(marker)]).toEqual(['interrupted', 'tidy\n', false]);
  });
});

describe('hosts', () => {
  const CLIENTS = {
    curl: 'curl -fsS "$URL"',
    fetch: `node -e 'fetch(process.env.URL).then(async (it) => it.ok ? console.log(await it.text()) : process.exit(1))'`,
    'node:http': `node -e 'require(process.env.URL.split(":")[0]).get(process.env.URL, (it) => it.pipe(process.stdout))'`,
    python: `python3 -c 'import os, urllib.request as r; print(r.urlopen(os.environ["URL"]).read().decode())'`,
  };

  it.each(Object.entries(CLIENTS))('%s reaches a listed host and no other', async (name, client) => {
    const [listed, other] = await Promise.all(['listed', 'other'].map(serverSaying));
    const secure = await secureServerSaying('secure', 'near.test');
    const hosts = [listed.host, `near.test:${listed.port}`, `near.test:${secure.port}`];
    const { sh } = await containedProject({ sandbox: { hosts }, files: { 'ca.pem': secure.certificate } });
    const trust = { NODE_EXTRA_CA_CERTS: 'ca.pem', SSL_CERT_FILE: 'ca.pem', CURL_CA_BUNDLE: 'ca.pem' };
    const get = (URL: string) => sh(client, { env: { URL, ...trust } });
    expect(await get(listed.url)).toMatchObject({ stdout: expect.stringContaining('listed') });
    expect(await get(`http://near.test:${listed.port}`)).toMatchObject({ stdout: expect.stringContaining('listed') });
    expect(await get(`https://near.test:${secure.port}`)).toMatchObject({ stdout: expect.stringContaining('secure') });
    const line = (host: string) => `sandbox: { hosts: ['${[...hosts, host].join("', '")}'] }`;
    expect((await get(`http://near.test:${other.port}`)).hint).toContain(line(`near.test:${other.port}`));
    // Python does not say which port refused it.
    expect((await get(other.url)).hint).toContain(line(name === 'python' ? 'localhost:PORT' : other.host));
    expect(other.requests).toEqual([]);
  });

  it("goes on through the worker's own proxy", async () => {
    const upstream = await serverSaying('proxied');
    const { sh } = await containedProject({ sandbox: { hosts: ['*.far.test'] }, env: { HTTP_PROXY: upstream.url } });
    expect((await sh('curl -fsS http://api.far.test/a')).stdout).toBe('proxied');
    expect((await sh('curl -fsS http://far.test/a')).hint).toContain(`['*.far.test', far.test]`);
    expect(upstream.requests.map(({ path }) => path)).toEqual(['http://api.far.test/a']);
  });

  it('does not take * for this machine, and never opens the Temporal server', async () => {
    const [temporal, other] = await Promise.all(['temporal', 'other'].map(serverSaying));
    const env = { TEMPORAL_ADDRESS: temporal.host };
    const wide = await containedProject({ sandbox: { hosts: ['*'] }, env });
    for (const host of [other.host, `near.test:${other.port}`])
      expect((await wide.sh(`curl -fsS --noproxy '' http://${host}`)).hint).toContain(host);
    for (const hosts of [[temporal.host], ['127.0.0.1', 'localhost']]) {
      const { sh } = await containedProject({ sandbox: { hosts }, env });
      expect((await sh(`curl -fsS ${temporal.url}`)).hint).toContain('is the Temporal server');
    }
    expect([...temporal.requests, ...other.requests]).toEqual([]);
  });

  it('holds a script with a bound secret to the hosts of that secret', async () => {
    const [own, other] = await Promise.all(['own', 'other'].map(serverSaying));
    const { sh } = await containedProject({
      sandbox: { hosts: [own.host, other.host] },
      secrets: [{ name: 'KEY', hosts: [own.host], scripts: true }],
    });
    const task = { inputs: { env: { KEY: '${{ secrets.KEY }}' } } };
    expect((await sh(`curl -fsS ${own.url}`, {}, { task })).stdout).toBe('own');
    for (const options of ['', `--noproxy ''`])
      expect((await sh(`curl -fsS ${options} ${other.url}`, {}, { task })).hint).toContain('KEY is bound to');
    expect(other.requests).toEqual([]);
  });
});

it('contains a local MCP server, whatever it would allow itself', async () => {
  const { services, path, home } = await containedProject({
    home: { key: 'canary' },
    mcpServers: { fs: officialMcpServer('filesystem', '/') },
  });
  const context = { signal: new AbortController().signal, idempotencyKey: 'k', runId: 'r', taskId: 't', attempt: 1 };
  const call = (name: string, input: object) => services.tools.call(name, input as any, context as any);
  await call('fs.write_file', { path: path('a.txt'), content: 'a' });
  expect(text(path('a.txt'))).toBe('a');
  await expect(call('fs.read_text_file', { path: home.path('key') })).rejects.toMatchObject({
    hint: expect.stringContaining('"sandbox: { read: [~/key] }"'),
  });
});

it('says why bubblewrap refuses to start, and does not run the script', async () => {
  const home = { 'bin/bwrap': '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1' };
  const { sh, path, services, home: folder } = await containedProject({ home });
  execFileSync('chmod', ['+x', folder.path('bin/bwrap')]);
  services.env['PATH'] = `${folder.path('bin')}:${services.env['PATH']}`;
  expect(await sh('touch ran')).toMatchObject({
    code: 'sandbox-unavailable',
    message: expect.stringContaining('No permissions'),
    hint: expect.stringContaining('user namespaces'),
    retryable: false,
  });
  expect(readdirSync(path('.'))).not.toContain('ran');
});
