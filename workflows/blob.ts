import { proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../src/run/protocol.js';

const options = { startToCloseTimeout: '2m', heartbeatTimeout: '10s', summary: 'Reading from the store' } as const;

/** Gives part of a blob's JSON text to a client that cannot see the store. */
export function blobWorkflow(input: { blob: string; offset: number }): ReturnType<Activities['getText']> {
  return proxyActivities<Activities>({ ...options, retry: { maximumAttempts: 3 } }).getText(input);
}

/** Reads a stored text, however long that takes: a run that has rolled over cannot go on without it. */
export async function readText(blob: string): Promise<string> {
  for (let text = ''; ;) {
    const part = await proxyActivities<Activities>(options).getText({ blob, offset: text.length });
    text += part.text;
    if (!part.more) return JSON.parse(text) as string;
  }
}
