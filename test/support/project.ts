// A worker's services in a folder of their own, with no Temporal. Everything is removed when the test ends.
import { execFileSync } from 'node:child_process';
import { mkdir } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openServices, type ServicesOptions } from '../../src/adapters/services.js';
import { createWorkspace, type Files } from './workspace.js';

export async function openProject({ files = {}, ...options }: Partial<ServicesOptions> & { files?: Files } = {}) {
  // One level down, so that a test can put files just outside the project.
  const outside = await createWorkspace();
  onTestFinished(outside.remove);
  const workspace = outside.path('project');
  await mkdir(workspace);
  const path = (name: string) => join(workspace, name);
  for (const [name, content] of Object.entries(files)) await outside.write(join('project', name), content);
  const services = await openServices({ workspace, env: {}, ...options });
  onTestFinished(() => services.close());

  /** Calls a task's handler as the runner would, and gives its output. */
  async function run(handler, inputs, { task = {}, ...more }: any = {}) {
    const signal = new AbortController().signal;
    const context = { id: 'task', runId: 'run', idempotencyKey: 'key-1', attempt: 1, constraints: {}, signal };
    const result = await handler({ ...context, task: { taskId: 'task', ...task }, inputs, services, ...more });
    return 'output' in result ? result.output : result;
  }
  return { services, path, run };
}

/** A process that has died, and that nobody has collected yet, does not count. */
export function isRunning(pid: number | string) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid).trim()], { encoding: 'utf8' })
      .trim()
      .startsWith('Z');
  } catch (thrown) {
    if (thrown.status === 1) return false;
    throw thrown;
  }
}

export function officialMcpServer(name: 'filesystem' | 'everything', ...args: string[]) {
  const program = createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);
  return { command: process.execPath, args: [program, ...args] };
}

/** For `vi.waitFor` and `expect.poll`, whose defaults are too short for a busy machine. */
export const PATIENTLY = { timeout: 60_000, interval: 20 };
