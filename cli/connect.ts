import { userInfo } from 'node:os';
import { resolve } from 'node:path';
import type { Planwright } from '../client.js';
import { readBytes } from '../src/adapters/files.js';
import type { Services } from '../src/adapters/services.js';
import type { Context } from '../operations/operation.js';
import type { CommonOptions } from './command.js';
import { sources } from './errors.js';
import { say } from './output.js';
import { currentLogin, type Login } from './remote/login-file.js';

const QUOTABLE_BYTES = 4_000_000;

export function configFileOf({ config }: CommonOptions): string | undefined {
  return config === undefined ? undefined : resolve(config);
}

function remoteOf(login: Login): Context['remote'] {
  return {
    runs: async () => (await import('./remote/runs.js')).remoteRuns(login),
    planNames: async () => (await import('./remote/runs.js')).planNamesAt(login),
  };
}

/** Lends the project in the current folder, and closes whatever the work has opened of it. */
export async function withContext<T>(options: CommonOptions, work: (context: Context) => Promise<T>): Promise<T> {
  const configFile = configFileOf(options);
  const project = { workspace: process.cwd(), env: process.env };
  let client: Planwright | undefined;
  let services: Services | undefined;
  try {
    return await work({
      // Read when it is needed, so that a bad setting stops no command that has no use for it.
      get remote() {
        const login = currentLogin();
        return login && remoteOf(login);
      },
      async client() {
        client ??= await (await import('../client.js')).connect({ configFile, onNotice: say });
        return client;
      },
      async services() {
        services ??= await (await import('../src/adapters/services.js')).openServices({ ...project, configFile });
        return services;
      },
      async hasNoRuns() {
        if (currentLogin()) return false;
        const { hasDatabase } = await import('../src/adapters/embedded/index.js');
        return !project.env['TEMPORAL_ADDRESS']?.trim() && !hasDatabase(project);
      },
      readFile: readQuotable,
      onNotice: say,
      get caller() {
        return currentLogin() ? undefined : userName();
      },
    });
  } finally {
    await Promise.all([client?.close(), services?.close()]);
  }
}

export function withClient<T>(options: CommonOptions, work: (client: Planwright) => Promise<T>): Promise<T> {
  return withContext(options, async (context) => work(await context.client()));
}

export function withServices<T>(options: CommonOptions, work: (services: Services) => Promise<T>): Promise<T> {
  return withContext(options, async (context) => work(await context.services()));
}

/** Keeps the file's text, so that a diagnostic can quote its line. */
export async function readQuotable(file: string): Promise<Buffer> {
  const [bytes, { decodeText }] = await Promise.all([readBytes(file), import('../src/sources/document/index.js')]);
  if (bytes.length < QUOTABLE_BYTES)
    Object.defineProperty(sources, file, { get: () => decodeText(bytes), configurable: true });
  return bytes;
}

/** Nothing in a container that runs under a bare user id. */
export function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}
