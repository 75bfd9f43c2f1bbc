// A program written against release 0.1.0 keeps working. The fixtures are that release's, and are never made again.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { API } from 'typescript/sync';
import { afterAll, describe, expect, it } from 'vitest';
import { createProgram } from '../../cli/program.js';
import { breakingChanges, commandLines } from '../support/surface.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const fixture = (name: string) => readFileSync(join(ROOT, 'test/fixtures/release-0.1.0', name));
const release = JSON.parse(fixture('entry-points.json').toString());
const ENTRIES = ['index', 'client', 'worker', 'workflows/index'];

const folder = mkdtempSync(join(tmpdir(), 'planwright-surface-'));
symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
const api = new API({ cwd: ROOT });
afterAll(() => {
  api.close();
  rmSync(folder, { recursive: true });
});

function write(files: Record<string, string>) {
  for (const [path, text] of Object.entries({ ...files, 'package.json': '{"type":"module"}' })) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

function changesBetween(pairs: [released: string, current: string][]) {
  const { options } = api.parseConfigFile(join(ROOT, 'tsconfig.json'));
  const program = api.createProgram(pairs.flat(), options);
  const { checker } = program.getProject();
  const moduleAt = (path: string) => checker.getSymbolOfSourceFile(path)!;
  return pairs.flatMap(([released, current]) => breakingChanges(checker, moduleAt(released), moduleAt(current)));
}

describe('release 0.1.0', () => {
  it('keeps every declaration that its exports lead to', () => {
    write(JSON.parse(gunzipSync(fixture('declarations.json.gz')).toString()));
    const changes = changesBetween(ENTRIES.map((entry) => [join(folder, `${entry}.d.ts`), join(ROOT, `${entry}.ts`)]));
    expect([...new Set(changes)]).toEqual([]);
  });

  it.each(ENTRIES)('keeps the values that %s exports', async (entry) => {
    const names = JSON.parse(fixture('values.json').toString())[entry];
    expect(Object.keys(await import(join(ROOT, `${entry}.ts`)))).toEqual(expect.arrayContaining(names));
  });

  it('keeps its entry points', () => {
    expect(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))).toMatchObject(release);
  });

  it('keeps its commands, arguments and flags, and demands no more of them', () => {
    const released = fixture('commands.txt').toString().trim().split(/\r?\n/);
    const current = commandLines(createProgram());
    const isDemand = (line: string) => line.includes(': needs ') && released.includes(line.split(':')[0]!);
    expect(released.filter((line) => !isDemand(line) && !current.includes(line))).toEqual([]);
    expect(current.filter((line) => isDemand(line) && !released.includes(line))).toEqual([]);
  });
});

describe('the comparison of declarations', () => {
  const released = `interface Options { id?: string; mode?: 'a' | 'b' }
    interface Status { state: 'open' | 'done'; code: string; tasks: { note?: string }[] }
    export declare function start(options: Options): Promise<Status>;
    export {};`;

  it.each([
    ['id?: string;', 'id?: string; more?: number;', []],
    ["'done'", "'done' | 'paused'", []],
    ['options: Options', 'options: Options, more?: number', []],
    ['function start', 'function begin', ['start is not exported']],
    ['note?', 'remark?', ['start().tasks.note is gone']],
    ['id?', 'id', ['start(1).id is no longer undefined', 'start(1).id is now required']],
    ["'a' | 'b'", "'a'", ['start(1).mode is no longer "b"']],
    ['code: string', 'code?: string', ['start().code may now be undefined']],
    ['code: string', "code: 'x' | 'y'", ['start().code is no longer string']],
    ['options: Options', 'options: Options, more: number', ['start now needs the argument more']],
  ])('judges %s becoming %s', (from, to, expected) => {
    const name = Buffer.from(to).toString('hex');
    write({ 'before.d.ts': released, [`${name}.d.ts`]: released.replace(from, to) });
    expect(changesBetween([[join(folder, 'before.d.ts'), join(folder, `${name}.d.ts`)]])).toEqual(expected);
  });
});
