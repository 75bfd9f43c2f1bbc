import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { tool } from '../../activities/tasks/tool.js';
import { defineTool } from '../../src/adapters/define-tool.js';
import { globMatcher } from '../../src/text/glob.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { openProject } from '../support/project.js';

async function project(options = {}) {
  const opened = await openProject(options);
  return { ...opened, call: (name, inputs = {}) => opened.run(tool, inputs, { task: { tool: name } }) };
}

const toolThat = (run, more = {}) =>
  defineTool({ name: 'mine', description: 'Mine.', input: z.object({}), run, ...more });

describe('the file tools', () => {
  it('write, read and search', async () => {
    const { call } = await project({
      files: { 'a.md': 'One\r\nthe Needle\n', 'node_modules/x/b.md': 'needle', '.env': 'needle', 'c.bin': 'needle\0' },
    });
    expect(await call('write_file', { path: 'deep/er/b.json', content: { needle: 1 } })).toEqual({
      path: 'deep/er/b.json',
      bytes: 18,
    });
    expect((await call('read_file', { path: 'deep/er/b.json' })).text).toBe('{\n  "needle": 1\n}\n');
    expect((await call('search_files', { glob: '*.{md,json}' })).files).toEqual(['a.md', 'deep/er/b.json']);
    expect(await call('search_files', { text: 'needle', limit: 1 })).toEqual({
      files: ['a.md'],
      matches: [{ path: 'a.md', line: 2, text: 'the Needle' }],
      truncated: true,
    });
    expect(await call('search_files', { text: 'needle', limit: 2 })).toMatchObject({
      files: ['a.md', 'deep/er/b.json'],
      truncated: false,
    });
    await expect(call('read_file', { path: 'none.txt' })).rejects.toMatchObject({
      code: 'file-not-found',
      retryable: false,
    });
    await expect(call('read_file', { path: 'deep' })).rejects.toMatchObject({ code: 'not-a-file' });
  });

  it('find no way out through .., an absolute path or a link', async () => {
    const { call, path } = await project({
      files: { '../private/note.txt': 'private', '../project-2/note.txt': 'private', 'in.txt': 'inside' },
    });
    symlinkSync(path('../private'), path('folder-link'));
    symlinkSync('../private/note.txt', path('file-link'));
    symlinkSync('../private/new.txt', path('dangling'));
    symlinkSync('loop', path('loop'));
    symlinkSync('in.txt', path('inner-link'));
    for (const way of [
      '../private/note.txt',
      '../project-2/note.txt',
      path('../private/note.txt'),
      'folder-link/note.txt',
      'folder-link/a/b',
      'file-link',
      'dangling',
      'loop',
    ]) {
      await expect(call('read_file', { path: way })).rejects.toMatchObject({ code: 'path-not-allowed' });
      await expect(call('write_file', { path: way, content: 'x' })).rejects.toMatchObject({
        code: 'path-not-allowed',
        effect: 'none',
      });
    }
    expect(existsSync(path('../private/new.txt'))).toBe(false);
    expect(readFileSync(path('../private/note.txt'), 'utf8')).toBe('private');
    expect((await call('search_files', { text: 'private' })).files).toEqual([]);
    expect((await call('read_file', { path: 'inner-link' })).text).toBe('inside');
  });

  it.each([
    'planwright.config.yaml',
    'planwright.config.json',
    'a.domain.yaml',
    '.git/hooks/pre-commit',
    '.planwright/x',
    'node_modules/zod/index.js',
    '.env',
  ])('cannot change what the worker allows by writing %s', async (path) => {
    const { call } = await project({ config: { domains: { a: 'a.domain.yaml' } } });
    await expect(call('write_file', { path, content: '' })).rejects.toMatchObject({ code: 'path-not-allowed' });
  });

  it('match a glob as its regular expression would', () => {
    const path = fc.array(fc.constantFrom('a', 'b', 'ab', 'ba'), { minLength: 1, maxLength: 5 });
    const folders = fc.array(fc.constantFrom('a', '*', '**', 'a*', '{a,b}'), { minLength: 1, maxLength: 4 });
    const asRegExp = { '**': '([^/]+/)*', '*': '[^/]*/', 'a*': 'a[^/]*/', a: 'a/', '{a,b}': '(a|b)/' };
    const property = fc.property(path, folders, (names, parts) => {
      const expected = new RegExp(`^${parts.map((part) => asRegExp[part]).join('')}[^/]*b$`).test(names.join('/'));
      return globMatcher(`${parts.join('/')}/*b`)(names.join('/')) === expected;
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

describe("a user's tool", () => {
  it('is described by its schema, and assumed to write', async () => {
    const input = z.object({ to: z.email(), copies: z.number().default(1) });
    const mine = toolThat((args, { idempotencyKey }) => ({ ...args, idempotencyKey, at: new Date(0) }), {
      input,
      duration: '2m',
      costUsd: 0.1,
    });
    const { services, call } = await project({ tools: [mine] });
    expect((await services.catalog()).tools.mine).toMatchObject({
      writes: true,
      idempotent: false,
      seconds: 120,
      costUsd: 0.1,
      inputSchema: { required: ['to'], additionalProperties: false },
    });
    expect(await call('mine', { to: 'a@b.example' })).toEqual({
      to: 'a@b.example',
      copies: 1,
      idempotencyKey: 'key-1',
      at: '1970-01-01T00:00:00.000Z',
    });
    await expect(call('mine', { to: 'nobody' })).rejects.toMatchObject({
      code: 'bad-arguments',
      retryable: false,
      effect: 'none',
    });
    await expect(call('mien')).rejects.toMatchObject({ code: 'unknown-tool', hint: expect.stringContaining('mine') });
  });

  it.each([
    [new Error('no'), { retryable: true, effect: 'partial' }],
    [
      new TypeError('fetch failed', { cause: Object.assign(new Error('closed'), { code: 'UND_ERR_SOCKET' }) }),
      { effect: 'unknown' },
    ],
    [new DOMException('late', 'TimeoutError'), { effect: 'unknown' }],
    [new PlanwrightError('declined', 'No.'), { code: 'declined', retryable: false, effect: 'none' }],
  ])('that throws %s fails with %j', async (thrown, expected) => {
    const { call } = await project({ tools: [toolThat(() => Promise.reject(thrown))] });
    await expect(call('mine')).rejects.toMatchObject(expected);
  });

  it('is not run again for a result that does not fit', async () => {
    const { call } = await project({ tools: [toolThat(() => ({ id: 1 }), { output: z.object({ id: z.string() }) })] });
    await expect(call('mine')).rejects.toMatchObject({ code: 'bad-tool-result', retryable: false, effect: 'unknown' });
  });

  it('loads from a module, and a module with none is an error', async () => {
    const zod = new URL('../../node_modules/zod/index.js', import.meta.url);
    const files = {
      'tools.mjs': `import { z } from '${zod}'; export const one = { name: 'one', description: '', input: z.object({}), run: () => 1 }; export default [one];`,
      'empty.mjs': 'export const x = 1;',
    };
    expect(await (await project({ files, config: { tools: ['tools.mjs'] } })).call('one')).toBe(1);
    await expect((await project({ files, config: { tools: ['empty.mjs'] } })).services.catalog()).rejects.toThrow(
      'exports no tool',
    );
  });

  it('cannot take the name of another', async () => {
    const { services } = await project({ tools: [toolThat(() => 1, { name: 'echo' })] });
    await expect(services.catalog()).rejects.toThrow('Two tools are named "echo"');
  });
});
