// How a server vouches for a message, and how a worker checks that it has.
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Envelope } from '../contract/identity.js';
import { canonical } from '../plan/json.js';
import type { Keys } from './signing-key.js';

/** The time of signing in milliseconds, a random part, and the code. */
const SHAPE = /^(\d{1,15}\.[\w-]{8})\.([\w-]{43})$/;

function codeOf(key: Buffer, stamp: string, envelope: Envelope): string {
  // As it is after a trip through Temporal.
  const text = canonical(JSON.parse(JSON.stringify(envelope)));
  return createHmac('sha256', key).update(`${stamp}.${text}`).digest('base64url');
}

export function sign([key]: Keys, envelope: Envelope): string {
  const stamp = `${Date.now()}.${randomBytes(6).toString('base64url')}`;
  return `${stamp}.${codeOf(key, stamp, envelope)}`;
}

/** Gives the stamp, which no two signatures share, or nothing if the signature is not for this envelope. */
export function verify(keys: Keys, envelope: Envelope, signature: string): string | undefined {
  const [, stamp, code] = SHAPE.exec(signature) ?? [];
  if (stamp === undefined || code === undefined) return undefined;
  const matches = (key: Buffer): boolean =>
    timingSafeEqual(Buffer.from(codeOf(key, stamp, envelope)), Buffer.from(code));
  return keys.some(matches) ? stamp : undefined;
}
