import { type Diagnostic, type DiagnosticDetails, warning } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';

function notText(why: string): PlanwrightError {
  return new PlanwrightError('not-text', `This is not a text file: ${why}.`, {
    hint: 'Save it as plain text, in UTF-8.',
  });
}

/** By the byte order mark, or else by where the zero bytes of the first characters fall. */
function wideEncoding([a, b, c, d]: Uint8Array): string | undefined {
  if (((a === 0xff && b === 0xfe) || (a && b === 0)) && c === 0 && d === 0) return 'utf-32le';
  if (a === 0 && b === 0 && ((c === 0xfe && d === 0xff) || (c === 0 && d))) return 'utf-32be';
  if ((a === 0xff && b === 0xfe) || (a && b === 0)) return 'utf-16le';
  return (a === 0xfe && b === 0xff) || (a === 0 && b) ? 'utf-16be' : undefined;
}

function strictly(bytes: Uint8Array, encoding: string): string | undefined {
  try {
    if (!encoding.startsWith('utf-32')) return new TextDecoder(encoding, { fatal: true }).decode(bytes);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const at = (_: unknown, index: number): string =>
      String.fromCodePoint(view.getUint32(index * 4, encoding.endsWith('le')));
    return Array.from({ length: Math.ceil(bytes.length / 4) }, at).join('');
  } catch {
    return undefined;
  }
}

export function guessedEncoding(details: DiagnosticDetails): Diagnostic {
  return warning('encoding', 'The file is not UTF-8, and was read as Windows-1252.', {
    hint: 'Save it as UTF-8.',
    ...details,
  });
}

/** `guessed` when the bytes were no Unicode, and were read as the Western code page of Windows. */
export function decode(content: string | Uint8Array): { text: string; guessed: boolean } {
  if (typeof content === 'string') return { text: content.replace(/^\uFEFF+/, ''), guessed: false };
  const wide = wideEncoding(content);
  const unicode = strictly(content, wide ?? 'utf-8');
  if (wide && unicode === undefined) throw notText(`it starts as ${wide.toUpperCase()}, but is damaged or cut short`);
  // Streaming avoids a shortcut in some versions of Node that reads this code page as Latin-1.
  const text = unicode ?? new TextDecoder('windows-1252').decode(content, { stream: true });
  if (text.includes('\0')) throw notText('it holds NUL bytes');
  return { text: text.replace(/^\uFEFF+/, ''), guessed: unicode === undefined };
}

/** Reads UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte order mark. Line ends stay as they are. */
export function decodeText(content: string | Uint8Array): string {
  return decode(content).text;
}
