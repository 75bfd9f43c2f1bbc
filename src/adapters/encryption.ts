// AES-256-GCM for blobs and for Temporal's payloads, with keys from the environment.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import type { Payload, PayloadCodec } from '@temporalio/common';
import { PlanwrightError } from '../plan/failure.js';
import type { Config, Env } from './config/index.js';

const SHORTEST_KEY = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const ENCRYPTED = 'binary/encrypted';

interface Sealed {
  keyId: string;
  data: Uint8Array;
}

export interface Keyring {
  /** Absent when encryption is off. */
  seal?(plain: Uint8Array): Sealed;
  /** Gives nothing if the data was altered, and throws if the key is not on the ring. */
  open(sealed: Sealed): Buffer | undefined;
}

function keyFrom(variable: string, env: Env): { id: string; key: Buffer } {
  const text = env[variable]?.trim() ?? '';
  if (text.length < SHORTEST_KEY) {
    const fault = text ? `is shorter than ${SHORTEST_KEY} characters` : 'is not set';
    throw new PlanwrightError('bad-config', `The encryption key ${variable} ${fault}.`, {
      hint: 'Make one with `openssl rand -base64 32`, and give the same one to every worker and client.',
    });
  }
  const derive = (purpose: string, bytes: number): Buffer =>
    Buffer.from(hkdfSync('sha256', text, 'planwright', purpose, bytes));
  return { id: derive('key id', 8).toString('hex'), key: derive('encryption', 32) };
}

export function openKeyring({ encryption }: Pick<Config, 'encryption'>, env: Env): Keyring {
  const keys = encryption
    ? [encryption.keyEnv, ...(encryption.oldKeyEnvs ?? [])].map((name) => keyFrom(name, env))
    : [];
  const [current] = keys;
  return {
    seal:
      current &&
      ((plain) => {
        const nonce = randomBytes(NONCE_BYTES);
        const cipher = createCipheriv('aes-256-gcm', current.key, nonce);
        return {
          keyId: current.id,
          data: Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]),
        };
      }),
    open({ keyId, data }) {
      const key = keys.find(({ id }) => id === keyId)?.key;
      if (!key) {
        throw new PlanwrightError(
          'missing-key',
          `The run's data is encrypted with a key that this process lacks (id ${keyId}).`,
          {
            hint: 'Set PLANWRIGHT_ENCRYPTION_KEY, or name the variable in encryption.keyEnv or encryption.oldKeyEnvs.',
          },
        );
      }
      try {
        const decipher = createDecipheriv('aes-256-gcm', key, data.subarray(0, NONCE_BYTES), {
          authTagLength: TAG_BYTES,
        });
        decipher.setAuthTag(data.subarray(-TAG_BYTES));
        return Buffer.concat([decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
      } catch {
        return undefined;
      }
    },
  };
}

const textOf = (bytes: Uint8Array | undefined): string => Buffer.from(bytes ?? []).toString();

/** None when encryption is off. A plain payload, such as a signal from the Web UI, is still read. */
export function payloadCodecs(config: Pick<Config, 'encryption'>, env: Env): PayloadCodec[] {
  const keyring = openKeyring(config, env);
  const { seal } = keyring;
  if (!seal) return [];

  const encode = ({ metadata, data }: Payload): Payload => {
    const entries = Object.entries(metadata ?? {}).map(([name, value]) => [
      name,
      Buffer.from(value).toString('base64'),
    ]);
    const sealed = seal(Buffer.concat([Buffer.from(`${JSON.stringify(entries)}\n`), data ?? new Uint8Array()]));
    return {
      metadata: { encoding: Buffer.from(ENCRYPTED), 'encryption-key-id': Buffer.from(sealed.keyId) },
      data: sealed.data,
    };
  };
  const decode = (payload: Payload): Payload => {
    if (textOf(payload.metadata?.['encoding']) !== ENCRYPTED) return payload;
    const plain = keyring.open({
      keyId: textOf(payload.metadata?.['encryption-key-id']),
      data: payload.data ?? new Uint8Array(),
    });
    if (!plain) throw new PlanwrightError('payload-damaged', 'An encrypted payload was altered after it was written.');
    const end = plain.indexOf('\n');
    const entries = JSON.parse(plain.toString('utf8', 0, end)) as [string, string][];
    const metadata = Object.fromEntries(entries.map(([name, value]) => [name, Buffer.from(value, 'base64')]));
    return { metadata, data: plain.subarray(end + 1) };
  };
  return [{ encode: async (payloads) => payloads.map(encode), decode: async (payloads) => payloads.map(decode) }];
}
