import type { z } from 'zod';
import { type Checked, type Diagnostic, error } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { isObject, type Json } from '../../plan/json.js';
import { LIMITS, tooLarge } from '../../plan/limits.js';
import type { Purpose } from '../../plan/reading/conform.js';
import { guideOf } from '../../plan/reading/guide.js';
import { readValue } from '../../plan/reading/index.js';
import { json } from '../../plan/schema.js';
import { nearest } from '../../plan/suggest.js';
import { Builder, Place, SyntaxProblem } from './builder.js';
import { type Decoded, decodeFile, guessedEncoding } from './decode.js';
import { type Parsed, parseText } from './parse.js';

export { readValue } from '../../plan/reading/index.js';
export { decodeText } from './decode.js';

export interface Document<T> extends Checked<T> {
  /** Adds the file, line and column to diagnostics that have a `path` into this document. */
  locate(diagnostics: Diagnostic[]): Diagnostic[];
}

interface Position {
  line: number;
  column: number;
}

/** Gives positions for offsets in rising order, in one pass over the text. */
function positions(text: string): (offset: number) => Position {
  let line = 1;
  let lineStart = 0;
  let lineEnd = text.indexOf('\n');
  return (offset) => {
    for (; lineEnd >= 0 && lineEnd < offset; line++) {
      lineStart = lineEnd + 1;
      lineEnd = text.indexOf('\n', lineStart);
    }
    return { line, column: offset - lineStart + 1 };
  };
}

/** From the text that was parsed to the one that was written, whose tabs are narrower. */
function asWritten({ line, column }: Position, parsed: string, written: string): Position {
  if (parsed === written) return { line, column };
  const length = (text: string): number => text.split('\n', line).at(-1)?.length ?? 0;
  return { line, column: Math.max(1, column - length(parsed) + length(written)) };
}

function locateIn({ text, parser }: Parsed, written: string, diagnostics: Diagnostic[]): Diagnostic[] {
  const root = new Place();
  const trails = diagnostics.map(({ path, line, file }) =>
    path && (line ?? file) === undefined ? root.want(path) : [],
  );
  if (trails.every((trail) => trail.length === 0)) return diagnostics;
  parser(text, new Builder(), root);
  const found = trails.flatMap((trail, index) => {
    if (trail.length === 0) return [];
    const place = trail.findLast(({ key }) => key !== undefined);
    const aboutKey = diagnostics[index]?.code.endsWith('-key');
    return [{ index, offset: (aboutKey ? place?.key : (place?.value ?? place?.key)) ?? 0 }];
  });
  const positionOf = positions(text);
  const located = new Map(
    found
      .toSorted((a, b) => a.offset - b.offset)
      .map(({ index, offset }) => [index, asWritten(positionOf(offset), text, written)]),
  );
  return diagnostics
    .map((diagnostic, index) => ({ ...diagnostic, ...located.get(index) }))
    .toSorted((a, b) => (a.line ?? Number.MAX_VALUE) - (b.line ?? Number.MAX_VALUE));
}

/** Leaves out top-level keys that only hold anchors: `x-` ones, as in Compose files, and others that aliases use. */
function withoutHolders({ value, aliased }: Parsed, schema: z.ZodType): unknown {
  const guide = guideOf(schema);
  if (!isObject(value) || guide.kind !== 'object') return value;
  const holds = (member: unknown): boolean =>
    aliased.has(member) || (isObject(member) && Object.values(member).some((inner) => aliased.has(inner)));
  const isHolder = (key: string): boolean =>
    key.startsWith('x-') || (aliased.size > 0 && nearest(key, guide.fields.keys()) === undefined && holds(value[key]));
  return Object.fromEntries(Object.entries(value).filter(([key]) => !isHolder(key)));
}

/** Reads YAML, JSON or JSON with comments, however it was saved, and checks it against a schema. */
export function readDocument<T>(
  content: string | Uint8Array,
  schema: z.ZodType<T>,
  file?: string,
  purpose?: Purpose,
): Document<T> {
  const inFile = (diagnostics: Diagnostic[]): Diagnostic[] =>
    file === undefined
      ? diagnostics
      : diagnostics.map((diagnostic) => ({ ...diagnostic, file: diagnostic.file ?? file }));
  const refuse = (diagnostics: Diagnostic[]): Document<T> => ({ diagnostics: inFile(diagnostics), locate: inFile });
  if (content.length > LIMITS.fileBytes) return refuse(tooLarge('The file', LIMITS.fileBytes).diagnostics);
  let decoded: Decoded;
  try {
    decoded = decodeFile(content);
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return refuse(thrown.diagnostics);
    throw thrown;
  }
  const text = decoded.text.includes('\r') ? decoded.text.replace(/\r{0,2}\n|\r/g, '\n') : decoded.text;
  const parsed = parseText(text, file);
  if (parsed instanceof SyntaxProblem) {
    return refuse([error(parsed.code, parsed.message, { hint: parsed.hint, ...positions(text)(parsed.offset) })]);
  }
  const empty = parsed.value === null && guideOf(schema).kind !== 'any';
  const checked = readValue(empty ? {} : withoutHolders(parsed, schema), schema, purpose);
  if ((!empty || checked.value === undefined) && text.trim() === '')
    return refuse([error('empty-file', 'The file is empty.', { hint: 'Was it saved?' })]);
  if (decoded.codePage) checked.diagnostics.push(guessedEncoding(positions(text)(text.search(/[^\t-~]/))));
  // Only the text is kept for later, so that the parsed values can be freed.
  parsed.value = undefined;
  const locate = (diagnostics: Diagnostic[]): Diagnostic[] => inFile(locateIn(parsed, text, diagnostics));
  return { ...checked, diagnostics: locate(checked.diagnostics), locate };
}

/** Reads the value of a plan's input. In JSON, which a program wrote, `10.50` is a number beyond doubt. */
export function readData(text: string, file?: string): Checked<Json> {
  const { value, diagnostics } = readDocument(text, json, file, 'input');
  const isJson = /^\s*(?:\[\s*)*\{\s*"/.test(text) || /\.jsonc?$/i.test(file ?? '');
  return { value, diagnostics: diagnostics.filter(({ code }) => !isJson || code !== 'ambiguous-number') };
}
