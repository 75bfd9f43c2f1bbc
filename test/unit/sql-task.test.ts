import { existsSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { HANDLERS } from '../../activities/tasks/index.js';
import { withPlaceholders } from '../../src/adapters/databases/placeholders.js';
import { integerOf } from '../../src/plan/long-integer.js';
import { openProject, PATIENTLY } from '../support/project.js';

const { sql } = HANDLERS;

async function database() {
  const connections = { read: 'sqlite:a.db', write: { url: 'sqlite:a.db', writable: true }, gone: 'sqlite:gone.db' };
  const { run, path } = await openProject({ config: { connections } });
  // The application's own connection, open throughout.
  const application = new DatabaseSync(path('a.db'));
  onTestFinished(() => application.close());
  application.exec(
    "pragma journal_mode = wal; create table t (id integer primary key, note text); insert into t values (1, 'one')",
  );
  const on =
    (connection) =>
    (query, params = [], more = {}) =>
      run(sql, { connection, query, params }, more);
  return { read: on('read'), write: on('write'), on, application, path };
}

describe('SQLite', () => {
  it('gives back the very values that it was given', async () => {
    const { read } = await database();
    for (const value of [integerOf('9223372036854775807'), integerOf('-9007199254740993'), 0.1, 'a\u2028b😀', '007']) {
      expect((await read('select ? as v', [value])).rows).toStrictEqual([{ v: value }]);
    }
    const [long, longer] = [integerOf('7615917337495251231'), integerOf('9223372036854775808')];
    expect((await read('select typeof(?) a, ? b, ? c, 9e999 d', [long, longer, [long]])).rows).toEqual([
      { a: 'integer', b: '9223372036854775808', c: '[7615917337495251231]', d: 'Infinity' },
    ]);
  });

  it('refuses text with a NUL, at which it would be cut', async () => {
    const { read } = await database();
    await expect(read('select ?, ? as v', [1, 'a\0b'])).rejects.toThrow(/Value 2 holds a NUL/);
  });

  it('vacuums in place, and not into another file', async () => {
    const { read, write, application, path } = await database();
    application.exec('insert into t values (2, zeroblob(100000)); delete from t where id = 2');
    const freePages = async () => (await read('pragma freelist_count')).rows[0].freelist_count;
    expect(await freePages()).toBeGreaterThan(0);
    await expect(read('vacuum')).rejects.toMatchObject({ code: 'read-only-connection' });
    await write('/* tidy */ VACUUM;');
    expect(await freePages()).toBe(0);
    await expect(write('vacuum into ?', [path('copy.db')])).rejects.toThrow('VACUUM INTO are refused');
    expect(existsSync(path('copy.db'))).toBe(false);
  });

  it('refuses a named mark, to which it would bind NULL', async () => {
    const { read } = await database();
    for (const mark of [':name', '@name', '$name', ':1', ':été']) {
      await expect(read(`select * from t where note is ${mark}`)).rejects.toThrow(`named mark ${mark},`);
    }
    expect((await read(`select ':a' as "@b", 1 as c$d -- :e`)).rows).toEqual([{ '@b': ':a', c$d: 1 }]);
  });

  it('binds values, and shares a live database with its application', async () => {
    const { read, write, application } = await database();
    const note = "'); drop table t; --";
    expect(await write('insert into t values (?, ?), (?, ?); -- two', [2, note, 3, { a: 1 }])).toEqual({
      rows: [],
      rowCount: 2,
    });
    expect(await read('select note, $2 as flag from t where id = $1', [2, true])).toEqual({
      rows: [{ note, flag: 1 }],
      rowCount: 1,
    });
    expect(await read('select * from t where id > 9')).toEqual({ rows: [], rowCount: 0 });
    expect((await read("select 9007199254740993 as big, x'ff00' as bytes, null as none")).rows).toEqual([
      { big: integerOf('9007199254740993'), bytes: '/wA=', none: null },
    ]);
    expect((await write('delete from t where id = 1 returning note')).rows).toEqual([{ note: 'one' }]);
    await write("create trigger keep before delete on t begin select raise(abort, 'a;b'); end;");
    expect(application.prepare('select note from t where id = 3').get().note).toBe('{"a":1}');
  });

  it('refuses what it must not do, and changes nothing', async () => {
    const { read, write, on, path } = await database();
    await expect(read('with x as (select 1) delete from t')).rejects.toMatchObject({
      code: 'read-only-connection',
      hint: expect.stringContaining('writable: true'),
    });
    await expect(write('delete from t; select 1')).rejects.toThrow('more than one statement');
    await expect(write('delete from t returning id, note as id')).rejects.toThrow('Two columns');
    await expect(write('update t set note = ?')).rejects.toThrow('marks for 1 values');
    await expect(write("insert or fail into t values (5, 'new'), (1, 'again')")).rejects.toMatchObject({
      retryable: false,
      effect: 'none',
    });
    await expect(read('vacuum into ?', [path('../copy.db')])).rejects.toMatchObject({ code: 'sql-error' });
    await expect(write('attach ? as other', [path('../copy.db')])).rejects.toMatchObject({ code: 'sql-error' });
    await expect(on('gone')('select 1')).rejects.toMatchObject({ code: 'sql-unreachable', retryable: false });
    await expect(on('reed')('select 1')).rejects.toMatchObject({
      code: 'unknown-connection',
      hint: expect.stringContaining('"read"'),
    });
    expect((await read('select * from t')).rows).toEqual([{ id: 1, note: 'one' }]);
    expect([path('../copy.db'), path('gone.db')].filter(existsSync)).toEqual([]);
  });

  it('stops an endless query, and goes on with the next', async () => {
    const { write, application } = await database();
    const abort = new AbortController();
    await write('select 1');
    const endless = write(
      'with recursive n(i) as (select 1 union all select i from n) insert into t (note) select count(*) from n',
      [],
      { signal: abort.signal },
    );
    const waiting = write("insert into t (note) values ('queued')", [], { signal: abort.signal });
    await vi.waitFor(() => expect(() => application.exec('begin immediate; rollback')).toThrow('locked'), PATIENTLY);
    abort.abort();
    await expect(waiting).rejects.toMatchObject({ effect: 'none' });
    await expect(endless).rejects.toMatchObject({ code: 'sql-interrupted' });
    expect((await write('select count(*) as n from t')).rows).toEqual([{ n: 1 }]);
  });
});

describe('placeholders', () => {
  it("leave PostgreSQL's jsonb operators alone", () => {
    expect(withPlaceholders("select a ? 'k' from t where b = $1", 'postgres', true)).toEqual({
      text: "select a ? 'k' from t where b = $1",
      count: 1,
    });
    expect(withPlaceholders("select a ?| b, ?||'x'", 'postgres', true).text).toBe("select a ?| b, $1||'x'");
  });

  it.each([
    [
      'postgres',
      '$',
      ["'it''s ?'", '"a?"', "-- ? '\n", '/* /* ? */ ? */', "E'\\'?'", '$$?$$', '$t$ $$ ? $t$', "'\\'", 'a$1'],
    ],
    ['sqlite', '?', ["'it''s ?'", '"a?"', "-- ? '\n", '/* /* ? */', '[?]', '`$1`', "'\\'"]],
  ])('in %s are numbered only outside strings and comments', (dialect, mark, quoted) => {
    const property = fc.property(fc.array(fc.constantFrom('?', 'x', ...quoted)), (parts) => {
      let count = 0;
      const text = parts.map((part) => (part === '?' ? `${mark}${++count}` : part)).join(' ');
      expect(withPlaceholders(parts.join(' '), dialect, true)).toEqual({ text, count });
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
