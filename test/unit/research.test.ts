import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { meter } from '../../src/engine/meter.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { research, scout } from '../../src/research/delegates.js';
import { guidance } from '../../src/research/guidance.js';
import { askInformed } from '../../src/research/informed.js';
import { inquire } from '../../src/research/inquiry.js';
import { brokenAmong } from '../../src/research/repository.js';
import { startHttpServer } from '../support/http-server.js';
import { PROJECT } from '../support/interview.js';
import { initRepository } from '../support/phases.js';
import { calling, modelSaying, saying, sourcesFor } from '../support/sources.js';

const QUESTION = { prompt: 'How many?', schema: z.object({ count: z.number() }), maxTokens: 100 };

async function site(answer: Parameters<typeof startHttpServer>[0]) {
  const server = await startHttpServer(answer);
  onTestFinished(server.close);
  return server;
}

describe("the project's files", () => {
  it('are searched without what is ignored, and read without credentials', async () => {
    const files = { '.gitignore': 'build\n', 'build/a.js': 'login', '.env': 'login=1', 'tls.key': 'login' };
    const { sources, dir } = await sourcesFor(
      { ...PROJECT, ...files, 'src/key.ts': 'login("sk-0123456789abcdef")' },
      { secrets: ['KEY'] },
      { KEY: 'sk-0123456789abcdef' },
    );
    await initRepository(dir);
    const [read, search] = sources.files;
    const { text } = await search.call({ text: 'LOGIN' }, 2000);
    expect(text.match(/^- \S+/gm)).toEqual(['- src/key.ts:1', '- src/login.ts:1']);
    expect(text).not.toContain('sk-0123');
    for (const path of ['.env', 'tls.key', '.git/config', '../outside'])
      await expect(read.call({ path }, 2000)).rejects.toThrow('no such file');
  });

  it('are read a window at a time', async () => {
    const { sources } = await sourcesFor({ 'long.txt': 'a line of text\n'.repeat(100) });
    const { text } = await sources.files[0].call({ path: 'long.txt', from: 11 }, 300);
    const [, last, next] = /^11: [^]*\n(\d+): .*\n\[It has 100 lines\. Go on with from: (\d+)\.\]$/.exec(text);
    expect(Number(next)).toBe(Number(last) + 1);
  });

  it('begin with the instructions and the manifests, and those of a package only when the work is in it', async () => {
    const { sources } = await sourcesFor({
      'README.md': 'Hello',
      'package.json': '{}',
      'AGENTS.md': 'Use tabs',
      'api/AGENTS.md': 'No ORM',
      'web/AGENTS.md': 'No jQuery',
    });
    const shown = await guidance(sources.repository, 10_000, ['api/db.ts']);
    expect(shown.map((text) => text.split('\n')[1])).toEqual(['Use tabs', 'No ORM', '{}', 'Hello']);
  });

  it.each([{ denyTools: ['read_file', 'search_files', 'http'] }, { requireApproval: ['tool', 'http'] }])(
    'and the web are closed to a planner by %j',
    async (constraints) => {
      const { sources } = await sourcesFor(
        { 'AGENTS.md': 'Private' },
        { constraints, allow: { hosts: ['a.example'] } },
      );
      expect([sources.files, sources.web, await guidance(sources.repository, 10_000)]).toEqual([[], [], []]);
    },
  );

  it('have the file and the lines of a true reference', async () => {
    const { sources } = await sourcesFor(PROJECT);
    const broken = ['src/login.ts:2-4', 'src/login.ts:0', 'src/login.ts:3-2', 'src/login.ts', 'src/x.ts:1'];
    expect(await brokenAmong(['', '`src/login.ts:1-3` the handler', ...broken], sources.repository)).toEqual(broken);
  });
});

