// A connection for each query: no setting that one plan makes can reach another's, and none is found dead at COMMIT.
import pg from 'pg';
import { PlanwrightError } from '../../plan/failure.js';
import type { JsonObject } from '../../plan/json.js';
import { LIMITS, tooLarge } from '../../plan/limits.js';
import { QUERY_CODES } from '../../plan/task-types/database.js';
import { codeOf, isUntrusted, reasonOf } from '../system-error.js';
import { ADVICE, type Driver, inDialect, type Query, repeatedName, type Rows } from './driver.js';

const CONNECT_TIMEOUT_MS = 15_000;
const CANCEL_PATIENCE_MS = 5000;
/** Lost connection, deadlock or serialization, resources, a lock, and a server that is stopping or starting. */
const PASSING = /^(08(?!P01)|40|53|55P03|57P0[1235])/;
/** VACUUM and CREATE INDEX CONCURRENTLY; a procedure that commits. */
const NEEDS_NO_TRANSACTION = ['25001', '2D000'];

/** A number where a double holds it exactly as written, else the text. */
function exact(text: string): number | string {
  const number = Number(text);
  const plain = text.includes('.') ? text.replace(/\.?0*$/, '') : text;
  return String(number) === plain && Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : text;
}

const asText = (text: string): string => text;
const finite = (text: string): number | string => (Number.isFinite(Number(text)) ? Number(text) : text);

function instant(text: string): string {
  const iso = text.replace(' ', 'T').replace(/([+-]\d\d)$/, '$1:00');
  const fraction = /\.\d+/.exec(text)?.[0] ?? '';
  return Number.isNaN(Date.parse(iso)) ? text : new Date(iso).toISOString().replace(/\.\d+/, fraction);
}

// By default pg gives bigints as strings, and reads dates in the worker's time zone.
const PARSERS: [oid: number, arrayOid: number, parse: (text: string) => unknown][] = [
  [17, 1001, (text) => Buffer.from(text.slice(2), 'hex').toString('base64')],
  [20, 1016, exact],
  [700, 1021, finite],
  [701, 1022, finite],
  [1082, 1182, asText],
  [1114, 1115, (text) => text.replace(' ', 'T')],
  [1184, 1185, instant],
  [1186, 1187, asText],
  [1700, 1231, exact],
];
const TEXT_ARRAY = 1009;
const types = new pg.TypeOverrides();
for (const [oid, arrayOid, parse] of PARSERS) {
  const parseAll = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(parseAll) : typeof value === 'string' ? parse(value) : value;
  const parseList = types.getTypeParser(TEXT_ARRAY) as unknown as (text: string) => unknown;
  types.setTypeParser(oid, parse);
  types.setTypeParser(arrayOid, (text: string) => parseAll(parseList(text)));
}

function clientFor(url: string): pg.Client {
  const client = new pg.Client({
    connectionString: url,
    types,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    fallback_application_name: 'planwright',
  });
  // The query under way is told too. With no listener the event would end the worker.
  return client.on('error', () => undefined);
}

function rowsOf(client: pg.Client, { text, params }: Query): Promise<Rows> {
  return new Promise((resolve, reject) => {
    // Only the extended protocol refuses a second statement, which could end a read-only transaction.
    const query = new pg.Query({ text, values: params, queryMode: 'extended' } as pg.QueryConfig);
    const rows: JsonObject[] = [];
    let bytes = 0;
    query.on('row', (row: JsonObject) => {
      if (bytes > LIMITS.outputBytes) return;
      bytes += JSON.stringify(row).length;
      if (bytes > LIMITS.outputBytes) reject(tooLarge('The result', LIMITS.outputBytes, ADVICE.tooMany));
      else rows.push(row);
    });
    query.on('error', reject).on('end', ({ fields, rowCount }) => {
      const repeated = repeatedName(fields.map((field) => field.name));
      if (repeated === undefined) resolve({ rows, rowCount: rowCount ?? rows.length });
      else
        reject(
          new PlanwrightError(QUERY_CODES.failed, `Two columns are named "${repeated}".`, { hint: ADVICE.sameName }),
        );
    });
    client.query(query);
  });
}

