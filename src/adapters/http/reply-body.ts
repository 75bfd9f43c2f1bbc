// A reply's bytes, as the value that their content type means.
import { Response as FormReader } from 'undici';
import { PlanwrightError } from '../../plan/failure.js';
import { readJson } from '../../plan/json-text.js';
import type { Json, JsonObject } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { decodeBytes, encodingOf } from '../../sources/document/decode.js';
import { type MediaType, mediaTypeOf } from './media-type.js';
import { wireFailure } from './wire.js';

export type ReplyBody = {
  body: Json;
  encoding?: 'base64';
  /** The code page that text was read in, when the reply named none. */
  charset?: string;
  /** Those of a form. */
  fields?: JsonObject;
};

/** Counts the bytes after decompression. */
export async function readBody(url: URL, response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      size += chunk.length;
      if (size > LIMITS.outputBytes) break;
      chunks.push(chunk);
    }
  } catch (thrown) {
    throw wireFailure(url, thrown);
  }
  if (size <= LIMITS.outputBytes) return Buffer.concat(chunks);
  const message = `The reply of ${url.host} is over the limit of ${LIMITS.outputBytes / 2 ** 20} MiB.`;
  throw new PlanwrightError('output-too-large', message, {
    hint: 'Ask for one page at a time, or download it to a file with a script.',
    effect: 'unknown',
  });
}

export function asBase64(bytes: Buffer): ReplyBody {
  return { body: bytes.toString('base64'), encoding: 'base64' };
}

function charsetOf(bytes: Buffer, { kind, charset }: MediaType): string {
  // On the web this label means Windows-1252, which has quotes and the euro where Latin-1 has control characters.
  if (charset === 'iso-8859-1') return 'windows-1252';
  if (charset !== undefined) return charset;
  if (kind === 'markup') return encodingOf(bytes, { namesItsOwn: true });
  return kind === 'text' || kind === 'table' ? encodingOf(bytes) : 'utf-8';
}

/** Text, or base64 if text would lose a byte. */
export function asTextOrBase64(bytes: Buffer, type: MediaType): ReplyBody {
  const decoded = decodeBytes(bytes, charsetOf(bytes, type));
  if (!decoded) return asBase64(bytes);
  const { text, codePage } = decoded;
  return codePage && type.charset === undefined ? { body: text, charset: codePage } : { body: text };
}

function jsonOrText(text: string): Json {
  try {
    return readJson(text);
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError)) return text;
    throw new PlanwrightError(thrown.code, thrown.message, { hint: thrown.hint, effect: 'unknown' });
  }
}

/** A file has the form in which a request takes one. A name that comes twice has a list. */
async function fieldsOf(bytes: Buffer, contentType: string): Promise<JsonObject | undefined> {
  const reader = new FormReader(bytes, { headers: { 'content-type': contentType } });
  const form = await reader.formData().catch(() => undefined);
  if (!form) return undefined;
  const fields = new Map<string, Json[]>();
  for (const [name, value] of form) {
    // The form's reader knows only UTF-8, and `body` still has every byte.
    if (typeof value === 'string' && value.includes('\uFFFD')) return undefined;
    const values = fields.get(name) ?? [];
    fields.set(name, values);
    if (typeof value === 'string') values.push(value);
    else {
      const content = Buffer.from(await value.arrayBuffer()).toString('base64');
      values.push({ filename: value.name, contentType: value.type, content, encoding: 'base64' });
    }
  }
  return Object.fromEntries(
    [...fields].map(([name, values]) => [name, values.length > 1 ? values : (values[0] ?? '')]),
  );
}

export async function decodeBody(bytes: Buffer, contentType: string): Promise<ReplyBody> {
  const type = mediaTypeOf(contentType);
  const read = asTextOrBase64(bytes, type);
  if (type.kind === 'json' && !read.encoding) return { body: jsonOrText(read.body as string) };
  if (type.kind !== 'form' && type.name !== 'multipart/form-data') return read;
  const fields = await fieldsOf(bytes, contentType);
  return fields ? { ...read, fields } : read;
}
