// Functions that read and write JSON and CSV.
import { readCsv, writeCsv } from '../csv.js';
import { messageOf } from '../diagnostics.js';
import { PlanwrightError } from '../failure.js';
import { readJson } from '../json-text.js';
import { describe, isObject, type Json } from '../json.js';
import { fail, list, type Meter, text, toJson } from './values.js';

/** In steps. */
const CSV_COST = { character: 1, row: 40, cell: 8 };

export function fromJson(meter: Meter, json: unknown): unknown {
  meter.chargeText(text(json).length * 4);
  try {
    return readJson(text(json));
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return fail(lowered(thrown.message), thrown.hint, 'too-deep');
    return fail(`fromJson was given text that is not JSON (${messageOf(thrown)})`);
  }
}

/** A sentence as the end of another. */
function lowered(sentence: string): string {
  return sentence.replace(/^./, (letter) => letter.toLowerCase()).replace(/\.$/, '');
}

function orFault<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    return fail(lowered(thrown.message), thrown.hint, 'bad-csv');
  }
}

export function fromCsv(meter: Meter, given: unknown, separator?: unknown): unknown {
  const table = text(given);
  const delimiter = separator === undefined ? undefined : text(separator);
  if (delimiter !== undefined && !/^[^"\r\n]$/.test(delimiter))
    fail(`a delimiter is one character, but found ${describe(delimiter)}`);
  meter.charge(table.length * CSV_COST.character + 10 * CSV_COST.row);
  for (const _ of table.matchAll(/[\r\n]+/g)) meter.charge(CSV_COST.row);
  return orFault(() => readCsv(table, { delimiter }));
}

export function toCsv(meter: Meter, given: unknown, names?: unknown): string {
  const rows = toJson(list(given), meter) as Json[];
  const wanted = names === undefined ? rows.filter(isObject).flatMap(Object.keys) : list(names).map(text);
  for (const name of wanted) meter.chargeText(name.length + 16);
  const columns = [...new Set(wanted)];
  meter.charge((rows.length + 1) * (CSV_COST.row + columns.length * CSV_COST.cell));
  const table = orFault(() => writeCsv(rows, { columns }));
  meter.chargeText(table.length * 4);
  return table;
}