async function cancel(url: string, pid: unknown): Promise<void> {
  const client = clientFor(url);
  await client
    .connect()
    .then(() => client.query('select pg_cancel_backend($1)', [pid]))
    .catch(() => undefined);
  await client.end();
}

type Stage = 'connecting' | 'in-transaction' | 'committing' | 'no-transaction';

function failure(name: string, thrown: unknown, stage: Stage, writable: boolean): PlanwrightError {
  const code = codeOf(thrown);
  const refused = thrown instanceof pg.DatabaseError && !PASSING.test(code);
  // Until COMMIT is sent, whatever happens ends in a rollback.
  const rolledBack = stage === 'committing' ? refused || code.startsWith('40') : stage !== 'no-transaction';
  const effect = rolledBack ? 'none' : refused ? 'partial' : 'unknown';
  if (thrown instanceof PlanwrightError)
    return new PlanwrightError(thrown.code, thrown.message, { hint: thrown.hint, effect });
  const message = `The connection "${name}" failed: ${reasonOf(thrown)}`;
  if (stage === 'connecting') {
    const hopeless =
      refused || isUntrusted(thrown) || code === 'ERR_INVALID_URL' || /^SASL|SSL connections/.test(reasonOf(thrown));
    return new PlanwrightError(QUERY_CODES.unreachable, message, {
      retryable: !hopeless,
      hint: `Check the server, and the URL of connections.${name}.`,
    });
  }
  // 57014 is a statement that was cancelled, by us or by statement_timeout.
  if (!refused || code === '57014')
    return new PlanwrightError(QUERY_CODES.interrupted, message, { retryable: true, effect });
  if (code === '25006' && !writable) {
    return new PlanwrightError('read-only-connection', `The connection "${name}" is read-only: ${thrown.message}`, {
      hint: ADVICE.readOnly(name),
    });
  }
  const hint = thrown.message.includes('multiple commands') ? ADVICE.oneStatement : thrown.hint;
  const detail = thrown.detail ? ` ${thrown.detail}` : '';
  return new PlanwrightError(QUERY_CODES.failed, `The query failed (${code}): ${thrown.message}.${detail}`, {
    hint,
    effect,
  });
}

export function postgres(name: string, url: string, writable: boolean): Driver {
  async function query(given: Query, signal: AbortSignal): Promise<Rows> {
    const statement = inDialect(given, 'postgres');
    let stage: Stage = 'connecting';
    let client: pg.Client | undefined;
    let pid: unknown;
    let giveUp: NodeJS.Timeout | undefined;
    // Closing the socket alone would leave the server working, with its locks held.
    const abort = (): void => {
      if (pid !== undefined) void cancel(url, pid);
      giveUp = setTimeout(() => client?.connection.stream.destroy(), pid === undefined ? 0 : CANCEL_PATIENCE_MS);
    };
    signal.addEventListener('abort', abort);
    try {
      client = clientFor(url);
      await client.connect();
      stage = 'in-transaction';
      const begun = (await client.query(
        `begin${writable ? '' : ' read only'}; select pg_backend_pid() as pid`,
      )) as unknown as pg.QueryResult<JsonObject>[];
      pid = begun[1]?.rows[0]?.['pid'];
      signal.throwIfAborted();
      const rows = await rowsOf(client, statement).catch((thrown: unknown) => {
        if (!writable || !NEEDS_NO_TRANSACTION.includes(codeOf(thrown))) throw thrown;
      });
      if (!rows) {
        await client.query('rollback');
        stage = 'no-transaction';
        return await rowsOf(client, statement);
      }
      if (!writable) return rows;
      signal.throwIfAborted();
      stage = 'committing';
      await client.query('commit');
      return rows;
    } catch (thrown) {
      throw failure(name, thrown, stage, writable);
    } finally {
      await client?.end();
      signal.removeEventListener('abort', abort);
      clearTimeout(giveUp);
    }
  }
  return { query, close: () => Promise.resolve() };
}
