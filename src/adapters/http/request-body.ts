// A task's `body`, as the bytes that its content type means.
import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import { writeJson } from '../../plan/json-text.js';
import { asText, describe, isObject, type Json, type JsonObject } from '../../plan/json.js';
import { encodeText } from '../../sources/document/decode.js';
import { bytesFromBase64, requireBase64 } from '../base64.js';
import { type MediaType, mediaTypeOf } from './media-type.js';

export type Encoding = 'utf8' | 'base64';

export interface Payload {
  bytes: Buffer;
  contentType: string;
}

const OCTET_STREAM = 'application/octet-stream';

const partSchema = z.strictObject({
  content: z.custom<Json>((content) => content !== undefined),
  filename: z.string().optional(),
  contentType: z
    .string()
    .regex(/^[\x20-\x7e]+$/)
    .optional(),
  encoding: z.enum(['utf8', 'base64']).optional(),
});

const badBody = (message: string, hint: string): PlanwrightError => new PlanwrightError('bad-input', message, { hint });

function textBytes(text: string, { charset = 'utf-8' }: MediaType): Buffer {
  const bytes = encodeText(text, charset);
  if (bytes) return bytes;
  throw badBody(`The body has a character that ${charset} cannot carry.`, 'Remove it, or declare another charset.');
}

/** Whether this is how a download or `read_file` gives bytes, rather than a word or a hexadecimal id. */
function looksLikeBytes(text: string): boolean {
  if (text.length < 16 || text.length % 4 !== 0 || /[\s_-]/.test(text) || /^[\da-f]+$/i.test(text)) return false;
  const bytes = bytesFromBase64(text);
  return bytes !== undefined && !isUtf8(bytes);
}

function stringBytes(text: string, type: MediaType, encoding: Encoding | undefined, what: string): Buffer {
  if (encoding === 'base64') return requireBase64(text, what);
  if (encoding === 'utf8') return textBytes(text, type);
  // No picture or archive is itself base64 text, so this can only stand for one.
  const bytes = type.kind === 'binary' && !/[ \t]/.test(text) ? bytesFromBase64(text) : undefined;
  if (bytes) return bytes;
  if (type.kind === 'bytes' && looksLikeBytes(text)) {
    throw badBody(
      `${what} could be text, or bytes in base64.`,
      'Add "encoding: base64" to send the bytes, or "encoding: utf8" to send the text.',
    );
  }
  return textBytes(text, type);
}

const isNested = (value: Json): boolean => isObject(value) || Array.isArray(value);

/** `a[b]`, `a[]` and `a[0][b]`, as Stripe reads them. Null, or a map or list with nothing in it, is an empty field. */
function bracketed(name: string, value: Json): [string, string][] {
  if (!isNested(value)) return [[name, asText(value ?? '')]];
  const members = Object.entries(value as JsonObject);
  if (members.length === 0) return [[name.replace(/\[\]$/, ''), '']];
  const isPlainList = Array.isArray(value) && !value.some(isNested);
  const stem = name.replace(/\[\]$/, '');
  return members.flatMap(([key, member]) => bracketed(`${stem}[${isPlainList ? '' : key}]`, member));
}

/** A flat form repeats a name for a list, as a browser does. A server that reads brackets would keep only the last. */
function formFields(body: JsonObject): [string, string][] {
  const entries = Object.entries(body);
  if (entries.some(([, value]) => [value].flat().some(isNested)))
    return entries.flatMap(([name, value]) => bracketed(name, value));
  return entries.flatMap(([name, value]) => [value].flat().flatMap((item) => bracketed(name, item)));
}

