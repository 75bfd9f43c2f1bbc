import { resolve } from 'node:path';
import type { Planwright, Run } from '../client.js';
import type { Services } from '../src/adapters/services.js';
import { PlanwrightError } from '../src/plan/failure.js';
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

/** Spares a folder in which nothing has run the start of a server that could only say so. */
export async function hasNoRuns(): Promise<boolean> {
  const { hasDatabase } = await import('../src/adapters/embedded/index.js');
  return !process.env['TEMPORAL_ADDRESS']?.trim() && !hasDatabase({ workspace: process.cwd(), env: process.env });
}

/** Without an id, the latest run. */
export async function withRun<T>(
  id: string | undefined,
  options: CommonOptions,
  work: (run: Run, client: Planwright) => Promise<T>,
): Promise<T> {
  if (await hasNoRuns()) {
    throw new PlanwrightError(
      'unknown-run',
      `There is no run${id === undefined ? '' : ` ${id}`}: nothing has run in this folder.`,
      {
        hint: "Go to the project's folder, or set TEMPORAL_ADDRESS, or start one with `planwright run`.",
      },
    );
  }
  return withClient(options, async (client) => work(id === undefined ? await client.latest() : client.run(id), client));
}

/** The project as a worker started here would see it. */
export async function withServices<T>(options: CommonOptions, work: (services: Services) => Promise<T>): Promise<T> {
  const { openServices } = await import('../src/adapters/services.js');
  const { env } = process;
  const services = await openServices({ workspace: process.cwd(), env, configFile: configFileOf(options) });
  try {
    return await work(services);
  } finally {
    await services.close();
  }
}
