// A real project on disk for a planner to read, and a model that is a list of replies.
import { onTestFinished } from 'vitest';
import { openServices } from '../../src/adapters/services.js';
import { openSources } from '../../src/research/io/sources.js';
import { createWorkspace, type Files } from './workspace.js';

export async function sourcesFor(files: Files, config = {}, env = {}) {
  const workspace = await createWorkspace({ ...files, 'planwright.config.yaml': JSON.stringify(config) });
  const services = await openServices({ workspace: workspace.dir, env: { PATH: process.env.PATH, ...env } });
  onTestFinished(async () => {
    await services.close();
    await workspace.remove();
  });
  const catalog = await services.catalog();
  return { ...workspace, services, catalog, sources: openSources({ services, catalog }) };
}

export const calling = (name: string, input: object) => ({ toolCalls: [{ id: '1', name, input }] });
export const saying = (value: unknown) => ({ text: typeof value === 'string' ? value : JSON.stringify(value) });

/** The last reply repeats. An error among them is thrown. */
export function modelSaying(...replies: object[]) {
  const requests = [];
  return {
    requests,
    info: { name: 'default', id: 'scripted', price: { input: 1, output: 1 } } as any,
    /** All that a request says, by its place. */
    said: (index: number) => JSON.stringify(requests.at(index).messages),
    async generate(request) {
      const reply = replies[Math.min(requests.push(request), replies.length) - 1];
      if (reply instanceof Error) throw reply;
      const usage = { inputTokens: 1, outputTokens: 1 };
      return { text: '', toolCalls: [], truncated: false, usage, costUsd: 0, ...reply };
    },
  };
}
