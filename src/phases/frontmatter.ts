// Frontmatter as agents write it: usually YAML, sometimes only nearly. Every scalar stays text, so `08.10` survives.
import { parseDocument } from 'yaml';
import { isObject, type Json, type JsonObject, own } from '../plan/json.js';

export interface Entry {
  key: string;
  line: number;
  /** The entry's own lines. */
  text: string;
  value?: Json;
  /** Set when the text is not valid YAML. `value` is then what could be made of it, if anything. */
  fault?: { message: string; line: number };
}

export interface Frontmatter {
  state: 'absent' | 'unclosed' | 'present';
  entries: Entry[];
  body: string;
  bodyLine: number;
}

const KEY = /^["']?([A-Za-z_][\w -]*)["']?:(?=\s|$|[["'])/;
const NESTED_KEYS =
  'truths|artifacts|key[_-]links|path|provides|min_lines|exports|contains|from|to|via|pattern|truth|status|reason|issue|' +
  'missing|must_have|level|evidence|recommendation|plan|dimension|severity|description|task|fix_hint|finding|suggested_fix';
const SCALAR_LINE = new RegExp(String.raw`^(\s*(?:- +)?(?:${NESTED_KEYS}): +|\s*- +|[\w-]+: +)(\S.*)$`);

export function normalizeText(text: string): string {
  return text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
}

export function readFrontmatter(source: string): Frontmatter {
  const text = normalizeText(source);
  const lines = text.split('\n');
  const start = lines.findIndex((line) => line.trim() !== '');
  if (lines[start]?.trimEnd() !== '---') return { state: 'absent', entries: [], body: text, bodyLine: 1 };
  const end = lines.findIndex((line, index) => index > start && line.trimEnd() === '---');
  if (end < 0) return { state: 'unclosed', entries: [], body: text, bodyLine: 1 };
  const entries = readEntries(lines.slice(start + 1, end), start + 2);
  return { state: 'present', entries, body: lines.slice(end + 1).join('\n'), bodyLine: end + 2 };
}

/** Each top-level key is parsed alone, so that a fault in one costs no other. */
export function readEntries(lines: string[], firstLine: number): Entry[] {
  const entries: Entry[] = [];
  for (const [index, text] of lines.entries()) {
    const key = KEY.exec(text)?.[1];
    const last = entries.at(-1);
    if (key === undefined && last) last.text += `\n${text}`;
    else entries.push({ key: key?.toLowerCase().replaceAll('-', '_') ?? '', line: firstLine + index, text });
  }
  return entries.map((entry) => {
    if (entry.key === '') return entry;
    const { value, fault } = parse(entry.text);
    if (!fault) return { ...entry, value };
    const repaired = parse(entry.text.split('\n').map(repairLine).join('\n'));
    const worst = repaired.fault ?? fault;
    return { ...entry, value: repaired.value, fault: { ...worst, line: entry.line + worst.line - 1 } };
  });
}

function parse(text: string): Pick<Entry, 'value' | 'fault'> {
  try {
    const document = parseDocument(text, { schema: 'failsafe', logLevel: 'silent' });
    const [first] = document.errors;
    if (first)
      return { fault: { message: first.message.split(' at line')[0] ?? '', line: first.linePos?.[0].line ?? 1 } };
    const map: unknown = document.toJS();
    if (isObject(map)) return { value: Object.values(map)[0] ?? null };
    return { fault: { message: 'A space must follow the colon', line: 1 } };
  } catch (thrown) {
    return { fault: { message: String(thrown), line: 1 } };
  }
}

