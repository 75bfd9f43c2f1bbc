// A harness with `planwright serve` beside it, and a token for each kind of caller.
import { join } from 'node:path';
import { inject } from 'vitest';
import { startServer } from '../../server/index.js';
import { createHarness, type HarnessOptions } from './harness.js';

export const CALLERS = {
  auditor: { role: 'viewer' },
  ana: { role: 'approver', groups: ['finance'] },
  ben: { role: 'approver', groups: ['finance'] },
  sam: { role: 'approver', groups: ['sales'] },
  ops: { role: 'operator', groups: ['finance'] },
  root: { role: 'admin' },
} as const;

export const tokenOf = (name: string) => `${name}-0123456789abcdef0123456789`;

export type Team = Awaited<ReturnType<typeof createTeam>>;

export async function createTeam({ config, env, ...options }: HarnessOptions = {}) {
  const names = Object.keys(CALLERS);
  const variableOf = (name: string) => `TOKEN_${name.toUpperCase()}`;
  const tokens = Object.fromEntries(names.map((name) => [name, { ...CALLERS[name], env: variableOf(name) }]));
  const harness = await createHarness({
    ...options,
    config: { ...config, server: { tokens, ...config?.server } },
    env: {
      PLANWRIGHT_SIGNING_KEY: 'a-signing-key-that-only-tests-use-0123456789',
      ...Object.fromEntries(names.map((name) => [variableOf(name), tokenOf(name)])),
      ...env,
    },
  });
  const servers: { close(): Promise<void> }[] = [];

  async function serve(more = {}) {
    const consoleFolder = join(inject('build'), 'console');
    const server = await startServer({ workspace: harness.dir, env: harness.env, port: 0, consoleFolder, ...more });
    servers.push(server);
    return server;
  }

  const { url } = await serve();

  /** Calls the API under /api/v1 as one of the callers: a POST if there is a body, and else a GET. */
  async function api(caller: string, path: string, body?: unknown) {
    const response = await fetch(`${url}/api/v1${path}`, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { authorization: `Bearer ${tokenOf(caller)}` },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    return { status: response.status, headers: response.headers, json: (await response.json()) as any };
  }

  return {
    ...harness,
    url,
    api,
    /** Another server of the same project. */
    serve,
    async close() {
      await Promise.all(servers.map((server) => server.close()));
      await harness.close();
    },
  };
}