function formBytes(body: JsonObject, type: MediaType): Buffer {
  const escape = (text: string): string =>
    textBytes(text, type)
      .toString('latin1')
      .replace(/[^\w*. -]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`)
      .replaceAll(' ', '+');
  const fields = formFields(body).map(([name, value]) => `${escape(name)}=${escape(value)}`);
  return Buffer.from(fields.join('&'));
}

/** As browsers escape a field's name or a file's. */
const quotedName = (name: string): string => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;

function partBytes(value: Json, name?: string): Buffer {
  const what = name === undefined ? 'A part' : `The part ${JSON.stringify(name)}`;
  const { data: part } = partSchema.safeParse(isNested(value) ? value : { content: asText(value ?? '') });
  if (!part) {
    throw badBody(
      `${what} is ${describe(value)}, but not one of content, filename, contentType and encoding.`,
      'Write a file as { filename: a.png, content: ..., encoding: base64 }, and JSON as { content: { ... } }.',
    );
  }
  const { content, filename, encoding } = part;
  const declared = part.contentType ?? (filename === undefined ? undefined : OCTET_STREAM);
  const { bytes, contentType } = encodeBody(content, declared, encoding, what);
  const disposition = [name === undefined ? 'attachment' : `form-data; name=${quotedName(name)}`];
  if (filename !== undefined) disposition.push(`filename=${quotedName(filename)}`);
  const headers: string[] = [];
  if (name !== undefined || filename !== undefined) headers.push(`Content-Disposition: ${disposition.join('; ')}\r\n`);
  // Some servers take any part that has a type for a file.
  if (isNested(value)) headers.push(`Content-Type: ${contentType}\r\n`);
  return Buffer.concat([Buffer.from(`${headers.join('')}\r\n`), bytes]);
}

/** Not `FormData`, which changes line ends, and whose random boundary would make a retry differ from the first attempt. */
function multipart(body: Json, declared: string, type: MediaType): Payload {
  const parts = Array.isArray(body)
    ? body.map((part) => partBytes(part))
    : Object.entries(body as JsonObject).flatMap(([name, value]) =>
        [value].flat().map((part) => partBytes(part, name)),
      );
  const boundary = type.boundary ?? `planwright-${sha256(Buffer.concat(parts)).slice(0, 32)}`;
  if (parts.some((part) => part.includes(`\n--${boundary}`)))
    throw badBody('A part holds the boundary that Content-Type names.', 'Leave the boundary out, and one is chosen.');
  const framed = parts.flatMap((part) => [Buffer.from(`--${boundary}\r\n`), part, Buffer.from('\r\n')]);
  return {
    bytes: Buffer.concat([...framed, Buffer.from(`--${boundary}--\r\n`)]),
    contentType: type.boundary ? declared : `${declared.replace(/[;\s]+$/, '')}; boundary=${boundary}`,
  };
}

function valuePayload(body: Json, contentType: string, what: string): Payload {
  const type = mediaTypeOf(contentType);
  const misfit = (hint: string): PlanwrightError =>
    badBody(`${what} is ${describe(body)}, which cannot be sent as ${type.name}.`, hint);
  switch (type.kind) {
    case 'form':
      if (!isObject(body)) throw misfit('Give a map of fields.');
      return { bytes: formBytes(body, type), contentType };
    case 'multipart':
      if (type.name === 'multipart/form-data' ? !isObject(body) : !isNested(body)) throw misfit('Give a map of parts.');
      return multipart(body, contentType, type);
    case 'jsonLines': {
      const lines = [body].flat().map((line) => `${writeJson(line)}\n`);
      return { bytes: textBytes(lines.join(''), type), contentType };
    }
    case 'table':
      throw misfit('Make it text with toCsv().');
    case 'markup':
    case 'binary':
      throw misfit('Give it as text, or as base64 with "encoding: base64".');
    default:
      return { bytes: textBytes(writeJson(body), type), contentType };
  }
}

/** Text goes as it is, and any other value as JSON, unless the declared type says otherwise. */
export function encodeBody(body: Json, declared: string | undefined, encoding?: Encoding, what = 'The body'): Payload {
  if (typeof body !== 'string') {
    if (encoding !== 'base64') return valuePayload(body, declared ?? 'application/json', what);
    throw badBody(`${what} is ${describe(body)}, not base64 text.`, 'Leave out "encoding: base64".');
  }
  const contentType = declared ?? (encoding === 'base64' ? OCTET_STREAM : 'text/plain;charset=UTF-8');
  const type = mediaTypeOf(contentType);
  if (type.kind === 'multipart' && type.boundary === undefined)
    throw badBody(`${what} is text, but its multipart type names no boundary.`, 'Give a map of parts.');
  return { bytes: stringBytes(body, type, encoding, what), contentType };
}
