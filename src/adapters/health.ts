import { once } from 'node:events';
import { createServer } from 'node:http';
import type { NativeConnection } from '@temporalio/worker';
import { messageOf } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';

export interface HealthOptions {
  port: number;
  connection: NativeConnection;
  isStopping(): boolean;
}

const PROBE_MS = 2000;

/** `/healthz` says that the process answers, `/readyz` that it takes tasks. Gives the function that closes it. */
export async function serveHealth({ port, connection, isStopping }: HealthOptions): Promise<() => void> {
  async function readiness(): Promise<string> {
    if (isStopping()) return 'stopping';
    const probe = connection.withDeadline(Date.now() + PROBE_MS, () => connection.workflowService.getSystemInfo({}));
    return probe.then(
      () => 'ok',
      () => 'no-server',
    );
  }
  async function statusAt(url = ''): Promise<[code: number, status: string]> {
    const [path] = url.split('?');
    if (path === '/healthz') return [200, 'ok'];
    if (path !== '/readyz') return [404, 'ask for /healthz or /readyz'];
    const status = await readiness();
    return [status === 'ok' ? 200 : 503, status];
  }
  const server = createServer((request, response) => {
    void statusAt(request.url).then(([code, status]) =>
      response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify({ status })),
    );
  });
  const host = process.env['PLANWRIGHT_HEALTH_HOST'] || '127.0.0.1';
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    throw new PlanwrightError(
      'not-started',
      `The health endpoint cannot listen on ${host}:${port}: ${messageOf(cause)}`,
      {
        hint: 'Give each worker on a machine its own --health-port.',
      },
    );
  });
  return () => server.close().closeAllConnections();
}
