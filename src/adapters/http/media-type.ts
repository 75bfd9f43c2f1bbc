import { isKnownEncoding } from '../../sources/document/decode.js';

const KINDS = [
  ['json', /[/+]json$/],
  ['jsonLines', /[/-](ndjson|jsonl|jsonlines)$/],
  ['form', /^application\/x-www-form-urlencoded$/],
  ['multipart', /^multipart\//],
  ['markup', /[/+](xml|html)$/],
  ['table', /^text\/(csv|tab-separated-values)$/],
  ['text', /^text\//],
  ['binary', /^(image|audio|video|font)\/|^application\/(pdf|(x-)?g?zip|x-tar|msword|vnd\.openxmlformats.*)$/],
  ['bytes', /\/octet-stream$/],
] as const;

export interface MediaType {
  /** Such as `text/csv`. */
  name: string;
  kind?: (typeof KINDS)[number][0];
  charset?: string;
  boundary?: string;
}

function parameter(header: string, name: string): string | undefined {
  return new RegExp(`;\\s*${name}\\s*=\\s*"?([^";]+)`, 'i').exec(header)?.[1]?.trim();
}

export function mediaTypeOf(header: string | null | undefined): MediaType {
  const text = header ?? '';
  const name = text
    .replace(/[;,].*/, '')
    .trim()
    .toLowerCase();
  const kind = KINDS.find(([, pattern]) => pattern.test(name))?.[0];
  const charset = parameter(text, 'charset')?.toLowerCase() ?? '';
  // Some servers put a charset on everything, and `file --mime` says "binary" for none.
  const applies = kind !== 'binary' && !['', 'binary'].includes(charset) && isKnownEncoding(charset);
  return { name, kind, charset: applies ? charset : undefined, boundary: parameter(text, 'boundary') };
}
