// Between JSON and PostgreSQL's types, with no digit lost and no regard for the worker's time zone.
import pg from 'pg';
import { readJson, writeJson } from '../../plan/json-text.js';
import { isObject, type Json, type JsonObject, put } from '../../plan/json.js';
import { integerOf, isLong, spellsLong } from '../../plan/long-integer.js';
import type { Query } from './driver.js';

type Parse = (text: string) => unknown;

/** A type with its domains seen through. For an array, `base` is the type of its items. */
interface Resolved {
  base: number;
  isArray: boolean;
}

const { builtins } = pg.types;
const JSON_TYPES: number[] = [builtins.JSON, builtins.JSONB];
const TEXT_TYPES: number[] = [builtins.TEXT, builtins.VARCHAR];
const TEXT_ARRAY = 1009;

const RESOLVE = `with recursive chain (asked, base, is_array, depth) as (
    select oid, oid, false, 0 from pg_catalog.pg_type where oid = any($1::oid[])
    union all
    select asked, case typtype when 'd' then typbasetype else typelem end, is_array or typtype <> 'd', depth + 1
    from chain join pg_catalog.pg_type on oid = base
    where typtype = 'd' or (typcategory = 'A' and typelem <> 0 and typdelim = ',')
  ) select asked, base, is_array as "isArray" from chain order by depth`;

/** A number if it is whole, or if a double holds it exactly as written. Else the text. */
function exact(text: string): Json {
  if (spellsLong(text)) return integerOf(text);
  const number = Number(text);
  const plain = text.includes('.') ? text.replace(/\.?(?<!0)0*$/, '') : text;
  return String(number) === plain && Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : text;
}

function finite(text: string): Json {
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

function instant(text: string): string {
  const iso = text.replace(' ', 'T').replace(/([+-]\d\d)$/, '$1:00');
  const fraction = /\.\d+/.exec(text)?.[0] ?? '';
  return Number.isNaN(Date.parse(iso)) ? text : new Date(iso).toISOString().replace(/\.\d+/, fraction);
}

const PARSERS: [oid: number, arrayOid: number, parse: Parse][] = [
  [builtins.BYTEA, 1001, (text) => Buffer.from(text.slice(2), 'hex').toString('base64')],
  [builtins.INT8, 1016, exact],
  [builtins.NUMERIC, 1231, exact],
  [builtins.FLOAT4, 1021, finite],
  [builtins.FLOAT8, 1022, finite],
  [builtins.JSON, 199, readJson],
  [builtins.JSONB, 3807, readJson],
  [builtins.DATE, 1182, String],
  [builtins.TIMESTAMP, 1115, (text) => text.replace(' ', 'T')],
  [builtins.TIMESTAMPTZ, 1185, instant],
  [builtins.INTERVAL, 1187, String],
];

export const types = new pg.TypeOverrides();

function parserOf(oid: number): Parse {
  return types.getTypeParser(oid) as unknown as Parse;
}

function arrayOf(parse: Parse): Parse {
  function parseItem(item: unknown): unknown {
    if (Array.isArray(item)) return item.map(parseItem);
    return typeof item === 'string' ? parse(item) : item;
  }
  return (text) => parseItem(parserOf(TEXT_ARRAY)(text));
}

for (const [oid, arrayOid, parse] of PARSERS) {
  types.setTypeParser(oid, parse);
  types.setTypeParser(arrayOid, arrayOf(parse));
}

async function resolve(client: pg.Client, oids: number[]): Promise<Map<number, Resolved>> {
  const { rows } = await client.query<Resolved & { asked: number }>(RESOLVE, [oids]);
  return new Map(rows.map((row) => [row.asked, row]));
}

/** Asks which type the server expects at each mark. Nothing is run. */
function parameterTypes(client: pg.Client, text: string): Promise<number[]> {
  return new Promise((settle, fail) => {
    let oids: number[] = [];
    client.query({
      submit(connection: pg.Connection): void {
        connection.once('parameterDescription', (message: { dataTypeIDs: number[] }) => {
          oids = message.dataTypeIDs;
        });
        connection.parse({ name: '', text, types: [] }, false);
        connection.describe({ type: 'S', name: '' }, false);
        connection.sync();
      },
      handleRowDescription(): void {},
      handleError: fail,
      handleReadyForQuery: () => settle(oids),
    });
  });
}

function bound(value: Json, type?: Resolved): unknown {
  if (isLong(value)) return value.digits;
  if (isObject(value)) return writeJson(value);
  if (!Array.isArray(value)) return value;
  if (!type || !JSON_TYPES.includes(type.base)) return value.map((item) => bound(item));
  return type.isArray ? value.map((item) => bound(item, { ...type, isArray: false })) : writeJson(value);
}

/** The values to bind. A list is JSON where the statement wants JSON, and an array elsewhere. */
export async function boundValues(client: pg.Client, { text, params }: Query): Promise<unknown[]> {
  if (!params.some(Array.isArray)) return params.map((value) => bound(value));
  const oids = await parameterTypes(client, text);
  const resolved = await resolve(client, oids);
  return params.map((value, index) => bound(value, resolved.get(oids[index] ?? 0)));
}

/** pg leaves as text any array of a type that it does not know, such as an enum. */
export async function parseOtherArrays(client: pg.Client, fields: pg.FieldDef[], rows: JsonObject[]): Promise<void> {
  const looksLikeArray = (cell: Json | undefined): boolean => typeof cell === 'string' && cell.endsWith('}');
  const suspects = fields.filter(
    ({ name, dataTypeID }) =>
      !TEXT_TYPES.includes(dataTypeID) &&
      !JSON_TYPES.includes(dataTypeID) &&
      rows.some((row) => looksLikeArray(row[name])),
  );
  if (suspects.length === 0) return;
  const resolved = await resolve(
    client,
    suspects.map(({ dataTypeID }) => dataTypeID),
  );
  for (const { name, dataTypeID } of suspects) {
    const type = resolved.get(dataTypeID);
    if (!type?.isArray) continue;
    const parse = arrayOf(parserOf(type.base));
    for (const row of rows) {
      const cell = row[name];
      if (typeof cell === 'string') put(row, name, parse(cell) as Json);
    }
  }
}
