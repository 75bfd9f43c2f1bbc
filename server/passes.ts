// Sessions and the like are sealed and handed to the caller, so that no server has to remember them.
import { EncryptJWT, jwtDecrypt, type JWTPayload } from 'jose';
import type { Keys } from '../src/adapters/signing-key.js';

/** A pass of one kind is never taken for another. */
export type PassKind = 'session' | 'link' | 'sign-in' | 'command-line';

export function issuePass([key]: Keys, kind: PassKind, content: object, seconds: number): Promise<string> {
  return new EncryptJWT({ ...content })
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
    .setAudience(kind)
    .setJti(crypto.randomUUID())
    .setExpirationTime(Math.ceil(Date.now() / 1000 + seconds))
    .encrypt(key);
}

export type Pass<Content> = Content & Required<Pick<JWTPayload, 'jti' | 'exp'>>;

/** Gives nothing for one that is altered, expired or of another kind. */
export async function readPass<Content>(keys: Keys, kind: PassKind, pass = ''): Promise<Pass<Content> | undefined> {
  for (const key of keys) {
    const read = await jwtDecrypt<Pass<Content>>(pass, key, { audience: kind, keyManagementAlgorithms: ['dir'] }).catch(
      () => undefined,
    );
    if (read) return read.payload;
  }
  return undefined;
}
