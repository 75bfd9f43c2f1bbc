// A connection for each query: no setting that one plan makes can reach another's, and none is found dead at COMMIT.
import pg from 'pg';
import { PlanwrightError } from '../../plan/failure.js';
import type { JsonObject } from '../../plan/json.js';
import { LIMITS, tooLarge } from '../../plan/limits.js';
import { QUERY_CODES } from '../../plan/task-types/database.js';
import { codeOf, isUntrusted, reasonOf } from '../system-error.js';
import { ADVICE, type Driver, inDialect, type Query, repeatedName, type Rows } from './driver.js';
import { lacksTls, mayAdmitOtherwise, urlsToTry } from './postgres-tls.js';
import { boundValues, parseOtherArrays, types } from './postgres-values.js';

const CONNECT_TIMEOUT_MS = 15_000;
const CANCEL_PATIENCE_MS = 5000;
/** Lost connection, deadlock or serialization, resources, a lock, and a server that is stopping or starting. */
const PASSING = /^(08(?!P01)|40|53|55P03|57P0[1235])/;
/** VACUUM and CREATE INDEX CONCURRENTLY; a procedure that commits. */
const NEEDS_NO_TRANSACTION = ['25001', '2D000'];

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

function resultOf(client: pg.Client, text: string, values: unknown[]): Promise<Rows & { fields: pg.FieldDef[] }> {
  return new Promise((resolve, reject) => {
    // Only the extended protocol refuses a second statement, which could end a read-only transaction.
    const query = new pg.Query({ text, values, queryMode: 'extended' } as pg.QueryConfig);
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
      if (repeated === undefined) resolve({ rows, rowCount: rowCount ?? rows.length, fields });
      else
        reject(
          new PlanwrightError(QUERY_CODES.failed, `Two columns are named "${repeated}".`, { hint: ADVICE.sameName }),
        );
    });
    client.query(query);
  });
}

async function rowsOf(client: pg.Client, query: Query): Promise<Rows> {
  const { rows, rowCount, fields } = await resultOf(client, query.text, await boundValues(client, query));
  await parseOtherArrays(client, fields, rows);
  return { rows, rowCount };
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
  const effectIfKept = refused ? 'partial' : 'unknown';
  const effect = rolledBack ? 'none' : effectIfKept;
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

export function postgres(name: string, address: string, writable: boolean, sslMode?: string): Driver {
  const [preferredUrl = address, fallbackUrl] = urlsToTry(address, sslMode);

  async function query(given: Query, signal: AbortSignal): Promise<Rows> {
    const statement = inDialect(given, 'postgres');
    let stage: Stage = 'connecting';
    let url = preferredUrl;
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
      try {
        await client.connect();
      } catch (refusal) {
        if (fallbackUrl === undefined || !mayAdmitOtherwise(refusal) || signal.aborted) throw refusal;
        await client.end();
        url = fallbackUrl;
        client = clientFor(url);
        await client.connect().catch((thrown: unknown) => {
          throw lacksTls(thrown) ? refusal : thrown;
        });
      }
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
