// Whether commands go through a server, and as whom.
import { existsSync, readFileSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { usageError } from '../../operations/operation.js';
import { createHome, homeOf } from '../../src/adapters/home.js';
import { isObject, parsedOrText } from '../../src/plan/json.js';

export interface Login {
  url: string;
  token: string;
  name?: string;
}

const home = (): string => homeOf(process.cwd(), process.env);
const loginFile = (): string => join(home(), 'login.json');

export function originIn(address: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url.origin;
  throw usageError(`${address} is not the address of a server.`, 'Write it as https://HOST or http://HOST:PORT.');
}

export function savedLogin(): Login | undefined {
  if (!existsSync(loginFile())) return undefined;
  const saved = parsedOrText(readFileSync(loginFile(), 'utf8'));
  if (isObject(saved) && typeof saved['url'] === 'string' && typeof saved['token'] === 'string')
    return saved as unknown as Login;
  throw usageError(`${loginFile()} is damaged.`, 'Run `planwright login` again, or `planwright logout`.');
}

/** A credential goes only to the server that it was given with. The token's variable alone may be a server's own. */
export function currentLogin(): Login | undefined {
  const [address, token] = [process.env['PLANWRIGHT_SERVER']?.trim(), process.env['PLANWRIGHT_TOKEN']?.trim()];
  if (address && token) return { url: originIn(address), token };
  const saved = savedLogin();
  if (!address || originIn(address) === saved?.url) return saved;
  throw usageError('PLANWRIGHT_SERVER is set, and PLANWRIGHT_TOKEN is not.', 'Set both, or run `planwright login`.');
}

export async function saveLogin(login: Login): Promise<void> {
  await createHome(home());
  await forgetLogin();
  await writeFile(loginFile(), `${JSON.stringify(login, null, 2)}\n`, { mode: 0o600 });
}

export function forgetLogin(): Promise<void> {
  return rm(loginFile(), { force: true });
}
