// The one place where people's bytes become text. jschardet names the encoding, and iconv-lite reads it.
import iconv from 'iconv-lite';
import { chardet } from 'jschardet';
import { type Diagnostic, type DiagnosticDetails, warning } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';

const UNICODE = ['ascii', 'utf-8', 'utf-8-sig', 'utf-16', 'utf-16-le', 'utf-16-be', 'utf-32', 'utf-32-le', 'utf-32-be'];
/** With more code pages to choose from, a file with one accent would be read in any of them. */
const FILE_ENCODINGS = [...UNICODE, 'windows-1252'];

export interface Decoded {
  text: string;
  /** The code page that the bytes were read in, if they were no Unicode. */
  codePage?: string;
  /** They began with a byte order mark, which `text` lacks. */
  hadMark?: true;
}

/** Without its first letter, a text that starts with "BMI" or "MZ" does not bear the signature of a binary format. */
function withoutSignature(bytes: Uint8Array): Uint8Array {
  return /[A-Za-z]/.test(String.fromCharCode(bytes[0] ?? 0)) ? Buffer.from(bytes).fill(' ', 0, 1) : bytes;
}

/** With `namesItsOwn`, as HTML and XML do, it may be any encoding but those in which plain ASCII means something else. */
export function encodingOf(bytes: Uint8Array, { namesItsOwn = false } = {}): string {
  const choice = namesItsOwn ? { excludeEncodings: ['utf-7', 'hz'] } : { includeEncodings: FILE_ENCODINGS };
  const { encoding } = chardet.detect(withoutSignature(bytes), { ...choice, maxBytes: bytes.length + 1 });
  // The detector has no name for text with many control characters.
  const name = (encoding ?? 'utf-8').toLowerCase();
  // The byte order is left to iconv-lite, since the detector gets it wrong for text that is mostly punctuation.
  return name.replace(/-(sig|le|be)$/, '');
}

export function isKnownEncoding(name: string): boolean {
  return iconv.encodingExists(name);
}

/** Gives nothing if a byte would be lost, or if the encoding is unknown. Line ends stay as they are. */
export function decodeBytes(bytes: Uint8Array, encoding = encodingOf(bytes)): Decoded | undefined {
  if (!iconv.encodingExists(encoding)) return undefined;
  const marked = iconv.decode(bytes, encoding, { stripBOM: false });
  const isUnicode = /^utf/i.test(encoding);
  // iconv-lite reports no damage: it drops an odd last byte, and puts U+FFFD for any other.
  const written = iconv.encode(marked, encoding, { addBOM: false });
  if (isUnicode && written.length !== bytes.length) return undefined;
  if (marked.includes('\uFFFD') && !(isUnicode && written.equals(bytes))) return undefined;
  const text = marked.replace(/^\uFEFF+/, '');
  if (text !== marked) return { text, hadMark: true };
  return isUnicode || !/\P{ASCII}/u.test(text) ? { text } : { text, codePage: encoding };
}

/** Gives nothing if the encoding lacks one of the characters. */
export function encodeText(text: string, encoding: string): Buffer | undefined {
  const bytes = iconv.encode(text, encoding);
  return decodeBytes(bytes, encoding)?.text === text.replace(/^\uFEFF+/, '') ? bytes : undefined;
}

/** Reads a file in UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte order mark. Fails with `not-text`. */
export function decodeFile(content: string | Uint8Array): Decoded {
  if (typeof content === 'string') return { text: content.replace(/^\uFEFF+/, '') };
  const decoded = decodeBytes(content);
  if (decoded && !decoded.text.includes('\0')) return decoded;
  const why = decoded ? 'it holds NUL bytes' : 'it is binary, damaged, or in an encoding that is not read';
  throw new PlanwrightError('not-text', `This is not a text file: ${why}.`, {
    hint: 'Save it as plain text, in UTF-8.',
  });
}

export function decodeText(content: string | Uint8Array): string {
  return decodeFile(content).text;
}

export function guessedEncoding(details: DiagnosticDetails): Diagnostic {
  return warning('encoding', 'The file is not UTF-8, and was read as Windows-1252.', {
    hint: 'Save it as UTF-8.',
    ...details,
  });
}
