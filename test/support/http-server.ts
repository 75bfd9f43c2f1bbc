// A loopback server that records what it is sent.
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  bytes: Buffer;
}

/** `drop` closes the connection with no reply, and `hang` keeps it open. */
export type Answer = { status?: number; headers?: Record<string, string>; body?: unknown } | 'drop' | 'hang';

function send(response: ServerResponse, { status = 200, headers, body = {} }: Exclude<Answer, string>) {
  const raw = typeof body === 'string' || body instanceof Uint8Array;
  response.writeHead(status, { 'content-type': raw ? 'text/plain' : 'application/json', ...headers });
  response.end(raw ? body : JSON.stringify(body));
}

export async function startHttpServer(answer: (request: Received, earlier: number) => Answer | Promise<Answer>) {
  const requests: Received[] = [];
  const to = (path: string) => requests.filter((request) => request.path === path);
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => Buffer.alloc(0));
    const received = {
      method: request.method,
      path: request.url,
      headers: request.headers,
      body: String(bytes),
      bytes,
    };
    const earlier = to(received.path).length;
    requests.push(received);
    const reply = await answer(received, earlier);
    if (reply === 'drop') response.destroy();
    else if (reply !== 'hang') send(response, reply);
  });
  return { ...(await listen(server)), requests, to };
}

/** Puts a server on a free port of loopback. */
export async function listen(server: Server, wanted = 0) {
  await once(server.listen(wanted, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  async function close() {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  }
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, close };
}

/**
 * A port for a program that cannot choose one itself. It lies below those that the system hands out, and the UDP port
 * of the same number is held until this process ends, so that no other test is given it.
 */
export async function freePort(): Promise<number> {
  const port = randomInt(20_000, 30_000);
  const claim = createSocket('udp4').unref();
  try {
    await once(claim.bind(port, '127.0.0.1'), 'listening');
    await (await listen(createServer(), port)).close();
    return port;
  } catch (thrown) {
    claim.close();
    if (thrown.code !== 'EADDRINUSE') throw thrown;
    return freePort();
  }
}
