// `login` and `logout`.
import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import * as prompts from '@clack/prompts';
import type { Principal } from '../../src/contract/identity.js';
import { sha256 } from '../../src/plan/hash.js';
import { oneLine } from '../../src/text/format.js';
import { type CommonOptions, usageError } from '../command.js';
import { withServices } from '../connect.js';
import { showInBrowser } from '../open.js';
import { interactive, print, say } from '../output.js';
import { Server } from './http.js';
import { forgetLogin, originIn, savedLogin, saveLogin } from './login-file.js';

type LoginOptions = CommonOptions & { token?: boolean; browser: boolean };

/** From the terminal or from stdin, and never from an argument, which other users of the machine can read. */
async function askSecret(what: string): Promise<string> {
  const given = process.stdin.isTTY
    ? await prompts.password({ message: `Paste the ${what}`, output: process.stderr })
    : await text(process.stdin);
  const secret = typeof given === 'string' ? given.trim() : '';
  if (/^[ -~]+$/.test(secret)) return secret;
  throw usageError(`No ${what} was given.`, 'Paste it when asked, or send it on stdin.');
}

async function throughBrowser(url: string, options: LoginOptions): Promise<string> {
  const verifier = randomBytes(32).toString('hex');
  const link = `${url}/auth/command-line?challenge=${sha256(verifier)}`;
  say(`Sign in at ${link}`);
  if (options.browser && interactive(options)) await showInBrowser(link);
  const code = await askSecret('code');
  return (await new Server({ url }).post<{ token: string }>('/auth/command-line', { code, verifier })).token;
}

export async function login(address: string | undefined, options: LoginOptions): Promise<void> {
  const given =
    address ??
    (process.env['PLANWRIGHT_SERVER'] || (await withServices(options, async ({ config }) => config.server?.url)));
  if (!given)
    throw usageError(
      'The address of a server is needed.',
      'Give it, as in `planwright login https://HOST`, or set server.url.',
    );
  const url = originIn(given);
  const { oidc } = await new Server({ url }).get<{ oidc: boolean }>('/auth/methods');
  const token = oidc && !options.token ? await throughBrowser(url, options) : await askSecret('token');
  const { name, role, groups } = await new Server({ url, token }).get<Principal>('/api/v1/me');
  await saveLogin({ url, token, name });
  print(options, { url, name, role, groups }, () =>
    oneLine(`Signed in to ${url} as ${name} (${role}). Commands in this folder now go through it.`),
  );
}

export async function logout(options: CommonOptions): Promise<void> {
  try {
    const saved = savedLogin();
    if (saved) await new Server(saved).post('/auth/logout');
  } catch {
    // That the server has gone is one of the reasons to sign out.
  }
  await forgetLogin();
  print(options, { ok: true }, () => 'Signed out. Commands in this folder reach Temporal themselves.');
}
