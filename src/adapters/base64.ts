import { PlanwrightError } from '../plan/failure.js';

/** Either alphabet, with or without padding and line breaks. `Buffer.from` alone would skip whatever is not base64. */
export function bytesFromBase64(text: string): Buffer | undefined {
  const digits = text.replace(/\s+/g, '').replace(/={1,2}$/, '');
  return /[^\w+/-]/.test(digits) || digits.length % 4 === 1 ? undefined : Buffer.from(digits, 'base64');
}

export function requireBase64(text: string, what: string): Buffer {
  const bytes = bytesFromBase64(text);
  if (bytes) return bytes;
  throw new PlanwrightError('bad-input', `${what} is not base64.`, {
    hint: 'Leave out "encoding: base64" for text. Bytes that held a secret have had it redacted.',
  });
}
