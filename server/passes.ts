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

const LINK_SECONDS = 300;

/** A path that signs its first visitor in as the project's owner, who is whoever can read the key. */
export async function ownerLink(sessionKeys: Keys, name: string, next: string): Promise<string> {
  const code = await issuePass(sessionKeys, 'link', { name }, LINK_SECONDS);
  return `/auth/link?${new URLSearchParams({ code, next }).toString()}`;
}
