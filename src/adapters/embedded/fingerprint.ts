// Tells whether a background worker was started with other settings than a command has now.
import { existsSync, readFileSync } from 'node:fs';
import { sha256 } from '../../plan/hash.js';
import { decodeBytes } from '../../sources/document/decode.js';

export interface Fingerprint {
  files: string;
  /** Hashes, by name. */
  variables: Record<string, string>;
}

const WORKER_VARIABLES =
  /^(PLANWRIGHT_(?!WORKER_TIMEOUT|IDLE_TIMEOUT|TEMPORAL_|DEBUG|SERVER$|TOKEN$)|OTEL_|AWS_)|_API_KEY$|_AUTH_TOKEN$|_BASE_URL$|^(HTTPS?|NO)_PROXY$|^(https?|no)_proxy$/;

/** Covers the files, the variables that they mention, and those that a worker reads by itself. */
export function fingerprintOf(files: string[], env: NodeJS.ProcessEnv): Fingerprint {
  const texts = files.map((file) => (existsSync(file) ? (decodeBytes(readFileSync(file))?.text ?? '') : ''));
  const mentioned = new Set(texts.join('\n').match(/\w{2,}/g));
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    const matters = WORKER_VARIABLES.test(name) || mentioned.has(name);
    if (value && matters) variables[name] = sha256(`${name}=${value}`).slice(0, 12);
  }
  return { files: sha256(JSON.stringify([files, texts])), variables };
}

/** `fewer` means only that some variables are missing now, as they would be in another terminal. */
export function compare(before: Fingerprint, now: Fingerprint): 'same' | 'fewer' | 'changed' {
  const variables = Object.entries(now.variables);
  if (before.files !== now.files || variables.some(([name, hash]) => before.variables[name] !== hash)) return 'changed';
  return variables.length < Object.keys(before.variables).length ? 'fewer' : 'same';
}
