// Everything that a run leaves behind, as text, for tests that look for what must not be there.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Harness } from './harness.js';

function textsIn(value): string[] {
  if (value instanceof Uint8Array) return [Buffer.from(value).toString()];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [String(value)];
}

/** The decoded history of every execution on the harness's task queue: runs, their continuations and their children. */
export async function historyText({ client, taskQueue }: Harness) {
  const { workflow } = client.session.temporal;
  const texts = [];
  for await (const { workflowId, runId } of workflow.list({ query: `TaskQueue = '${taskQueue}'` })) {
    texts.push(textsIn(await workflow.getHandle(workflowId, runId).fetchHistory()).join('\n'));
  }
  return texts.join('\n');
}

export async function homeText({ path }: Harness) {
  const entries = await readdir(path('.planwright'), { recursive: true });
  const texts = await Promise.all(
    entries.map((name) => readFile(join(path('.planwright'), name), 'utf8').catch(() => '')),
  );
  return texts.join('\n');
}
