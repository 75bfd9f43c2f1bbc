// The secret that servers and workers share. Every use derives a key of its own from it.
import { hkdfSync, randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PlanwrightError } from '../plan/failure.js';
import type { Config, Env } from './config/index.js';
import { createHome } from './home.js';
import { codeOf } from './system-error.js';

const SHORTEST_KEY = 32;
const HINT = 'Make one with `openssl rand -base64 32`, and give the same one to every worker and server.';

/** The first signs, and all of them verify. */
export type Keys = [Buffer, ...Buffer[]];

interface Project {
  config: Pick<Config, 'signing' | 'identity' | 'embedded' | 'home'>;
  env: Env;
}

export function keyFileOf(home: string): string {
  return join(home, 'signing.key');
}

/** Linked into place, so that of two processes which both make one, both use the first. */
async function projectSecret(home: string): Promise<string> {
  const file = keyFileOf(home);
  if (!existsSync(file)) {
    await createHome(home);
    const draft = `${file}.${randomUUID()}`;
    await writeFile(draft, `${randomBytes(32).toString('base64')}\n`, { mode: 0o600, flush: true });
    await link(draft, file).catch((thrown: unknown) => {
      if (codeOf(thrown) !== 'EEXIST') throw thrown;
    });
    await rm(draft);
  }
  return checked(await readFile(file, 'utf8'), file);
}

function checked(given: string | undefined, source: string): string {
  const secret = given?.trim() ?? '';
  if (secret.length >= SHORTEST_KEY) return secret;
  const fault = secret ? `is shorter than ${SHORTEST_KEY} characters` : 'is not set';
  throw new PlanwrightError('bad-config', `The signing key ${source} ${fault}.`, { hint: HINT });
}

async function secretsOf({ config, env }: Project): Promise<string[]> {
  const { signing, identity, embedded, home } = config;
  if (signing) return [signing.keyEnv, ...(signing.oldKeyEnvs ?? [])].map((name) => checked(env[name], name));
  if (embedded || identity !== 'required') return [await projectSecret(home)];
  throw new PlanwrightError(
    'bad-config',
    '`identity: required` needs a signing key on any server but the embedded one.',
    {
      hint: `Set PLANWRIGHT_SIGNING_KEY, or name another variable in signing.keyEnv. ${HINT}`,
    },
  );
}

export async function signingKeys(project: Project, purpose: 'messages' | 'sessions'): Promise<Keys> {
  const secrets = await secretsOf(project);
  return secrets.map((secret) => Buffer.from(hkdfSync('sha256', secret, 'planwright', purpose, 32))) as Keys;
}
