// The SDK parses and writes messages itself, and would round a long integer. So between the wire and the SDK's callers
// each travels as text behind a mark that no peer can know.
import { randomUUID } from 'node:crypto';
import { checkDepth, readJson, replaceLongs } from '../../plan/json-text.js';
import { LIMITS } from '../../plan/limits.js';
import { mapLongs } from '../../plan/long-integer.js';

const MARK = `${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const LINE_ENDS = [10, 13];

export function marked<T>(value: T): T {
  return mapLongs(value, ({ digits }) => MARK + digits);
}

/** The JSON of a marked value, with its long integers as numbers. */
export function unmarkedText(json: string): string {
  return json.replace(MARKED, '$1');
}

export function unmarked<T>(value: T, read: (json: string) => unknown = readJson): T {
  checkDepth(value);
  const json = JSON.stringify(value);
  return json.includes(MARK) ? (read(unmarkedText(json)) as T) : value;
}

/**
 * Gives a function that takes the chunks of a stream, and then nothing at its end, and returns its whole lines with
 * marks. No JSON text spans lines. Only lines that begin with `prefix` hold JSON.
 */
export function lineMarker(prefix = ''): (chunk?: Uint8Array) => Buffer {
  let held: Uint8Array[] = [];
  let heldBytes = 0;
  const markLine = (line: string): string =>
    line.startsWith(prefix) ? replaceLongs(line, (digits) => `"${MARK}${digits}"`) : line;
  return (chunk) => {
    const bytes = chunk ?? new Uint8Array();
    const end = Math.max(...LINE_ENDS.map((code) => bytes.lastIndexOf(code))) + 1;
    heldBytes += bytes.length;
    // A line over the limit is passed on, for the reader to refuse.
    if (chunk && end === 0 && heldBytes <= LIMITS.outputBytes) {
      held.push(bytes);
      return Buffer.alloc(0);
    }
    // Latin-1 gives every byte back as it was.
    const lines = Buffer.concat([...held, bytes.subarray(0, end)]).toString('latin1');
    held = [bytes.subarray(end)];
    heldBytes = bytes.length - end;
    return Buffer.from(lines.replace(/[^\r\n]+/g, markLine), 'latin1');
  };
}

export function markedResponse(response: Response): Response {
  if (!response.ok || !response.body) return response;
  const isEventStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  const mark = lineMarker(isEventStream ? 'data:' : '');
  const marking = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, output) => output.enqueue(mark(chunk)),
    flush: (output) => output.enqueue(mark()),
  });
  return new Response(response.body.pipeThrough(marking), response);
}
