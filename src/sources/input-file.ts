// The value of `--input key=@file`.
import { readCsv } from '../plan/csv.js';
import { type Checked, messageOf } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';
import { readJson } from '../plan/json-text.js';
import type { Json } from '../plan/json.js';
import { json } from '../plan/schema.js';
import { decodeFile, guessedEncoding } from './document/decode.js';
import { readData, readValue } from './document/index.js';

const DOCUMENT_NAME = /\.(jsonc?|ya?ml)$/i;
const TABLE_NAME = /\.(csv|tsv|tab)$/i;
const JSON_LINES_NAME = /\.(jsonl|ndjson)$/i;
const TWO_JSON_LINES = /^\s*\{.*\}[ \t]*\n\s*\{/;

function readJsonLines(text: string): Checked<Json> {
  const values = text.split('\n').flatMap((line, index) => {
    if (line.trim() === '') return [];
    try {
      return [readJson(line.trim())];
    } catch (thrown) {
      if (!(thrown instanceof SyntaxError)) throw thrown;
      throw new PlanwrightError('syntax', `Line ${index + 1} is not JSON: ${messageOf(thrown)}`, {
        hint: 'JSON Lines has one whole value on each line, and no commas between the lines.',
      });
    }
  });
  return readValue(values, json);
}

/** Excel saves tab-separated text as `.txt`, and a pipe has no name at all. */
function readUnnamedList(text: string, file: string): Checked<Json> {
  const document = readData(text, file);
  if (Array.isArray(document.value) || /^\s*([[{]|- )/.test(text) || !text.trim().includes('\n')) return document;
  const rows = readCsv(text);
  if (Object.keys(rows[0] ?? {}).length > 1) return { value: rows, diagnostics: [] };
  throw new PlanwrightError('bad-csv', 'The file has one column, and its first line could be a header or an item.', {
    hint: 'Name it NAME.csv if the first line is a header. Otherwise start each line with "- ".',
  });
}

function readList(text: string, file: string): Checked<Json> {
  if (JSON_LINES_NAME.test(file) || TWO_JSON_LINES.test(text)) return readJsonLines(text);
  if (DOCUMENT_NAME.test(file) || text.trim() === '') return readData(text, file);
  return TABLE_NAME.test(file) ? { value: readCsv(text), diagnostics: [] } : readUnnamedList(text, file);
}

function readText(text: string, file: string, type?: string): Checked<Json> {
  if (type === 'array') return readList(text, file);
  if (type === 'object' || (type !== 'string' && DOCUMENT_NAME.test(file))) return readData(text, file);
  return { value: text, diagnostics: [] };
}

function read(content: Uint8Array, file: string, type?: string): Checked<Json> {
  try {
    const { text, codePage } = decodeFile(content);
    const { value, diagnostics } = readText(text.replace(/\r{1,2}\n|\r/g, '\n'), file, type);
    return { value, diagnostics: codePage ? [...diagnostics, guessedEncoding({})] : diagnostics };
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return { diagnostics: thrown.diagnostics };
    throw thrown;
  }
}

/** A table or a list for an `array`; data for an `object`, or for a JSON or YAML file that is no `string`; else text. */
export function readInputFile(content: Uint8Array, file: string, type?: string): Checked<Json> {
  const { value, diagnostics } = read(content, file, type);
  return { value, diagnostics: diagnostics.map((diagnostic) => ({ ...diagnostic, file })) };
}
