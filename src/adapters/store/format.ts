// A blob is a header line, `planwright-blob FORMAT [KEY_ID]`, and then JSON, sealed if there is a key id. Its name is
// the SHA-256 of the JSON.
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import type { Keyring } from '../encryption.js';

export const BLOB_FORMAT = 1;
const HEADER = /^planwright-blob ([1-9]\d*)(?: (.*))?\n/;
const LONGEST_HEADER = 256;

export function encodeBlob(json: Buffer, keyring: Keyring): Buffer {
  const sealed = keyring.seal?.(json);
  const header = `planwright-blob ${BLOB_FORMAT}${sealed ? ` ${sealed.keyId}` : ''}\n`;
  return Buffer.concat([Buffer.from(header), sealed?.data ?? json]);
}

export function decodeBlob(blob: string, content: Buffer, keyring: Keyring): Buffer {
  const [header, format, keyId] = HEADER.exec(content.toString('latin1', 0, LONGEST_HEADER)) ?? [];
  if (Number(format) > BLOB_FORMAT) {
    const message = `The blob ${blob} has format ${format}, and this version of Planwright reads up to ${BLOB_FORMAT}.`;
    throw new PlanwrightError('newer-format', message, { hint: 'Upgrade Planwright here.' });
  }
  const data = header === undefined ? undefined : content.subarray(header.length);
  const json = data && keyId !== undefined ? keyring.open({ keyId, data }) : data;
  if (json && sha256(json) === blob) return json;
  throw new PlanwrightError('blob-damaged', `The blob ${blob} is damaged: its content does not match its hash.`, {
    hint: 'Restore it from a backup of the store, then continue the run with `planwright retry`.',
  });
}
