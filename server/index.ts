// The API and the console. Temporal and the store are the only state, so any number of these can serve one project.
import { once, setMaxListeners } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { connect, type ConnectOptions } from '../client.js';
import { signingKeys } from '../src/adapters/signing-key.js';
import { reasonOf } from '../src/adapters/system-error.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { createApp } from './app.js';
import { builtConsole } from './console.js';

export interface ServerOptions extends ConnectOptions {
  /** 0 takes a free one. */
  port: number;
  /** Default: loopback. */
  host?: string;
  consoleFolder?: string;
}

export interface Server {
  url: string;
  /** When the latest request came, in milliseconds since the epoch. */
  usedAt(): number;
  /** Requests that are under way get a few seconds to finish. */
  close(): Promise<void>;
}

const GRACE_MS = 5000;
/** Longer than a load balancer keeps an idle connection, so that it never sends on one that is being closed. */
const KEEP_ALIVE_MS = 75_000;

export async function startServer(options: ServerOptions): Promise<Server> {
  const { port, host = '127.0.0.1', consoleFolder = await builtConsole(), onNotice: log = () => {} } = options;
  const client = await connect(options);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
  let usedAt = Date.now();
  try {
    const { services } = client.session;
    const site = {
      client,
      services,
      sessionKeys: await signingKeys(services, 'sessions'),
      closing: closing.signal,
      log,
    };
    const listener = getRequestListener(createApp(site, { host, consoleFolder }).fetch, {
      overrideGlobalObjects: false,
    });
    server.on('request', (request, response) => {
      usedAt = Date.now();
      void listener(request, response);
    });
    await client.session.wantWorker();
    await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
      throw new PlanwrightError('usage', `Cannot listen on ${host}, port ${port}: ${reasonOf(cause)}.`, {
        hint: 'Choose another --port or --host.',
      });
    });
  } catch (thrown) {
    await client.close();
    throw thrown;
  }
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    usedAt: () => usedAt,
    async close() {
      closing.abort();
      const idle = setInterval(() => server.closeIdleConnections(), 50);
      const late = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(idle);
      clearTimeout(late);
      await client.close();
    },
  };
}
