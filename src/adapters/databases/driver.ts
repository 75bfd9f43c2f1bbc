import { PlanwrightError } from '../../plan/failure.js';
import { packJson } from '../../plan/json-text.js';
import type { Json, JsonObject } from '../../plan/json.js';
import { QUERY_CODES } from '../../plan/task-types/database.js';
import { namedMark, withPlaceholders } from './placeholders.js';

export interface Query {
  text: string;
  params: Json[];
}

/** For a statement that returns no rows, `rowCount` is the number that it changed. */
export type Rows = { rows: JsonObject[]; rowCount: number };

export interface Driver {
  /** Runs one statement, in a transaction of its own. */
  query(query: Query, signal: AbortSignal): Promise<Rows>;
  close(): Promise<void>;
}

/** SQLite would bind NULL to a mark that has no value. */
export function inDialect({ text, params }: Query, dialect: 'postgres' | 'sqlite'): Query {
  const named = namedMark(text, dialect);
  if (named !== undefined) {
    throw new PlanwrightError(QUERY_CODES.failed, `The query has the named mark ${named}, but \`params\` is a list.`, {
      hint: 'Write ? or $1 for each value.',
    });
  }
  const marked = withPlaceholders(text, dialect, params.length > 0);
  if (marked.count === params.length) return { text: marked.text, params };
  throw new PlanwrightError(
    QUERY_CODES.failed,
    `The query has marks for ${marked.count} values, and \`params\` has ${params.length}.`,
    {
      hint: 'Write ? or $1 for each value, outside any quotes.',
    },
  );
}

/** A message between the worker and SQLite's process. Newer versions of Node also end a line at U+2028 and U+2029. */
export function lineOf(message: object): string {
  return `${packJson(message).replace(/[\u2028\u2029]/g, (end) => `\\u${end.charCodeAt(0).toString(16)}`)}\n`;
}

export const ADVICE = {
  tooMany: 'Add a LIMIT, or select fewer columns.',
  oneStatement: 'A task runs one statement. Make a task of each.',
  sameName: 'Give each column a name of its own with AS.',
  readOnly: (name: string) =>
    `Write "connections: { ${name}: { url: ..., writable: true } }" in planwright.config.yaml.`,
};

export function repeatedName(columns: string[]): string | undefined {
  return columns.find((name, index) => columns.indexOf(name) !== index);
}
