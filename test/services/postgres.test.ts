import { stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { HANDLERS } from '../../activities/tasks/index.js';
import { tablesOf } from '../../src/adapters/databases/tables.js';
import { integerOf } from '../../src/plan/long-integer.js';
import { expectUnchanged } from '../support/boundaries.js';
import { createHarness } from '../support/harness.js';
import { openProject, PATIENTLY } from '../support/project.js';
import { startPostgres } from '../support/servers.js';

const { sql } = HANDLERS;
const PASSWORD = 'dummy-p@ssword';
const connections = { read: '${DATABASE_URL}', write: { url: '${DATABASE_URL}', writable: true } };
let server: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => void (server = await startPostgres(PASSWORD)));
afterAll(() => server?.stop());
beforeEach(() =>
  server.query(
    "drop table if exists t; create table t (id int primary key, note text); insert into t values (1, 'one')",
  ),
);

async function database(url = server.url) {
  const { run } = await openProject({ config: { connections }, env: { DATABASE_URL: url } });
  const on =
    (connection) =>
    (query, params = [], more = {}) =>
      run(sql, { connection, query, params }, more);
  return { read: on('read'), write: on('write') };
}

const notes = async () => (await server.query('select note from t order by id')).map((row) => row.note);
const sleepers = () => server.query("select pid from pg_stat_activity where wait_event = 'PgSleep'");
const asleep = () => expect.poll(sleepers, PATIENTLY).toHaveLength(1);

it('lists its tables and columns for a planner', async () => {
  const { services } = await openProject({ config: { connections }, env: { DATABASE_URL: server.url } });
  const tables = await tablesOf(services, 'read', new AbortController().signal);
  expect(tables).toContainEqual({ name: 't', columns: ['id integer', 'note text'] });
});

it('runs a plan that writes with bound values and reads the rows back', async () => {
  const env = { DATABASE_URL: server.url, TOKEN: 'dummy-sql-token' };
  const harness = await createHarness({ config: { connections, secrets: ['TOKEN'] }, env });
  onTestFinished(harness.close);
  const hostile = "'); drop table t; --";
  const insert = {
    connection: 'write',
    query: 'insert into t values (?, ?)',
    params: ['${{ index + 2 }}', '${{ item }}'],
  };
  const status = await harness.run({
    plan: {
      execution: { onFailure: 'continue' },
      tasks: [
        { taskId: 'add', type: 'sql', forEach: [hostile, 'three'], inputs: insert },
        {
          taskId: 'all',
          type: 'sql',
          dependsOn: ['add'],
          inputs: { connection: 'read', query: 'select count(*) as n from t' },
        },
        {
          taskId: 'leak',
          type: 'sql',
          inputs: { connection: 'read', query: 'select $1::int', params: ['${{ secrets.TOKEN }}'] },
        },
      ],
    },
  });
  const run = harness.client.run(status.id);
  expect((await run.task('all')).output).toEqual({ rows: [{ n: 3 }], rowCount: 1 });
  expect(await notes()).toEqual(['one', hostile, 'three']);
  expect(await run.task('leak')).toMatchObject({
    status: 'failed',
    attempts: 1,
    errors: [{ message: expect.stringContaining('"[redacted]"') }],
  });
});

it('gives values that JSON holds exactly, whatever the time zone', async () => {
  const { read } = await database();
  const { rows } = await read(
    `select 9007199254740993::int8 as big, 12.50::numeric as price, 100::numeric as round,
    0.12345678901234567890::numeric as fine, 'NaN'::float8 as nan, '2026-01-02'::date as day, '2026-01-02 03:04:05'::timestamp as local,
    '2026-01-02 03:04:05.123456Z'::timestamptz as at, '\\xff00'::bytea as bytes, array[1, null]::int8[] as list,
    $1::jsonb as doc, 2 = any($2) as found, $1::jsonb ? 'a' as has`,
    [{ a: [1] }, [1, 2]],
  );
  expect(rows).toEqual([
    {
      big: integerOf('9007199254740993'),
      price: 12.5,
      round: 100,
      fine: '0.12345678901234567890',
      nan: 'NaN',
      day: '2026-01-02',
      local: '2026-01-02T03:04:05',
      at: '2026-01-02T03:04:05.123456Z',
      bytes: '/wA=',
      list: [1, null],
      doc: { a: [1] },
      found: true,
      has: true,
    },
  ]);
  expect(await read('select * from t where false')).toEqual({ rows: [], rowCount: 0 });
});

it('binds a list as JSON where JSON is wanted, and as an array elsewhere', async () => {
  const { read, write } = await database();
  const id = integerOf('7615917337495251231');
  const values = [[], [1, 2, 3], [[id], { id }], [[1], { id }], [id, null]];
  const { rows } = await read('select ?::jsonb a, ?::json b, ?::jsonb c, ?::jsonb[] d, ?::int8[] e', values);
  expect(Object.values(rows[0])).toStrictEqual(values);
  await server.query('create domain document as jsonb; alter table t add doc document');
  expect((await write('update t set doc = ? returning doc', [['a']])).rows).toEqual([{ doc: ['a'] }]);
  await expect(read('select missing(?)', [[1]])).rejects.toMatchObject({ code: 'sql-error', effect: 'none' });
});

it('gives an array of an enum or a domain as a list', async () => {
  await server.query(`create type mood as enum ('calm', 'a, "b"', '{x}'); create domain big as int8`);
  const { read } = await database();
  const query = `select ?::mood[] moods, '{}'::mood[] none, '{x}'::mood one, '{a}' as text, '{9007199254740993}'::big[] ids`;
  expect((await read(query, [['calm', 'a, "b"', null]])).rows).toStrictEqual([
    { moods: ['calm', 'a, "b"', null], none: [], one: '{x}', text: '{a}', ids: [integerOf('9007199254740993')] },
  ]);
});

