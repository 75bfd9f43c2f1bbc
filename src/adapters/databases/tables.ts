// The tables and views that a connection can read, with their columns.
import { asText } from '../../plan/json.js';
import { expandVariables } from '../config/variables.js';
import type { Services } from '../services.js';

export interface Table {
  name: string;
  /** Each with its type. */
  columns: string[];
}

const COLUMNS = {
  sqlite: `select '' as "schema", t.name as "table", c.name as "column", c.type as "type"
    from sqlite_schema t, pragma_table_info(t.name) c
    where t.type in ('table', 'view') and t.name not like 'sqlite^_%' escape '^' order by t.name, c.cid limit 10000`,
  postgres: `select case when table_schema = current_schema() then '' else table_schema::text end as "schema",
      table_name::text as "table", column_name::text as "column", data_type::text as "type"
    from information_schema.columns where table_schema not in ('pg_catalog', 'information_schema')
    order by 1, 2, ordinal_position limit 10000`,
};

const quoted = (name: string): string => (/^[a-z_][a-z\d_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

export async function tablesOf(
  { config, env, databases }: Services,
  connection: string,
  signal: AbortSignal,
): Promise<Table[]> {
  const url = expandVariables(config.connections[connection]!.url, env, `The connection "${connection}"`);
  const text = /^sqlite:/i.test(url) ? COLUMNS.sqlite : COLUMNS.postgres;
  const { rows } = await databases.query(connection, { text, params: [] }, signal);
  const tables = new Map<string, string[]>();
  for (const row of rows) {
    const [schema = '', table = '', column = '', type = ''] = Object.values(row).map(asText);
    const name = [schema, table].filter(Boolean).map(quoted).join('.');
    tables.set(name, [...(tables.get(name) ?? []), `${quoted(column)} ${type.toLowerCase()}`.trim()]);
  }
  return Array.from(tables, ([name, columns]) => ({ name, columns }));
}
