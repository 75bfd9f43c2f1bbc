import { setTimeout as sleep } from 'node:timers/promises';

export async function until<T>(condition: () => T | Promise<T>, timeoutMs = 240_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 10; Date.now() < deadline; pause = Math.min(pause * 1.5, 200)) {
    const value = await condition();
    if (value) return value;
    await sleep(pause);
  }
  throw new Error(`Still false after ${timeoutMs} ms: ${condition.toString()}`);
}
