import { resolve } from 'node:path';
import type { Planwright, Run } from '../client.js';
import type { Services } from '../src/adapters/services.js';
import type { CommonOptions } from './command.js';
import { say } from './output.js';

export function configFileOf({ config }: CommonOptions): string | undefined {
  return config === undefined ? undefined : resolve(config);
}

export async function withClient<T>(options: CommonOptions, work: (client: Planwright) => Promise<T>): Promise<T> {
  const { connect } = await import('../client.js');
  const client = await connect({ configFile: configFileOf(options), onNotice: say });
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

/** Without an id, the latest run. */
export function withRun<T>(
  id: string | undefined,
  options: CommonOptions,
  work: (run: Run, client: Planwright) => Promise<T>,
): Promise<T> {
  return withClient(options, async (client) => work(id === undefined ? await client.latest() : client.run(id), client));
}

/** The project as a worker started here would see it. */
export async function withServices<T>(options: CommonOptions, work: (services: Services) => Promise<T>): Promise<T> {
  const { openServices } = await import('../src/adapters/services.js');
  const { env } = process;
  const embedded = !env['TEMPORAL_ADDRESS']?.trim();
  const services = await openServices({ workspace: process.cwd(), env, configFile: configFileOf(options), embedded });
  try {
    return await work(services);
  } finally {
    await services.close();
  }
}
