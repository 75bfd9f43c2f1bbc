// The program that runs SQLite queries, one JSON line in and one out. SQLite is synchronous: inside the worker a long
// query would stop heartbeats and could not be cancelled.
import { createInterface } from 'node:readline';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { unpackJson, writeJson } from '../../plan/json-text.js';
import type { Json, JsonObject } from '../../plan/json.js';
import { integerOf, isLong } from '../../plan/long-integer.js';
import { lineOf, type Query, repeatedName, type Rows } from './driver.js';

export interface SqliteRequest extends Query {
  file: string;
  writable: boolean;
  maxBytes: number;
}

export type SqliteFault = {
  fault: 'several-statements' | 'too-large' | 'same-name' | 'sqlite';
  message: string;
  errcode?: number;
};

const BUSY_TIMEOUT_MS = 5000;
const COMMENT = /--.*|\/\*[^]*?(\*\/|$)/g;

function toSqlite(value: Json): string | number | bigint | null {
  if (isLong(value)) {
    // SQLite's integers have 64 bits. Text keeps the digits of a longer one.
    const integer = BigInt(value.digits);
    return BigInt.asIntN(64, integer) === integer ? integer : value.digits;
  }
  // A JavaScript number is bound as REAL, and 7.0 is not equal to the text '7'.
  if (typeof value === 'boolean' || Number.isSafeInteger(value)) return BigInt(value as number | boolean);
  return typeof value === 'object' && value !== null ? writeJson(value) : value;
}

function fromSqlite(value: unknown): Json {
  if (typeof value === 'bigint') return integerOf(value);
  if (value === Infinity || value === -Infinity) return String(value);
  return value instanceof Uint8Array ? Buffer.from(value).toString('base64') : (value as Json);
}

function execute(database: DatabaseSyncInstance, { text, params, maxBytes }: SqliteRequest): Rows | SqliteFault {
  const statement = database.prepare(text);
  // SQLite compiles the first statement and ignores the rest. Its text tells at which semicolon that was.
  const first = statement.expandedSQL ?? ';';
  const semicolons = first.split(';').length - 1;
  const rest = first.endsWith(';') ? text.split(';').slice(semicolons).join(';') : '';
  if (/[^\s;]/.test(rest.replace(COMMENT, '')))
    return { fault: 'several-statements', message: 'The query has more than one statement.' };
  const values = params.map(toSqlite);
  // The driver would end the text there. PostgreSQL refuses it too.
  const cut = values.findIndex((value) => typeof value === 'string' && value.includes('\0'));
  if (cut >= 0) return { fault: 'sqlite', message: `Value ${cut + 1} holds a NUL character, which cannot be stored` };
  const names = statement.columns().map((column) => column.name);
  if (names.length === 0) return { rows: [], rowCount: Number(statement.run(...values).changes) };
  const repeated = repeatedName(names);
  if (repeated !== undefined) return { fault: 'same-name', message: `Two columns are named "${repeated}".` };
  statement.setReadBigInts(true);
  const rows: JsonObject[] = [];
  let bytes = 0;
  for (const found of statement.iterate(...values) as Iterable<Record<string, unknown>>) {
    const row = Object.fromEntries(names.map((name) => [name, fromSqlite(found[name])]));
    bytes += JSON.stringify(row).length;
    if (bytes > maxBytes) return { fault: 'too-large', message: 'The result' };
    rows.push(row);
  }
  return { rows, rowCount: rows.length };
}

function answer(request: SqliteRequest): Rows | SqliteFault {
  let database: DatabaseSyncInstance | undefined;
  const code = request.text.replace(COMMENT, ' ').trim();
  try {
    // With no room to attach, neither ATTACH nor VACUUM INTO can reach another file. VACUUM attaches a temporary one.
    database = new DatabaseSync(request.file, {
      readOnly: !request.writable,
      timeout: BUSY_TIMEOUT_MS,
      limits: { attach: /^vacuum(\s+main)?[\s;]*$/i.test(code) ? 1 : 0 },
    });
    // Closing the database rolls back whatever was not committed.
    const inTransaction = request.writable && !/^(pragma|vacuum)\b/i.test(code);
    if (inTransaction) database.exec('begin');
    const result = execute(database, request);
    if (database.isTransaction && 'rows' in result) database.exec('commit');
    return result;
  } catch (thrown) {
    const { message, errcode } = thrown as Error & { errcode?: number };
    return { fault: 'sqlite', message, errcode };
  } finally {
    database?.close();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  process.stdout.write(lineOf(answer(unpackJson(line) as unknown as SqliteRequest)));
}
