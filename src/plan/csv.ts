// Tables as spreadsheets save and open them. Every cell is text, so that `007` survives.
import { CsvError, type Options, parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { PlanwrightError } from './failure.js';
import { asText, clip, describe, isObject, type Json, own } from './json.js';

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 100;
/** Excel's way of naming the delimiter, on a line above the header. */
const SEP_LINE = /^"?sep=(.)"?[,;\t]*(?=[\r\n]|$)/i;
const NEGATIVE_NUMBER = /^-\d+([.,]\d+)?(e[+-]?\d+)?$/i;

interface Row {
  /** Where it ends, which is where it starts unless a cell holds a line break. */
  line: number;
  cells: string[];
}

export interface CsvOptions {
  /** When reading, the default is the one that the text uses. When writing, it is a comma. */
  delimiter?: string;
}

const isBlank = (cell: string): boolean => cell.trim() === '';
const quoted = (text: string): string => JSON.stringify(clip(text, 60));

function badCsv(message: string, hint: string): PlanwrightError {
  return new PlanwrightError('bad-csv', message, { hint });
}

function rowsOf(text: string, options: Options): Row[] {
  const rows: Row[] = [];
  try {
    parse(text, {
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      skip_records_with_empty_values: true,
      on_record(cells, { lines }) {
        rows.push({ line: lines, cells });
        return options.to === undefined ? null : cells;
      },
      ...options,
    });
  } catch (thrown) {
    if (!(thrown instanceof CsvError)) throw thrown;
    // A sample may be cut with the wrong delimiter.
    if (options.to !== undefined) return rows;
    const line = (rows.at(-1)?.line ?? 0) + 1;
    const fault = thrown.code === 'CSV_QUOTE_NOT_CLOSED' ? 'is never closed' : 'is out of place';
    throw badCsv(`A quote on or after line ${line} ${fault}.`, 'Close it, and double any quote inside a quoted cell.');
  }
  return rows;
}

/** How well a delimiter cuts the text into a table. A larger number is a better fit, and 0 is none. */
function fitOf(text: string, delimiter: string): number {
  const [header = 0, ...widths] = rowsOf(text, { delimiter, to: SAMPLE_ROWS }).map(({ cells }) => cells.length);
  if (header > 1) return widths.every((width) => width === header) ? 2 * header : header;
  // The first line may be a title, which is then reported.
  const split = widths.filter((width) => width > 1).length;
  return split > 1 && split > widths.length / 2 ? 1 : 0;
}

function delimiterOf(text: string): string {
  const fits = DELIMITERS.map((delimiter) => fitOf(text, delimiter));
  const best = Math.max(...fits);
  const [first = ',', second] = DELIMITERS.filter((_, index) => fits[index] === best);
  if (second === undefined || best <= 1) return first;
  throw badCsv(
    `The columns could be separated by ${quoted(first)} or by ${quoted(second)}.`,
    'Add a first line that says which, such as "sep=;".',
  );
}

/** The names by position. A column that is empty from top to bottom has a blank one. */
function columnNames(header: Row, rows: Row[], delimiter: string): string[] {
  const names = header.cells.map((cell) => cell.trim());
  const named = names.filter((name) => name !== '');
  const isUnnamed = (cell: string, index: number): boolean => !names[index] && !isBlank(cell);
  const wider = rows.filter(({ cells }) => cells.some(isUnnamed));
  if (named.length === 1 && names[0] && wider.length > rows.length / 2) {
    throw badCsv(
      `Line ${header.line}, ${quoted(names[0])}, looks like a title above the header: line ${wider[0]?.line} has more columns.`,
      `Delete the lines above the column names. If there is only one column, put cells that hold ${quoted(delimiter)} in quotes.`,
    );
  }
  const seen = new Set<string>();
  for (const name of named) {
    if (seen.has(name))
      throw badCsv(`The header on line ${header.line} has two columns named ${quoted(name)}.`, 'Rename one.');
    seen.add(name);
  }
  return names;
}

function checkRow({ line, cells }: Row, names: string[], headerLine: number): void {
  const width = names.findLastIndex((name) => name !== '') + 1;
  const stray = cells.findIndex((cell, index) => !names[index] && !isBlank(cell));
  if (cells.length < width || stray >= names.length) {
    const count = cells.length === 1 ? '1 cell' : `${cells.length} cells`;
    throw badCsv(
      `Line ${line}, which starts with ${quoted(cells[0] ?? '')}, has ${count}, but the header on line ${headerLine} has ${width}.`,
      'Give every row one cell for each column, put a cell that holds the delimiter in quotes, and delete titles and notes.',
    );
  }
  if (stray >= 0) {
    throw badCsv(
      `Column ${stray + 1} has no name on line ${headerLine}, but holds ${quoted(cells[stray] ?? '')} on line ${line}.`,
      'Name the column, and delete any lines above the column names.',
    );
  }
  if (width > 1 && names.every((name, index) => name === (cells[index] ?? '').trim()))
    throw badCsv(`Line ${line} repeats the header.`, 'Delete it.');
}

/** One map for each row under the header. Empty rows and columns are left out. Fails with `bad-csv`. */
export function readCsv(source: string, options: CsvOptions = {}): Record<string, string>[] {
  const unmarked = source.replace(/^\uFEFF+/, '');
  const text = unmarked.replace(SEP_LINE, '');
  const delimiter = options.delimiter ?? SEP_LINE.exec(unmarked)?.[1] ?? delimiterOf(text);
  // Spaces round a cell are data, unless the header shows that they were typed for looks, as in `id, name`.
  const laterNames = rowsOf(text, { delimiter, to: 1 })[0]?.cells.slice(1) ?? [];
  const trim = laterNames.length > 0 && laterNames.every((name) => name.startsWith(' '));
  const [header, ...rows] = rowsOf(text, { delimiter, trim });
  if (!header) return [];
  const names = columnNames(header, rows, delimiter);
  const columns = [...names.entries()].filter(([, name]) => name !== '');
  return rows.map((row) => {
    checkRow(row, names, header.line);
    return Object.fromEntries(columns.map(([index, name]) => [name, row.cells[index] ?? '']));
  });
}

/**
 * A header and a line for each map. `columns` defaults to every key, in order of appearance. Null is an empty cell, a
 * list or a map is JSON, and a cell that a spreadsheet would run as a formula gets a `'` before it.
 */
export function writeCsv(rows: readonly Json[], options: CsvOptions & { columns?: string[] } = {}): string {
  const maps = rows.map((row, index) => {
    if (isObject(row)) return row;
    throw badCsv(`Row ${index + 1} is ${describe(row)}, not a map.`, 'Give each row as a map from column to value.');
  });
  const columns = options.columns ?? [...new Set(maps.flatMap((row) => Object.keys(row)))];
  if (columns.length === 0) return '';
  const lines = maps.map((row) => columns.map((column) => asText(own(row, column) ?? '')));
  return stringify([columns, ...lines], {
    delimiter: options.delimiter,
    // A spreadsheet may be set to split on any of these, and would then find a formula in the middle of a cell.
    quoted_match: /[,;\t\r\n]/,
    cast: { string: (value) => ({ value, escape_formulas: !NEGATIVE_NUMBER.test(value) }) },
  });
}
