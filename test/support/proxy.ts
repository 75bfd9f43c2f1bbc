// A TCP proxy on loopback, whose connections a test can cut off without closing them.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export async function createProxy(address: string) {
  const { hostname, port } = new URL(`tcp://${address}`);
  const sockets = new Set<any>();
  let isCut = false;
  const server = createServer((near) => {
    const far = connect(Number(port), hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('data', (chunk) => to.write(chunk));
      from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy()));
      if (isCut) from.pause();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as any).port}`,
    cut() {
      isCut = true;
      for (const socket of sockets) socket.pause();
    },
    /** What was sent meanwhile arrives now. */
    mend() {
      isCut = false;
      for (const socket of sockets) socket.resume();
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
