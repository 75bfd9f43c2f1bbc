import { PlanwrightError } from '../../plan/failure.js';
import { asText, isObject, type Json } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { wireFailure } from './wire.js';

const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;

/** Text goes as it is. Anything else is JSON, or a form if so declared. */
export function encodeBody(body: Json | undefined, headers: Headers): string | undefined {
  if (body === undefined) return undefined;
  if (typeof body === 'string') return body;
  if (isObject(body) && /^application\/x-www-form-urlencoded/i.test(headers.get('content-type') ?? '')) {
    const fields = Object.entries(body).flatMap(([name, value]) =>
      [value].flat().map((item): [string, string] => [name, asText(item)]),
    );
    return new URLSearchParams(fields).toString();
  }
  if (!headers.has('content-type')) headers.set('content-type', 'application/json');
  return JSON.stringify(body);
}

/** Counts the bytes after decompression. */
export async function readBody(url: URL, response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  try {
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      if ((bytes += chunk.length) > LIMITS.outputBytes) break;
      chunks.push(chunk);
    }
  } catch (thrown) {
    throw wireFailure(url, thrown);
  }
  if (bytes <= LIMITS.outputBytes) return Buffer.concat(chunks);
  throw new PlanwrightError(
    'output-too-large',
    `The reply of ${url.host} is over the limit of ${LIMITS.outputBytes / 2 ** 20} MiB.`,
    {
      hint: 'Ask for one page at a time, or download it to a file with a script.',
      effect: 'unknown',
    },
  );
}

function textOf(bytes: Buffer, type: string): string | undefined {
  const charset = /;\s*charset="?([\w-]+)/i.exec(type)?.[1] ?? 'utf8';
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return type.startsWith('text/') || JSON_TYPE.test(type) ? bytes.toString() : undefined;
  }
}

/** Rounding an id such as 9007199254740993 would name another record, so such integers become strings. */
export function parseKeepingIds(text: string): Json {
  const value = JSON.parse(text) as Json;
  if (!/\d{16}/.test(text)) return value;
  let inString = false;
  const quoted = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  });
  return JSON.parse(quoted) as Json;
}

/** JSON if it is declared so and parses, else text, else base64. */
export function decodeBody(bytes: Buffer, type: string): { body: Json; encoding?: 'base64' } {
  const text = textOf(bytes, type);
  if (text === undefined) return { body: bytes.toString('base64'), encoding: 'base64' };
  try {
    return { body: JSON_TYPE.test(type) ? parseKeepingIds(text) : text };
  } catch {
    return { body: text };
  }
}
