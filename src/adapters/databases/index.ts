import { dirname, resolve } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import { own } from '../../plan/json.js';
import { didYouMean } from '../../plan/suggest.js';
import { QUERY_CODES } from '../../plan/task-types/database.js';
import type { Config, Env } from '../config/index.js';
import { expandVariables } from '../config/variables.js';
import type { Driver, Query, Rows } from './driver.js';

export interface Databases {
  query(connection: string, query: Query, signal: AbortSignal): Promise<Rows>;
  close(): Promise<void>;
}

/** Lets so many queries through at once. One that is aborted while it waits leaves at once, having done nothing. */
async function limited(driver: Driver, most: number): Promise<Driver> {
  const limit = (await import('p-limit')).default(most);
  return {
    close: () => driver.close(),
    query: (query, signal) =>
      new Promise((settle, fail) => {
        const leave = (): void =>
          fail(
            new PlanwrightError(QUERY_CODES.busy, 'The query was stopped while it waited for a connection.', {
              retryable: true,
            }),
          );
        if (signal.aborted) return leave();
        signal.addEventListener('abort', leave);
        void limit(async () => {
          signal.removeEventListener('abort', leave);
          if (!signal.aborted) await driver.query(query, signal).then(settle, fail);
        });
      }),
  };
}

async function openDriver(name: string, config: Config, env: Env): Promise<Driver> {
  const settings = own(config.connections, name);
  if (!settings) {
    throw new PlanwrightError('unknown-connection', `This worker has no connection "${name}".`, {
      hint:
        didYouMean(name, Object.keys(config.connections)) ??
        `Add "connections: { ${name}: sqlite:FILE }", or a postgres:// URL, to planwright.config.yaml.`,
    });
  }
  const { writable = false, maxConnections = 10 } = settings;
  const url = expandVariables(settings.url, env, `The connection "${name}"`);
  if (/^postgres(ql)?:\/\//i.test(url)) {
    return limited((await import('./postgres.js')).postgres(name, url, writable, env['PGSSLMODE']), maxConnections);
  }
  if (/^sqlite:./i.test(url)) {
    const file = resolve(dirname(config.file), url.replace(/^sqlite:(\/\/)?/i, ''));
    return limited((await import('./sqlite.js')).sqlite(name, file, writable), 1);
  }
  throw new PlanwrightError('bad-config', `The connection "${name}" is neither SQLite nor PostgreSQL.`, {
    hint: 'Write sqlite:FILE or postgres://USER:PASSWORD@HOST/DATABASE.',
  });
}

export function openDatabases(config: Config, env: Env): Databases {
  const drivers = new Map<string, Promise<Driver>>();
  return {
    async query(name, query, signal) {
      const driver = drivers.get(name) ?? openDriver(name, config, env);
      drivers.set(name, driver);
      return (await driver).query(query, signal);
    },
    async close() {
      await Promise.allSettled([...drivers.values()].map(async (driver) => (await driver).close()));
    },
  };
}
