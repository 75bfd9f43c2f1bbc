import { proxyActivities, sleep } from '@temporalio/workflow';
import type { Activities } from '../src/run/protocol.js';
import { errorIn, pauseAfter } from './calls.js';

const { getText } = proxyActivities<Activities>({
  startToCloseTimeout: '2m',
  heartbeatTimeout: '10s',
  retry: { maximumAttempts: 3 },
  summary: 'Reading from the store',
});

/** Gives part of a blob's JSON text to a client that cannot see the store. */
export function blobWorkflow(input: { blob: string; offset: number }): ReturnType<Activities['getText']> {
  return getText(input);
}

/** Reads a stored text, however long that takes: a run that has rolled over cannot go on without it. */
export async function readText(blob: string, onFault: (message: string) => void): Promise<string> {
  for (let text = '', failures = 0; ;) {
    try {
      const part = await getText({ blob, offset: text.length });
      text += part.text;
      if (!part.more) return JSON.parse(text) as string;
    } catch (thrown) {
      onFault(errorIn(thrown).message);
      await sleep(pauseAfter(++failures));
    }
  }
}