function repairLine(given: string): string {
  const line = given.replace(/^\t+/, (tabs) => '  '.repeat(tabs.length)).replace(/^([\w-]+):(?=[["'])/, '$1: ');
  const [, prefix, rest] = SCALAR_LINE.exec(line) ?? [];
  if (prefix === undefined || rest === undefined) return line;
  const value = rest.trimEnd();
  // An unclosed list is left broken: quoting it would turn several items into one.
  if (/^[[{]/.test(value) && !/[\]}]/.test(value)) return line;
  if (/^[\w-]+:$/.test(value) || !parse(`key: ${value}`).fault) return line;
  return prefix + JSON.stringify(/^(["']).*\1$/.test(value) ? value.slice(1, -1) : value);
}

export function findEntry(frontmatter: Pick<Frontmatter, 'entries'>, ...keys: string[]): Entry | undefined {
  return frontmatter.entries.findLast((entry) => keys.includes(entry.key));
}

export function frontmatterFields(frontmatter: Pick<Frontmatter, 'entries'>): JsonObject {
  return Object.fromEntries(frontmatter.entries.map(({ key, value }) => [key, value ?? null]));
}

export function field(value: Json | undefined, ...keys: string[]): Json | undefined {
  if (!isObject(value)) return undefined;
  return keys
    .map((key) => own(value, key) ?? own(value, key.replaceAll('_', '-')))
    .find((found) => found !== undefined && found !== null);
}

/** Unquoted text with a colon in it arrives as a map, and is put back together. */
export function asText(value: Json | undefined): string {
  if (Array.isArray(value)) return value.map(asText).join(', ');
  if (!isObject(value)) return String(value ?? '').trim();
  return Object.entries(value)
    .map(([key, inner]) => `${key}: ${asText(inner)}`.trim())
    .join(', ');
}

export function asList(value: Json | undefined): Json[] {
  const items = Array.isArray(value) ? value : [value ?? null];
  return items.filter((item) => !/^(|~|null|none|nothing|n\/a)$/i.test(asText(item)));
}

export function asTexts(value: Json | undefined): string[] {
  return asList(value).map(asText);
}

export function asInteger(value: Json | undefined): number | undefined {
  return /^\d{1,9}$/.test(asText(value)) ? Number(asText(value)) : undefined;
}

export function asBoolean(value: Json | undefined): boolean | undefined {
  const text = asText(value).toLowerCase();
  return /^(true|yes|false|no)$/.test(text) ? text === 'true' || text === 'yes' : undefined;
}

/** Written without quotes. */
export class Bare {
  constructor(readonly text: string) {}
}

export type Value = string | number | boolean | Bare | undefined | Value[] | { [key: string]: Value };

function scalar(value: string | number | boolean | Bare): string {
  if (value instanceof Bare) return value.text;
  // Plan-Build-Run ends the frontmatter at three dashes anywhere, and counts task tags anywhere.
  return JSON.stringify(value)
    .replace(/(?<=-)-(?=-)/g, String.raw`\u002d`)
    .replace(/<(?=\/?task)/g, String.raw`\u003c`);
}

/** One entry in the plain block style that the line-based readers of both tools expect. */
export function writeEntry(key: string, value: Value): string[] {
  if (value === undefined) return [];
  if (typeof value !== 'object' || value instanceof Bare) return [`${key}: ${scalar(value)}`];
  if (Array.isArray(value) && (value.length === 0 || key === 'depends_on' || key === 'exports')) {
    return [`${key}: [${value.flatMap(writeMembers).join(', ')}]`];
  }
  const lines = Array.isArray(value)
    ? value.flatMap((item) => writeMembers(item).map((line, index) => (index === 0 ? '- ' : '  ') + line))
    : writeMembers(value);
  return [`${key}:`, ...lines.map((line) => `  ${line}`)];
}

function writeMembers(value: Value): string[] {
  if (value === undefined) return [];
  if (typeof value !== 'object' || value instanceof Bare) return [scalar(value)];
  return Object.entries(value).flatMap(([key, inner]) => writeEntry(key, inner));
}

export function writeFrontmatter(fields: Record<string, Value>): string {
  return ['---', ...writeMembers(fields), '---', ''].join('\n');
}
