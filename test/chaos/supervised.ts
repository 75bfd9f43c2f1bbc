// A process that can be ended, and then started again.
import { until } from '../support/until.js';

export function supervised(start, isReady: (log: string) => unknown) {
  let child;
  let log = '';
  async function launch() {
    const from = log.length;
    child = start();
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (log += chunk));
    const ready = await until(async () => (child.exitCode === null ? isReady(log.slice(from)) : 'ended'));
    if (ready === 'ended') throw new Error(`A process ended as it started:\n${log.slice(from)}`);
  }
  async function kill(signal = 'SIGKILL') {
    child?.kill(signal);
    await child;
    return child?.pid;
  }
  return { launch, kill, log: () => log };
}