describe('a model that reads before it answers', () => {
  const read = calling('read_file', { path: 'src/login.ts' });

  it('is asked again, with the schema and what it read, only if its own answer does not fit', async () => {
    const { sources } = await sourcesFor(PROJECT);
    const fitting = modelSaying(read, saying({ count: 3 }));
    expect(await askInformed(fitting, QUESTION, sources.files)).toMatchObject({ value: { count: 3 } });
    expect(fitting.requests.map(({ schema }) => schema)).toEqual([undefined, undefined]);

    const chatty = modelSaying(read, saying('About three.'), saying({ count: 3 }));
    expect(await askInformed(chatty, QUESTION, sources.files)).toMatchObject({ value: { count: 3 } });
    expect([chatty.requests[2].tools, chatty.requests[2].schema.type]).toEqual([undefined, 'object']);
    expect(chatty.said(2)).toContain('return check(user)');
  });

  it('is stopped if it never stops reading', async () => {
    const model = modelSaying(read);
    const { files: tools } = (await sourcesFor(PROJECT)).sources;
    const inquired = await inquire(model, { system: '', question: 'Why?', tools, maxTokens: 10 });
    expect([inquired.answer, inquired.read.length, model.requests.length]).toEqual(['', 1, 10]);
  });

  it('still answers, with a warning, when its server refuses tools', async () => {
    const model = modelSaying(new PlanwrightError('model-refused', 'No tools.'), saying({ count: 1 }));
    expect(await askInformed(model, QUESTION, (await sourcesFor(PROJECT)).sources.files)).toMatchObject({
      value: { count: 1 },
      warnings: [{ code: 'code-not-read' }],
    });
  });

  it('pays for nothing twice when it is begun again, though the page has changed', async () => {
    const docs = await site((_, earlier) => ({ body: `Visit ${earlier}` }));
    const { sources } = await sourcesFor({}, { allow: { hosts: [docs.host] } });
    const model = modelSaying({ ...calling('read_page', { url: docs.url }), costUsd: 0.01 }, saying('Done'));
    const first = meter(() => model, 1);
    await research('What?', sources.web, first.models());
    const second = meter(() => model, 0, first.replies);
    expect(await research('What?', sources.web, second.models())).toContain('Done');
    expect([first.spentUsd, second.spentUsd, docs.requests.length]).toEqual([0.01, 0, 1]);
  });
});

it("sends back a scout's false reference, and strikes it out if it stays", async () => {
  const { sources } = await sourcesFor(PROJECT);
  const model = modelSaying(
    calling('read_file', { path: 'src/login.ts' }),
    saying('It checks (src/login.ts:2), on http://a.example:80, and logs (src/log.ts:9).'),
  );
  expect(await scout('How does login work?', sources, model)).toBe(
    'It checks (src/login.ts:2), on http://a.example:80, and logs ([unverified: the reference does not exist]).',
  );
  expect(model.said(-1)).toMatch(/2: {3}return check.*These do not exist: src\/log\.ts:9/);
  expect(await scout('How does login work?', sources, modelSaying(saying('By magic.')))).toMatch(
    /no answer that it could back.*src\/login\.ts:1/s,
  );
});

it.each([
  ['with no model', { reviewer: { preset: 'pi' }, developer: { preset: 'claude' } }, {}, 'agent/developer'],
  ['with a key', { developer: { preset: 'claude' } }, { ANTHROPIC_API_KEY: 'dummy' }, undefined],
  ['when it is chosen', { mine: { command: ['cat'], planner: true } }, { ANTHROPIC_API_KEY: 'dummy' }, 'agent/mine'],
  ['when it is not', { bare: { command: ['cat'] }, developer: { preset: 'pi', planner: false } }, {}, undefined],
])('knows whether a coding agent plans %s', async (_, agents, env, id) => {
  expect((await sourcesFor({}, { agents }, env)).catalog.models.planner?.id).toBe(id);
});

it('lets a coding agent ask for a page through its reply', async () => {
  const docs = await site(() => ({ body: 'Close pools.' }));
  const call = JSON.stringify({ toolCalls: [{ name: 'read_page', input: { url: docs.url } }] });
  const command = ['sh', '-c', `grep -o 'Close pools.' || echo '${call}'`];
  const { sources, services } = await sourcesFor(
    {},
    { allow: { hosts: [docs.host] }, agents: { mine: { command, planner: true } } },
  );
  expect(await research('How?', sources.web, services.models()('planner'))).toBe(`Close pools.\nRead: ${docs.url}`);
});

describe('the researcher', () => {
  it('reads pages of allowed hosts as text, and follows no redirect off them', async () => {
    const other = await site(() => ({ body: 'Not for you' }));
    const html = '<script>track()</script><p>Use <a href="/pool">a pool</a> &amp; close it.</p>';
    const docs = await site(({ path }) =>
      path === '/away'
        ? { status: 302, headers: { location: other.url } }
        : { headers: { 'content-type': 'text/html' }, body: html },
    );
    const { sources } = await sourcesFor({}, { allow: { hosts: [docs.host] } });
    const pages = [`${docs.url}/guide`, other.url, `${docs.url}/away`].map((url) => calling('read_page', { url }));
    const model = modelSaying(...pages, saying(`A pool: ${docs.url}/guide#top, and ${docs.url}/invented.`));
    expect(await research('How?', sources.web, model)).toBe(
      `A pool: ${docs.url}/guide#top, and ${docs.url}/invented [unverified: not opened].\nRead: ${docs.url}/guide`,
    );
    expect(model.said(-1)).toContain(`"Use a pool [${docs.url}/pool] & close it."`);
    expect([model.said(-1).match(/may not reach/g).length, other.requests]).toEqual([2, []]);
  });

  it('does not pass off memory as research', async () => {
    const model = modelSaying(saying('I remember that it does.'));
    expect(await research('Does it?', [], model)).toContain('no read-only MCP tool');
    expect(await research('Does it?', [{ name: 'docs.search' } as any], model)).toContain('Not researched');
  });
});
