// What a run's coding agents say and do, in a file that can be followed while they work.
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { sha256 } from '../../plan/hash.js';
import { clip } from '../../plan/json.js';
import { oneLine } from '../../text/format.js';
import type { Config } from '../config/index.js';
import { createHome } from '../home.js';

const MOST_LINES = 2000;

export function agentLogOf(home: string, runId: string): string {
  return join(home, 'agent-logs', `${/^\w[\w.-]{0,100}$/.test(runId) ? runId : sha256(runId).slice(0, 16)}.log`);
}

export interface AgentLog {
  write(this: void, text: string): void;
  close(): Promise<void>;
}

/** Where stored values are encrypted, nothing is written, as it would lie beside them in the clear. */
export async function openAgentLog({ home, encryption }: Config, runId: string, taskId: string): Promise<AgentLog> {
  if (encryption) return { write() {}, async close() {} };
  const path = agentLogOf(home, runId);
  await createHome(home);
  await mkdir(dirname(path), { recursive: true });
  // A full disk must not end the agent's work.
  const file = createWriteStream(path, { flags: 'a' }).on('error', () => {});
  let count = 0;
  return {
    write(text) {
      for (const line of text.split('\n').filter((it) => it.trim() !== '')) {
        count++;
        if (count <= MOST_LINES) file.write(`${taskId} | ${count < MOST_LINES ? oneLine(clip(line, 500)) : '…'}\n`);
      }
    },
    close: () => new Promise((resolve) => file.end(resolve)),
  };
}

/** Each call gives the whole lines that have been added since the last. */
export function agentLogReader(home: string, runId: string): () => Promise<string[]> {
  const path = agentLogOf(home, runId);
  let start = 0;
  return async () => {
    if (!existsSync(path)) return [];
    const added = await buffer(createReadStream(path, { start }));
    const whole = added.subarray(0, added.lastIndexOf('\n') + 1);
    start += whole.length;
    return whole.toString().split('\n').filter(Boolean);
  };
}
