// Work that only waits: a loopback server that answers after the time that the request asks for.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../src/plan/schema.js';

export interface Waiter {
  host: string;
  /** With no time, the task waits until `release`. */
  task(taskId: string, ms?: number): Task;
  release(): void;
  /** When each request came and was answered, since the last call. */
  takeCalls(): { start: number; end: number }[];
}

/** What a peer does for a task. */
export const call = async ({ inputs }: Task): Promise<string> => (await fetch(inputs?.['url'] as string)).text();

export async function withWaiter<T>(work: (waiter: Waiter) => Promise<T>): Promise<T> {
  const calls: { start: number; end: number }[] = [];
  let release = (): void => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const server = createServer((request, response) => {
    const call = { start: performance.now(), end: NaN };
    calls.push(call);
    const ms = Number(request.url?.slice(1));
    void (Number.isNaN(ms) ? released : Promise.resolve(ms > 0 && sleep(ms))).then(() => {
      call.end = performance.now();
      response.end('done');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const task = (taskId: string, ms?: number): Task => ({
    taskId,
    type: 'http',
    inputs: { url: `http://${host}/${ms ?? 'held'}` },
  });
  try {
    return await work({ host, task, release, takeCalls: () => calls.splice(0) });
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
