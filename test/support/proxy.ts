// A TCP proxy on loopback, whose connections a test can delay, or cut off without closing them.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export type Proxy = Awaited<ReturnType<typeof createProxy>>;

export async function createProxy(address: string) {
  const { hostname, port } = new URL(`tcp://${address}`);
  const sockets = new Set<any>();
  let [isCut, delayMs] = [false, 0];

  function relay(from, to) {
    let sent: Promise<unknown> = Promise.resolve();
    const inTurn = (act) => (sent = Promise.all([sent, delayMs > 0 && sleep(delayMs)]).then(act));
    sockets.add(from);
    from.on('data', (chunk) => inTurn(() => to.write(chunk)));
    from.on('error', () => {}).on('close', () => inTurn(() => (sockets.delete(from), to.destroySoon())));
    if (isCut) from.pause();
  }

  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: Number(port), host: hostname, noDelay: true });
    relay(near, far);
    relay(far, near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as any).port}`,
    cut() {
      isCut = true;
      for (const socket of sockets) socket.pause();
    },
    delay: (ms: number) => void (delayMs = ms),
    /** What was sent meanwhile arrives now. */
    mend() {
      [isCut, delayMs] = [false, 0];
      for (const socket of sockets) socket.resume();
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
