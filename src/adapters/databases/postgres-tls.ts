// `sslmode` as psql takes it. Left alone, pg reads every mode but `disable` as `verify-full`.
import { codeOf, reasonOf } from '../system-error.js';

const PLAIN = 'sslmode=disable';
const UNVERIFIED = 'sslmode=require&uselibpqcompat=true';
const NO_RULE_ADMITS = '28000';

function settingsFor(given: URLSearchParams, defaultMode: string | undefined): string[] {
  const authority = given.get('sslrootcert');
  if (authority === 'system') return ['sslmode=verify-full&sslrootcert='];
  const speaksOfTls = [...given.keys()].some((name) => name.startsWith('ssl'));
  const mode = given.get('sslmode') ?? (speaksOfTls ? undefined : defaultMode || 'allow');
  if (mode === 'allow') return [PLAIN, UNVERIFIED];
  if (mode === 'prefer') return [UNVERIFIED, PLAIN];
  if (mode === 'require') return [UNVERIFIED];
  // Anyone can get a certificate from a public authority, so with no other the name must be checked too.
  if (mode === 'verify-ca') return [authority ? 'sslmode=verify-ca&uselibpqcompat=true' : 'sslmode=verify-full'];
  return [mode === undefined ? '' : `sslmode=${mode}`];
}

/** The URL to connect with, and perhaps one to fall back on. Of two settings of one name, pg takes the later. */
export function urlsToTry(url: string, defaultMode: string | undefined): string[] {
  const query = /\?(.*)/s.exec(url)?.[1];
  const separator = query === undefined ? '?' : '&';
  return settingsFor(new URLSearchParams(query), defaultMode).map((settings) => `${url}${separator}${settings}`);
}

export function lacksTls(thrown: unknown): boolean {
  return reasonOf(thrown).includes('does not support SSL');
}

/** Whether the server might admit a connection with TLS where it refused one without, or the other way round. */
export function mayAdmitOtherwise(thrown: unknown): boolean {
  return lacksTls(thrown) || codeOf(thrown) === NO_RULE_ADMITS;
}