it('names JSON that is nested too deeply', async () => {
  const { read } = await database();
  await expect(read("select (repeat('[', 2000) || repeat(']', 2000))::jsonb")).rejects.toMatchObject({
    code: 'too-deep',
  });
});

it('takes sslmode as psql does', async () => {
  const own = await startPostgres(PASSWORD);
  onTestFinished(own.stop);
  async function outcome(settings) {
    const { read } = await database(`${own.url}?${settings}`);
    return read('select ssl from pg_stat_ssl where pid = pg_backend_pid()').then(
      ({ rows }) => (rows[0].ssl ? 'encrypted' : 'plain'),
      ({ code, retryable }) => (code === 'sql-unreachable' && !retryable ? 'refused' : code),
    );
  }
  const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
  const byMode = async () => (await Promise.all(MODES.map((mode) => outcome(`sslmode=${mode}`)))).join(' ');
  expect(await byMode()).toBe('plain plain plain refused refused refused');

  const [{ data_directory: folder }] = await own.query('show data_directory');
  const [key, certificate] = [join(folder, 'server.key'), join(folder, 'server.crt')];
  const { uid, gid } = await stat(folder);
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=elsewhere'.split(' ');
  await execa('openssl', [...request, '-keyout', key, '-out', certificate], { uid, gid, cwd: folder });
  await own.query('alter system set ssl = on');
  await own.query('select pg_reload_conf()');
  await expect.poll(byMode, PATIENTLY).toBe('plain plain encrypted encrypted refused refused');
  expect(await outcome(`sslmode=verify-ca&sslrootcert=${certificate}`)).toBe('encrypted');
  expect(await outcome(`sslmode=verify-full&sslrootcert=${certificate}`)).toBe('refused');
  expect(await outcome('sslrootcert=system')).toBe('refused');

  await writeFile(join(folder, 'pg_hba.conf'), 'hostssl all all 127.0.0.1/32 scram-sha-256');
  await own.query('select pg_reload_conf()');
  await expect.poll(byMode, PATIENTLY).toBe('refused encrypted encrypted encrypted refused refused');
  expect(await outcome('')).toBe('encrypted');
});

it('gives back awkward values unchanged, from and to every other boundary', () =>
  expectUnchanged(['postgres'], server.url));

it.each([
  ['with gone as (delete from t returning *) select * from gone', 'read-only-connection'],
  ['commit; delete from t', 'sql-error'],
  ['do $$ begin set transaction read write; delete from t; end $$', 'sql-error'],
  ['do $$ begin commit; delete from t; end $$', 'sql-error'],
])('keeps a read-only connection from %s', async (query, code) => {
  await expect((await database()).read(query)).rejects.toMatchObject({ code, retryable: false, effect: 'none' });
  expect(await notes()).toEqual(['one']);
});

it('rolls back a write that fails or whose result is refused', async () => {
  const { write } = await database();
  await expect(write("insert into t values (2, 'two'), (1, 'again')")).rejects.toMatchObject({
    message: expect.stringContaining('already exists'),
    retryable: false,
    effect: 'none',
  });
  await expect(write('delete from t returning id, note as id')).rejects.toMatchObject({ effect: 'none' });
  await expect(
    write("with gone as (delete from t) select repeat('x', 1000000) from generate_series(1, 70)"),
  ).rejects.toMatchObject({ code: 'too-large' });
  expect(await notes()).toEqual(['one']);
});

it('runs a statement that cannot be in a transaction', async () => {
  await (await database()).write('create index concurrently by_note on t (note)');
  expect(await server.query("select 1 from pg_indexes where indexname = 'by_note'")).toHaveLength(1);
});

it('has stopped the query on the server when an abort returns', async () => {
  const abort = new AbortController();
  const running = (await database()).write("insert into t select 2, 'late' from pg_sleep(600)", [], {
    signal: abort.signal,
  });
  await asleep();
  abort.abort();
  await expect(running).rejects.toMatchObject({ code: 'sql-interrupted', effect: 'none' });
  expect(await sleepers()).toEqual([]);
});

it('calls a connection lost before COMMIT clean, and one lost during it unknown', async () => {
  const { write } = await database();
  const cutOff = async (query) => {
    const failed = write(query).catch((thrown) => thrown);
    await asleep();
    await server.query("select pg_terminate_backend(pid, 60000) from pg_stat_activity where wait_event = 'PgSleep'");
    return failed;
  };
  expect(await cutOff("insert into t select 2, 'x' from pg_sleep(600)")).toMatchObject({
    retryable: true,
    effect: 'none',
  });
  await server.query(`create or replace function slow() returns trigger language plpgsql as 'begin perform pg_sleep(600); return null; end';
    create constraint trigger slow after insert on t initially deferred for each row execute function slow()`);
  expect(await cutOff("insert into t values (2, 'x')")).toMatchObject({ retryable: true, effect: 'unknown' });
});

it('retries a deadlock, and not a wrong password', async () => {
  await expect((await database()).write("do $$ begin raise sqlstate '40P01'; end $$")).rejects.toMatchObject({
    retryable: true,
    effect: 'none',
  });
  const { read } = await database(server.url.replace('dummy', 'wrong'));
  await expect(read('select 1')).rejects.toMatchObject({ code: 'sql-unreachable', retryable: false });
});
